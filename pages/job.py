"""One job: why it is pending and what to do, or where it runs."""

from urllib.parse import urljoin

import streamlit as st

from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.lifecycle import timeline_of
from dashboard.diagnosis.lookup import find_jobs
from dashboard.diagnosis.overview.running import placement_of, quota_held
from dashboard.model.spelling import did_you_mean
from dashboard.model.words import plural
from dashboard.ui import jobview
from dashboard.ui.findings import finding_cards
from dashboard.ui.fixsearch import latest_search
from dashboard.ui.jobfixes import fix_card
from dashboard.ui.links import link, url
from dashboard.ui.markup import show, tag
from dashboard.ui.summary import incident_summary
from dashboard.ui.viewer import current_report
from dashboard.ui.widgets import chart, heading, not_checked, nothing, section, timestamp

report = current_report()


def no_single_job(name: str) -> None:
    similar = jobview.candidates(report, name)
    show(heading("Which job?" if similar else "No such job", level=1))
    if similar:
        show(jobview.candidate_table(report, similar))
    else:
        hint = did_you_mean(name, (job.title for job in report.index.pending))
        why = "It may be among what was not read." if report.unseen else "It has been deleted, or never existed."
        show(nothing(f"{name} is not in the data", why + hint, link("See the pending jobs", "jobs")))
    show(not_checked(report.unseen))


def evidence(verdict: Verdict) -> None:
    cause = verdict.cause
    if behind := report.findings_behind(verdict.cause):
        section("What may lie behind it", None, finding_cards(behind[:3]))
    if cause.needs:
        section("Need against availability", None, [jobview.need_line(need, verdict.outlook) for need in cause.needs])
    if cause.funnel:
        section("Node funnel", "nodes left after each filter")
        chart(
            jobview.funnel_figure(cause.funnel), "funnel", "Nodes left after each filter", 10 + 40 * len(cause.funnel)
        )
    if cause.notes:
        section("Details", None, jobview.notes(cause))
    if cause.blockers.count:
        section("In its way", plural(cause.blockers.count, "job"), jobview.blocker_table(report, cause.blockers))
    if verdict.also:
        section("What would stop it next", None, map(jobview.next_cause, verdict.also))
    said = tag("div.quote", verdict.scheduler_said) if verdict.scheduler_said else tag("p.muted", "Nothing so far.")
    section("What the scheduler said", "evidence, not the answer", said, not_checked(verdict.unchecked))


def remedies(verdict: Verdict) -> None:
    search = latest_search(report, verdict)
    fixes = search.result.result() if search else ()
    earlier = search and search.snapshot is not report.snapshot and f"for the data of {timestamp(search.snapshot.now)}"
    section("Fixes", earlier or "shown, never applied", None if search else tag("p.muted", "Checking fixes…"))
    for fix in fixes:
        fix_card(fix, verdict.job)
    summary = st.expander(
        "Summary for the incident channel", key="summary", icon=":material/content_copy:", on_change="rerun"
    )
    # A browser's first code block loads 1.5 MB of script, even while folded. The verdict does not wait for that.
    if search or summary.open:
        address = urljoin(st.context.url, url("job", ref=verdict.job.ref)) if st.context.url else ""
        summary.code(incident_summary(report.snapshot, verdict, fixes, address), language=None, wrap_lines=True)
    with st.expander("About this cause", key="about", icon=":material/menu_book:"):
        show(jobview.about(verdict.cause))


def history(job: Job) -> None:
    if findings := report.findings_about(job):
        section("Findings about this job", None, finding_cards(findings[:10]))
    nodes, charges = placement_of(job), quota_held(report.index, job)
    if nodes:
        section("Where its pods are", plural(len(nodes), "node"), jobview.placement_table(nodes))
    if charges:
        section("On whose quota", None, jobview.quota_table(charges))
    if moments := timeline_of(report.index, job):
        section("Timeline", "conditions and events", jobview.timeline(report, moments))


name = st.query_params.get("ref", "")
found = find_jobs(report.index, name)
if len(found) != 1:
    no_single_job(name)
elif verdict := report.verdict_of.get(found[0]):
    show(jobview.title(report, verdict.job), jobview.verdict_banner(report, verdict), jobview.path(verdict))
    left, right = st.columns(2, gap="medium")
    with left:
        evidence(verdict)
    history(verdict.job)
    with right:  # last, so that the search for fixes holds nothing else up
        remedies(verdict)
else:
    show(jobview.title(report, found[0]), jobview.state_banner(report, found[0]))
    history(found[0])
