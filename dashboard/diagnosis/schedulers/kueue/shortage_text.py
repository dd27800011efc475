"""The sentences of a quota shortage."""

from collections.abc import Iterator

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.schedulers.kueue.capacity import far_below_capacity
from dashboard.diagnosis.schedulers.kueue.case import nearest_of
from dashboard.diagnosis.schedulers.kueue.derivation import ceiling_of
from dashboard.diagnosis.schedulers.kueue.holders import idle_holders
from dashboard.diagnosis.schedulers.kueue.state import settings_of, usage_around
from dashboard.diagnosis.schedulers.kueue.tree_findings import meant_cohort
from dashboard.diagnosis.verdict import Blockers
from dashboard.model.sentence import say
from dashboard.model.words import human, listed, number
from dashboard.quota.kueue.admission import attempt
from dashboard.quota.kueue.applicant import Applicant
from dashboard.quota.kueue.headroom import Limit, LimitKind, available, idle_kept
from dashboard.quota.kueue.shortage import Shortfall, Why
from dashboard.quota.kueue.tree import Member, Pair


def summary_of(index: Index, applicant: Applicant, shortfall: Shortfall, limit: Limit) -> str:
    usage, queue, pair = usage_around(index, applicant.queue), applicant.queue, shortfall.pair

    def n(amount: int) -> str:
        return number(pair.resource, amount)

    least = "at least " if any(ask.min_count < ask.count for ask in applicant.asks) else ""
    needs = f"It needs {least}{human(pair.resource, shortfall.requested)} on flavor {pair.flavor}"
    held = dict(applicant.held).get(pair, 0)
    if held:
        needs = f"It needs {human(pair.resource, shortfall.requested)} on flavor {pair.flavor} on top of its {n(held)}"
    if shortfall.why is Why.EXCEEDS_CEILING:
        most = f"{queue.title} can never get more than {n(shortfall.ceiling + held)}"
        return f"{needs}, but {most} ({_ceiling_reason(queue, limit, pair)}), so waiting will not help."
    now = f"only {n(shortfall.available)}" if shortfall.available else "none"
    start = f"{needs}, but {queue.title} can get {now} now"
    if shortfall.why is Why.LENT:
        unused = n(-usage.over(queue, pair))
        borrowers = _borrowers(index, queue.root, pair)
        who = f"{listed(borrowers)} {'is' if len(borrowers) == 1 else 'are'}" if borrowers else "other queues are"
        return f"{start}, though {unused} of its own quota is unused: {who} borrowing from the cohort."
    if shortfall.why is Why.BORROWING_LIMIT:
        cap = limit.on.limits(pair).borrowing or 0
        holder = "it" if limit.on is queue else limit.on.title
        borrowed = f"a borrowingLimit of {n(cap)}"
        quota, used = limit.on.subtree.get(pair, 0), usage.used(limit.on, pair)
        return f"{start}: {holder} uses {n(used)} and is capped at {n(quota)} of its own plus {borrowed}."
    if shortfall.why is Why.LENDING_LIMIT:
        lends, idle = n(limit.on.limits(pair).lending or 0), n(idle_kept(usage, limit.on, pair))
        return f"{start}: {limit.on.title} keeps {idle} idle, because its lendingLimit is {lends}."
    if limit.kind is LimitKind.BORROWING:
        cap = limit.on.subtree.get(pair, 0) + (limit.on.limits(pair).borrowing or 0)
        holder = "it" if limit.on is queue else limit.on.title
        return f"{start}: other jobs hold {n(usage.used(limit.on, pair))} of the {n(cap)} that {holder} may use."
    top = queue.root
    whose = "its quota" if top is queue or _has_it_all(queue, pair) else f"cohort {top.name}'s quota"
    kept = ", and lending limits withhold some of the rest" if limit.kind is LimitKind.LENDING else ""
    return f"{start}: other jobs hold {n(usage.used_below(top, pair))} of {whose} of {n(top.total.get(pair, 0))}{kept}."


def notes_on(
    index: Index, applicant: Applicant, shortfall: Shortfall, limit: Limit, blockers: Blockers
) -> Iterator[str]:
    queue, pair = applicant.queue, shortfall.pair
    if mistake := far_below_capacity(index, pair):
        yield mistake
    if shortfall.why is not Why.EXCEEDS_CEILING:
        yield from _preemption(index, applicant, blockers)
        if idle := _idle_sentence(index, limit.on if limit.kind is LimitKind.BORROWING else queue.root, pair):
            yield idle
    if queue.parent:
        most = ceiling_of(index, queue, pair)
        if len(most.terms) > 1:
            yield f"The most that {queue.name} can get is {most.sentence}"
        if meant := meant_cohort(index, queue):
            yield f"{queue.name} is alone in cohort {queue.parent_name}, which may be a typo for {meant}."
    if shortfall.why is Why.IN_USE:
        yield from _lent_outside(index, queue, pair)
    if len(applicant.asks) > 1:
        yield from _by_pod_set(index, applicant, pair)
    for other in nearest_of(index, applicant).elsewhere[:3]:
        lacks = "is over the queue's ceiling by" if other.why is Why.EXCEEDS_CEILING else "lacks"
        yield f"On flavor {other.pair.flavor} it {lacks} {human(other.pair.resource, other.short_by)}."
    wants = (want for ask in applicant.asks for want in ask.wants if pair.flavor in want.flavors)
    for rejection in list(dict.fromkeys(rejection for want in wants for rejection in want.rejections))[:3]:
        yield f"Flavor {rejection.flavor} {rejection.clause}."


def _ceiling_reason(queue: Member, limit: Limit, pair: Pair) -> str:
    match limit.kind:
        case LimitKind.BORROWING:
            cap = number(pair.resource, limit.on.limits(pair).borrowing or 0)
            whose = "its quota" if limit.on.queue else f"the quota of {limit.on.title}"
            return f"{whose} plus a borrowingLimit of {cap}"
        case LimitKind.LENDING:
            return f"the lendingLimit of {limit.on.title} withholds the rest"
        case LimitKind.COHORT if _has_it_all(queue, pair):
            return "its own quota; there is none to borrow on this flavor"
        case LimitKind.COHORT:
            return f"all the quota of cohort {limit.on.name}"
    return "its nominalQuota"


def _has_it_all(queue: Member, pair: Pair) -> bool:
    return queue.limits(pair).nominal == queue.root.total.get(pair, 0)


@per_index
def _borrowers(index: Index, root: Member, pair: Pair) -> list[str]:
    usage = usage_around(index, root)
    over = {queue.name: usage.over(queue, pair) for queue in root.walk() if queue.queue}
    return sorted((name for name in over if over[name] > 0), key=lambda name: -over[name])


def _preemption(index: Index, applicant: Applicant, blockers: Blockers) -> Iterator[str]:
    victims = attempt(settings_of(index), usage_around(index, applicant.queue), applicant).victims
    if victims:
        names = listed([index.job_of(victim.workload).mention for victim in victims])
        yield say("Its queue's policy lets it preempt ", names, ", which Kueue should do when it next tries this job.")
    elif rules := list(dict.fromkeys(each.protected_by for each in blockers.largest)):
        yield f"Nothing is preempted for it: {'; '.join(rules[:3])}."


@per_index
def _idle_sentence(index: Index, scope: Member, pair: Pair) -> str:
    idle = idle_holders(index, scope, pair)
    if not idle:
        return ""
    held = human(pair.resource, sum(holder.holds[pair.resource] for holder in idle))
    verbs = ("holds", "runs") if len(idle) == 1 else ("hold", "run")
    return say(
        listed([holder.job.mention for holder in idle]), f" {verbs[0]} {held} of that quota and {verbs[1]} nothing."
    )


def _lent_outside(index: Index, queue: Member, pair: Pair) -> Iterator[str]:
    usage = usage_around(index, queue)
    for cohort in queue.path[1:-1]:
        lent = -usage.over(cohort, pair) - available(usage, cohort, pair)
        if lent > 0:
            yield f"{cohort.title} has lent {human(pair.resource, lent)} of its quota to queues outside it."


def _by_pod_set(index: Index, applicant: Applicant, pair: Pair) -> Iterator[str]:
    flavors = nearest_of(index, applicant).flavors
    parts = [
        f"{ask.min_count} × {number(resource, amount)} ({ask.name})"
        for ask in applicant.asks
        for want in ask.wants
        for resource, amount in want.amounts
        if resource == pair.resource and flavors[ask.name].get(resource) == pair.flavor
    ]
    if 1 < len(parts) <= 8:
        yield f"Its request for {pair.resource} is {' + '.join(parts)}."
