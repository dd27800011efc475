"""The parts of an Edit that the API server would refuse, and which a replay therefore leaves out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from dashboard.diagnosis.change_findings import DRAIN_BLOCKED, NAMESPACE_MISSING
from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.verdict import Finding
from dashboard.model.core import Namespace
from dashboard.model.disruption import PodDisruptionBudget
from dashboard.model.pod import Pod
from dashboard.model.snapshot import Snapshot
from dashboard.model.words import listed, plural
from dashboard.whatif.edit import Create, Edit, Evict, Target
from dashboard.whatif.replay.world import World


def accepted(world: World, edit: Edit) -> Edit:
    """The rest of the Edit. What is refused goes into the World's findings."""
    refused = {*_without_a_namespace(world, edit), *_protected(world, drained_pods(world.snapshot, edit))}
    return Edit(tuple(operation for operation in edit.operations if operation.target not in refused))


def drained_pods(before: Snapshot, edit: Edit) -> list[Pod]:
    """Without those that are going anyway, or that the Edit also deletes with their job."""
    ended = {operation.target for operation in edit.operations if not isinstance(operation, Evict)}
    pods = (target.find(before) for target in edit.targets if target not in ended)
    return [pod for pod in pods if isinstance(pod, Pod) and not pod.terminating]


def stalled_drains(world: World, drained: Sequence[Pod]) -> Iterator[Finding]:
    """Once the replay has ended. A budget lets one more pod go for each replacement that starts."""
    for budget in world.report.snapshot.all(PodDisruptionBudget) if drained else ():
        allowed = budget.status.disruptions_allowed
        if sum(budget.covers(pod) and _is_healthy(pod) for pod in drained) <= allowed:
            continue
        before, after = (
            sum(budget.covers(pod) and _is_healthy(pod) for pod in index.in_namespace(Pod, budget.namespace))
            for index in (world.report.index, world.index)
        )
        if before - after > allowed:
            yield DRAIN_BLOCKED(
                budget,
                f"The drain would stop at PodDisruptionBudget {budget.name}, which allows "
                f"{plural(allowed, 'disruption')}: {plural(before - after, 'pod')} would not be replaced. "
                "The rest of this answer is for a drain that is forced.",
            )


def _without_a_namespace(world: World, edit: Edit) -> Iterator[Target]:
    snapshot = world.snapshot
    made = [operation.obj for operation in edit.operations if isinstance(operation, Create)]
    # Without kube-system, the input has only some of the Namespaces.
    if snapshot.get(Namespace, "kube-system"):
        missing = {obj.namespace for obj in made if obj.namespace and snapshot.lacks(Namespace, obj.namespace)}
        missing -= {obj.name for obj in made if isinstance(obj, Namespace)}
        missing = missing and missing - {key[0] for objects in snapshot.objects.values() for key in objects}
        for obj in (obj for obj in made if obj.namespace in missing):
            summary = f"The API server would refuse {obj.KIND} {obj.name}: there is no namespace {obj.namespace}."
            world.findings.append(NAMESPACE_MISSING(obj, summary))
            yield Target.of(obj)


def _protected(world: World, drained: Sequence[Pod]) -> Iterator[Target]:
    """The pods that cannot be evicted at all. Mirrors Kubernetes v1.34 `EvictionREST.Create`."""
    if drained and (gap := unread(world.snapshot, "whether the drain would be refused", PodDisruptionBudget)):
        world.unchecked.append(gap)
    blocked: dict[tuple[str, ...], list[Pod]] = defaultdict(list)
    for pod in (pod for pod in drained if pod.status.phase != "Pending"):
        budgets = _budgets(world, pod)
        if budgets[1:] or (budgets and not _allows(budgets[0], pod)):
            blocked[tuple(budget.ref for budget in budgets)].append(pod)
    for pods in blocked.values():
        budget, *others = _budgets(world, pods[0])
        why = f"{others[0].name} applies too, and a pod may have only one" if others else "it allows no disruption"
        names = listed([pod.name for pod in pods])
        summary = f"PodDisruptionBudget {budget.name} would keep the drain from evicting {names}: {why}."
        world.findings.append(DRAIN_BLOCKED(budget, summary))
        yield from map(Target.of, pods)


def _allows(budget: PodDisruptionBudget, pod: Pod) -> bool:
    status = budget.status
    spares_unready = budget.spec.unhealthy_pod_eviction_policy == "AlwaysAllow"
    spares_unready |= status.current_healthy >= status.desired_healthy > 0
    return status.disruptions_allowed > 0 or (spares_unready and not _is_healthy(pod))


def _budgets(world: World, pod: Pod) -> list[PodDisruptionBudget]:
    return [each for each in world.report.index.in_namespace(PodDisruptionBudget, pod.namespace) if each.covers(pod)]


def _is_healthy(pod: Pod) -> bool:
    ready = pod.status.condition("Ready")
    return pod.status.phase == "Running" and not pod.terminating and (ready is None or ready.status == "True")
