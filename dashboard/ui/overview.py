"""The parts of the Overview page."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

import plotly.graph_objects as go

from dashboard.model import words
from dashboard.model.quantity import is_cpu
from dashboard.queries.amount import Amount
from dashboard.queries.engine import Severity
from dashboard.queries.evictions import Eviction
from dashboard.queries.findings import CheckAnswer, FindingView
from dashboard.queries.idle import IdleCapacity, PoolUse
from dashboard.queries.overview import CauseGroup, Headline, OverviewAnswer, SchedulerView
from dashboard.ui.glossary import explained, term
from dashboard.ui.jobs.table import standing
from dashboard.ui.links import job_link, link, object_link
from dashboard.ui.markup import Content, Html, joined, prose, tag
from dashboard.ui.palette import ERROR, GOOD, IDLE, OUTLOOKS, SEVERITIES, UNKNOWN, Meaning
from dashboard.ui.text import plotly_text
from dashboard.ui.viewer import current_scope
from dashboard.ui.widgets import age, amount, badge, banner, card, swatch, tile, tiles

MOST_POOLS = 8
_HEALTH = {True: (GOOD, "Up"), False: (ERROR, "Failing"), None: (UNKNOWN, "Unknown")}


def headline(state: Headline) -> Html:
    meaning = ERROR if state.broken else OUTLOOKS[state.outlook] if state.outlook else GOOD
    return banner(meaning, state.title, state.detail)


def key_figures(answer: OverviewAnswer, checked: CheckAnswer) -> Html:
    counts = [link(f"{count:,} {outlook}", "jobs", outlook=outlook) for outlook, count in answer.pending.items()]
    running = link(f"{answer.running:,} running", "jobs", state="running") if answer.running else None
    longest = answer.longest_wait
    severities = Counter(finding.severity for finding in checked.findings)
    findings = [link(words.plural(severities[s], s), "findings", severity=s) for s in Severity if severities[s]]
    partly = "Not every check could be made" if checked.source.unchecked else None
    return tiles(
        tile("Pending jobs", f"{sum(answer.pending.values()):,}", joined([*counts, running])),
        tile("Longest wait", *((age(longest.since, answer.taken_at), job_link(longest)) if longest else ("–",))),
        _idle_tile(answer.idle),
        tile("Findings", f"{len(checked.findings):,}", joined(findings) or partly),
    )


def _idle_tile(idle: IdleCapacity | None) -> Html:
    if idle is None:
        return tile("Idle GPUs", "–", "Needs all Nodes and Pods")
    whole = tag("span.muted.small", " of ", amount(idle.resource, idle.allocatable, bare=True))
    whose = "All teams' jobs" if current_scope().is_tenant else "Pending jobs"
    wanted = (whose, " want ", amount(idle.resource, idle.wanted)) if idle.wanted else "No pending job wants any"
    return tile(f"Idle {unit_of(idle)}", (amount(idle.resource, idle.idle, bare=True), whole), wanted)


def unit_of(idle: IdleCapacity) -> str:
    return "CPUs" if is_cpu(idle.resource) else "GPUs"


def group_card(now: datetime, group: CauseGroup) -> Html:
    """One root cause, with the sentence of the job that has waited longest and the names of the rest."""
    first = group.first
    meaning = standing(first)
    title = tag(
        "div.row",
        badge(meaning, f"{group.count:,} {first.outlook}"),
        tag("b", prose(first.cause_title or "")),
        tag("span.small", object_link(first.root)) if first.root else None,
        tag("span.end.muted.small", age(first.since, now)),
    )
    named: list[Content] = [job_link(job) for job in group.others]
    if group.count > 1 + len(named):
        everyone = {"cause": first.cause or "", "root": first.root or "", "outlook": first.outlook or ""}
        named.append(link(f"see all {group.count:,} →", "jobs", **everyone))
    also = tag("p.small.muted", "Also ", joined(named, ", ")) if named else None
    summary = tag("p", job_link(first), ": ", explained(first.summary or ""))
    return card(title, summary, also, _finding_hint(group.finding) if group.finding else None, meaning=meaning)


def _finding_hint(finding: FindingView) -> Html:
    details = link("Details →", "findings", code=finding.code, q=finding.ref)
    return tag("p.small", badge(SEVERITIES[finding.severity], "Finding"), " ", explained(finding.summary), " ", details)


def scheduler_line(health: SchedulerView) -> Html:
    pending = link(f"{health.pending:,} pending", "jobs", scheduler=health.name) if health.pending else None
    title = tag("div.row", tag("b", health.name), badge(*_HEALTH[health.up]), tag("span.end.small", pending))
    return tag("div.item", title, tag("p.small.muted", health.evidence))


def eviction_line(now: datetime, eviction: Eviction) -> Html:
    victim = job_link(eviction.victim) if eviction.victim else eviction.ref
    by = (" by ", job_link(eviction.by)) if eviction.by else None
    when = tag("span.muted", age(eviction.time, now, " ago"), " · " * bool(eviction.reason), eviction.reason)
    happened = term("preempted" if eviction.preempted else "evicted")
    return tag("div.item", tag("p", victim, " was ", happened, by), tag("p.small", when))


def idle_figure(idle: IdleCapacity) -> go.Figure:
    """One row for each pool: what is idle to the left, and what pending jobs want to the right."""
    pools = idle.pools[:MOST_POOLS]
    figure = go.Figure(_bars(pools, IDLE, [pool.idle for pool in pools]))
    for outlook, meaning in OUTLOOKS.items():
        if any(wanted := [pool.wanted_by.get(outlook, Amount("0")) for pool in pools]):
            figure.add_trace(_bars(pools, meaning, wanted))
    for row, pool in enumerate(pools):
        for sign, each, anchor in ((-1, pool.idle, "right"), (1, pool.wanted, "left")):
            label = each.number(idle.resource)
            figure.add_annotation(x=sign * float(each.value), y=row, text=label, xanchor=anchor, showarrow=False)
    left, right = float(max(pool.idle.value for pool in pools)), float(max(pool.wanted.value for pool in pools))
    room = 0.2 * (left + right) or 1
    figure.update_layout(barmode="relative", bargap=0.3, showlegend=False)
    figure.update_yaxes(type="category", autorange="reversed", tickfont_size=13)
    figure.update_xaxes(visible=False, range=[-left - room, right + room])
    return figure


def idle_legend(idle: IdleCapacity) -> Html:
    shown = [
        m for outlook, m in OUTLOOKS.items() if any(pool.wanted_by.get(outlook) for pool in idle.pools[:MOST_POOLS])
    ]
    wanted = (tag("span.muted", "wanted by:"), map(swatch, shown)) if shown else None
    return tag("div.row.small", swatch(IDLE), wanted)


def _bars(pools: Sequence[PoolUse], meaning: Meaning, values: Sequence[Amount]) -> go.Bar:
    return go.Bar(
        orientation="h",
        y=[plotly_text(pool.pool) for pool in pools],
        x=[float(-each.value if meaning is IDLE else each.value) for each in values],
        marker={
            "color": meaning.colour,
            "pattern": {"shape": meaning.pattern, "fgcolor": "white", "solidity": 0.15, "fillmode": "overlay"},
        },
        customdata=[each.quantity for each in values],
        hovertemplate=f"{meaning.label}: %{{customdata}}<extra></extra>",
    )
