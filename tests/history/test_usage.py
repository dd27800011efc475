"""Resource-hours and waits, by hand arithmetic."""

from dataclasses import replace

import pytest

from dashboard.queries.changes import Filters, timeline
from dashboard.queries.gate import ask
from dashboard.queries.scope import WHOLE_CLUSTER, Scope
from dashboard.queries.usage import usage, use_over_time
from tests.support import kueue, volcano
from tests.support.build import GPU, node, pod
from tests.support.history import after, at, recorded

HOUR = 3600
QUEUES = (kueue.flavor(), kueue.cluster_queue("a", 4, "all"), kueue.cluster_queue("b", 10, "all"))


def time(hours):
    return after(hours * HOUR).isoformat()


def holding(hours, cpu):
    return at(hours * HOUR, *QUEUES, *([kueue.holder("h", "a", cpu)] if cpu else []))


def hours_of(answer, queue="a"):
    (row,) = [row for row in answer.usage if row.queue == queue]
    return pytest.approx((row.used_hours, row.borrowed_hours, row.nominal_hours))


def test_hours_used_and_borrowed_in_any_period(database):
    history = recorded(holding(0, 6), holding(2, 1), holding(3, 0), holding(4, 0), into=database)

    assert hours_of(usage(history, WHOLE_CLUSTER)) == (6 * 2 + 1, 2 * 2, 4 * 4)
    assert hours_of(usage(history, WHOLE_CLUSTER, time(1.5), time(2.5))) == (3 + 0.5, 1, 4)


def test_a_gap_counts_neither_as_use_nor_as_calm(database):
    recorded(holding(0, 4), holding(1, 4), into=database)
    history = recorded(holding(3, 4), holding(4, 4), into=database)

    answer = usage(history, WHOLE_CLUSTER)

    assert hours_of(answer) == (8, 0, 8)
    assert [(gap.since, gap.until) for gap in answer.gaps] == [(after(HOUR), after(3 * HOUR))]
    assert use_over_time(history, WHOLE_CLUSTER, answer, "cpu").queues["a"] == pytest.approx(
        [4] * 9 + [None] * 18 + [4] * 9
    )
    assert timeline(history, WHOLE_CLUSTER, Filters()).waiting == (*[0] * 25, *[None] * 47, *[0] * 25)


def test_the_time_before_history_began_is_a_gap():
    answer = usage(recorded(holding(0, 4), holding(1, 4)), WHOLE_CLUSTER, time(-2), time(1))

    assert [(gap.since, gap.until) for gap in answer.gaps] == [(after(-2 * HOUR), after(0))]


def test_a_deleted_queue_keeps_its_hours():
    history = recorded(holding(0, 4), at(HOUR, *QUEUES[::2]), at(9 * HOUR, *QUEUES[::2]))

    assert hours_of(usage(history, WHOLE_CLUSTER)) == (4, 0, 4)


def test_idle_gpus_are_those_that_a_pod_could_have_had():
    nodes = node("up", gpu=8), node("cordoned", gpu=8, cordoned=True), pod("p", on="up", gpu=3)

    (idle,) = usage(recorded(at(0, *nodes), at(2 * HOUR, *nodes)), WHOLE_CLUSTER).idle

    assert (idle.resource, idle.idle_hours, idle.allocatable_hours) == (GPU, 10, 32)


def test_volcanos_queues_are_counted_too():
    snapshot = volcano.cluster(volcano.gang("runs", count=3, on="n1", cpu=2))

    answer = usage(recorded(snapshot, replace(snapshot, now=after(2 * HOUR))), WHOLE_CLUSTER)

    assert [(row.queue, row.flavor, row.used_hours) for row in answer.usage if row.resource == "cpu"] == [
        ("default", None, 12)
    ]


def test_waits_count_the_jobs_that_still_wait(database):
    def pods(**nodes):
        return [node("n", cpu=8), *(pod(name, cpu=1, on=on, meta={"age": 0}) for name, on in nodes.items())]

    history = recorded(
        at(-1, *pods()),
        at(0, *pods(quick=None, slow=None, slower=None, dropped=None)),
        at(10, *pods(quick="n", slow=None, slower=None, dropped=None)),
        at(100, *pods(quick="n", slow=None, slower=None)),
        into=database,
    )

    (waits,) = usage(history, WHOLE_CLUSTER).waits
    assert (waits.started, waits.still_waiting, waits.gave_up, waits.p50_seconds) == (1, 2, 1, 100)
    (earlier,) = usage(history, WHOLE_CLUSTER, until=after(5).isoformat()).waits
    assert (earlier.started, earlier.still_waiting, earlier.p90_seconds) == (0, 4, 5)
    assert ask(usage, history, Scope(frozenset(["other"]))).waits == ()


@pytest.mark.parametrize(
    "filters", [Filters(since=time(0), until=time(96), namespaces=each) for each in ((), ("team",))]
)
def test_the_time_line_counts_changes_by_bin_and_waits_at_each_edge(database, filters):
    def scene(hours, *waiting):
        return at(hours * HOUR, node("n"), *(pod(name, meta={"age": -since * HOUR}) for name, since in waiting))

    # There are 96 bins of an hour. One wait lies within a bin, one begins on an edge, and one lasts to the end.
    scenes = scene(0), scene(1.25, ("a", 1.25)), scene(1.75), scene(3, ("b", 3)), scene(4.5), scene(95.5, ("c", 95.5))
    history = recorded(*scenes, scene(96, ("c", 95.5)), into=database)

    answer = timeline(history, WHOLE_CLUSTER, filters)

    assert [edge for edge, count in enumerate(answer.waiting) if count] == [3, 4, 96]
    assert {number: count for number, count in enumerate(answer.counts["submitted"]) if count} == {1: 1, 3: 1, 95: 1}
