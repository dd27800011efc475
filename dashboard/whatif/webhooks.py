"""The writes that the API server, a CRD's validation or a scheduler's webhook would refuse."""

import re
from collections.abc import Iterator, Mapping

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.schedulers.kueue.spec_findings import spec_problems
from dashboard.diagnosis.schedulers.kueue.state import settings_of as kueue_settings_of
from dashboard.diagnosis.schedulers.volcano.state import settings_of as volcano_settings_of
from dashboard.model import kueue
from dashboard.model.core import LimitRange, PriorityClass
from dashboard.model.meta import Object
from dashboard.model.owners import Owner, Replicated
from dashboard.model.pod import Pod
from dashboard.model.quantity import Quantities, amounts, total
from dashboard.model.volcano import VolcanoQueue
from dashboard.quota.volcano.components import Version
from dashboard.quota.volcano.tree import ROOT
from dashboard.whatif.edits import HOSTNAME

Queues = Mapping[str, VolcanoQueue]

_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = re.compile(rf"{_LABEL}(\.{_LABEL})*")


def refusals(index: Index, old: Object | None, new: Object, queues: Queues) -> Iterator[str]:
    """Each as a clause. `old` is None for a new object, and `queues` are Volcano's at the moment of the write."""
    if old is None and not _SUBDOMAIN.fullmatch(new.name):
        yield "its name is not a lowercase DNS subdomain"
    if old and (problem := immutable_change(index, old, new)):
        yield problem
    match new:
        case kueue.ClusterQueue() | kueue.Cohort():
            yield from spec_problems(new)
        case kueue.Topology() if HOSTNAME in new.levels[:-1]:
            yield f"{HOSTNAME} may only be its lowest level"
        case PriorityClass() if old is None and new.name.startswith("system-"):
            yield "names that begin with system- are reserved"
        case LimitRange():
            yield from _limit_range_problems(new)
        case VolcanoQueue():
            before = old if isinstance(old, VolcanoQueue) else None
            yield from _queue_problems(volcano_settings_of(index).version, before, new, queues)
        case Owner() | Pod() if old:
            yield from _label_problems(index, old, new)


def immutable_change(index: Index, old: Object, new: Object) -> str:
    """A clause on the field that differs although a CRD of Kueue holds it fixed, or an empty string."""
    after = _immutable(index, old, new)
    for field, value in _immutable(index, old, old).items():
        if after[field] != value:
            return f"its {field} {f'is {value} and ' if isinstance(value, str) else ''}cannot be changed"
    return ""


def _immutable(index: Index, old: Object, obj: Object) -> dict[str, object]:
    match obj, old:
        case kueue.LocalQueue() as queue, _:
            return {"clusterQueue": queue.spec.cluster_queue}
        case kueue.AdmissionCheck() as check, _:
            return {"controllerName": check.spec.controller_name}
        case kueue.ResourceFlavor(spec=spec), kueue.ResourceFlavor(spec=earlier) if earlier.topology_name:
            before_0_20 = {"nodeLabels": spec.node_labels, "tolerations": spec.tolerations}
            return {"topologyName": spec.topology_name, **({} if kueue_settings_of(index).since(20) else before_0_20)}
        case kueue.Topology() as topology, kueue.Topology() as former:
            by_host = topology.levels[-1:] == former.levels[-1:] == (HOSTNAME,)
            return {"levels": () if by_host and kueue_settings_of(index).since(20) else topology.levels}
        case kueue.Workload() as workload, kueue.Workload(reserved=True):
            return {"queueName": workload.spec.queue_name}
    return {}


def _label_problems(index: Index, old: Object, new: Object) -> Iterator[str]:
    """Mirrors Kueue `validateUpdateForQueueName` and, of v0.11.4 and v0.12.0, its rule for the priority class."""
    if isinstance(old, Pod):
        held = any(gate.name == kueue.ADMISSION_GATE for gate in old.spec.scheduling_gates)
    else:
        held = (
            not old.status.ready_replicas if isinstance(old, Replicated) else isinstance(old, Owner) and old.suspended
        )
    may_change = {kueue.QUEUE_NAME: held, kueue.PRIORITY_CLASS: held and kueue_settings_of(index).since(12)}
    for label, allowed in may_change.items():
        if old.labels.get(label) != new.labels.get(label) and not allowed:
            yield f"Kueue lets its label {label} change {'only from release 0.12' if held else 'only while it waits'}"


def _limit_range_problems(limits: LimitRange) -> Iterator[str]:
    """Mirrors Kubernetes `ValidateLimitRange`, which keeps the four figures of a resource in this order."""
    for item in limits.spec.limits:
        lists = (item.min, item.default_request, item.default, item.max)
        for resource in {resource for each in lists for resource in each}:
            figures = [each[resource].nano for each in lists if resource in each]
            if figures != sorted(figures):
                yield f"its min, defaultRequest, default and max of {resource} would be out of order"


def _queue_problems(version: Version, old: VolcanoQueue | None, new: VolcanoQueue, queues: Queues) -> Iterator[str]:
    """Mirrors Volcano v1.15.1 `AdmitQueues`, with each rule from the release that brought it."""
    spec = new.spec
    if new.status.state not in ("", "Open", "Closed"):
        yield f"its state is {new.status.state}"
    if version >= (1, 13, 0):
        if (spec.deserved or version >= (1, 15, 0)) and _exceeds([spec.guarantee.resource], spec.deserved):
            yield "its guarantee is above its deserved share"
        if any(r in spec.capability and each.nano > spec.capability[r].nano for r, each in spec.deserved.items()):
            yield "its deserved share is above its capability"
    if old and _amounts(old) == _amounts(new) and old.spec.parent == spec.parent:
        return
    if new.name == ROOT:
        if old and version >= (1, 15, 0):
            yield "the root queue's amounts cannot be changed"
    elif version >= (1, 14, 0):
        tree = {name: queue for name, queue in {**queues, new.name: new}.items() if name != ROOT}
        for parent in filter(None, (tree.get(spec.parent), new)):
            yield from _family_problems(parent, tree)
        yield from _capability_problems(new, tree)


def _amounts(queue: VolcanoQueue) -> tuple[Quantities, ...]:
    return queue.spec.capability, queue.spec.deserved, queue.spec.guarantee.resource


def _exceeds(parts: list[Quantities], whole: Quantities) -> bool:
    """A resource that `whole` leaves out counts as zero."""
    bound = amounts(whole)
    return any(amount > bound.get(resource, 0) for resource, amount in total(map(amounts, parts)).items())


def _family_problems(parent: VolcanoQueue, tree: Queues) -> Iterator[str]:
    children = [queue.spec for queue in tree.values() if queue.spec.parent == parent.name]
    if _exceeds([child.guarantee.resource for child in children], parent.spec.guarantee.resource):
        yield f"the guarantees of {parent.name}'s children add up to more than its own"
    if _exceeds([child.deserved for child in children], parent.spec.deserved):
        yield f"the deserved shares of {parent.name}'s children add up to more than its own"


def _capability_problems(queue: VolcanoQueue, tree: Queues) -> Iterator[str]:
    pairs = [(queue, above) for above in ancestors(queue, tree)]
    pairs += [(below, queue) for below in tree.values() if any(each is queue for each in ancestors(below, tree))]
    for below, above in pairs:
        bounds = amounts(above.spec.capability)
        if any(0 < bounds.get(r, 0) < amount for r, amount in amounts(below.spec.capability).items()):
            yield f"the capability of {below.name} is above that of {above.name}"


def ancestors(queue: VolcanoQueue, queues: Queues) -> list[VolcanoQueue]:
    """Nearest first. The webhook follows `parent` whether or not the scheduler has the hierarchy on."""
    found = {queue.name: queue}
    while (parent := queues.get(queue.spec.parent)) and parent.name not in found:
        queue = found[parent.name] = parent
    return list(found.values())[1:]
