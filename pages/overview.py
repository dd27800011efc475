"""Is the cluster broken, or only busy?"""

from itertools import groupby

import streamlit as st

from dashboard.model.core import Event
from dashboard.model.kueue import Workload
from dashboard.model.pod import Pod
from dashboard.model.volcano import VolcanoPodGroup
from dashboard.queries.engine import Severity
from dashboard.queries.findings import check
from dashboard.queries.jobs import JobState, jobs
from dashboard.queries.overview import overview as overview_of
from dashboard.queries.queues import queues
from dashboard.ui import overview
from dashboard.ui.findings import finding_cards
from dashboard.ui.history.shared_suspect import lead_banners
from dashboard.ui.links import link
from dashboard.ui.markup import show, tag
from dashboard.ui.tenant import own_work
from dashboard.ui.viewer import ask, current_report, current_scope
from dashboard.ui.widgets import chart, more, not_checked, nothing, section, why_none

MOST_FINDINGS, MOST_LINES = 5, 8

snapshot = current_report().snapshot
answer, checked = ask(overview_of), ask(check)
groups, idle, schedulers, evictions = answer.groups, answer.idle, answer.schedulers, answer.evictions
show(
    tag("h1.unseen", "Overview"),
    lead_banners(answer),
    overview.key_figures(answer, checked),
)

left, right = st.columns([2.15, 1], gap="medium")
with left:
    found = checked.findings
    one_per_code = [next(same) for _, same in groupby(found, lambda finding: finding.code)][:MOST_FINDINGS]
    pressing = [f for f in one_per_code if f.severity is not Severity.NOTICE or not groups]
    if groups:
        cards = [overview.group_card(answer.taken_at, group) for group in groups]
        rest = more(answer.group_count - len(groups), ("more: ", link("see every pending job", "jobs")))
        section("Pending jobs by root cause", "stuck first", cards, rest)
    if current_scope().is_tenant:
        own_work(ask(jobs, [JobState.RUNNING]), ask(queues))
    if pressing:
        rest = more(len(found) - len(pressing), link("more", "findings"))
        section("Findings", "in the configuration", finding_cards(pressing), rest)
    if not groups and not pressing and not current_scope().is_tenant:
        show(nothing("No pending job and no finding to show", *why_none(snapshot, Pod, Workload, VolcanoPodGroup)))
    show(not_checked(answer.source.unchecked))

with right:
    if idle and idle.pools:
        pools = len(idle.pools[: overview.MOST_POOLS])
        which = f"{pools} of {len(idle.pools)} pools" if pools < len(idle.pools) else "by pool"
        section(f"Idle {overview.unit_of(idle)} and demand", which, overview.idle_legend(idle))
        chart(overview.idle_figure(idle), "idle", "Idle capacity beside pending demand, by node pool", 16 + 28 * pools)
    lines = [overview.scheduler_line(health) for health in schedulers[:MOST_LINES]]
    section("Schedulers", None, lines or tag("p.muted", "None was seen."), more(len(schedulers) - MOST_LINES, "more"))

    lines = [overview.eviction_line(answer.taken_at, eviction) for eviction in evictions[:MOST_LINES]]
    none = tag("p.muted", " ".join(["None is on record.", *why_none(snapshot, Event)]))
    section("Evictions and preemptions", "last 24 h", lines or none, more(len(evictions) - MOST_LINES, "more"))
