import pytest

from dashboard.diagnosis.schedulers.volcano.state import groups_of, shares_of
from dashboard.quota.volcano.eviction import offer
from tests.support.build import index_of, obj
from tests.support.volcano import CAPACITY, FIRST_TIER, cluster, conf, gang, queue

ALL = "enqueue, allocate, preempt, reclaim"
HIGH = obj("scheduling.k8s.io/v1", "PriorityClass", "high", value=100)
WAITING = gang("waiting", cpu=8)
URGENT = gang("waiting", cpu=8, group={"priorityClassName": "high"})


def holder(in_queue="other", min_member=1, **pods):
    return gang("holder", in_queue, count=4, min_member=min_member, cpu=4, on="n1", pods=pods)


def offered(*parts, **install):
    index = index_of(cluster(conf(actions=ALL), HIGH, queue("other"), WAITING, holder(), *parts, **install))
    groups = {job.name: group for job, group in groups_of(index).items()}
    return offer(shares_of(index), groups["waiting"], groups["waiting"].unbound, groups["holder"])


@pytest.mark.parametrize(
    ("parts", "victims"),
    [
        pytest.param([], 3, id="gang offers all above minMember, whatever the shares"),
        pytest.param([holder(min_member=4)], 2, id="a later tier takes the queue down to its share"),
        pytest.param([holder("default"), URGENT], 3, id="preempt, by priority"),
        pytest.param(
            [
                conf(CAPACITY, actions=ALL),
                queue("default", deserved={"cpu": "8"}),
                queue("other", guarantee={"cpu": "6"}),
            ],
            2,
            id="capacity keeps the guarantee",
        ),
    ],
)
def test_victims(parts, victims):
    assert len(offered(*parts).victims) == victims


@pytest.mark.parametrize(
    ("parts", "rule"),
    [
        ([conf()], "do not include reclaim"),
        ([conf(), holder("default")], "do not include preempt"),
        ([queue("other", reclaimable=False)], "queue other has reclaimable: false"),
        ([gang("waiting", cpu=8, phase="Pending")], "passed the enqueue gates"),
        ([gang("waiting", cpu=9)], "exceed its own deserved share"),
        ([holder(annotations={"volcano.sh/preemptable": "false"})], "volcano.sh/preemptable"),
        ([conf([*FIRST_TIER, "proportion"], actions=ALL), holder(min_member=4)], "minMember of 4"),
        ([holder("default")], "priority of 0 is not below this job's 0"),
        ([holder("default", spec={"priorityClassName": "system-node-critical"}), URGENT], "system pods"),
    ],
)
def test_the_rule_that_stops_an_eviction(parts, rule):
    found = offered(*parts)
    assert not found.victims
    assert rule in found.protected_by


def test_in_1_6_pods_have_to_be_marked_preemptable():
    assert not offered(version="v1.6.0").victims
    assert offered(holder(annotations={"volcano.sh/preemptable": "true"}), version="v1.6.0").victims
