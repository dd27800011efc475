"""The Quotas page for Volcano: each queue's deserved share and limit, beside what it holds and has reserved."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import streamlit as st

from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.volcano.queues import QueueShare, QueueSummary, QueueUser, VolcanoQueues
from dashboard.model.words import human, is_gpu
from dashboard.ui.findings import finding_cards
from dashboard.ui.glossary import explained, term
from dashboard.ui.links import job_link, link, url
from dashboard.ui.markup import Content, Html, joined, show, tag
from dashboard.ui.meanings import BORROWED, FREE, GOOD, OWN, RESERVED, STUCK, UNKNOWN, WARNING
from dashboard.ui.quotas.figure import Amount, Cell, Line, amount_cell, draw_tree
from dashboard.ui.quotas.forest import MOST_LINES
from dashboard.ui.quotas.parts import (
    chip,
    chips,
    chosen_in_sight,
    gpus_first,
    largest,
    one_page,
    pending_link,
    reason,
    resource_name,
    settled,
    small_print,
    what_if_links,
)
from dashboard.ui.widgets import amounts, badge, banner, card, heading, more, table
from dashboard.whatif.suggestions import share_changes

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


def volcano_view(report: Report, name: str) -> None:
    """`name` is the chosen queue, or empty."""
    volcano = report.volcano
    queues = {summary.name: summary for summary in volcano.queues}
    resource = st.query_params.get("resource", "")
    if resource not in volcano.resources:
        resource = settled("volcano", volcano.resources, lambda: _telling_resource(volcano))
    rows = {row.queue: row for row in volcano.rows if row.resource == resource}
    ranked = sorted(rows, key=lambda queue: (-(rows[queue].borrowed or 0), -(rows[queue].allocated or 0)))
    show(_picker(volcano, resource, name))
    left, right = st.columns((13, 7))
    with left:
        show(_borrowing(list(rows.values()), resource))
        parents = _parents(queues)
        names = list(rows) if len(rows) <= MOST_LINES else one_page(parents, rows, ranked, name)
        if names:
            share_tree(report, resource, names, name)
        show(small_print(["Click any number to see where it comes from.", *volcano.notes]))
    subject = queues[name or ranked[0]]
    with right:
        show(_card(report, subject, rows[subject.name]), _users(volcano.users(subject.name)))
    refs = {queues[each].queue.ref for each in ([name] if name else names)}
    show(finding_cards(finding for finding in report.findings.found if finding.ref in refs))


def share_tree(
    report: Report, resource: str, names: Sequence[str] = (), chosen: str = "", *, linked: bool = True
) -> None:
    volcano = report.volcano
    place, parents = volcano.resources.index(resource), {summary.parent for summary in volcano.queues}
    lines = [
        _line(volcano, summary, summary.rows[place], summary.name in parents, summary.name == chosen, linked)
        for summary in volcano.queues
        if not names or summary.name in names
    ]
    draw_tree(lines, _COLUMNS, resource, "volcano", mark="Deserved")


def _parents(queues: Mapping[str, QueueSummary]) -> dict[str, str]:
    """Queues on a cycle are equally deep, so this leaves the cycle out."""
    return {n: q.parent for n, q in queues.items() if q.parent in queues and queues[q.parent].depth < q.depth}


def _address(queue: str, resource: str, number: str = "") -> str:
    return url("quotas", view="volcano", queue=queue, resource=resource, number=number)


def _telling_resource(volcano: VolcanoQueues) -> str:
    borrowed = {row.resource for row in volcano.rows if row.borrowed}
    wanted = {row.resource for row in volcano.rows if row.request or row.allocated or row.reserved}
    return max(volcano.resources, key=lambda name: (name in borrowed, name in wanted and is_gpu(name), name == "cpu"))


def _picker(volcano: VolcanoQueues, resource: str, name: str) -> Html:
    options = [
        chip(resource_name(each), _address(name, each), chosen=each == resource)
        for each in chosen_in_sight(gpus_first(volcano.resources), resource)
    ]
    facts = [
        f"{volcano.plugin} plugin" if volcano.plugin else "no share plugin",
        f"the nodes hold {human(resource, volcano.total.get(resource, 0))}" if volcano.total else None,
        link("How shares work →", "learn", lesson="volcano-shares"),
    ]
    return tag("div.pickers", chips("Resource", options), tag("span.end.small.muted", joined(facts)))


def _borrowing(rows: Sequence[QueueShare], resource: str) -> Html:
    if over := largest(resource, {row.queue: row.borrowed or 0 for row in rows}):
        return banner(BORROWED, ("Holding more ", resource_name(resource), f" than deserved: {over}"))
    if any(row.borrowed is None for row in rows):
        return banner(UNKNOWN, "Cannot tell whether a queue holds more than it deserves")
    return banner(GOOD, ("No queue holds more ", resource_name(resource), " than it deserves"))


def _numbers(volcano: VolcanoQueues, row: QueueShare) -> dict[str, tuple[Amount | None, str]]:
    """By column: the value, and how it comes about."""
    counted = zip(_COUNTS.items(), (row.allocated, row.reserved, row.request), strict=True)
    unread = "Not known: Pods and PodGroups were not all read."
    return {
        **{name: (n, unread if n is None else f"{human(row.resource, n)} {what}.") for (name, what), n in counted},
        "Deserved": (row.deserved, volcano.why_deserved(row)),
        "Limit": (row.limit, volcano.why_limit(row)),
    }


def _line(
    volcano: VolcanoQueues, summary: QueueSummary, row: QueueShare, parent: bool, chosen: bool, linked: bool
) -> Line:
    def href(number: str = "") -> str:
        return _address(row.queue, row.resource, number.lower()) if linked else ""

    cells = {
        name: Cell("none" if name == "Limit" and row.unlimited else "?", why, href(name))
        if value is None
        else amount_cell(row.resource, value, why, href(name))
        for name, (value, why) in _numbers(volcano, row).items()
    }
    closed = _is_closed(summary)
    title = Cell(row.queue, f"Queue {row.queue}" + f" is {summary.state}" * closed, href(), STUCK if closed else None)
    own = (row.allocated or 0) - (row.borrowed or 0)
    parts = [(OWN, own), (BORROWED, row.borrowed or 0), (RESERVED, row.reserved or 0)]
    if row.capability is not None and row.limit is not None:
        parts.append((_UNDER_CAP, max(row.limit - sum(amount for _, amount in parts), 0)))
    return Line(title, summary.depth, parts, cells, parent, chosen, row.deserved)


def _is_closed(summary: QueueSummary) -> bool:
    return summary.state not in ("", "Open")


def _card(report: Report, summary: QueueSummary, row: QueueShare) -> Html:
    volcano = report.volcano
    about = [
        badge(STUCK, summary.state) if _is_closed(summary) else "Volcano queue",
        f"weight {summary.weight:,}" if volcano.plugin == "proportion" else None,
        None if summary.reclaimable else "not reclaimable",
        pending_link(report, summary.name),
    ]
    lines = [
        reason(name.lower(), term("deserved", name) if name == "Deserved" else name, explained(why))
        for name, (_, why) in _numbers(volcano, row).items()
    ]
    changes = share_changes(summary.queue, row, volcano.plugin, summary.weight)
    form = url("whatif", kind="Volcano queue", queue=row.queue, resource=row.resource)
    return card(heading(summary.name, joined(about)), tag("div.reasons", lines), what_if_links(changes, form))


def _users(users: Sequence[QueueUser]) -> Content:
    def row(user: QueueUser) -> Sequence[Content]:
        idle = (
            (" ", badge(WARNING, "Runs nothing")) if user.runs_nothing and (user.allocated or user.reserved) else None
        )
        held = [amounts(user.allocated), (amounts(user.reserved), " reserved") if user.reserved else None]
        return (job_link(user.job), idle), user.phase, joined(held, "; ") or "–"

    listing = table(("Job", "Phase", "Holds"), map(row, users[:_MOST_USERS])), more(len(users) - _MOST_USERS, "more")
    return (heading("Who uses it"), tag("div.small", listing)) if users else None
