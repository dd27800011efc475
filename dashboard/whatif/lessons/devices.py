"""The lesson on GPUs that are handed out through resource claims."""

from dashboard.model.devices import DeviceClass, ResourceClaimTemplate, ResourceSlice
from dashboard.model.words import plural
from dashboard.whatif.lessons.builders import cluster, namespaced, node, pods, record, running, submit, why_pending
from dashboard.whatif.lessons.exercise import Dial, Exercise, Result

DRIVER = "gpu.nvidia.com"
_MEMORY = {"h100": "81559Mi", "a100": "40Gi"}
_PODS = 6


def _gpus(name: str) -> ResourceSlice:
    devices = [{"name": f"gpu-{n}", "capacity": {"memory": {"value": _MEMORY[name]}}} for n in range(4)]
    return record(
        ResourceSlice,
        "v1",
        name,
        spec={"driver": DRIVER, "nodeName": name, "pool": {"name": name, "resourceSliceCount": 1}, "devices": devices},
    )


def _claimed_devices(memory: str, count: int) -> Result:
    enough = f"device.capacity['{DRIVER}'].memory.compareTo(quantity('{memory}')) >= 0"
    request = {"deviceClassName": DRIVER, "count": count, "selectors": [{"cel": {"expression": enough}}]}
    claim = {"devices": {"requests": [{"name": "gpu", "exactly": request}]}}
    before = cluster(
        record(
            DeviceClass, "v1", DRIVER, spec={"selectors": [{"cel": {"expression": f"device.driver == '{DRIVER}'"}}]}
        ),
        namespaced(ResourceClaimTemplate, "v1", "gpus", spec={"spec": claim}),
        *map(node, _MEMORY),
        *map(_gpus, _MEMORY),
    )
    claims = [{"name": "gpus", "resourceClaimTemplateName": "gpus"}]
    report = submit(before, pods("pod", _PODS, {"cpu": 1}, resourceClaims=claims))
    started = running(report, "pod")
    return Result(
        report,
        started,
        f"{started} of the {plural(_PODS, 'pod')} start",
        why_pending(report, "pod", "The next pod waits."),
    )


CLAIMED_DEVICES = Exercise(
    title="Claimed GPUs",
    teaser="A claim counts only the devices that its selectors keep.",
    given=(
        "One idle node has 4 H100s, sold as 80 GB, which report a memory of 81559Mi. Another has 4 A100s with 40Gi.",
        "The nodes list no nvidia.com/gpu: a driver publishes their GPUs in ResourceSlices.",
        f"{_PODS} pods each claim 1 GPU with a memory of at least 80Gi.",
    ),
    question="How many of them start?",
    choices=(0, 4, 6),
    dials=(
        Dial("memory", "Least memory of a GPU", ("40Gi", "79Gi", "80G", "80Gi"), "80Gi"),
        Dial("count", "GPUs for each pod", range(1, 6), 1),
    ),
    play=_claimed_devices,
    rule="A pod gets all its devices on one node, and only those that pass the selectors of the class and of its "
    "request. The scheduler says `cannot allocate all claims` whether none matches or all are in use. "
    "`80Gi` is `81920Mi`, which is more than an H100 reports.",
    then_try="Ask for 80G, and then for 40Gi. Then give each pod 3 GPUs, and 5.",
)
