"""Claimed devices in a replay and in fixes."""

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.model.codec import from_builtins
from dashboard.model.devices import ResourceClaim
from dashboard.model.pod import Pod
from dashboard.whatif.compare import what_if
from dashboard.whatif.edit import create
from dashboard.whatif.edits import finish_job
from dashboard.whatif.fixes import fixes_for
from dashboard.whatif.submission import submitted
from tests.support.build import GPU, listing, obj, pod
from tests.support.devices import (
    ATTRIBUTES,
    DRIVER,
    allocated,
    claim,
    device,
    device_class,
    exactly,
    from_claims,
    from_template,
    gpu_node,
    gpus,
    template,
)
from tests.support.recordings import CASES, recorded_report


def started(objects, count, **each):
    report = analyse(listing(device_class(extendedResourceName=GPU), *objects))
    pods = [submitted(report.snapshot, from_builtins(Pod, pod(f"new-{n}", **each)), n) for n in range(count)]
    after = what_if(report, create(pods)).after.snapshot
    results = [r for each in after.all(ResourceClaim) for r in each.status.allocation.devices.results]
    return sorted(each.spec.node_name for each in after.all(Pod) if each.bound), sorted(
        (r.pool, r.device) for r in results
    )


@pytest.mark.parametrize("asks", [{"spec": from_template()}, {"gpu": 2}], ids=["template", "extended resource"])
def test_pods_of_one_round_get_different_devices(asks):
    nodes, devices = started([*gpu_node("a", 5), template(exactly(2))], 3, **asks)
    assert (nodes, devices) == (["a", "a"], [("a", f"gpu-{n}") for n in range(4)])


def test_jobs_that_share_a_claim_follow_the_first():
    nodes, devices = started(
        [*gpu_node("a", 1, cpu=2), *gpu_node("b", 1, cpu=2), claim(exactly(1))], 3, cpu=1, spec=from_claims("shared")
    )
    assert (nodes, devices) == (["a", "a"], [("a", "gpu-0")])


def test_a_quota_counts_the_claims_that_the_replay_makes():
    quota = obj(
        "v1", "ResourceQuota", "q", "team", spec={"hard": {f"{DRIVER}.deviceclass.resource.k8s.io/devices": "2"}}
    )
    assert started([*gpu_node("a", 4), template(exactly(1)), quota], 4, spec=from_template())[0] == ["a", "a"]


@pytest.mark.parametrize(("ended", "starts"), [(["one"], []), (["one", "two"], ["train"])])
def test_a_shared_claim_is_released_with_its_last_pod(ended, starts):
    users = [pod(name, on="a", spec=from_claims("shared")) for name in ("one", "two")]
    waiting = [pod("train", spec=from_template()), template(exactly(1))]
    report = analyse(
        listing(device_class(), *gpu_node("a", 1), *users, allocated("shared", "a", ["gpu-0"], users=users), *waiting)
    )
    first, *rest = (finish_job(job) for job in report.index.jobs if job.name in ended)
    assert [job.name for job in what_if(report, sum(rest, first)).starts] == starts


def best_fix(*objects):
    report = analyse(listing(*objects, pod("train", spec=from_template())))
    return fixes_for(report, report.verdicts[0].job)[0]


H100 = gpu_node("a", gpus(1, {"model": "H100"}))


@pytest.mark.parametrize(
    ("objects", "words"),
    [
        ([*H100, template(exactly(1), name="gpu")], "naming the ResourceClaimTemplate gpu in place of gpus"),
        ([*H100, template(exactly(1, of="gpu.exmaple.com"))], f"asks for the class {DRIVER}"),
        ([*H100, template(exactly(1, f"{ATTRIBUTES}.model == 'h100'"))], "selects by H100 in place of h100"),
        ([*gpu_node("a", gpus(1, taints=[{"key": "hot", "effect": "NoExecute"}])), template(exactly(1))], "taint hot"),
        (
            [
                device_class(DRIVER, f"{ATTRIBUTES}.ecc"),
                *gpu_node("a", [device("old"), device("new", {"ecc": True})]),
                template(exactly(1)),
            ],
            f"Make the selector of DeviceClass/{DRIVER} test",
        ),
    ],
)
def test_checked_fix(objects, words):
    fix = best_fix(device_class(), *objects)
    assert fix.checked
    assert words in fix.summary


def test_no_command_drops_the_parameters_of_a_driver():
    config = [{"opaque": {"driver": DRIVER, "parameters": {"sharing": "time"}}}]
    plain, tuned = (best_fix(device_class(), *H100, template(exactly(1), ns="default", config=c)) for c in ([], config))
    assert (len(plain.manifests), len(tuned.manifests)) == (1, 0)
    assert "config" in " ".join(tuned.notes)


def test_most_recorded_jobs_with_claims_have_a_checked_fix():
    reports = [recorded_report(case) for case in CASES if case.startswith("dra/")]
    checked = [any(fix.checked for fix in fixes_for(r, v.job)) for r in reports for v in r.verdicts]
    assert sum(checked) >= 0.8 * len(checked) > 0
