"""Objects that name something absent, or that Kueue's webhook would refuse."""

from collections import Counter
from collections.abc import Iterator

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import FindingType, Severity
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.verdict import Finding, Unchecked
from dashboard.model.kueue import AdmissionCheck, ClusterQueue, Cohort, LocalQueue, Quota, ResourceFlavor, Topology
from dashboard.model.meta import Object
from dashboard.model.snapshot import Snapshot
from dashboard.model.spelling import nearest_name
from dashboard.model.words import listed

_Reference = tuple[type[Object], str]
_EFFECT = {
    LocalQueue.KIND: "so jobs sent to it never start",
    ClusterQueue.KIND: "so it admits nothing, on any flavor",
    Cohort.KIND: "so that quota is of no use",
    ResourceFlavor.KIND: "so every queue that lists it admits nothing",
}


DANGLING_REFERENCE = FindingType(
    code="config/dangling-reference",
    title="Reference to something that does not exist",
    meaning=(
        "A queue, Cohort or flavor names an absent object. One missing flavor or check stops a whole ClusterQueue."
    ),
    detected="A LocalQueue's ClusterQueue, a listed flavor or AdmissionCheck, or a flavor's Topology is absent.",
    fix="Create the object, or correct the name.",
    limits="In a set of manifests, the object may be in a file that was not given.",
    severity=Severity.ERROR,
)
WEBHOOK_WOULD_REFUSE = FindingType(
    code="config/webhook-would-refuse",
    title="Kueue would refuse the object",
    meaning="Applying this object would fail.",
    detected=(
        "A value is negative, a limit is set without a parent, a queue's `lendingLimit` is above its "
        "`nominalQuota`, a resource or flavor is listed twice, a flavor's resources differ from the "
        "`coveredResources`, or `borrowWithinCohort` is set without reclaim. In a what-if, also a change to a "
        "LocalQueue's `clusterQueue`, an AdmissionCheck's `controllerName` or a ResourceFlavor's "
        "`topologyName`, which are immutable."
    ),
    fix="Correct the field that is named.",
    limits="The rest of the schema is checked by `config/invalid-value`.",
    severity=Severity.ERROR,
)


def dangling_references(index: Index) -> Iterator[Finding | Unchecked]:
    snapshot = index.snapshot
    for obj, references in _references(snapshot):
        absent = [(kind, name) for kind, name in dict.fromkeys(references) if snapshot.get(kind, name) is None]
        missing = [
            (kind, name) for kind, name in absent if snapshot.lacks(kind, name) or _kueue_misses(obj, kind, name)
        ]
        for kind, _ in (reference for reference in absent if reference not in missing):
            yield from filter(None, [unread(snapshot, "checking references", kind)])
        if missing:
            names = listed([f"{kind.KIND} {name}" for kind, name in missing])
            verb = "does" if len(missing) == 1 else "do"
            near = [(name, nearest_name(name, (each.name for each in snapshot.all(kind)))) for kind, name in missing]
            yield DANGLING_REFERENCE(
                obj,
                f"{obj.KIND} {obj.name} refers to {names}, which {verb} not exist, {_EFFECT[obj.KIND]}.",
                tuple(f"{name} may be a typo for {meant}." for name, meant in near if meant),
            )


def _references(snapshot: Snapshot) -> Iterator[tuple[Object, list[_Reference]]]:
    for local in snapshot.all(LocalQueue):
        yield local, [(ClusterQueue, local.spec.cluster_queue)]
    for holder in _holders(snapshot):
        references: list[_Reference] = [
            (ResourceFlavor, f.name) for g in holder.spec.resource_groups for f in g.flavors
        ]
        if isinstance(holder, ClusterQueue):
            references += [(AdmissionCheck, rule.name) for rule in holder.admission_checks]
        yield holder, references
    for flavor in snapshot.all(ResourceFlavor):
        if flavor.spec.topology_name:
            yield flavor, [(Topology, flavor.spec.topology_name)]


def _kueue_misses(obj: Object, kind: type[Object], name: str) -> bool:
    """Kueue's own word, for a kind that was not read."""
    return any(
        condition.type == "Active"
        and condition.status == "False"
        and (
            (kind is ClusterQueue and condition.reason == "ClusterQueueDoesNotExist")
            or (kind is ResourceFlavor and condition.reason == "FlavorNotFound" and name in _words(condition.message))
        )
        for condition in obj.conditions
    )


def _words(message: str) -> list[str]:
    return [word.strip("[],.") for word in message.replace(",", " ").split()]


def webhook_refusals(index: Index) -> Iterator[Finding]:
    for holder in _holders(index.snapshot):
        if problems := list(dict.fromkeys(spec_problems(holder))):
            summary = f"Kueue would refuse {holder.KIND} {holder.name}: {problems[0]}."
            yield WEBHOOK_WOULD_REFUSE(holder, summary, tuple(f"Also, {p}." for p in problems[1:]))


def _holders(snapshot: Snapshot) -> list[ClusterQueue | Cohort]:
    return [*snapshot.all(ClusterQueue), *snapshot.all(Cohort)]


def spec_problems(holder: ClusterQueue | Cohort) -> Iterator[str]:
    """Mirrors Kueue v0.19.2 `validateResourceGroups` and `validatePreemption`."""
    groups = holder.spec.resource_groups
    resources = Counter(resource for group in groups for resource in group.covered_resources)
    flavors = Counter(flavor.name for group in groups for flavor in group.flavors)
    yield from (f"the resource {name} is covered more than once" for name, count in resources.items() if count > 1)
    yield from (f"the flavor {name} is listed more than once" for name, count in flavors.items() if count > 1)
    for group in groups:
        for flavor in group.flavors:
            if sorted(quota.name for quota in flavor.resources) != sorted(set(group.covered_resources)):
                yield f"flavor {flavor.name} must list exactly the coveredResources of its group"
            for quota in flavor.resources:
                yield from _quota_problems(holder, f"{quota.name} on {flavor.name}", quota)
    weight = holder.spec.fair_sharing.weight
    if weight and weight.nano < 0:
        yield "its fair sharing weight is negative"
    preemption = holder.spec.preemption if isinstance(holder, ClusterQueue) else None
    borrowing = preemption and preemption.borrow_within_cohort and preemption.borrow_within_cohort.policy != "Never"
    if preemption and borrowing and preemption.reclaim_within_cohort in (None, "Never"):
        yield "borrowWithinCohort needs a reclaimWithinCohort other than Never"


def _quota_problems(holder: ClusterQueue | Cohort, where: str, quota: Quota) -> Iterator[str]:
    limits = {"borrowingLimit": quota.borrowing_limit, "lendingLimit": quota.lending_limit}
    for field, value in ({"nominalQuota": quota.nominal_quota} | limits).items():
        if value and value.nano < 0:
            yield f"the {field} of {where} is negative"
        elif value and field in limits and not holder.parent:
            yield f"{where} has a {field}, which needs a {'cohort' if isinstance(holder, ClusterQueue) else 'parent'}"
    lending = quota.lending_limit
    if isinstance(holder, ClusterQueue) and lending and lending.nano > quota.nominal_quota.nano:
        yield f"the lendingLimit of {where} is above its nominalQuota of {quota.nominal_quota.written}"
