"""The changes that people try: set a quota, finish a job, add or drain nodes."""

from collections.abc import Collection, Iterator
from itertools import count as count_up
from itertools import islice
from typing import Any

from msgspec.structs import replace

from dashboard.diagnosis.job import Job
from dashboard.model import vgpu
from dashboard.model.core import Node, NodeSpec
from dashboard.model.devices import ResourceSlice
from dashboard.model.kueue import ClusterQueue, Cohort, Quota
from dashboard.model.meta import Object, ObjectMeta
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.pod import Pod
from dashboard.model.quantity import parse_quantity
from dashboard.model.snapshot import Snapshot
from dashboard.model.volcano import NumaResource, Numatopology, VolcanoQueue
from dashboard.whatif.edit import Edit, EditError, Evict, Target, create, delete
from dashboard.whatif.patches import patch, pointer

HOSTNAME = "kubernetes.io/hostname"
NODE_CONDITION_TAINTS = "node.kubernetes.io/"
MOST_NEW_NODES = 5000
COPY_INFIX = "-new-"


def set_field(obj: Object, path: str, value: Any) -> Edit:
    """`path` is a JSON pointer. None removes the field."""
    return patch(obj, {path: value})


def find_quota(holder: ClusterQueue | Cohort, flavor: str, resource: str) -> tuple[str, Quota] | None:
    """With its JSON pointer."""
    for g, group in enumerate(holder.spec.resource_groups):
        for f, quotas in enumerate(group.flavors):
            for r, quota in enumerate(quotas.resources):
                if (quotas.name, quota.name) == (flavor, resource):
                    return pointer("spec", "resourceGroups", g, "flavors", f, "resources", r), quota
    return None


def set_quota(
    snapshot: Snapshot, holder: ClusterQueue | Cohort, flavor: str, resource: str, field: str, value: str | None
) -> Edit:
    """`field` is `nominalQuota`, `borrowingLimit` or `lendingLimit`. None lifts a limit."""
    holder = snapshot.get(type(holder), holder.name) or holder
    found = find_quota(holder, flavor, resource)
    if found is None:
        raise EditError(f"{holder.ref} lists no quota of {resource} in flavor {flavor}.")
    if value is None and field == "nominalQuota":
        raise EditError("A nominalQuota cannot be left empty; use 0.")
    return set_field(holder, f"{found[0]}/{field}", _checked(value))


def set_queue(queue: VolcanoQueue, field: str, resource: str, value: str | None) -> Edit:
    """`field` is `capability`, `deserved` or `guarantee`. None takes the resource off the list."""
    parts = ("guarantee", "resource") if field == "guarantee" else (field,)
    return set_field(queue, pointer("spec", *parts, resource), _checked(value))


def finish_job(job: Job) -> Edit:
    return delete(job.objects)


def add_nodes(snapshot: Snapshot, like: Node, count: int) -> Edit:
    """Healthy copies of a node with its devices, which run nothing but its DaemonSet pods."""
    if not 0 <= count <= MOST_NEW_NODES:
        raise EditError(f"The number of new nodes must be from 0 to {MOST_NEW_NODES:,}.")
    names = (f"{like.name}{COPY_INFIX}{n}" for n in count_up(1))
    unused = (name for name in names if snapshot.get(Node, name) is None)
    daemons = [pod for pod in snapshot.all(Pod) if pod.spec.node_name == like.name and is_daemon(pod)]
    slices = [each for each in snapshot.all(ResourceSlice) if each.spec.node_name == like.name]
    return create(obj for name in islice(unused, count) for obj in _new_node(snapshot, like, daemons, slices, name))


def drain_nodes(snapshot: Snapshot, nodes: Collection[Node]) -> Edit:
    """As `kubectl drain --ignore-daemonsets --force`."""
    names = {node.name for node in nodes}
    pods = [pod for pod in snapshot.all(Pod) if pod.spec.node_name in names and pod.holds_room and not is_daemon(pod)]
    evictions = tuple(Evict(Target.of(pod)) for pod in pods)
    return sum((set_field(node, "/spec/unschedulable", True) for node in nodes), Edit()) + Edit(evictions)


def is_daemon(pod: Pod) -> bool:
    """It belongs to its node: a DaemonSet's pod, or a static one."""
    return not pod.finished and (owner := pod.controller) is not None and owner.kind in ("DaemonSet", "Node")


def _checked(value: str | None) -> str | None:
    if value is None:
        return None
    try:
        negative = parse_quantity(value).nano < 0
    except ValueError as error:
        raise EditError(f"{error}.") from error
    if negative:
        raise EditError(f"A quota cannot be negative, as {value} is.")
    return value.strip()


def _new_node(
    snapshot: Snapshot, like: Node, daemons: list[Pod], slices: list[ResourceSlice], name: str
) -> Iterator[Object]:
    taints = tuple(taint for taint in like.spec.taints if not taint.key.startswith(NODE_CONDITION_TAINTS))
    cards = {key: text for key, text in like.annotations.items() if key == vgpu.REGISTER}
    yield replace(
        like,
        metadata=ObjectMeta(name=name, labels={**like.labels, HOSTNAME: name}, annotations=cards),
        spec=NodeSpec(taints=taints),
        status=replace(like.status, conditions=()),
    )
    for pod in daemons:
        meta = replace(pod.metadata, name=f"{pod.name}-{name}", uid=f"{pod.uid}-{name}")
        yield replace(pod, metadata=meta, spec=replace(pod.spec, node_name=name))
    for each in slices:
        spec = replace(each.spec, node_name=name, pool=replace(each.spec.pool, name=f"{each.spec.pool.name}-{name}"))
        yield replace(each, metadata=ObjectMeta(name=f"{each.name}-{name}"), spec=spec)
    if nrt := snapshot.get(NodeResourceTopology, like.name):
        yield _idle_zones(nrt, name)
    if numa := snapshot.get(Numatopology, like.name):
        cpus = NumaResource(",".join(numa.spec.cpu_detail), len(numa.spec.cpu_detail))
        yield replace(numa, metadata=ObjectMeta(name=name), spec=replace(numa.spec, numares={"cpu": cpus}))


def _idle_zones(nrt: NodeResourceTopology, name: str) -> NodeResourceTopology:
    zones = (replace(z, resources=tuple(replace(r, available=r.allocatable) for r in z.resources)) for z in nrt.zones)
    settings = tuple(attribute for attribute in nrt.attributes if attribute.name.startswith("topologyManager"))
    return replace(nrt, metadata=ObjectMeta(name=name), attributes=settings, zones=tuple(zones))
