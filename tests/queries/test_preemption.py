from pathlib import Path

import pytest
import yaml

from dashboard.diagnosis.report import analyse
from dashboard.queries.job import job_details
from dashboard.queries.scope import WHOLE_CLUSTER
from dashboard.sources.files import read_files
from tests.support.build import listing, obj, paste, pod
from tests.support.kueue import cluster_queue, cohort, holder, kueue_cluster
from tests.support.volcano import cluster, conf, gang, queue


def exposures(snapshot, name="job"):
    return job_details(analyse(snapshot), WHOLE_CLUSTER, name).exposures


def reclaims(name, parent="all", policy="Any", cpu=4):
    return cluster_queue(name, cpu, parent, preemption={"reclaimWithinCohort": policy})


@pytest.mark.parametrize(
    ("cpus", "other", "possible", "words"),
    [
        (5, reclaims("b"), True, "any job of b may"),
        (5, reclaims("b", policy="LowerPriority"), True, "a job with a priority above 7 in b may"),
        (4, reclaims("b"), False, "borrows none of what this job holds"),
        (5, reclaims("b", policy="Never"), False, "no queue that it borrows from may reclaim"),
        (5, reclaims("b", "elsewhere"), False, "no queue that it borrows from may reclaim"),
    ],
    ids=["borrows", "only higher priorities", "within its quota", "nobody reclaims", "another cohort"],
)
def test_only_a_borrower_is_open_to_queues_that_reclaim(cpus, other, possible, words):
    own, others = exposures(kueue_cluster(cluster_queue("a", 4, "all"), other, holder("job", "a", cpus, priority=7)))
    assert (own.possible, others.possible) == (False, possible)
    assert words in others.reason


def test_a_cohort_within_its_quota_shields_its_borrowers_from_outside():
    tree = cohort("dept", 4, "all"), cluster_queue("a", 4, "dept"), reclaims("near", "dept"), reclaims("far")
    assert "any job of near may" in exposures(kueue_cluster(*tree, holder("job", "a", 6)))[1].reason
    assert "far" in exposures(kueue_cluster(*tree, holder("job", "a", 13)))[1].reason


def test_its_own_queue_preempts_by_priority():
    strict = cluster_queue("a", 4, preemption={"withinClusterQueue": "LowerPriority"})
    own, others = exposures(kueue_cluster(strict, holder("job", "a", 1, priority=3)))
    assert (own.possible, others.possible) == (True, False)
    assert "above 3" in own.reason


@pytest.mark.parametrize(
    ("actions", "min_member", "expected"),
    [
        ("allocate, preempt", 1, [True, False]),
        ("allocate, preempt", 2, [False, False]),
        ("allocate", 1, [False, False]),
        ("allocate, reclaim", 2, [False, None]),
    ],
    ids=["a spare pod", "a whole gang", "no action", "shares that may change"],
)
def test_volcano_goes_by_its_actions_and_plugins(actions, min_member, expected):
    settings = conf(("priority", "gang"), ("proportion",), actions=actions)
    running = gang("job", count=2, min_member=min_member, on="n1", cpu=1)
    assert [each.possible for each in exposures(cluster(settings, queue("other"), running))[:2]] == expected


@pytest.mark.parametrize(("read", "value", "possible"), [(listing, 10, True), (listing, 5, False), (paste, None, None)])
def test_any_pod_of_a_higher_priority_can_take_its_node(read, value, possible):
    classes = [obj("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=value)] if value else []
    (exposure,) = exposures(read(pod("job", on="n", spec={"priority": 5}), *classes))
    assert exposure.possible is possible


def test_every_job_that_real_kueue_preempted_for_a_new_one_was_said_to_be_open_to_it():
    checked = 0
    for path in sorted((Path(__file__).parents[1] / "outcomes" / "kueue").glob("*/outcome.yaml")):
        real = yaml.load(path.read_text(encoding="utf-8"), yaml.CSafeLoader)
        # Only the first victim is taken from the cluster as it was recorded.
        if real["kind"] == "submit" and real["evicted"] and " preempted for " in real["sequence"][0]:
            snapshot = read_files([str(path.with_name("cluster.json.gz"))])
            own, others, *_ = exposures(snapshot, real["sequence"][0].split()[0])
            assert (own if "InClusterQueue" in real["sequence"][0] else others).possible, path.parent.name
            checked += 1
    assert checked > 10
