"""Each feature that docs/support.md lists as not modelled gives `unknown/cannot-tell` for a job that would else fit."""

import re
from pathlib import Path

import pytest

from dashboard.diagnosis.report import analyse
from tests.support import kueue, racks, vgpu, volcano
from tests.support.build import GPU, condition, listing, node, obj, pod
from tests.support.devices import (
    ATTRIBUTES,
    DRIVER,
    device_class,
    exactly,
    from_template,
    gpu_node,
    gpus,
    resource_slice,
    template,
)

PAGE = Path(__file__).parents[2] / "docs" / "support.md"
NODE = node("a", cpu=8, gpu=8)
REFUSED = {"conditions": [condition("PodScheduled", "False", "Unschedulable", "pod group is unschedulable")]}
CLAIMING = pod("job", spec=from_template())
ONE = exactly(1)


def claiming(devices=2, *requests, **claim):
    return listing(device_class(), *gpu_node("a", devices), template(*requests or [ONE], **claim), CLAIMING)


def native_group(**spec):
    spec = {"schedulingPolicy": {"gang": {"minCount": 1}}, **spec}
    member = pod("job-0", spec={"schedulingGroup": {"podGroupName": "job"}}, status=REFUSED, gpu=1)
    return listing(NODE, obj("scheduling.k8s.io/v1beta1", "PodGroup", "job", "team", spec=spec), member)


def scheduled_by(name, annotations=None, **amounts):
    return listing(NODE, pod("job", spec={"schedulerName": name}, meta={"annotations": annotations}, cpu=1, **amounts))


def gate(name):
    return kueue.configuration(featureGates={name: True})


def on_a_rack(*objects, **queue):
    return racks.rack_cluster(*racks.racks(b1_r1=3), *objects, **queue)


PREEMPTED = condition("Evicted", reason="Preempted", message="Preempted to accommodate a workload (UID: u)")
GROWS = {"kueue.x-k8s.io/workload-slice-replacement-for": "team/old"}
TWO_SETS = racks.waiting(racks.gang(1, "one", preferred="rack"), racks.gang(2, "two", required="rack"))
LED = racks.waiting(*(racks.gang(n, f"set{n}", n, group="g", required="rack") for n in (1, 2)))


def counted_by_sources():
    mapping = {"name": "example.com/gpu", "deviceClassNames": [DRIVER], "sources": [{"counter": {"name": "memory"}}]}
    return kueue.kueue_cluster(
        kueue.cluster_queue("a", groups=[kueue.group(resource="example.com/gpu", default=6)]),
        kueue.workload("job", "a", pod_sets=[kueue.pod_set(spec=from_template())]),
        kueue.configuration(resources={"deviceClassMappings": [mapping]}),
        kueue.controller("v0.19.2"),
        *(device_class(), *gpu_node("n", 2), template(ONE)),
    )


def in_volcano(*parts, plugin="binpack", **job):
    plugins = volcano.conf(volcano.FIRST_TIER, ("predicates", "capacity", plugin))
    return volcano.cluster(plugins, volcano.gang("job", cpu=1, **job), *parts, version="v1.16.0")


def partitioned():
    job, group = volcano.submitted("job", count=2, cpu=1)
    job["spec"]["tasks"][0]["partitionPolicy"] = {"totalPartitions": 2, "partitionSize": 1}
    return volcano.cluster(job, group)


def sharing(*parts, annotations=None, **arguments):
    return vgpu.shared(vgpu.asking(memory=1, annotations=annotations), *parts, version="v1.16.0", **arguments)


def beside_cards(resource):
    return vgpu.shared(node("b", cpu=8, **{resource: 8}), volcano.gang("job", **{resource: 1}))


# By the words of the page: clusters in which the job uses that feature, and what its summary must say.
CASES = {
    "CompositePodGroups (1.37)": ([native_group(parentCompositePodGroupName="all")], "CompositePodGroup"),
    "resource claims that a PodGroup shares (1.37)": ([native_group(resourceClaims=[{"name": "x"}])], "share resource"),
    "schedulers other than those above": ([scheduled_by("yunikorn")], "yunikorn"),
    "Partitions (`consumesCounters`)": ([claiming(gpus(2, consumesCounters=[{"counterSet": "x"}]))], "not modelled"),
    "shared capacity (`allowMultipleAllocations`, and requests for `capacity`)": (
        [claiming(gpus(1, allowMultipleAllocations=True)), claiming(1, exactly(1, capacity={"requests": {"a": "1"}}))],
        "not modelled",
    ),
    "devices that count against the node's own resources": (
        [claiming(gpus(1, nodeAllocatableResourceMappings={"cpu": {}}))],
        "not modelled",
    ),
    "attributes that are lists": (
        [claiming(gpus(2, {"root": {"ints": [1, 2]}}), exactly(2), match=f"{DRIVER}/root")],
        "is a list",
    ),
    "`distinctAttribute`": ([claiming(constraints=[{"distinctAttribute": "x/y"}])], "other than matchAttribute"),
    "more than 32 devices in one claim": ([claiming(40, exactly(33))], "32"),
    "an extended resource that both a device plugin and a class serve on the pod's nodes": (
        [listing(device_class(extendedResourceName=GPU), node("b", gpu=1), *gpu_node("a", 2), pod("job", gpu=2))],
        GPU,
    ),
    "Kubernetes' functions for lists, sets, URLs, addresses and `find`": (
        [
            claiming(1, exactly(1, expression))
            for expression in (
                "[1].isSorted()",
                "sets.contains([1], [1])",
                "isURL('x')",
                "isIP('x')",
                "'a'.find('a') == 'a'",
            )
        ],
        "was not evaluated",
    ),
    "loops with two variables": ([claiming(1, exactly(1, f"{ATTRIBUTES}.all(k, v, k != '')"))], "was not evaluated"),
    "Room only in an incomplete pool": (
        [listing(device_class(), NODE, resource_slice("a", gpus(2), of=2), template(ONE), CLAIMING)],
        "incomplete pool",
    ),
    "a pool that lists a device twice": ([claiming(gpus(1) * 2)], "twice"),
    "`allocationMode: All` in an alternative other than the first": (
        [claiming(2, [exactly(3), exactly("All")])],
        "all devices",
    ),
    "the feature gate `PrioritizePreemptorWorkloads`, while a preemption is under way": (
        [on_a_rack(kueue.holder("x", "a", 1, conditions=[PREEMPTED]), TWO_SETS, gate("PrioritizePreemptorWorkloads"))],
        "PrioritizePreemptorWorkloads",
    ),
    "An elastic job that grows": (
        [
            on_a_rack(
                kueue.holder("old", "a", 1, conditions=[condition("PodsReady")]),
                racks.waiting(racks.gang(2), annotations=GROWS),
            )
        ],
        "resizes",
    ),
    "a pod set group whose two sets alone would get different flavors": (
        [on_a_rack(kueue.flavor("big", topologyName="dc"), LED, groups=[kueue.group(default=1, big=99)])],
        "pod set group",
    ),
    "the gate `SchedulerLibraryIntegration`": ([on_a_rack(TWO_SETS, gate("SchedulerLibraryIntegration"))], "filters"),
    "a job's later pod sets under `TASBalancedPlacement` or `TASRespectNodeAffinityPreferred`, or before 0.11": (
        [
            on_a_rack(TWO_SETS, other)
            for other in (
                gate("TASBalancedPlacement"),
                gate("TASRespectNodeAffinityPreferred"),
                kueue.controller("v0.10.0"),
            )
        ],
        "room for the next",
    ),
    "Preemption gates": (
        [
            kueue.kueue_cluster(
                kueue.cluster_queue("a", 4), kueue.workload("job", "a", spec={"preemptionGates": [{"name": "g"}]})
            )
        ],
        "gate",
    ),
    "device quota by counters or capacity (`sources`)": ([counted_by_sources()], "counters or capacity"),
    "`subGroupPolicy` and `partitionPolicy`": (
        [in_volcano(group={"subGroupPolicy": [{"name": "part"}]}), partitioned()],
        "Policy",
    ),
    "a queue's `pods` capability": ([in_volcano(volcano.queue("default", capability={"pods": "9"}))], "number of pods"),
    "its settings and queue quotas for resource claims": (
        [in_volcano(device_class(), resource_slice("n1", gpus(2)), template(ONE), pods={"spec": from_template()})],
        "resource claims",
    ),
    "the `nodegroup`, `tdm`, `usage` and `extender` plugins, and custom ones": (
        [in_volcano(plugin=name) for name in ("nodegroup", "tdm", "usage", "extender", "ours")],
        "name the plugin",
    ),
    "MIG mode": ([sharing(vgpu.t4("mig")), sharing(annotations={"volcano.sh/vgpu-mode": "mig"})], "mode"),
    "cards chosen by type, UUID (1.16) or PodGroup policy": (
        [
            sharing(annotations={key: "x"})
            for key in ("nvidia.com/use-gputype", "volcano.sh/vgpu-use-gpuuuid", "volcano.sh/vgpu-podgroup-policy")
        ],
        "choose cards",
    ),
    "`GPUExclusiveRules`": ([sharing(GPUExclusiveRules=[{"team": "a"}])], "GPUExclusiveRules"),
    "the older GPU sharing": ([beside_cards("volcano.sh/gpu-memory")], "older GPU sharing"),
    "Ascend NPUs": ([beside_cards("huawei.com/Ascend910")], "Ascend"),
    "Fair shares, and the preemption that follows from them": ([scheduled_by("kai-scheduler", gpu=1)], "fair shares"),
    "shared GPUs": ([scheduled_by("kai-scheduler", {"gpu-fraction": "0.5"})], "shared GPUs"),
    "Queues and elastic quotas": (
        [scheduled_by("koord-scheduler", {"gang.scheduling.koordinator.sh/name": "job"})],
        "Koordinator",
    ),
}


def test_the_page_lists_these_and_no_others():
    section = PAGE.read_text("utf-8").partition("## Not modelled")[2]
    _, *cells = re.findall(r"^\| [^|]+ \| (.+) \|$", section, re.MULTILINE)
    assert {item for cell in cells for item in cell.split("; ")} == CASES.keys()


@pytest.mark.parametrize("feature", CASES)
def test_it_cannot_tell_and_says_why(feature):
    snapshots, words = CASES[feature]
    for snapshot in snapshots:
        (verdict,) = analyse(snapshot).verdicts
        assert verdict.cause.code == "unknown/cannot-tell"
        assert words in verdict.cause.summary
