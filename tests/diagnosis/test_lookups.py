"""What carries over from one Report to the next: nothing that a change can reach, and little else is done again."""

import gc
import weakref
from dataclasses import replace
from datetime import timedelta

import pytest
from msgspec import structs

from dashboard.diagnosis.index import per_index
from dashboard.diagnosis.report import analyse
from dashboard.diagnosis.sameness import same
from dashboard.diagnosis.schedulers.kueue import checks as kueue_checks
from dashboard.model.core import Node
from dashboard.model.kueue import ClusterQueue, Workload
from dashboard.model.pod import Pod
from dashboard.model.sentence import Mention, say
from tests.support.build import listing, node, pod
from tests.support.kueue import cluster_queue, holder, kueue_cluster, workload

START = listing(node("a", cpu=1), node("b", cpu=1), pod("big", cpu=2), pod("huge", cpu=3))


def without(snapshot, kind, name):
    left = {key: obj for key, obj in snapshot.objects[kind].items() if key[1] != name}
    return replace(snapshot, objects={**snapshot.objects, kind: left})


def later(snapshot, seconds):
    return replace(snapshot, now=snapshot.now + timedelta(seconds=seconds))


def answers(rule, *snapshots):
    report, found = analyse(snapshots[0]), []
    for snapshot in snapshots:
        report = analyse(snapshot, report)
        found.append(rule(report.index))
    return found


def test_a_result_is_worked_out_again_only_when_what_it_read_has_changed():
    runs = []

    @per_index
    def has_a(index):
        runs.append("has_a")
        return index.snapshot.get(Node, "a") is not None

    @per_index
    def is_old(index):
        runs.append("is_old")
        return index.older_than(START.now, 60)

    @per_index
    def many(index):
        runs.append("many")
        return len(index.snapshot.all(Node)) > 0

    @per_index
    def rule(index):
        runs.append("rule")
        return has_a(index), is_old(index), many(index)

    fewer = later(without(START, Node, "b"), 30)
    found = answers(rule, START, later(without(START, Pod, "big"), 1), fewer, later(fewer, 31))
    assert found == [(True, False, True)] * 3 + [(True, True, True)]
    assert runs == ["rule", "has_a", "is_old", "many", "many", "is_old", "rule"]


@per_index
def lazily(index):
    return lambda: len(index.snapshot.all(Node))


@per_index
def shelf(index):
    return {}


@per_index
def failing(index):
    raise LookupError(len(index.snapshot.all(Node)))


@per_index
def with_keywords(index, *, kind):
    return len(index.snapshot.all(kind))


def through_a_shelf(index):
    if "nodes" not in shelf(index):
        shelf(index)["nodes"] = len(index.snapshot.all(Node))
    return shelf(index)["nodes"]


def through_an_error(index):
    try:
        failing(index)
    except LookupError as error:
        return error.args[0]


def _count(snapshot):
    return len(snapshot.all(Node))


def _kept(snapshot):
    return lambda: len(snapshot.all(Node))


@pytest.mark.parametrize(
    "count",
    [
        lambda index: len(index.snapshot.objects[Node]),
        lambda index: sum(len(objects) for kind, objects in index.snapshot.objects.items() if kind is Node),
        lambda index: len(index.origin.snapshot.by_namespace(Node)[""]),
        lambda index: len(index.in_namespace(Node, "")),
        lambda index: index.memo.setdefault("nodes", len(index.snapshot.all(Node))),
        lambda index: index.derive(_count),
        lambda index: index.derive(_kept)(),
        lambda index: lazily(index)(),
        lambda index: with_keywords(index, kind=Node),
        through_a_shelf,
        through_an_error,
    ],
)
def test_no_way_of_reading_goes_unnoticed(count):
    """The second rule gets whatever the first has left in any cache."""
    first, second = per_index(lambda index: count(index)), per_index(lambda index: count(index))
    assert answers(lambda index: (first(index), second(index)), START, without(START, Node, "a")) == [(2, 2), (1, 1)]


def test_the_time_is_noticed_in_a_derived_result():
    def now(snapshot):
        return snapshot.now

    assert answers(per_index(lambda index: index.derive(now)), START, later(START, 5))[1] == later(START, 5).now


def test_results_that_could_be_told_apart_are_not_the_same():
    assert same({"a": [1, (2,)]}, {"a": [1, (2,)]})
    assert not same({"a": 1, "b": 2}, {"b": 2, "a": 1})
    assert not same(say(Mention("Job/x/a", "a")), say(Mention("Pod/x/a", "a")))
    assert not same(list(START.all(Node)), list(listing(node("a", cpu=1), node("b", cpu=1)).all(Node)))


def test_a_release_of_quota_reaches_only_the_jobs_of_its_own_cohort(monkeypatch):
    def team(name):
        return cluster_queue(name, 2, f"above-{name}"), holder(f"holds-{name}", name, 2), workload(f"in-{name}", name)

    full, checked, check = kueue_cluster(*team("a"), *team("b")), [], kueue_checks._up_to_the_nodes
    monkeypatch.setattr(kueue_checks, "_up_to_the_nodes", lambda i, job: checked.append(job.name) or check(i, job))
    report = analyse(full, analyse(full)).complete()
    checked.clear()
    freed, queues = without(full, Workload, "holds-a"), full.objects[ClusterQueue]
    rewritten = {**queues, ("", "a"): structs.replace(queues["", "a"])}  # as Kueue does, for its status
    verdicts = analyse(replace(freed, objects={**freed.objects, ClusterQueue: rewritten}), report).verdicts
    assert checked == ["in-a"]
    assert [each.job.name for each in verdicts if each.cause.code == "kueue/quota-in-use"] == ["in-b"]


def test_earlier_reports_are_let_go_without_the_collector():
    report, indexes = analyse(START), []
    gc.disable()
    try:
        for seconds in range(4):
            report = analyse(later(without(START, Node, "ab"[seconds % 2]), seconds), report).complete()
            indexes.append(weakref.ref(report.index))
        assert [index() is not None for index in indexes] == [False, False, False, True]
    finally:
        gc.enable()


def test_what_a_page_asks_of_a_complete_report_does_not_go_stale_in_the_next_pass():
    @per_index
    def names(index):
        return sorted(each.name for each in index.snapshot.all(Node))

    @per_index
    def first_name(index):
        return names(index)[0]

    shown = analyse(START, analyse(START)).complete()
    assert first_name(shown.index) == "a"
    assert first_name(analyse(without(START, Node, "a"), shown).index) == "b"
