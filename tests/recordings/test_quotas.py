"""Quota and shares against what the real controllers answered."""

import pytest

from dashboard.diagnosis.schedulers.kueue.derivation import derivations
from dashboard.diagnosis.schedulers.kueue.quotas import kueue_quotas
from dashboard.model.quantity import parse_quantity
from dashboard.queries.cohorts import cohorts
from dashboard.queries.scope import WHOLE_CLUSTER
from tests.support.build import index_of, paste
from tests.support.recordings import CASES, raw_objects, recorded_report, truth

MEASURED = [case for case in CASES if truth(case).get("quotas")]
FIELDS = ("used", "borrowed", "available", "ceiling")


def assert_quotas(index, case):
    rows = {(row.cluster_queue, row.flavor, row.resource): row for row in kueue_quotas(index).queues}
    for want in truth(case)["quotas"]:
        row = rows[want["clusterQueue"], want["flavor"], want["resource"]]
        wanted = {key: parse_quantity(want[key]).units(row.resource) for key in FIELDS if key in want}
        assert {key: getattr(row, key) for key in wanted} == wanted, row


@pytest.mark.parametrize("case", MEASURED)
def test_quotas_are_kueues(case):
    assert_quotas(recorded_report(case).index, case)


@pytest.mark.parametrize("case", [case for case in CASES if truth(case).get("shares")])
def test_shares_are_kueues(case):
    members = cohorts(recorded_report(case), WHOLE_CLUSTER).forest.members
    shares = {ref: member.weighted_share for ref, member in members.items()}
    wanted = {share["ref"]: share["weightedShare"] for share in truth(case)["shares"]}
    assert {ref: shares[ref] for ref in wanted} == wanted


@pytest.mark.parametrize("case", MEASURED)
def test_usage_stays_right_without_other_namespaces_workloads(case):
    objects = raw_objects(case)
    mine = next((o["metadata"]["namespace"] for o in objects if o["kind"] == "Workload"), None)
    index = index_of(paste(*(o for o in objects if o["kind"] != "Workload" or o["metadata"]["namespace"] == mine)))
    whole = kueue_quotas(recorded_report(case).index)
    assert [row.used for row in kueue_quotas(index).queues] == [row.used for row in whole.queues]


@pytest.mark.parametrize("case", MEASURED)
def test_each_derivation_arrives_at_the_number_shown(case):
    index = recorded_report(case).index
    forest = cohorts(recorded_report(case), WHOLE_CLUSTER).forest
    for ref, row in ((ref, row) for ref, rows in forest.quotas_of.items() for row in rows):
        found = derivations(index, ref, row.flavor, row.resource)
        assert found
        for each in found:
            assert (
                sum(term.amount for term in each.terms) == each.value == getattr(row, each.name).units(row.resource)
            ), each
