"""One job: why it is pending and what to do, or where it runs."""

from urllib.parse import urljoin

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dashboard.model.words import plural
from dashboard.queries.engine import Outlook
from dashboard.queries.errors import QueryError
from dashboard.queries.job import JobAnswer, PendingView, job_details
from dashboard.queries.past import is_a_job
from dashboard.queries.racks import gangs_of
from dashboard.queries.search import search
from dashboard.ui.addresses import url
from dashboard.ui.findings import finding_cards
from dashboard.ui.history.job import past_section, show_deleted_job, suspect_cards
from dashboard.ui.jobs import running, verdict
from dashboard.ui.jobs.fixes import fix_card
from dashboard.ui.jobs.searches import latest_remedies
from dashboard.ui.jobs.start import start_section
from dashboard.ui.jobs.summary import incident_summary
from dashboard.ui.jobs.workers import worker_section
from dashboard.ui.links import link
from dashboard.ui.markup import show, tag
from dashboard.ui.palette import UNKNOWN
from dashboard.ui.racks import nearness_section
from dashboard.ui.search import match_table
from dashboard.ui.viewer import ask
from dashboard.ui.widgets import banner, heading, not_checked, nothing, section, timestamp


def no_single_job(name: str) -> None:
    found = ask(search, name, jobs_only=True)
    if not ask(is_a_job, name) and show_deleted_job(name):
        return
    show(heading("Which job?" if found.matches else "No such job", level=1))
    if found.matches:
        show(match_table(found))
    else:
        unread = found.source.unchecked
        why = "It may be among what was not read." if unread else "It has been deleted, or never existed."
        show(nothing(f"{name} is not in the data", why + found.suggestion, link("See all jobs", "jobs", state="all")))
    show(not_checked(found.source.unchecked))


def evidence(answer: JobAnswer, pending: PendingView) -> None:
    cause, also, said = pending.verdict.cause, pending.verdict.also, pending.verdict.scheduler_said
    worker_section(answer.id)
    if pending.findings_behind:
        section("What may lie behind it", None, finding_cards(pending.findings_behind[:3]))
    if cause.needs:
        lines = [verdict.need_line(need, pending.verdict.outlook) for need in cause.needs]
        section("What it needs and can get", None, lines)
    nearness_section(ask(gangs_of, answer.job.ref))
    if cause.funnel:
        section("Node funnel", "nodes left after each filter", verdict.funnel(cause.funnel))
    if cause.notes:
        section("Details", None, verdict.notes(cause))
    if cause.blocker_count:
        blockers = verdict.blocker_table(answer.taken_at, cause.blocker_details, cause.blocker_count, cause.others)
        section("In its way", plural(cause.blocker_count, "job"), blockers)
    if also:
        section("What would stop it next", None, map(verdict.next_cause, also))
    quote = tag("div.quote", said) if said else tag("p.muted", "Nothing so far.")
    section("What the scheduler said", "evidence, not the answer", quote, not_checked(answer.source.unchecked))


def remedies(answer: JobAnswer, pending: PendingView, lead: DeltaGenerator) -> None:
    start = None if pending.verdict.outlook is Outlook.STUCK else start_section(answer)
    search = latest_remedies(answer)
    found = search.value if search else None
    if found:
        with lead:
            suspect_cards(found.suspects)
    fixes = found.fixes if found else ()
    earlier = search and not search.is_current and f"for the data of {timestamp(search.taken_at)}"
    aside = "as they were at that moment; do not run them now" if answer.source.past else "shown, never applied"
    section("Fixes", earlier or aside, None if search else tag("p.muted", "Checking fixes…"))
    if search and search.problem:
        show(banner(UNKNOWN, "The search for fixes did not finish", search.problem))
    for fix in fixes:
        fix_card(fix, answer.job.ref)
    summary = st.expander(
        "Summary for the incident channel", key="summary", icon=":material/content_copy:", on_change="rerun"
    )
    # A browser's first code block loads 1.5 MB of script, even while folded. The verdict does not wait for that.
    if search or summary.open:
        address = urljoin(st.context.url, url("job", ref=answer.job.ref)) if st.context.url else ""
        summary.code(incident_summary(answer, pending.verdict, start, fixes, address), language=None, wrap_lines=True)
    with st.expander("About this cause", key="about", icon=":material/menu_book:"):
        show(verdict.about(pending.verdict.cause))


def history(answer: JobAnswer) -> None:
    if answer.findings:
        section("Findings about this job", None, finding_cards(answer.findings[:10]))
    if answer.nodes:
        section("Where its pods are", plural(len(answer.nodes), "node"))
        running.placement_table(answer.nodes)
    if answer.quota:
        section("On whose quota", None, running.quota_table(answer.quota))
    if answer.exposures:
        section("Who could preempt it", "as things stand", running.exposure_table(answer.exposures))
    if answer.waiting_for_it:
        section("Pending jobs that wait for it", None, running.waiter_table(answer.waiting_for_it))
    past_section(answer.id)
    if answer.timeline:
        section("Timeline", "conditions and events", running.timeline(answer.taken_at, answer.timeline))


name = st.query_params.get("ref", "")
try:
    answer = ask(job_details, name)
except QueryError:
    no_single_job(name)
else:
    if pending := answer.pending:
        show(
            verdict.title(answer), verdict.verdict_banner(pending), verdict.path(pending.path, pending.verdict.outlook)
        )
        lead = st.container(key="suspects")
        left, right = st.columns(2, gap="medium")
        with left:
            evidence(answer, pending)
        history(answer)
        with right:  # last, so that the search for fixes holds nothing else up
            remedies(answer, pending, lead)
    else:
        show(verdict.title(answer), running.state_banner(answer))
        worker_section(answer.id)
        history(answer)
