"""Is the cluster broken, or only busy?"""

from itertools import groupby

import streamlit as st

from dashboard.diagnosis.catalogue import FINDINGS
from dashboard.diagnosis.codes import Severity
from dashboard.diagnosis.grouping import group_by_root
from dashboard.diagnosis.overview.evictions import recent_evictions
from dashboard.diagnosis.overview.health import scheduler_health
from dashboard.diagnosis.overview.idle import idle_capacity
from dashboard.diagnosis.overview.state import cluster_state
from dashboard.model.core import Event
from dashboard.model.kueue import Workload
from dashboard.model.pod import Pod
from dashboard.model.volcano import VolcanoPodGroup
from dashboard.ui import overview
from dashboard.ui.findings import finding_cards
from dashboard.ui.links import link
from dashboard.ui.markup import show, tag
from dashboard.ui.viewer import current_report
from dashboard.ui.widgets import chart, more, not_checked, nothing, section, why_none

MOST_GROUPS, MOST_FINDINGS, MOST_LINES = 25, 5, 8

report = current_report()
snapshot = report.snapshot
state, schedulers, idle = cluster_state(report), scheduler_health(report), idle_capacity(report)
show(tag("h1.unseen", "Overview"), overview.headline(state, schedulers), overview.key_figures(report, state, idle))

left, right = st.columns([2.15, 1], gap="medium")
with left:
    groups = group_by_root(report.verdicts)
    found = report.findings.found
    one_per_code = [next(same) for _, same in groupby(found, lambda finding: finding.code)][:MOST_FINDINGS]
    pressing = [f for f in one_per_code if FINDINGS[f.code].severity is not Severity.NOTICE or not groups]
    if groups:
        cards = [overview.group_card(report, group) for group in groups[:MOST_GROUPS]]
        rest = more(len(groups) - MOST_GROUPS, ("more root causes: ", link("see every job", "jobs")))
        section("Pending jobs by root cause", "stuck first", cards, rest)
    if pressing:
        rest = more(len(found) - len(pressing), link("more findings", "findings"))
        section("Findings", "in the configuration", finding_cards(pressing), rest)
    if not groups and not pressing:
        show(nothing("No pending job and no finding to show", *why_none(snapshot, Pod, Workload, VolcanoPodGroup)))
    show(not_checked(report.unseen))

with right:
    if idle and idle.pools:
        pools = len(idle.pools[: overview.MOST_POOLS])
        which = f"{pools} of {len(idle.pools)} pools" if pools < len(idle.pools) else "by pool"
        section(f"Idle {overview.unit_of(idle)} and demand", which, overview.idle_legend(idle))
        chart(overview.idle_figure(idle), "idle", "Idle capacity beside pending demand, by node pool", 16 + 28 * pools)
    lines = [overview.scheduler_line(health) for health in schedulers[:MOST_LINES]]
    section("Schedulers", None, lines or tag("p.muted", "None was seen."), more(len(schedulers) - MOST_LINES, "more"))

    evictions = recent_evictions(report.index)
    lines = [overview.eviction_line(report, eviction) for eviction in evictions[:MOST_LINES]]
    none = tag("p.muted", " ".join(["None is on record.", *why_none(snapshot, Event)]))
    section("Evictions and preemptions", "last 24 h", lines or none, more(len(evictions) - MOST_LINES, "more"))
