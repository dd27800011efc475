"""Which release's rules apply, and what is said where that is not known."""

from pathlib import Path

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.diagnosis.schedulers.kueue.state import settings_of
from dashboard.quota.kueue.releases import OWN_LABEL_KEYS, has
from dashboard.quota.volcano.settings import read_settings
from dashboard.sources.files import read_files
from dashboard.whatif.fixes.search import fixes_for
from tests.support import volcano
from tests.support.build import condition, index_of, listing, obj, pod, verdict_for
from tests.support.gang import codes
from tests.support.kueue import cluster_queue, configuration, controller, kueue_cluster, pod_set, workload

FAULTS = Path(__file__).parents[1] / "faults"
DIGEST = "@sha256:" + b"0.12.3".hex()
OWN_LABELS = {"control-plane": "controller-manager", "app.kubernetes.io/name": "kueue"}


def deployment(image, labels=None, name="manager"):
    spec = {"template": {"spec": {"containers": [{"image": image}]}}}
    return obj("apps/v1", "Deployment", name, "system", labels=labels, spec=spec, status={"readyReplicas": 1})


def said(message):
    return workload("job", "a", conditions=[condition("QuotaReserved", "False", message=message)])


def older(kind, version):
    return obj(f"kueue.x-k8s.io/{version}", kind, "a")


@pytest.mark.parametrize(
    ("objects", "oldest", "newest"),
    [
        ([deployment(f"mirror.example:5000/kueue:v0.16.4{DIGEST}")], (0, 16, 4), (0, 16, 4)),
        ([deployment("example.com/kueue:v20260101-v0.17.2-4-gabc")], (0, 17, 2), (0, 17, 2)),
        ([deployment(f"example.com/kueue{DIGEST}", {"helm.sh/chart": "kueue-0.13.4"})], (0, 13, 4), (0, 13, 4)),
        (
            [deployment("example.com/ours:7", OWN_LABELS | {"app.kubernetes.io/version": "v0.14.1"})],
            (0, 14, 1),
            (0, 14, 1),
        ),
        (
            [pod("manager", on="n", spec={"containers": [{"image": "kueue:v0.15.3"}]}, meta={"labels": OWN_LABELS})],
            (0, 15, 3),
            (0, 15, 3),
        ),
        ([deployment("example.com/kueue-rhel9:1.0.12.1"), cluster_queue("a")], (0, 15, 0), (0, 19, 2)),
        ([deployment("example.com/kueueviz-backend:v0.12.0"), cluster_queue("a")], (0, 15, 0), (0, 19, 2)),
        ([older("ClusterQueue", "v1beta1")], (0, 8, 0), (0, 14, 8)),
        ([older("ClusterQueue", "v1beta1"), configuration()], (0, 15, 0), (0, 19, 2)),
        ([older("Cohort", "v1beta1"), older("Topology", "v1alpha1")], (0, 13, 0), (0, 13, 10)),
        ([said("previously considered podsets") | {"apiVersion": "kueue.x-k8s.io/v1beta1"}], (0, 13, 7), (0, 14, 8)),
    ],
)
def test_the_signs_of_kueues_release(objects, oldest, newest):
    possible = settings_of(index_of(listing(*objects))).possible
    assert (possible[0], possible[-1]) == (oldest, newest)


def test_a_backport_holds_only_within_its_line():
    releases = [(0, 16, 9), (0, 17, 5), (0, 17, 6), (0, 18, 1), (0, 18, 2), (0, 19, 0), (0, 20, 0)]
    assert [has(release, OWN_LABEL_KEYS) for release in releases] == [False, False, True, False, True, True, True]


def test_an_image_by_digest_gives_the_answer_of_its_tag():
    answers = []
    for name in ("digest", "tag"):
        report = analyse(read_files([str(FAULTS / f"kueue-image-by-{name}.json.gz")]))
        (verdict,) = report.verdicts
        answers.append((verdict.cause.code, [(fix.summary, fix.checked) for fix in fixes_for(report, verdict.job)]))
    assert answers[0] == answers[1]
    assert answers[0][0] == "kueue/flavor-mismatch"


def test_where_kueues_possible_releases_disagree():
    """Only later releases charge a pod-level limit, which is above the quota."""
    job = workload("job", "a", pod_sets=[pod_set(spec={"resources": {"limits": {"cpu": "9"}}}, cpu=1)])
    guessed = verdict_for(kueue_cluster(cluster_queue("a", 4), job), "job")
    assert codes(guessed) == ["unknown/cannot-tell"]
    assert "from 0.15.0 to 0.19.2, and under 0.15.0 that cause does not apply" in guessed.cause.summary
    known = kueue_cluster(cluster_queue("a", 4), job, controller("v0.18.3"))
    assert codes(verdict_for(known, "job")) == ["kueue/exceeds-max-quota"]


def test_volcanos_release_is_read_from_its_labels():
    scheduler = deployment(f"example.com/vc-scheduler{DIGEST}", {"helm.sh/chart": "volcano-1.9.0"})
    assert read_settings(listing(scheduler)).version == (1, 9, 0)


@pytest.mark.parametrize(
    ("signs", "code"), [([], "unknown/cannot-tell"), ([volcano.hyper_node("rack", 1, "n1")], "volcano/queue-closed")]
)
def test_where_volcanos_possible_releases_disagree(signs, code):
    """The scheduler heeds a queue's state from 1.12, which is also when HyperNodes came."""
    objects = volcano.queue("default", state="Closed"), volcano.gang("job", cpu=1), *signs
    assert codes(verdict_for(volcano.cluster(*objects, version="latest"), "job")) == [code]
