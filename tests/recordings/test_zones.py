"""Each recording's zones, and every fact of its NUMA causes, against its truth file."""

import pytest

from dashboard.model.quantity import parse_quantity
from tests.support.cli import run_json
from tests.support.recordings import CASES, dump_path, recorded_report, truth

ZONE_JOBS = [
    pytest.param(case, job, id=f"{case}:{job['ref']}")
    for case in CASES
    for job in truth(case)["jobs"]
    if job["cause"].startswith(("numa/", "cosched/topology-"))
]


def by_name(rows):
    return {
        (row["node"], row["zone"], row["resource"]): [
            parse_quantity(row[k]) for k in ("allocatable", "available", "used")
        ]
        for row in rows
    }


@pytest.mark.parametrize("case", [case for case in CASES if truth(case).get("zones")])
def test_zones(case):
    rows = by_name(run_json("numa", "--from", dump_path(case))["zones"])
    assert by_name(truth(case)["zones"]).items() <= rows.items()


@pytest.mark.parametrize(("case", "want"), ZONE_JOBS)
def test_every_fact_of_a_zone_cause(case, want):
    (verdict,) = [verdict for verdict in recorded_report(case).verdicts if want["ref"] in verdict.job.refs]
    assert want["facts"].items() <= verdict.cause.facts.strings().items()
