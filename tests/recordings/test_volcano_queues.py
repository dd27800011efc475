"""Our queue arithmetic against the gauges of the real Volcano scheduler."""

from dataclasses import replace
from fractions import Fraction

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.diagnosis.schedulers.volcano.queues import volcano_queues
from dashboard.model.quantity import NANO, format_quantity, parse_quantity
from dashboard.model.snapshot import Coverage, State
from tests.support.recordings import CASES, recorded_report, recorded_snapshot, truth

FIELDS = {"deserved": "deserved", "allocated": "allocated", "real_capability": "limit"}


def value(written):
    return Fraction(parse_quantity(written).nano, NANO)


@pytest.mark.parametrize("case", [case for case in CASES if truth(case).get("volcano_queues")])
def test_queues_agree_with_the_schedulers_gauges(case):
    rows = {(row.queue, row.resource): row for row in volcano_queues(recorded_report(case).index).rows}
    for gauges in truth(case)["volcano_queues"]:
        row = rows[gauges["queue"], gauges["resource"]]
        for gauge in FIELDS.keys() & gauges.keys():
            ours = value(format_quantity(row.resource, getattr(row, FIELDS[gauge])))
            # The gauges are floats, rounded down.
            assert ours == pytest.approx(value(gauges[gauge]), rel=1e-6, abs=2e-3), (row, gauge)


@pytest.mark.parametrize("unread", ["Node", "Pod", "Queue", "Event"])
@pytest.mark.parametrize("case", [case for case in CASES if case.startswith("volcano/")])
def test_a_dump_without_one_kind_gives_no_wrong_cause(case, unread):
    true_codes = {verdict.job.ref: [verdict.cause, *verdict.also] for verdict in recorded_report(case).verdicts}
    snapshot = recorded_snapshot(case)
    kinds = {kind: Coverage(State.FORBIDDEN) for kind in snapshot.kinds if unread == kind.KIND}
    objects = {kind: found for kind, found in snapshot.objects.items() if kind not in kinds}
    for verdict in analyse(replace(snapshot, objects=objects, kinds={**snapshot.kinds, **kinds})).verdicts:
        allowed = ["unknown/cannot-tell", *(cause.code for cause in true_codes[verdict.job.ref])]
        if unread == "Pod" and "volcano/min-resources-overstated" in allowed:
            # Only its pods show the figure to be wrong. That it is more than the nodes have is still true.
            allowed.append("node/insufficient-free")
        assert verdict.cause.code in allowed, verdict.cause.summary
        assert "queuelens failed" not in verdict.cause.summary
