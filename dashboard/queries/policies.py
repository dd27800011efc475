"""A queue's settings, in plain words. Each sentence is keyed by the field that it comes from."""

from collections.abc import Iterator

from dashboard.model.kueue import ClusterQueue
from dashboard.model.meta import LabelSelector
from dashboard.model.quantity import Quantities
from dashboard.model.sentence import SOME_NAMESPACES, Mention, say
from dashboard.model.volcano import VolcanoQueue
from dashboard.model.words import human, listed
from dashboard.quota.kueue.settings import KueueSettings
from dashboard.quota.kueue.tree import Member
from dashboard.quota.volcano.tree import QueueTree

Policy = tuple[str, str]

_WITHIN = {
    "Never": "A waiting job never preempts a running job of this queue.",
    "LowerPriority": "A waiting job may preempt this queue's jobs of lower priority.",
    "LowerOrNewerEqualPriority": "A waiting job may preempt this queue's jobs of lower priority, and newer ones of "
    "the same priority.",
}
_RECLAIM = {
    "Never": "It never takes lent quota back: it waits for the borrowers to finish.",
    "LowerPriority": "It takes lent quota back, but only from borrowers of lower priority than the waiting job.",
    "Any": "It takes lent quota back by preempting borrowers of any priority.",
}


def kueue_policies(settings: KueueSettings, member: Member, queue: ClusterQueue) -> Iterator[Policy]:
    spec = queue.spec
    passing = (
        "Nothing passes the first job in line." if queue.strict_fifo else "A job that fits may pass one that does not."
    )
    yield "queueingStrategy", f"Jobs are tried by priority, then the oldest first. {passing}"
    if spec.admission_scope.admission_mode == "UsageBasedAdmissionFairSharing":
        yield "admissionScope", "Before priority counts, the LocalQueue that has used the least goes first."
    yield "namespaceSelector", _namespaces(spec.namespace_selector)
    yield "withinClusterQueue", _WITHIN.get(member.within_policy, f"Kueue does not know {member.within_policy}.")
    if member.parent:
        yield (
            "reclaimWithinCohort",
            _RECLAIM.get(member.reclaim_policy, f"Kueue does not know {member.reclaim_policy}."),
        )
        yield from _while_borrowing(settings, member)
    else:
        yield "cohortName", "It is in no cohort, so it neither borrows nor lends."
    for group in spec.resource_groups:
        if len(group.flavors) > 1:
            order = ", then ".join(flavor.name for flavor in group.flavors)
            yield "resourceGroups", f"For {listed(group.covered_resources, 6)} it tries flavor {order}."
    if any(len(group.flavors) > 1 for group in spec.resource_groups):
        rules = {"borrow": spec.flavor_fungibility.when_can_borrow, "preempt": spec.flavor_fungibility.when_can_preempt}
        onward = (
            "tries the next flavor first" if rule == "TryNextFlavor" else "takes that flavor" for rule in rules.values()
        )
        yield (
            "flavorFungibility",
            " ".join(f"Where a job would have to {verb}, it {then}." for verb, then in zip(rules, onward, strict=True)),
        )
    for rule in queue.admission_checks:
        where = f" on flavor {listed(rule.on_flavors)}" if rule.on_flavors else ""
        yield "admissionChecks", f"A job that has its quota{where} must also pass the AdmissionCheck {rule.name}."


def volcano_policies(tree: QueueTree, queue: VolcanoQueue) -> Iterator[Policy]:
    spec, plugin = queue.spec, tree.settings.share_plugin
    if not plugin:
        yield "plugins", "Neither the proportion nor the capacity plugin is on, so nothing limits a queue."
        return
    if plugin == "proportion":
        yield "weight", f"It shares the nodes with other busy queues at a weight of {tree.weight(queue.name):,}."
    elif spec.deserved:
        yield "deserved", f"It deserves {_amounts(spec.deserved)}. What it uses above that is borrowed."
    if capped := {r: quantity for r, quantity in spec.capability.items() if tree.capability(queue.name, r) is not None}:
        yield "capability", f"It may never hold more than {_amounts(capped)}."
    if spec.guarantee.resource:
        yield "guarantee", f"Other queues must leave {_amounts(spec.guarantee.resource)} for it, even while it is idle."
    if spec.priority:
        yield "priority", f"It is served before queues whose priority is below {spec.priority:,}."
    if spec.reclaimable is False:
        yield "reclaimable", "Other queues cannot take back what it holds above its deserved share."
    elif "reclaim" in tree.settings.actions:
        yield "reclaimable", "Other queues may evict its pods while it holds more than it deserves."
    else:
        yield "reclaimable", "The scheduler has no reclaim action, so no other queue takes back what it holds."


def _while_borrowing(settings: KueueSettings, member: Member) -> Iterator[Policy]:
    rule = member.preemption.borrow_within_cohort
    if settings.fair_sharing:
        yield "fairSharing", f"Unused quota is shared by weight, and its weight is {member.weight:g}."
    elif rule and rule.policy != "Never":
        most = "" if rule.max_priority_threshold is None else f", up to priority {rule.max_priority_threshold:,}"
        yield "borrowWithinCohort", f"A job that must borrow may preempt other borrowers of lower priority{most}."


def _namespaces(selector: LabelSelector | None) -> str:
    if selector is None:
        return "No namespace may use it, because it has no namespaceSelector."
    terms = [f"{key}={value}" for key, value in selector.match_labels.items()]
    terms += [f"{each.key} {each.operator} {', '.join(each.values)}".strip() for each in selector.match_expressions]
    wanted = Mention(SOME_NAMESPACES, str(listed(terms, 6)), quoted=True)
    return say("Only namespaces with ", wanted, " may use it.") if terms else "Every namespace may use it."


def _amounts(quantities: Quantities) -> str:
    return listed([human(resource, quantity.units(resource)) for resource, quantity in quantities.items()], 6)
