"""The parts of the Overview page."""

from collections import Counter
from collections.abc import Sequence

import plotly.graph_objects as go

from dashboard.diagnosis.catalogue import CAUSES, FINDINGS
from dashboard.diagnosis.codes import Severity
from dashboard.diagnosis.grouping import CauseGroup
from dashboard.diagnosis.liveness import SchedulerHealth
from dashboard.diagnosis.overview.evictions import Eviction
from dashboard.diagnosis.overview.idle import IdleCapacity, PoolUse
from dashboard.diagnosis.overview.state import ClusterState, longest_waiting
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.verdict import Finding, Outlook
from dashboard.model import words
from dashboard.model.quantity import format_quantity, is_cpu
from dashboard.ui.glossary import explained, term
from dashboard.ui.links import job_link, link, object_link
from dashboard.ui.markup import Content, Html, joined, prose, tag
from dashboard.ui.meanings import ERROR, GOOD, IDLE, OUTLOOKS, SEVERITIES, UNKNOWN, Meaning
from dashboard.ui.text import plotly_text
from dashboard.ui.widgets import age, amount, badge, banner, card, swatch, tile, tiles

MOST_POOLS = 8
_MOST_NAMED = 3
_HEALTH = {True: (GOOD, "Up"), False: (ERROR, "Failing"), None: (UNKNOWN, "Unknown")}


def headline(state: ClusterState, schedulers: Sequence[SchedulerHealth]) -> Html:
    """A failing scheduler outranks the jobs: it is an outage even while none is pending."""
    if failing := [health.name for health in schedulers if health.up is False]:
        title = f"Broken: {words.listed(failing)} {'is' if len(failing) == 1 else 'are'} failing"
        return banner(ERROR, title, f"{state.headline.removeprefix('Not just busy: ')}. {state.detail}")
    return banner(OUTLOOKS[state.outlook] if state.outlook else GOOD, state.headline, state.detail)


def key_figures(report: Report, state: ClusterState, idle: IdleCapacity | None) -> Html:
    counts = [
        link(f"{state.counts[outlook]:,} {outlook}", "jobs", outlook=outlook)
        for outlook in Outlook
        if state.counts[outlook]
    ]
    longest = longest_waiting(report.verdicts)
    severities = Counter(FINDINGS[finding.code].severity for finding in report.findings.found)
    findings = [link(words.plural(severities[s], s), "findings", severity=s) for s in Severity if severities[s]]
    partly = "Not every check could be made" if report.findings.unchecked else None
    return tiles(
        tile(
            "Pending jobs",
            f"{len(report.verdicts):,}",
            joined([*counts, f"{state.running:,} running" if state.running else None]),
        ),
        tile(
            "Longest wait", *((age(longest.since, report.snapshot.now), job_link(longest.job)) if longest else ("–",))
        ),
        _idle_tile(idle),
        tile("Findings", f"{len(report.findings.found):,}", joined(findings) or partly),
    )


def _idle_tile(idle: IdleCapacity | None) -> Html:
    if idle is None:
        return tile("Idle GPUs", "–", "Needs all Nodes and Pods")
    whole = tag("span.muted.small", " of ", amount(idle.resource, idle.allocatable, bare=True))
    wanted = ("Pending jobs want ", amount(idle.resource, idle.wanted)) if idle.wanted else "No pending job wants any"
    return tile(f"Idle {unit_of(idle)}", (amount(idle.resource, idle.idle, bare=True), whole), wanted)


def unit_of(idle: IdleCapacity) -> str:
    return "CPUs" if is_cpu(idle.resource) else "GPUs"


def group_card(report: Report, group: CauseGroup) -> Html:
    """One root cause: the longest-waiting job tells its story, and the rest are named."""
    meaning, (first, *rest) = OUTLOOKS[group.outlook], group.verdicts
    count = len(group.verdicts)
    everyone = {"cause": group.code, "root": group.root, "outlook": group.outlook}
    title = tag(
        "div.row",
        badge(meaning, f"{count:,} {group.outlook}"),
        tag("b", prose(CAUSES[group.code].title)),
        tag("span.small", object_link(group.root)) if group.root else None,
        tag("span.end.muted.small", age(first.since, report.snapshot.now)),
    )
    named: list[Content] = [job_link(verdict.job) for verdict in rest[:_MOST_NAMED]]
    named += [link(f"see all {count:,} →", "jobs", **everyone)] if len(rest) > _MOST_NAMED else []
    also = tag("p.small.muted", "Also ", joined(named, ", ")) if rest else None
    story = tag("p", job_link(first.job), ": ", explained(first.cause.summary))
    return card(title, story, also, map(_finding_hint, report.findings_behind(first.cause)[:1]), meaning=meaning)


def _finding_hint(finding: Finding) -> Html:
    meaning = SEVERITIES[FINDINGS[finding.code].severity]
    details = link("Details →", "findings", code=finding.code, q=finding.ref)
    return tag("p.small", badge(meaning, "Finding"), " ", explained(finding.summary), " ", details)


def scheduler_line(health: SchedulerHealth) -> Html:
    pending = link(f"{health.pending:,} pending", "jobs", scheduler=health.name) if health.pending else None
    title = tag("div.row", tag("b", health.name), badge(*_HEALTH[health.up]), tag("span.end.small", pending))
    return tag("div.item", title, tag("p.small.muted", health.evidence))


def eviction_line(report: Report, eviction: Eviction) -> Html:
    victim = job_link(eviction.victim) if eviction.victim else eviction.ref
    by = (" by ", job_link(eviction.by)) if eviction.by else None
    when = tag(
        "span.muted", age(eviction.time, report.snapshot.now, " ago"), " · " * bool(eviction.reason), eviction.reason
    )
    happened = term("preempted" if eviction.preempted else "evicted")
    return tag("div.item", tag("p", victim, " was ", happened, by), tag("p.small", when))


def idle_figure(idle: IdleCapacity) -> go.Figure:
    """One row for each pool: what is idle to the left, and what pending jobs want to the right."""
    pools = idle.pools[:MOST_POOLS]
    figure = go.Figure(_bars(idle.resource, pools, IDLE, [pool.idle for pool in pools]))
    for outlook, meaning in OUTLOOKS.items():
        if any(wanted := [pool.wanted.get(outlook, 0) for pool in pools]):
            figure.add_trace(_bars(idle.resource, pools, meaning, wanted))
    for row, pool in enumerate(pools):
        for x, anchor in ((-pool.idle, "right"), (pool.all_wanted, "left")):
            figure.add_annotation(x=x, y=row, text=words.number(idle.resource, abs(x)), xanchor=anchor, showarrow=False)
    left, right = max(pool.idle for pool in pools), max(pool.all_wanted for pool in pools)
    room = 0.2 * (left + right) or 1
    figure.update_layout(barmode="relative", bargap=0.3, showlegend=False)
    figure.update_yaxes(type="category", autorange="reversed", tickfont_size=13)
    figure.update_xaxes(visible=False, range=[-left - room, right + room])
    return figure


def idle_legend(idle: IdleCapacity) -> Html:
    shown = [m for outlook, m in OUTLOOKS.items() if any(pool.wanted.get(outlook) for pool in idle.pools[:MOST_POOLS])]
    wanted = (tag("span.muted", "wanted by:"), map(swatch, shown)) if shown else None
    return tag("div.row.small", swatch(IDLE), wanted)


def _bars(resource: str, pools: Sequence[PoolUse], meaning: Meaning, values: Sequence[int]) -> go.Bar:
    return go.Bar(
        orientation="h",
        y=[plotly_text(pool.pool) for pool in pools],
        x=[-value if meaning is IDLE else value for value in values],
        marker={
            "color": meaning.colour,
            "pattern": {"shape": meaning.pattern, "fgcolor": "white", "solidity": 0.15, "fillmode": "overlay"},
        },
        customdata=[format_quantity(resource, value) for value in values],
        hovertemplate=f"{meaning.label}: %{{customdata}}<extra></extra>",
    )
