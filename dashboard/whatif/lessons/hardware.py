"""Lessons on what stands between quota and a running pod: nodes, and their NUMA zones."""

from dashboard.diagnosis.numa.topologies import topologies
from dashboard.model.core import ConfigMap
from dashboard.model.groups import PluginsPodGroup
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.words import human, plural
from dashboard.whatif.lessons.builders import (
    GPU,
    GPUS,
    cluster,
    cluster_queue,
    config_map,
    kueue_cluster,
    namespaced,
    node,
    pods,
    record,
    running,
    small_jobs,
    submit,
    why_pending,
)
from dashboard.whatif.lessons.exercise import Dial, Exercise, Result
from dashboard.whatif.suggestions import whole_unit

_JOBS = 20
_SCHEDULER = "scheduler-plugins"
_ZONE_CPUS = 16


def _quota_and_nodes(quota: int, nodes: int) -> Result:
    fleet = [node(f"node-{n}", gpus=4) for n in range(1, nodes + 1)]
    report = submit(kueue_cluster(cluster_queue("team", GPUS, quota), *fleet), small_jobs("team", _JOBS, GPUS))
    started, admitted = running(report, "team"), report.kueue.queues[0].used
    headline = f"Kueue admits {plural(admitted, 'job')}, and {started} of them run"
    return Result(
        report, admitted, headline, [*why_pending(report, "team"), *(f.summary for f in report.findings.found)]
    )


QUOTA_IS_NOT_HARDWARE = Exercise(
    title="Quota is not hardware",
    teaser="Admitted is not running, and idle nodes are not quota.",
    given=(
        "The queue team has a nominal quota of 16 GPUs.",
        "The cluster has 2 idle nodes with 4 GPUs each.",
        f"team submits {_JOBS} jobs of 1 GPU.",
    ),
    question="How many of them does Kueue admit?",
    choices=(2, 8, 16, 20),
    dials=(Dial("quota", "GPU quota of team", range(2, 25, 2), 16), Dial("nodes", "Nodes of 4 GPUs", range(1, 7), 2)),
    play=_quota_and_nodes,
    rule="Unless topology-aware scheduling or a provisioning check is on, Kueue never looks at nodes. Quota is a "
    "number that someone typed, and it counts cores and devices, not nodes. Too much admits jobs that cannot "
    "start; too little leaves nodes idle.",
    then_try="Add nodes until every admitted job runs. Then set the quota to the number of nodes, a common mistake.",
)


def _scheduler(plugin: str, **args: object) -> ConfigMap:
    profile = {
        "schedulerName": _SCHEDULER,
        "plugins": {"multiPoint": {"enabled": [{"name": plugin}]}},
        "pluginConfig": [{"name": plugin, "args": args}],
    }
    return config_map("scheduler-plugins", "scheduler-config", "scheduler-config.yaml", {"profiles": [profile]})


def _fragmentation(members: int, size: int, taken: int) -> Result:
    names = [f"node-{n}" for n in range(1, 5)]
    others = [pod for name in names if taken for pod in pods(f"on-{name}", 1, {GPU: taken}, nodeName=name)]
    before = submit(cluster(_scheduler("Coscheduling"), *(node(name, gpus=8) for name in names)), others)
    group = namespaced(PluginsPodGroup, "v1alpha1", "gang", spec={"minMember": members})
    meta = {"labels": {"scheduling.x-k8s.io/pod-group": group.name}}
    report = submit(before, [group, *pods(group.name, members, {GPU: size}, meta, schedulerName=_SCHEDULER)])
    started = sum(pod.bound for job in report.index.jobs if job.name == group.name for pod in job.pods)
    headline = f"{started} of the gang's {plural(members, 'pod')} start"
    return Result(report, started, headline, why_pending(report, group.name, "The gang waits."))


FRAGMENTATION = Exercise(
    title="Gangs and fragmentation",
    teaser="Enough GPUs are free, and still nothing starts.",
    given=(
        "Four nodes have 8 GPUs each. Other jobs use 5 on every node, so 12 GPUs are free.",
        "A gang of 6 pods arrives, with a minMember of 6.",
        "Each pod asks for 2 GPUs: 12 in all.",
    ),
    question="How many of its pods start?",
    choices=(0, 4, 6),
    dials=(
        Dial("members", "Pods in the gang", range(1, 13), 6),
        Dial("size", "GPUs for each pod", range(1, 9), 2),
        Dial("taken", "GPUs that others use on each node", range(9), 5),
    ),
    play=_fragmentation,
    rule="A pod must fit on one node, and a gang starts whole or not at all. What counts is how many whole pods each "
    "node holds, not the sum of what is free.",
    then_try="Ask for the same 12 GPUs as 4 pods of 3, or as 12 pods of 1.",
)


def _numa_zone(count: int, cpus: int, strategy: str) -> Result:
    whole = {"cpu": _ZONE_CPUS, "memory": "128Gi"}
    amounts = [{"name": name, "capacity": n, "allocatable": n, "available": n} for name, n in whole.items()]
    policy = {"topologyManagerPolicy": "single-numa-node", "topologyManagerScope": "pod"}
    topology = record(
        NodeResourceTopology,
        "v1alpha2",
        "worker",
        attributes=[{"name": name, "value": value} for name, value in policy.items()],
        zones=[{"name": f"node-{n}", "type": "Node", "resources": amounts} for n in range(2)],
    )
    scheduler = _scheduler("NodeResourceTopologyMatch", scoringStrategy={"type": strategy})
    arriving = pods("pod", count, {"cpu": cpus, "memory": "8Gi"}, schedulerName=_SCHEDULER)
    report = submit(cluster(node("worker", 2 * _ZONE_CPUS), topology, scheduler), arriving)
    first, second = (zone.used("cpu") for zone in topologies(report.index)["worker"].zones)
    headline = f"NUMA zone node-0 has {human('cpu', first)} in use, and node-1 has {human('cpu', second)}"
    why = [*why_pending(report, "pod", "The next pod waits."), *(finding.summary for finding in report.findings.found)]
    return Result(report, first // whole_unit("cpu"), headline, why)


NUMA_ZONE = Exercise(
    title="Who picks the NUMA zone",
    teaser="Why LeastAllocated does not spread pods over NUMA zones.",
    given=(
        f"A node has two idle NUMA zones of {_ZONE_CPUS} CPUs, and its kubelet has the policy single-numa-node.",
        "The scheduler is NUMA-aware, with the scoring strategy LeastAllocated.",
        "Two Guaranteed pods of 5 CPUs arrive.",
    ),
    question="How many CPUs are then in use in the first NUMA zone?",
    choices=(0, 5, 10),
    dials=(
        Dial("count", "Pods", range(1, 9), 2),
        Dial("cpus", "CPUs for each pod", range(1, 21), 5),
        Dial(
            "strategy", "Scoring strategy", ("LeastAllocated", "BalancedAllocation", "MostAllocated"), "LeastAllocated"
        ),
    ),
    play=_numa_zone,
    rule="The scheduler picks only the node. The kubelet then takes the lowest-numbered NUMA zone that fits, and no "
    "scheduler setting changes that. Under `single-numa-node` a pod must fit in one, whatever the node has free.",
    then_try="Change the strategy: nothing moves. Add pods until node-1 gets one. Then try 3 pods of 10 CPUs.",
)
