"""The lesson on topology-aware scheduling."""

from msgspec.structs import replace

from dashboard.diagnosis.progress import Progress
from dashboard.model import kueue
from dashboard.model.core import Node
from dashboard.model.owners import BatchJob
from dashboard.model.words import plural
from dashboard.placement.kueue.domains import HOSTNAME
from dashboard.whatif.lessons.builders import (
    GPU,
    GPUS,
    cluster,
    cluster_queue,
    namespaced,
    node,
    record,
    submit,
    why_pending,
)
from dashboard.whatif.lessons.exercise import Dial, Exercise, Result

_RACKS = {"r1": 5, "r2": 3}


def _node(rack: str, number: int) -> Node:
    plain = node(f"{rack}-{number}", gpus=8)
    return replace(plain, metadata=replace(plain.metadata, labels={"block": "b1", "rack": rack, HOSTNAME: plain.name}))


def _place(pods: int, level: str, size: int) -> Result:
    levels = [{"nodeLabel": label} for label in ("block", "rack", HOSTNAME)]
    flavor = {"nodeLabels": {"block": "b1"}, "topologyName": "datacenter"}
    before = cluster(
        record(kueue.Topology, "v1beta2", "datacenter", spec={"levels": levels}),
        record(kueue.ResourceFlavor, "v1beta2", GPUS.flavor, spec=flavor),
        cluster_queue("team", GPUS, 8 * sum(_RACKS.values())),
        namespaced(kueue.LocalQueue, "v1beta2", "team", spec={"clusterQueue": "team"}),
        *(_node(rack, number) for rack, nodes in _RACKS.items() for number in range(1, nodes + 1)),
    )
    asks = {kueue.REQUIRED_TOPOLOGY: level, kueue.SLICE_TOPOLOGY: "rack", kueue.SLICE_SIZE: str(size)}
    container = {"name": "main", "resources": {"requests": {GPU: 8}, "limits": {GPU: 8}}}
    template = {"metadata": {"annotations": asks}, "spec": {"containers": [container]}}
    spec = {"suspend": True, "parallelism": pods, "completions": pods, "template": template}
    report = submit(before, [namespaced(BatchJob, "v1", "train", {"labels": {kueue.QUEUE_NAME: "team"}}, spec=spec)])
    started = pods * (Progress.RUNNING in report.index.progress.values())
    headline = f"The job runs with {plural(started, 'pod')}" if started else "The job does not start"
    return Result(report, started, headline, why_pending(report, "train", "It waits."))


RACKS = Exercise(
    title="Free nodes in the wrong racks",
    teaser="A gang that must stay close needs its room in one place, and in whole slices.",
    given=(
        "One block has 8 idle nodes of 8 GPUs: 5 in rack r1 and 3 in rack r2. The queue has quota for them all.",
        "A job of 8 pods, each of 8 GPUs, requires one block.",
        "It asks for slices of 4 pods, each slice within one rack.",
    ),
    question="How many of its pods start?",
    choices=(0, 4, 7, 8),
    dials=(
        Dial("pods", "Pods in the job", (4, 8), 8),
        Dial("level", "Required level", ("block", "rack"), "block"),
        Dial("size", "Pods in a slice", (1, 2, 4), 4),
    ),
    play=_place,
    rule="Kueue counts the pods that each rack has room for, and rounds that down to whole slices. What is left over "
    "in one rack is no use in another. It admits the job only if one domain of the required level holds every "
    "slice, however much quota is free.",
    then_try="Halve the slices, and see why that is still not enough. Then find the largest job that one rack holds.",
)
