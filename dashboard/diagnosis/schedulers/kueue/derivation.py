"""How each quota number comes about, with its real values.

Lending is into a pool, so a term says what a peer offers or what the pool holds, never who lent to whom.
"""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.schedulers.kueue.holders import member_at
from dashboard.diagnosis.schedulers.kueue.state import idle_usage, tree_of, usage_of
from dashboard.model.sentence import Mention, say
from dashboard.model.words import human, number, plural
from dashboard.quota.kueue.headroom import LimitKind, binding_limit, headroom, idle_kept
from dashboard.quota.kueue.shares import INFINITE_SHARE, dominant, weighted_share
from dashboard.quota.kueue.tree import Member, Pair
from dashboard.quota.kueue.usage import KueueUsage

_MOST_PEERS = 4


class Term(Struct, frozen=True, gc=False):
    amount: int
    """Negative where it is subtracted."""
    label: str
    """Follows the amount: `own`, `from team-b`."""
    ref: str = ""


class Derivation(Struct, frozen=True, gc=False):
    """The terms add up to the value."""

    name: str
    value: int
    terms: tuple[Term, ...]
    sentence: str


def derivations(index: Index, ref: str, flavor: str, resource: str) -> tuple[Derivation, ...]:
    """A queue's ceiling, available, used, borrowed and kept; a Cohort's total, used and borrowed."""
    member, pair = member_at(index, ref), Pair(flavor, resource)
    if member is None:
        return ()
    usage = usage_of(index)
    if member.queue is None:
        used = [Term(usage.used_below(child, pair), "in " + _name(child), child.ref) for child in member.children]
        sums = total_of(member, pair), _derived("used", pair, _few(used, "in"))
        if member.parent and usage.over(member, pair) > 0:
            pooled = Term(-member.subtree.get(pair, 0), "that it and its members pool")
            return *sums, _derived("borrowed", pair, [Term(usage.used(member, pair), "drawn from it"), pooled])
        return sums
    limits, in_use = member.limits(pair), usage.used(member, pair)
    found = [ceiling_of(index, member, pair), _available(index, member, pair)]
    if member.inactive:
        cut = f"withheld because {member.inactive}"
        found = [_derived(each.name, pair, [*each.terms, Term(-each.value, cut)]) for each in found]
    found.append(_used(usage, member, pair))
    if member.parent and in_use > limits.nominal:
        found.append(_derived("borrowed", pair, [Term(in_use, "in use"), Term(-limits.nominal, "nominal")]))
    if pair in member.kept:
        lendable = Term(-(limits.lending or 0), "that its lendingLimit offers")
        found.append(_derived("kept", pair, [Term(limits.nominal, "nominal"), lendable]))
    return tuple(found)


def share_derivation(index: Index, ref: str) -> str:
    """The weighted share of a queue or Cohort, as a sentence."""
    member = member_at(index, ref)
    if member is None:
        return ""
    usage = usage_of(index)
    share, most = weighted_share(tree_of(index).settings, usage, member), dominant(usage, member)
    if share == INFINITE_SHARE:
        return "Its weight is 0, so its share counts as infinite and it is the first to be preempted."
    if most is None:
        return f"It borrows nothing that its cohort can lend, so its share is {share}."
    return (
        f"1000 × {human(most.resource, most.borrowed)} borrowed ÷ {number(most.resource, most.lendable)} lendable "
        f"÷ weight {member.weight:g} rounds to {share:,}."
    )


def total_of(cohort: Member, pair: Pair) -> Derivation:
    below = [Term(child.total.get(pair, 0), "of " + _name(child), child.ref) for child in cohort.children]
    own = Term(cohort.limits(pair).nominal, "of the Cohort itself", cohort.ref)
    return _derived("total", pair, [own, *_few(below, "of")])


@per_index
def ceiling_of(index: Index, queue: Member, pair: Pair) -> Derivation:
    """As if the queue were active."""
    idle = idle_usage(index, queue.root)
    top = _top(idle, queue, pair)
    terms = [Term(queue.limits(pair).nominal, "own", queue.ref)]
    for below, cohort in zip(queue.path[: queue.path.index(top)], queue.path[1:], strict=False):
        offered = _offers(index, cohort, pair)
        peers = [term for term in offered[: _MOST_PEERS + 1] if term.ref != below.ref][:_MOST_PEERS]
        rest = cohort.subtree.get(pair, 0) - cohort.limits(pair).nominal - _offer(below, pair) - _sum(peers)
        others = plural(len(offered) - len(peers) - bool(_offer(below, pair)), "other member")
        terms += [*peers, Term(rest, f"from {others} of {cohort.name}")]
        terms.append(Term(cohort.limits(pair).nominal, "from " + _name(cohort) + " itself", cohort.ref))
    return _derived("ceiling", pair, [*terms, *_borrowing(top, pair)], _cut_by(idle, queue, pair))


def _available(index: Index, queue: Member, pair: Pair) -> Derivation:
    usage = usage_of(index)
    top = _top(usage, queue, pair)
    most = ceiling_of(index, queue, pair).value
    own = usage.used(queue, pair)
    room = headroom(usage, queue, pair)
    terms = [
        Term(most, "ceiling"),
        Term(-own, "in use here", queue.ref),
        Term(room - most + own, "taken by other queues" if top.parent is None else "taken by others within that limit"),
        Term(max(0, -room), "by which usage is over quota"),
    ]
    return _derived("available", pair, terms, _cut_by(usage, queue, pair))


def _used(usage: KueueUsage, queue: Member, pair: Pair) -> Derivation:
    holdings = [holding for holding in usage.holdings(queue) if holding.charge.get(pair)]
    held = sum(holding.charge[pair] for holding in holdings)
    unseen = Term(usage.used(queue, pair) - held, "more by the queue's status")
    return _derived("used", pair, [Term(held, f"reserved by {plural(len(holdings), 'Workload')}"), unseen])


def _top(usage: KueueUsage, queue: Member, pair: Pair) -> Member:
    """The highest Member whose quota counts: the one whose borrowingLimit binds, or the root."""
    limit = binding_limit(usage, queue, pair)
    return limit.on if limit.kind is LimitKind.BORROWING else queue.root


def _borrowing(top: Member, pair: Pair) -> Iterator[Term]:
    if top.parent:
        yield Term(
            top.limits(pair).borrowing or 0,
            "that may be borrowed" if top.queue else "that " + _name(top) + " may borrow",
            top.ref,
        )


def _cut_by(usage: KueueUsage, queue: Member, pair: Pair) -> str:
    limit = binding_limit(usage, queue, pair)
    on = say(f"{limit.on.kind} ", Mention(limit.on.ref, limit.on.name))
    if limit.kind is LimitKind.BORROWING:
        without = number(pair.resource, headroom(usage, queue, pair, borrowing=False))
        return say("; without the borrowingLimit of ", on, f" it would be {without}")
    if limit.kind is LimitKind.LENDING:
        withheld = number(pair.resource, idle_kept(usage, limit.on, pair))
        return say("; the lendingLimit of ", on, f" withholds {withheld}")
    return "; it is in no cohort, so it cannot borrow" if limit.kind is LimitKind.NOMINAL else ""


def _offer(member: Member, pair: Pair) -> int:
    return member.subtree.get(pair, 0) - member.kept.get(pair, 0) if member.counted else 0


@per_index
def _offers(_: Index, cohort: Member, pair: Pair) -> list[Term]:
    terms = [Term(_offer(child, pair), "from " + _name(child), child.ref) for child in cohort.children]
    return sorted((term for term in terms if term.amount), key=lambda term: -term.amount)


def _few(terms: Sequence[Term], preposition: str) -> list[Term]:
    ranked = sorted((term for term in terms if term.amount), key=lambda term: -term.amount)
    rest = ranked[_MOST_PEERS:]
    return [*ranked[:_MOST_PEERS], Term(_sum(rest), f"{preposition} {plural(len(rest), 'other member')}")]


def _name(member: Member) -> str:
    return say("" if member.queue else "Cohort ", Mention(member.ref, member.name))


def _sum(terms: Sequence[Term]) -> int:
    return sum(term.amount for term in terms)


def _derived(name: str, pair: Pair, terms: Sequence[Term], remark: str = "") -> Derivation:
    shown = [term for term in terms if term.amount] or [Term(0, terms[0].label if name != "used" else "in use")]
    signs = ["− " * (shown[0].amount < 0), *(" − " if term.amount < 0 else " + " for term in shown[1:])]
    parts = [f"{sign}{number(pair.resource, abs(t.amount))} " + t.label for sign, t in zip(signs, shown, strict=True)]
    value = _sum(shown)
    sentence = say(*parts, f" = {human(pair.resource, value)}", remark, ".")
    return Derivation(name, value, tuple(shown), sentence)
