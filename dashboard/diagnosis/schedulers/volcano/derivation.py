"""How a queue's limit and deserved share come about, as sentences with the real values."""

from fractions import Fraction

from dashboard.model.sentence import Mention, say
from dashboard.model.words import human, listed, number, plural
from dashboard.quota.volcano.shares import Shares
from dashboard.quota.volcano.tree import ROOT, QueueTree, is_device


def explain_limit(tree: QueueTree, queue: str, resource: str) -> str:
    if not tree.settings.share_plugin:
        return "Neither the proportion nor the capacity plugin is on, so nothing limits a queue."
    limit = tree.limit(queue, resource)
    parent = tree.parents.get(queue)
    cap = _capability_clause(tree, queue, resource)
    if limit.pool is None or limit.amount is None:
        if tree.total is None and tree.limits_need_nodes:
            return f"{cap}; the Nodes were not read, and what they hold may be the lower limit."
        return f"{cap}, so only the nodes limit it." if limit.amount is None else f"{cap}, and that is its limit."
    pool = say("its parent ", Mention(f"Queue/{parent}", parent), " may have") if parent else "the nodes hold"
    pool += f" {human(resource, limit.pool)}"
    if reserved := limit.guaranteed - limit.guarantee:
        others = listed([Mention(f"Queue/{peer}", peer) for peer in tree.guaranteed_peers(queue, resource)])
        pool += f", less {number(resource, reserved)} guaranteed to " + others
    return say(f"{cap}; ", pool, f"; so its limit is {human(resource, limit.amount)}.")


def explain_deserved(shares: Shares, queue: str, resource: str, more: int = 0) -> str:
    tree, deserved = shares.tree, shares.deserved(queue, resource, more)
    if deserved is None:
        return "Neither the proportion nor the capacity plugin is on, so queues have no deserved share."
    result, limit = human(resource, deserved), tree.limit(queue, resource)
    request = shares.usage[queue].request.get(resource, 0) + more
    if tree.settings.share_plugin == "proportion" and not (shares.usage[queue].groups or more):
        return "It has no PodGroup, and proportion gives an idle queue nothing; its share grows when jobs arrive."
    if tree.settings.hierarchy and queue == ROOT:
        whence = (
            "what its children deserve together" if tree.settings.version >= (1, 14, 2) else "all that is to be shared"
        )
        return f"It deserves {result}: {whence}. It is the whole cluster, so it borrows from nobody."
    if limit.guarantee and deserved == limit.guarantee:
        return f"It deserves {result}: its guarantee, which no share falls below."
    if tree.settings.share_plugin == "capacity":
        written = tree.queues[queue].spec.deserved.get(resource)
        if written is None:
            return f"Its spec.deserved lists no {resource}, so all that it uses is borrowed."
        if deserved == written.units(resource):
            return f"Its spec.deserved is {result}; that is no limit, and it may borrow more."
        cut = "its limit" if deserved == limit.amount else "what its pods ask for"
        return f"Its spec.deserved of {human(resource, written.units(resource))} is cut to {cut}, {result}."
    if deserved == request:
        return f"It deserves {result}: all that its pods ask for, and proportion never gives more than that."
    asks = f"Its pods ask for {human(resource, request)}"
    if deserved == limit.amount:
        return f"{asks}, but it deserves no more than its limit, {result}."
    division = shares.division(resource, queue)
    weight = tree.weight(queue)
    first = Fraction(division.total * weight, division.weights)
    part = (
        f"weight {weight:,} of {division.weights:,} among {plural(len(division.claims), 'queue')} with jobs "
        f"gives it {number(resource, first)} "
        f"of the nodes' {number(resource, division.total)}"
    )
    extra = ", and with what the others leave unused" if deserved > first else ", so"
    return f"{asks}; {part}{extra} it deserves {result}."


def _capability_clause(tree: QueueTree, queue: str, resource: str) -> str:
    capability = tree.limit(queue, resource).capability
    written = resource in tree.queues[queue].spec.capability
    if capability is None:
        zero = written and not is_device(resource)
        return f"Its {resource} capability is 0, which means unlimited" if zero else f"It has no {resource} capability"
    if tree.capability(queue, resource) is None:
        return f"It inherits a capability of {human(resource, capability)}"
    if not written:
        return f"Its capability lists other devices but not {resource}, which up to Volcano 1.8.1 means 0"
    return f"Its capability is {human(resource, capability)}"
