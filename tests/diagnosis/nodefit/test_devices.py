"""Claimed devices, beyond what the recordings show. The expected values are by hand."""

from dataclasses import replace

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.model.devices import DEVICE_KINDS, ResourceClaim
from dashboard.model.snapshot import Coverage, State
from tests.support import volcano
from tests.support.build import GPU, finding_refs, listing, namespace, node, obj, pod, verdict_for
from tests.support.devices import (
    ADMIN_ACCESS,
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
    holder,
    resource_slice,
    template,
)
from tests.support.gang import codes, gang, member, pod_group, scheduler_config, train

FITS, CANNOT_TELL = ["unknown/should-fit"], ["unknown/cannot-tell"]
FULL, SCATTERED, TOO_LARGE = ["node/insufficient-free"], ["node/fragmented"], ["node/pod-too-large"]
H100 = f"{ATTRIBUTES}.model == 'h100'"
BROKEN = [{"key": "broken", "effect": "NoSchedule"}]
MIXED = [device("gpu-0", {"model": "h100"}), device("gpu-1", {"model": "a100"})]
ROOTS = [device(f"gpu-{n}", {"root": n // 2}) for n in range(4)]
NETWORK = resource_slice("fabric", gpus(2), where={"allNodes": True})


def claiming(*objects, pods=1, spec=None, **amounts):
    members = gang(pods, spec=spec or from_template(), **{"cpu": 1} | amounts)
    return train(device_class(), scheduler_config("Coscheduling"), *members, *objects)


def taint_rule(**chosen):
    return obj(
        "resource.k8s.io/v1beta2", "DeviceTaintRule", "rule", spec={"deviceSelector": chosen, "taint": BROKEN[0]}
    )


CASES = {
    "one device is not used twice": ([*gpu_node("a", 3), template(exactly(2), exactly(2))], 1, TOO_LARGE),
    "an early pick is undone": ([*gpu_node("a", MIXED), template(exactly(1), exactly(1, H100))], 1, FITS),
    "a gang mixes alternatives": ([*gpu_node("a", MIXED), template([exactly(1, H100), exactly(1)])], 2, FITS),
    "alternatives overlap": ([*gpu_node("a", MIXED), template([exactly(1, H100), exactly(1)])], 3, SCATTERED),
    "an unneeded absent class": (
        [*gpu_node("a", 1), template([exactly(1), exactly(1, of="x")])],
        1,
        ["dra/class-missing"],
    ),
    "admin access takes a held device": (
        [
            *gpu_node("a", 1),
            *holder("other", "a", 0),
            template(exactly(1, adminAccess=True)),
            namespace("team", ADMIN_ACCESS),
        ],
        2,
        FITS,
    ),
    "admin access in a plain namespace": ([*gpu_node("a", 1), template(exactly(1, adminAccess=True))], 1, CANNOT_TELL),
    "admin access holds nothing": (
        [*gpu_node("a", 1), allocated("watch", "a", ["gpu-0"], adminAccess=True), template(exactly(1))],
        1,
        FITS,
    ),
    "each pod has its own root": ([*gpu_node("a", ROOTS), template(exactly(2), match=f"{DRIVER}/root")], 2, FITS),
    "no root has three": (
        [*gpu_node("a", ROOTS), template(exactly(3), match=f"{DRIVER}/root")],
        1,
        ["dra/constraint-unmet"],
    ),
    "an error that is never reached": (
        [*gpu_node("a", [MIXED[0], device("gpu-1")]), template(exactly(1, H100))],
        1,
        FITS,
    ),
    "an error that a later pod may reach": (
        [*gpu_node("a", [MIXED[0], device("gpu-1")]), *gpu_node("b", MIXED), template(exactly(1, H100))],
        2,
        CANNOT_TELL,
    ),
    "an error on a node that is not tried": (
        [*gpu_node("a", 1, cordoned=True), *gpu_node("b", MIXED), template(exactly(1, H100))],
        1,
        FITS,
    ),
    "an error on every device": (
        [*gpu_node("a", 1), *holder("other", "a", 0), template(exactly(1, H100))],
        1,
        ["dra/selector-error"],
    ),
    "network devices serve any node": ([node("a", cpu=1), node("b", cpu=1), NETWORK, template(exactly(1))], 2, FITS),
    "network devices count once": ([node("a", cpu=9), node("b", cpu=9), NETWORK, template(exactly(1))], 3, FULL),
    "all beside another driver's half pool": (
        [*gpu_node("a", 2), resource_slice("a", [], driver="nic.example.com", of=2), template(exactly("All"))],
        1,
        ["dra/pool-incomplete"],
    ),
    "a count beside another driver's half pool": (
        [*gpu_node("a", 2), resource_slice("a", [], driver="nic.example.com", of=2), template(exactly(2))],
        1,
        FITS,
    ),
    "only a half pool has room": (
        [node("a", cpu=9), resource_slice("a", gpus(2), of=2), template(exactly(1))],
        1,
        CANNOT_TELL,
    ),
    "a device listed twice": ([*gpu_node("a", gpus(1) * 2), template(exactly(1))], 1, CANNOT_TELL),
    "tainted by the driver": (
        [*gpu_node("a", gpus(2, taints=BROKEN)), template(exactly(1))],
        1,
        ["dra/untolerated-taint"],
    ),
    "a tolerated taint": (
        [*gpu_node("a", gpus(2, taints=BROKEN)), template(exactly(1, tolerations=[{"operator": "Exists"}]))],
        1,
        FITS,
    ),
    "one tainted by a rule": (
        [*gpu_node("a", 2), taint_rule(pool="a", device="gpu-1"), template(exactly(2))],
        1,
        TOO_LARGE,
    ),
    "a rule for another pool": ([*gpu_node("a", 2), taint_rule(pool="b"), template(exactly(2))], 1, FITS),
    "partitions": (
        [*gpu_node("a", gpus(2, consumesCounters=[{"counterSet": "x"}])), template(exactly(2))],
        1,
        CANNOT_TELL,
    ),
    "shared capacity": ([*gpu_node("a", gpus(1, allowMultipleAllocations=True)), template(exactly(1))], 3, CANNOT_TELL),
    "a request for capacity": (
        [*gpu_node("a", 1), template(exactly(1, capacity={"requests": {"memory": "1Gi"}}))],
        1,
        CANNOT_TELL,
    ),
    "a device that is the node's own CPU": (
        [*gpu_node("a", gpus(1, nodeAllocatableResourceMappings={"cpu": {}})), template(exactly(1))],
        1,
        CANNOT_TELL,
    ),
    "distinctAttribute": (
        [*gpu_node("a", ROOTS), template(exactly(2), constraints=[{"distinctAttribute": "x/y"}])],
        1,
        CANNOT_TELL,
    ),
    "a function that we lack": ([*gpu_node("a", 1), template(exactly(1, "isIP('x')"))], 1, CANNOT_TELL),
    "over 32 in one claim": ([*gpu_node("a", 40), template(exactly(33))], 1, CANNOT_TELL),
}


@pytest.mark.parametrize(("objects", "pods", "want"), CASES.values(), ids=CASES)
def test_cause(objects, pods, want):
    verdict = claiming(*objects, pods=pods)
    assert codes(verdict) == want, verdict.cause.summary
    assert "failed on" not in verdict.cause.summary


@pytest.mark.parametrize("version", ["v1alpha3", "v1beta1"])
def test_the_older_versions_have_a_basic_device_and_no_exactly(version):
    memory = "40Gi" if version == "v1alpha3" else {"value": "40Gi"}
    devices = [{"name": f"gpu-{n}", "basic": {"capacity": {"memory": memory}}} for n in range(3)]
    request = {"name": "r", **exactly(4, f"device.capacity['{DRIVER}'].memory == quantity('40Gi')")}
    objects = [resource_slice("a", devices), template() | {"spec": {"spec": {"devices": {"requests": [request]}}}}]
    verdict = claiming(node("a", cpu=9), *(each | {"apiVersion": f"resource.k8s.io/{version}"} for each in objects))
    assert verdict.cause.facts.strings() == {"resource": DRIVER, "request": "4", "largest": "3", "short_by": "1"}


def test_devices_only_outside_the_selector_are_absent():
    spec = from_template() | {"nodeSelector": {"kubernetes.io/hostname": "b"}}
    verdict = claiming(*gpu_node("a", 1), node("b", cpu=9), template(exactly(1)), spec=spec)
    assert (codes(verdict), verdict.cause.facts.resource) == (["node/resource-absent"], DRIVER)


@pytest.mark.parametrize(("cpus", "want"), [(3, FITS), (2, SCATTERED)])
def test_pods_that_share_a_claim_need_one_device_and_one_node(cpus, want):
    nodes = [*gpu_node("a", 1, cpu=cpus), *gpu_node("b", 1, cpu=2)]
    assert codes(claiming(*nodes, claim(exactly(1)), pods=3, spec=from_claims("shared"))) == want


@pytest.mark.parametrize(("devices", "want"), [([3, 1], FITS), ([2, 2], TOO_LARGE), ([3, 0], FULL)])
def test_the_shapes_of_one_gang_compete_for_devices(devices, want):
    members = [member("big", spec=from_template("three")), member("small", spec=from_template("one"))]
    templates = [template(exactly(3), name="three"), template(exactly(1), name="one")]
    nodes = [*gpu_node("a", devices[0]), *gpu_node("b", devices[1])]
    verdict = train(
        device_class(), scheduler_config("Coscheduling"), pod_group(minimum=2), *members, *templates, *nodes
    )
    assert codes(verdict) == want


def test_a_daemon_keeps_its_device_when_every_job_has_gone():
    owner = obj("apps/v1", "DaemonSet", "agent", "team")
    outlooks = [
        claiming(*gpu_node("a", 2), *holder("other", "a", 0, meta=meta), template(exactly(2))).outlook
        for meta in ({}, {"owner": owner})
    ]
    assert outlooks == ["waiting", "stuck"]


def test_a_claim_that_outlived_its_pod_holds_its_device_and_is_a_finding():
    left = allocated("left", "a", ["gpu-0"], users=[pod("gone")], age=600)
    verdict = claiming(*gpu_node("a", 1), left, template(exactly(1)))
    assert (codes(verdict), verdict.outlook) == (FULL, "waiting")
    assert "team/left" in " ".join(verdict.cause.notes)
    used = holder("other", "a", 1)
    used[1]["metadata"]["creationTimestamp"] = left["metadata"]["creationTimestamp"]
    snapshot = listing(*gpu_node("a", 2), left, *used)
    assert finding_refs(snapshot, "config/claim-holds-idle-devices") == ["ResourceClaim/team/left"]


@pytest.mark.parametrize(("age", "count"), [(600, 1), (10, 0)])
def test_a_pool_that_stays_incomplete_is_a_finding(age, count):
    snapshot = listing(node("a"), resource_slice("a", gpus(1), of=2, age=age))
    assert len(finding_refs(snapshot, "config/device-pool-incomplete")) == count


def test_an_old_pod_with_no_claim_does_not_blame_the_scheduler():
    old = pod("train", spec=from_template(), meta={"age": 600})
    assert codes(train(device_class(), *gpu_node("a", 1), template(exactly(1), age=600), old)) == CANNOT_TELL


@pytest.mark.parametrize(
    ("nodes", "want"),
    [
        (gpu_node("a", 2), FITS),
        ([*gpu_node("a", 2), *holder("other", "a", 0)], FULL),
        ([node("a", cpu=9, gpu=1)], TOO_LARGE),
        ([node("a", cpu=9, gpu=1), *gpu_node("b", 2)], CANNOT_TELL),
    ],
    ids=["by the class", "held by a claim", "by a device plugin", "by both"],
)
def test_an_extended_resource_that_a_class_serves(nodes, want):
    assert codes(train(device_class(extendedResourceName=GPU), *nodes, pod("train", gpu=2))) == want


@pytest.mark.parametrize(("cpus", "want"), [(1, CANNOT_TELL), (99, TOO_LARGE)])
def test_without_the_right_to_read_devices_every_other_answer_stands(cpus, want):
    snapshot = listing(node("a", cpu=9), pod("train", cpu=cpus, spec=from_template()), pod("plain", cpu=1))
    snapshot = replace(snapshot, kinds={**snapshot.kinds, **dict.fromkeys(DEVICE_KINDS, Coverage(State.FORBIDDEN))})
    assert (codes(verdict_for(snapshot, "train")), codes(verdict_for(snapshot, "plain"))) == (want, FITS)
    assert analyse(snapshot).findings.unchecked == ()


def test_claims_that_were_partly_read_prove_a_shortage_and_never_room():
    def answer(count):
        waiting = [pod("train", spec=from_template()), template(exactly(count))]
        snapshot = listing(device_class(), *gpu_node("a", 2), *holder("other", "a", 0), *waiting)
        partial = {ResourceClaim: Coverage(State.PARTIAL, frozenset(["team"]))}
        return codes(verdict_for(replace(snapshot, kinds={**snapshot.kinds, **partial}), "train"))

    assert (answer(1), answer(2)) == (CANNOT_TELL, FULL)


@pytest.mark.parametrize(("hard", "short_by"), [(31, "1"), (32, None)])
def test_a_quota_counts_a_request_for_all_as_32(hard, short_by):
    limit = {f"{DRIVER}.deviceclass.resource.k8s.io/devices": str(hard)}
    quota = obj("v1", "ResourceQuota", "gpus", "team", spec={"hard": limit})
    assert (
        claiming(*gpu_node("a", 2), template(exactly("All")), quota).cause.facts.strings().get("short_by") == short_by
    )


def test_jobs_share_a_search_only_where_their_claims_get_the_same_devices():
    """Two pods fit on one GPU if they share its claim, and not if each has a claim of its own."""
    jobs = {"sharing": from_claims("shared"), "apart": from_template(), "larger": from_claims("larger")}
    snapshot = volcano.cluster(
        [device_class(), resource_slice("n1", gpus(2)), *holder("other", "n1", 0)],
        [template(exactly(1)), claim(exactly(1)), claim(exactly(2), name="larger")],
        *(volcano.gang(name, count=2, cpu=1, pods={"spec": spec}) for name, spec in jobs.items()),
    )
    short = {verdict.job.name for verdict in analyse(snapshot).verdicts if [verdict.cause.code] == FULL}
    assert short == {"apart", "larger"}
