"""Mistakes in how queues and Cohorts are put together."""

from collections.abc import Iterator

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.schedulers.kueue.derivation import total_of
from dashboard.diagnosis.schedulers.kueue.state import guarantees_of, tree_of, usage_of
from dashboard.diagnosis.verdict import Finding
from dashboard.model.kueue import ClusterQueue, Cohort
from dashboard.model.quantity import format_quantity
from dashboard.model.spelling import nearest_name
from dashboard.model.words import human, number
from dashboard.quota.kueue.tree import Member, Pair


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
        yield Finding("config/cohort-cycle", cohort, summary)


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
    yield Finding(
        "config/cohort-quota-is-additive",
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
        yield Finding("config/namespace-selector-unset", queue, summary)


def _cohort_typo(index: Index, member: Member, queue: ClusterQueue) -> Iterator[Finding]:
    if meant := meant_cohort(index, member):
        summary = (
            f"ClusterQueue {queue.name} is alone in cohort {queue.parent}, so it has nobody to borrow from; "
            f"the name may be a typo for {meant}."
        )
        yield Finding("config/cohort-name-typo", queue, summary, fix=f"If so, set its cohort to {meant}.")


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
        yield Finding("config/guarantee-not-reclaimable", queue, sentences[0], tuple(sentences[1:]))
