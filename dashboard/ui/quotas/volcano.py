"""The Quotas page for Volcano: each queue's deserved share and limit, beside what it holds and has reserved."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

import streamlit as st

from dashboard.model.words import is_gpu
from dashboard.queries.amount import Amount
from dashboard.queries.quota import findings_about
from dashboard.queries.shares import GroupView, ShareLine, Shares, ShareView, VolcanoMember, queue_groups, share_lines
from dashboard.queries.suggestions import share_suggestions
from dashboard.ui.addresses import url
from dashboard.ui.findings import finding_cards
from dashboard.ui.glossary import explained, term
from dashboard.ui.links import job_link, link, object_link
from dashboard.ui.markup import Content, Html, joined, show, tag
from dashboard.ui.palette import BORROWED, FREE, GOOD, OWN, RESERVED, STUCK, UNKNOWN, WARNING
from dashboard.ui.quotas.controls import (
    MOST_LINES,
    chip,
    chips,
    chosen_in_sight,
    found_by,
    gpus_first,
    largest,
    one_page,
    pending_link,
    queue_search,
    reason,
    resource_name,
    settled,
    small_print,
    what_if_links,
)
from dashboard.ui.quotas.figure import Cell, Line, amount_cell, tree_figure
from dashboard.ui.viewer import ask
from dashboard.ui.widgets import amounts, badge, banner, card, heading, more, table

_COLUMNS = ("Allocated", "Reserved", "Requested", "Deserved", "Limit")
_MOST_USERS = 8
_UNDER_CAP = replace(
    FREE, label="Left under its capability", explanation="Its capability allows it; the nodes may not."
)
_COUNTS = {
    "Allocated": "held by its pods that have a node",
    "Reserved": "booked by groups that passed the enqueue gates and do not run yet",
    "Requested": "asked for by all of its pods, with or without a node",
}


def volcano_view(volcano: Shares, name: str) -> None:
    """`name` is the chosen queue, or empty."""
    resource = st.query_params.get("resource", "")
    if resource not in volcano.by_resource:
        resource = settled("volcano", list(volcano.by_resource), lambda: _leading_resource(volcano))
    shares = volcano.by_resource[resource]
    ranked = sorted(
        shares, key=lambda queue: [-_units(resource, n) for n in (shares[queue].borrowed, shares[queue].allocated)]
    )
    show(_picker(volcano, resource, name))
    left, right = st.columns((13, 7))
    with left:
        show(_borrowing(list(shares.values()), resource))
        parents, names = _parents(volcano.queues), list(shares)
        if len(names) > MOST_LINES:
            names = one_page(parents, names, found_by(queue_search(len(names)), parents, ranked), name)
        tree = share_tree(ask(share_lines, resource, names), name) if names else None
        show(tree, small_print(["Click any number to see where it comes from.", *volcano.notes]))
    subject = name or ranked[0]
    with right:
        show(_card(volcano, *ask(share_lines, resource, [subject])), _users(subject, ask(queue_groups, subject)))
    show(finding_cards(ask(findings_about, {volcano.queues[each].ref for each in ([name] if name else names)})))


def share_tree(lines: Sequence[ShareLine], chosen: str = "", *, linked: bool = True) -> Html:
    drawn = [_line(line, line.member.name == chosen, linked) for line in lines]
    return tree_figure(drawn, _COLUMNS, lines[0].share.resource, mark="Deserved")


def _parents(queues: Mapping[str, VolcanoMember]) -> dict[str, str]:
    """Queues on a cycle are equally deep, so this leaves the cycle out."""
    return {
        n: q.parent for n, q in queues.items() if q.parent and q.parent in queues and queues[q.parent].depth < q.depth
    }


def _address(queue: str, resource: str, number: str = "") -> str:
    return url("quotas", view="volcano", queue=queue, resource=resource, number=number)


def _leading_resource(volcano: Shares) -> str:
    """One that is borrowed, else GPUs if any are asked for, else CPUs."""

    def interest(resource: str) -> tuple[bool, ...]:
        shares = volcano.by_resource[resource].values()
        wanted = any(share.request or share.allocated or share.reserved for share in shares)
        return any(share.borrowed for share in shares), wanted and is_gpu(resource), resource == "cpu"

    return max(volcano.by_resource, key=interest)


def _picker(volcano: Shares, resource: str, name: str) -> Html:
    options = [
        chip(resource_name(each), _address(name, each), chosen=each == resource)
        for each in chosen_in_sight(gpus_first(volcano.by_resource), resource)
    ]
    facts = [
        f"{volcano.plugin} plugin" if volcano.plugin else "no share plugin",
        f"the nodes hold {held.human(resource)}" if (held := (volcano.total or {}).get(resource)) else None,
        link("How shares work\N{NO-BREAK SPACE}→", "learn", lesson="volcano-shares"),
    ]
    return tag("div.pickers", chips("Resource", options), tag("span.end.small.muted", joined(facts)))


def _borrowing(rows: Sequence[ShareView], resource: str) -> Html:
    if over := largest(resource, {row.ref: row.borrowed for row in rows if row.borrowed}):
        return banner(BORROWED, ("Holding more ", resource_name(resource), " than deserved: ", over))
    if any(row.borrowed is None for row in rows):
        return banner(UNKNOWN, "Cannot tell whether a queue holds more than it deserves")
    return banner(GOOD, ("No queue holds more ", resource_name(resource), " than it deserves"))


def _numbers(line: ShareLine) -> dict[str, tuple[Amount | None, str]]:
    """By column: the value, and how it comes about."""
    share = line.share
    counted = zip(_COUNTS.items(), (share.allocated, share.reserved, share.request), strict=True)
    unread = "Not known: Pods and PodGroups were not all read."
    return {
        **{name: (n, unread if n is None else f"{n.human(share.resource)} {what}.") for (name, what), n in counted},
        "Deserved": (share.deserved, line.detail.deserved),
        "Limit": (share.limit, line.detail.limit),
    }


def _line(line: ShareLine, chosen: bool, linked: bool) -> Line:
    member, share, resource = line.member, line.share, line.share.resource

    def href(number: str = "") -> str:
        return _address(member.name, resource, number.lower()) if linked else ""

    cells = {
        name: Cell("none" if name == "Limit" and share.unlimited else "?", why, href(name))
        if value is None
        else amount_cell(resource, value, why, href(name))
        for name, (value, why) in _numbers(line).items()
    }
    about = member.ref + f" is {member.state}" * member.closed
    title = Cell(member.name, about, href(), STUCK if member.closed else None)
    held, borrowed, reserved = (_units(resource, n) for n in (share.allocated, share.borrowed, share.reserved))
    parts = [(OWN, held - borrowed), (BORROWED, borrowed), (RESERVED, reserved)]
    if share.capability is not None:
        parts.append((_UNDER_CAP, max(_units(resource, share.limit) - held - reserved, Fraction())))
    mark = None if share.deserved is None else share.deserved.units(resource)
    return Line(title, member.depth, parts, cells, line.is_parent, chosen, mark)


def _units(resource: str, amount: Amount | None) -> Fraction:
    return amount.units(resource) if amount else Fraction()


def _card(volcano: Shares, line: ShareLine) -> Html:
    member, resource = line.member, line.share.resource
    about = [
        badge(STUCK, member.state) if member.closed else "Volcano queue",
        f"weight {member.weight:,}" if volcano.plugin == "proportion" else None,
        None if member.reclaimable else "not reclaimable",
        pending_link(member.ref),
    ]
    lines = [
        reason(name.lower(), term("deserved", name) if name == "Deserved" else name, explained(why))
        for name, (_, why) in _numbers(line).items()
    ]
    form = url("whatif", kind="Volcano queue", queue=member.name, resource=resource)
    changes = what_if_links(ask(share_suggestions, member.name, resource), form)
    return card(heading(object_link(member.ref, member.name), joined(about)), tag("div.reasons", lines), changes)


def _users(queue: str, users: Sequence[GroupView]) -> Content:
    def row(user: GroupView) -> Sequence[Content]:
        idle = (
            (" ", badge(WARNING, "Runs nothing")) if user.runs_nothing and (user.allocated or user.reserved) else None
        )
        held = [amounts(user.allocated), (amounts(user.reserved), " reserved") if user.reserved else None]
        return (job_link(user), idle), user.phase, joined(held, "; ") or "–"

    listing = (
        table(("Job", "Phase", "Holds"), map(row, users[:_MOST_USERS])),
        more(len(users) - _MOST_USERS, link("more", "queues", ref=f"Queue/{queue}")),
    )
    return (heading("Who uses it"), tag("div.small", listing)) if users else None
