"""A Report that builds on the one before says what a fresh one says, whatever has changed in between."""

import os
import random
from dataclasses import replace
from datetime import timedelta

import pytest
from msgspec import structs

from dashboard.diagnosis.nodefit.nodes import node_usage
from dashboard.diagnosis.report import analyse
from dashboard.model.sentence import parts_of
from dashboard.model.snapshot import Coverage, State
from dashboard.queries.fixes import fixes
from dashboard.queries.scope import WHOLE_CLUSTER
from dashboard.sources.watch_events import read_events, snapshots_of
from tests.support.recordings import CASES, REPORTS, recorded_snapshot
from tests.support.timelines import events_path

STEPS = int(os.environ.get("QUEUELENS_TEST_STEPS", "8"))


def all_it_says(report):
    index, usage = report.complete().index, node_usage(report.index)
    return (
        [(job.objects, job.membership, job.shares_group, progress) for job, progress in index.progress.items()],
        {node: usage.requested(node) for node in usage.fleet.names},
        [verdict(index, each) for each in report.verdicts],
        report.findings,
        report.kueue,
        report.volcano.rows,
    )


def verdict(index, found):
    standing = found.outlook, found.scheduler, found.queue, found.position, found.since, found.scheduler_said
    return found.job.ref, standing, found.unchecked, [cause(index, each) for each in (found.cause, *found.also)]


def cause(index, found):
    assert all(each.job in index.progress for each in found.blockers.largest), "a job of an earlier Report"
    blockers = [structs.replace(each, job=each.job.ref) for each in found.blockers.largest]
    return replace(found, blockers=(blockers, found.blockers.count)), [*map(parts_of, (found.summary, *found.notes))]


class Disturbance:
    """Small changes that add up, so that most of each Report carries over to the next."""

    def __init__(self, recorded, seed):
        self.recorded, self.snapshot, self.chance = recorded, recorded, random.Random(seed)
        # One object is missing at first, so that things also come into being.
        self.remove(self.chance.choice(list(recorded.objects)))

    def step(self):
        kind = self.chance.choice(list(self.recorded.objects))
        changes = (self.wait, self.wait, self.remove, self.restore, self.graft, self.graft, self.relist, self.lose)
        self.chance.choice(changes)(kind)
        return self.snapshot

    def wait(self, _):
        seconds = self.chance.choice([1, 20, 61, 301, 601, 7200, -61])
        self.snapshot = replace(self.snapshot, now=self.snapshot.now + timedelta(seconds=seconds))

    def remove(self, kind):
        gone = self.chance.choice(list(self.recorded.objects[kind]))
        self.put(kind, {key: obj for key, obj in self.snapshot.objects[kind].items() if key != gone})

    def restore(self, _):
        self.snapshot = replace(self.recorded, now=self.snapshot.now)

    def graft(self, kind):
        """One object takes a part of another of its kind."""
        objects = self.snapshot.objects[kind]
        if objects:
            key, donor = self.chance.choice(list(objects)), self.chance.choice(list(objects.values()))
            part = self.chance.choice([each for each in kind.__struct_fields__ if each not in ("api_version", "flaws")])
            value = getattr(donor, part)
            if part == "metadata":
                value = structs.replace(objects[key].metadata, labels=value.labels, annotations=value.annotations)
            self.put(kind, {**objects, key: structs.replace(objects[key], **{part: value})})

    def relist(self, kind):
        self.put(kind, {key: structs.replace(obj) for key, obj in self.snapshot.objects[kind].items()})

    def lose(self, kind):
        coverage = self.chance.choice([Coverage(State.FORBIDDEN), Coverage(State.READ, stale_since=self.recorded.now)])
        self.snapshot = replace(self.snapshot, kinds={**self.snapshot.kinds, kind: coverage})
        if coverage.state is State.FORBIDDEN:
            self.put(kind, {})

    def put(self, kind, objects):
        self.snapshot = replace(self.snapshot, objects={**self.snapshot.objects, kind: objects})


def assert_as_fresh(snapshots):
    report = None
    for step, snapshot in enumerate(snapshots):
        report = analyse(snapshot, report or analyse(snapshot))
        assert all_it_says(report) == all_it_says(analyse(snapshot)), f"step {step}"


@pytest.mark.parametrize("case", CASES + REPORTS)
def test_while_objects_and_the_time_change(case):
    recorded = recorded_snapshot(case)
    disturbance = Disturbance(recorded, case)
    assert_as_fresh([disturbance.snapshot, recorded, *(disturbance.step() for _ in range(STEPS))])


@pytest.mark.parametrize("name", ["incident-kueue-killed", "incident-nodes-tainted", "healthy-waves-and-retries"])
def test_along_a_real_clusters_events(name):
    assert_as_fresh(snapshots_of(read_events(str(events_path(name))), name))


@pytest.mark.parametrize("case", CASES if "QUEUELENS_TEST_STEPS" in os.environ else ["mixed/showcase"])
def test_a_replay_of_one_gives_the_same_fixes(case):
    def every_fix(report):
        return [fixes(report, WHOLE_CLUSTER, verdict.job.ref) for verdict in report.verdicts]

    recorded = recorded_snapshot(case)
    report = analyse(recorded, analyse(recorded, analyse(recorded)).complete()).complete()
    assert every_fix(report) == every_fix(analyse(recorded))
