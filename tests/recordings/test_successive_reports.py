"""A Report that builds on the one before says what a fresh one says."""

import random
from dataclasses import replace

import pytest

from dashboard.diagnosis.nodefit.nodes import node_usage
from dashboard.diagnosis.report import analyse
from dashboard.model.core import Event
from dashboard.model.snapshot import Coverage, State
from tests.support.recordings import CASES, recorded_snapshot

STEPS = 6


def all_it_says(report):
    index, usage = report.complete().index, node_usage(report.index)
    return (
        [(job.objects, job.membership, job.shares_group, progress) for job, progress in index.progress.items()],
        {node: usage.requested(node) for node in usage.fleet.names},
        [(v.job.ref, v.outlook, v.position, v.unchecked, [*map(cause, (v.cause, *v.also))]) for v in report.verdicts],
        report.findings,
        report.kueue,
    )


def cause(found):
    blockers = [(b.job.ref, b.holds, b.runs_nothing, b.protected_by) for b in found.blockers.largest]
    return found.code, found.summary, found.facts, found.notes, blockers, found.blockers.count


def disturbed(snapshot, chance):
    """Without a few objects, or with one kind unread. Those that an earlier call took away are back."""
    kind = chance.choice([kind for kind in snapshot.objects if kind is not Event])
    if chance.random() < 0.25:
        kinds = {**snapshot.kinds, kind: Coverage(State.FORBIDDEN)}
        return replace(snapshot, objects={**snapshot.objects, kind: {}}, kinds=kinds)
    gone = chance.choices(list(snapshot.objects[kind]), k=2)
    left = {key: obj for key, obj in snapshot.objects[kind].items() if key not in gone}
    return replace(snapshot, objects={**snapshot.objects, kind: left})


@pytest.mark.parametrize("case", CASES)
def test_while_objects_come_and_go(case):
    recorded, chance = recorded_snapshot(case), random.Random(case)
    report = analyse(recorded).complete()
    for snapshot in (*(disturbed(recorded, chance) for _ in range(STEPS)), recorded):
        report = analyse(snapshot, report)
        assert all_it_says(report) == all_it_says(analyse(snapshot))
