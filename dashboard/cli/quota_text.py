"""The text of `queuelens quota`: each cohort tree, one table for each flavor and resource."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from dashboard.cli.sections import print_finding, print_holders
from dashboard.cli.terminal import Terminal, bar, table, text
from dashboard.queries.amount import Amount
from dashboard.queries.cohorts import CohortView, Forest, MemberView, Pair, Quota, QuotaView, with_ancestors
from dashboard.queries.derivations import QuotaDetail
from dashboard.queries.quota import QuotaAnswer

_KUEUE_COLUMNS = ("Nominal", "Used", "Borrowed", "Available", "Ceiling")
_VOLCANO_COLUMNS = ("Allocated", "Reserved", "Deserved", "Limit")
_MOST_IN_A_TREE, _MOST_BORROWERS = 20, 8
_LEGEND = "Available: what it could get now. Ceiling: the most it could ever get. Siblings' figures overlap."


def print_quotas(answer: QuotaAnswer) -> None:
    out, kueue = Terminal(), answer.kueue
    out.header(answer)
    forest = Forest(kueue.members, [*answer.cohorts, *kueue.other_cohorts, *answer.quotas, *kueue.other_quotas])
    for ref in answer.named:
        if detail := next((detail for detail in kueue.details if detail.ref == ref), None):
            _print_named(out, answer, forest, detail)
        elif ref in forest.members:
            out.say(f"{ref} has no quota.")
    if not answer.named:
        out.say((_LEGEND, "dim") if kueue.members else "" if answer.volcano_queues else "No queue to show.")
        for root in (member.ref for member in kueue.members if not member.depth):
            for each in forest.quotas_of[root]:
                _print_tree(out, forest, forest.below(each.pair, root), each.pair, kueue.details)
    _print_volcano(out, answer)
    for finding in answer.findings:
        print_finding(out, finding)
    out.footer(answer, answer.notes)


def _branches(depths: Sequence[int]) -> list[str]:
    """The lines to the left of each entry of a depth-first listing."""
    prefixes = []
    continuing: set[int] = set()
    for depth in reversed(depths):
        stems = "".join("│ " if level in continuing else "  " for level in range(1, depth))
        prefixes.append(stems + ("├ " if depth in continuing else "└ ") if depth else "")
        continuing = {level for level in continuing if level < depth} | {depth}
    return prefixes[::-1]


def _print_tree(out: Terminal, forest: Forest, refs: Sequence[str], pair: Pair, details: Sequence[QuotaDetail]) -> None:
    members = [forest.members[ref] for ref in refs]
    out.heading(f"{refs[0].replace('/', ' ', 1)}: {pair.resource} on flavor {pair.flavor}")
    grid = table("Queue", *_KUEUE_COLUMNS, "Use", "Note", right=_KUEUE_COLUMNS)
    for branch, member in zip(_branches([member.depth for member in members]), members, strict=True):
        quota = forest.quotas[pair][member.ref]
        name = text(branch, member.name if isinstance(quota, QuotaView) else (f"{member.name} (cohort)", "bold"))
        grid.add_row(name, *_cells(quota), text("; ".join(_notes(member, quota))))
    out.show(grid, indent=2)
    for detail in details:
        if detail.as_a_total and (detail.flavor, detail.resource) == pair and detail.ref in refs:
            out.say(f"A Cohort's quota is added to its members': {detail.why['total']}", indent=2)


def _cells(quota: Quota) -> list[Text]:
    room = (None, None) if isinstance(quota, CohortView) else (quota.available, quota.ceiling)
    whole, borrowed = max(quota.nominal.value, quota.used.value) or 1, quota.borrowed.value
    use = bar((float((quota.used.value - borrowed) / whole), "own"), (float(borrowed / whole), "borrowed"), width=10)
    amounts = (quota.nominal, quota.used, quota.borrowed, *room)
    return [*(text("" if amount is None else amount.number(quota.resource)) for amount in amounts), use]


def _notes(member: MemberView, quota: Quota) -> Iterator[str]:
    if member.inactive:
        yield f"admits nothing: {member.inactive}"
    elif isinstance(quota, QuotaView) and quota.limited_by in ("borrowingLimit", "lendingLimit"):
        yield quota.limited_by + ("" if quota.limit_on == member.ref else f" of {quota.limit_on.partition('/')[2]}")
    if quota.guarantee.reclaimable:
        yield f"{quota.guarantee.reclaimable.number(quota.resource)} lent, reclaimable"
    if quota.guarantee.unreclaimable:
        yield f"{quota.guarantee.unreclaimable.number(quota.resource)} lent with no way back"


def _print_named(out: Terminal, answer: QuotaAnswer, forest: Forest, detail: QuotaDetail) -> None:
    """Leads with the quota that matters most, and only lists the others."""
    ref, pair = detail.ref, Pair(detail.flavor, detail.resource)
    quota = forest.quotas[pair][ref]
    out.say((_lead(quota), "bold"))
    split = ", ".join(f"{amount.number(quota.resource)} {label}" for label, amount in quota.guarantee.parts.items())
    for name, sentence in {**detail.why, "nominal quota": f"{split}.", "fair share": detail.share}.items():
        if sentence:
            out.say((f"{name.capitalize()}: ", "dim"), sentence, indent=2)
    if detail.users or detail.others:
        print_holders(out, answer.taken_at, "  Used by", detail.users, detail.user_count, detail.others)
    refs = forest.below(pair, forest.root(ref))
    if isinstance(quota, QuotaView) and len(refs) > _MOST_IN_A_TREE:
        borrowers = [each.ref for each in forest.borrowers(pair, refs[0])[:_MOST_BORROWERS]]
        refs = with_ancestors(forest.parents, refs, [ref, *borrowers])
        out.say()
        out.say(("Its cohort is large, so this tree has only the largest borrowers beside it.", "dim"))
    _print_tree(out, forest, refs, pair, answer.kueue.details)
    if others := [forest.quotas[each][ref] for each in forest.pairs(ref) if each != pair]:
        out.heading("Its other quotas (--flavor and --resource show one in full)")
        grid = table("Flavor", "Resource", *_KUEUE_COLUMNS, "Use", right=_KUEUE_COLUMNS)
        for other in others:
            grid.add_row(text(other.flavor), text(other.resource), *_cells(other))
        out.show(grid, indent=2)


def _lead(quota: Quota) -> str:
    resource, where = quota.resource, f"on flavor {quota.flavor}"
    if isinstance(quota, CohortView):
        return f"{quota.ref} uses {quota.used.number(resource)} of its {quota.total.human(resource)} {where}."
    if quota.inactive:
        return f"{quota.ref} admits nothing, because {quota.inactive}."
    now, ever = quota.available.human(resource), quota.ceiling.number(resource)
    return f"{quota.ref} can get {now} more {where} now, and {ever} in all at most."


def _print_volcano(out: Terminal, answer: QuotaAnswer) -> None:
    volcano = answer.volcano
    branches = _branches([member.depth for member in volcano.members])
    for resource in dict.fromkeys(share.resource for share in answer.volcano_queues):
        out.heading(f"Volcano queues: {resource}" + (f" ({volcano.plugin} plugin)" if volcano.plugin else ""))
        grid = table("Queue", *_VOLCANO_COLUMNS, "Use of limit", "State", right=_VOLCANO_COLUMNS)
        shares = (share for share in answer.volcano_queues if share.resource == resource)
        for branch, member, share in zip(branches, volcano.members, shares, strict=True):
            limit = text("none") if share.unlimited else _known(resource, share.limit)
            held = share.allocated.value if share.allocated else 0
            use = bar((float(held / share.limit.value), "own"), width=10) if share.limit else text()
            amounts = (_known(resource, amount) for amount in (share.allocated, share.reserved, share.deserved))
            grid.add_row(text(branch, member.name), *amounts, limit, use, text(member.state))
        out.show(grid, indent=2)
        for detail in volcano.details:
            if detail.resource == resource:
                out.say(("Deserved: ", "dim"), detail.deserved, indent=2)
                out.say(("Limit: ", "dim"), detail.limit, indent=2)
    if volcano.groups:
        out.heading("Used by")
        grid = table("Job", "Phase", "Allocated", "Reserved", "Note")
        for group in volcano.groups:
            held_by = (", ".join(n.human(r) for r, n in each.items()) for each in (group.allocated, group.reserved))
            grid.add_row(*map(text, (group.title, group.phase, *held_by, "runs nothing" * group.runs_nothing)))
        out.show(grid, indent=2)


def _known(resource: str, amount: Amount | None) -> Text:
    return text("?" if amount is None else amount.number(resource))
