"""Mistakes in how queues and Cohorts are put together."""

from collections.abc import Iterator

from dashboard.diagnosis.codes import FindingType, Lesson, Severity
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.schedulers.kueue.derivation import total_of
from dashboard.diagnosis.schedulers.kueue.state import guarantees_of, tree_of, usage_of
from dashboard.diagnosis.verdict import Finding
from dashboard.model.kueue import ClusterQueue, Cohort
from dashboard.model.quantity import format_quantity
from dashboard.model.spelling import nearest_name
from dashboard.model.words import human, number
from dashboard.quota.kueue.tree import Member, Pair

COHORT_CYCLE_FOUND = FindingType(
    code="config/cohort-cycle",
    title="Cohorts form a cycle",
    meaning=("The API accepts Cohorts that are each other's parents, and every queue below them then admits nothing."),
    detected="Following the parents from the Cohort leads back to it.",
    fix="Remove one parent link. Kueue 0.11 crashes on a cycle, so there delete one of the Cohorts.",
    limits="Every Cohort of the cycle must be in the input.",
    lesson=Lesson.NESTED_COHORTS,
    severity=Severity.ERROR,
)
COHORT_QUOTA_IS_ADDITIVE = FindingType(
    code="config/cohort-quota-is-additive",
    title="A Cohort's quota adds to its queues'",
    meaning="A Cohort's `nominalQuota` is extra quota to share. It is not a total, and caps nothing.",
    detected="A Cohort and a queue below it both have nominal quota for one flavor and resource.",
    fix="For one total, keep the quota on the queues alone or on the Cohort alone.",
    limits="It is legal, and often meant.",
    lesson=Lesson.COHORT_QUOTA_ADDS,
    severity=Severity.NOTICE,
)
NAMESPACE_SELECTOR_UNSET = FindingType(
    code="config/namespace-selector-unset",
    title="Queue admits from no namespace",
    meaning="An absent `namespaceSelector` matches nothing.",
    detected="The ClusterQueue has no `namespaceSelector`.",
    fix="Set `namespaceSelector: {}` for all namespaces, or select some.",
    limits="A queue that exists only to lend its quota may be meant so.",
    severity=Severity.ERROR,
)
COHORT_NAME_TYPO = FindingType(
    code="config/cohort-name-typo",
    title="Cohort name may be a typo",
    meaning="Any name makes a cohort, so a misspelt one silently cuts the queue off from its peers.",
    detected=(
        "The queue is the only member of a cohort with no object, whose name is within two edits of a Cohort "
        "object or of a cohort with several members."
    ),
    fix="Correct the queue's cohort.",
    limits="It is a guess: short or numbered names are near each other by design.",
    lesson=Lesson.NESTED_COHORTS,
    severity=Severity.WARNING,
)
GUARANTEE_NOT_RECLAIMABLE = FindingType(
    code="config/guarantee-not-reclaimable",
    title="Lent quota cannot be taken back",
    meaning=("The queue's nominal quota is no guarantee: what others have borrowed returns only when their jobs end."),
    detected="Some of its unused nominal quota is not available, and its `reclaimWithinCohort` is `Never`.",
    fix="Set `preemption.reclaimWithinCohort: Any`, or keep quota back with a `lendingLimit`.",
    limits="It shows only while the quota is lent. Never preempting may be the policy.",
    lesson=Lesson.RECLAIM,
    severity=Severity.NOTICE,
)


def tree_findings(index: Index) -> Iterator[Finding]:
    for member in tree_of(index).members:
        if member.cohort:
            yield from _cycle(member, member.cohort)
            yield from _additive(index, member, member.cohort)
        elif member.queue:
            yield from _selector_unset(member.queue)
            yield from _cohort_typo(index, member, member.queue)
            yield from _not_reclaimable(index, member, member.queue)


def meant_cohort(index: Index, queue: Member) -> str:
    """The cohort whose name its own is probably a typo of."""
    cohort = queue.parent
    if cohort is None or cohort.object or len(cohort.children) > 1:
        return ""
    return _established_near(index, cohort.name)


@per_index
def _established_near(index: Index, name: str) -> str:
    return nearest_name(name, _established(index))


@per_index
def _established(index: Index) -> list[str]:
    return [cohort.name for cohort in tree_of(index).cohorts.values() if cohort.object or len(cohort.children) > 1]


def _cycle(member: Member, cohort: Cohort) -> Iterator[Finding]:
    if member.cycle and member.parent is None:
        summary = (
            f"Cohort {member.name} is its own ancestor ({member.cycle_path}), so no queue below it admits anything."
        )
        yield COHORT_CYCLE_FOUND(cohort, summary)


def _additive(index: Index, member: Member, cohort: Cohort) -> Iterator[Finding]:
    own = [pair for pair, limits in member.quotas.items() if limits.nominal > 0]
    queues = [below for below in member.walk() if below.queue] if own else []
    pairs = [pair for pair in own if any(queue.limits(pair).nominal > 0 for queue in queues)]
    if not pairs:
        return
    pair = pairs[0]
    resource, nominal = pair.resource, member.limits(pair).nominal
    evidence = [f"On {each.flavor}: {total_of(member, each).sentence}" for each in pairs[1:]]
    if (used := usage_of(index).used_below(member, pair)) > nominal:
        evidence.insert(
            0, f"Its queues hold {human(resource, used)} now, more than the Cohort's {number(resource, nominal)}."
        )
    yield COHORT_QUOTA_IS_ADDITIVE(
        cohort,
        f"The quota of Cohort {member.name} on flavor {pair.flavor} is added to its queues' and does not cap them: "
        + total_of(member, pair).sentence,
        tuple(evidence),
        as_a_total(member, pair),
    )


def as_a_total(member: Member, pair: Pair) -> str:
    """How to make a Cohort's own quota the total of its subtree."""
    own = member.limits(pair).nominal
    below = member.total[pair] - own
    meant = f"If {human(pair.resource, own)} was meant as the total"
    pooled = "set the nominalQuota of everything below the Cohort to 0, and let the queues borrow from it"
    fence = " Its subtree can also borrow from its parent unless its borrowingLimit is 0." if member.parent else ""
    if below > own:
        return f"{meant}, {pooled}.{fence}"
    rest = format_quantity(pair.resource, own - below)
    return (
        f"{meant}, set the Cohort's own nominalQuota for {pair.resource} to {rest}, as its members already bring "
        f"{number(pair.resource, below)}; or {pooled}.{fence}"
    )


def _selector_unset(queue: ClusterQueue) -> Iterator[Finding]:
    if queue.spec.namespace_selector is None:
        summary = f"ClusterQueue {queue.name} has no namespaceSelector, so it admits jobs from no namespace."
        yield NAMESPACE_SELECTOR_UNSET(queue, summary)


def _cohort_typo(index: Index, member: Member, queue: ClusterQueue) -> Iterator[Finding]:
    if meant := meant_cohort(index, member):
        summary = (
            f"ClusterQueue {queue.name} is alone in cohort {queue.parent}, so it has nobody to borrow from; "
            f"the name may be a typo for {meant}."
        )
        yield COHORT_NAME_TYPO(queue, summary, fix=f"If so, set its cohort to {meant}.")


def _not_reclaimable(index: Index, member: Member, queue: ClusterQueue) -> Iterator[Finding]:
    if member.parent is None or member.reclaim_policy != "Never" or member.inactive:
        return
    sentences = [
        f"Other queues are using {human(pair.resource, lent)} of the {number(pair.resource, limits.nominal)} that "
        f"ClusterQueue {queue.name} owns on flavor {pair.flavor}, and it cannot take that back: "
        "its reclaimWithinCohort is Never."
        for pair, limits in member.quotas.items()
        if (lent := guarantees_of(index).of(member, pair).unreclaimable)
    ]
    if sentences:
        yield GUARANTEE_NOT_RECLAIMABLE(queue, sentences[0], tuple(sentences[1:]))
