"""Our queue arithmetic against the gauges of the real Volcano scheduler."""

from fractions import Fraction

import pytest

from dashboard.diagnosis.volcano.queues import volcano_queues
from dashboard.model.quantity import NANO, format_quantity, parse_quantity
from tests.support.recordings import CASES, recorded_report, truth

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
