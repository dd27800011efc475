"""Incidents from public bug trackers, each answered by the engine on a recording of its reproduction.

Their objects are not the viewer's, so nothing here links to a job, a queue or a node.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

import streamlit as st

from dashboard.model.words import listed
from dashboard.queries.cohorts import cohorts
from dashboard.queries.derivations import quota_lines
from dashboard.queries.engine import Lesson, Report, analyse
from dashboard.queries.findings import FindingView, check
from dashboard.queries.fixes import fixes
from dashboard.queries.flavors import flavors
from dashboard.queries.job import job_details
from dashboard.queries.jobs import jobs
from dashboard.queries.nodes import fleet
from dashboard.queries.scope import WHOLE_CLUSTER
from dashboard.queries.verdicts import VerdictView
from dashboard.queries.why import why
from dashboard.sources.demo import read_demo
from dashboard.ui.addresses import url
from dashboard.ui.dump_store import keep
from dashboard.ui.glossary import explained
from dashboard.ui.jobs.verdict import path
from dashboard.ui.links import link
from dashboard.ui.markup import Content, Html, joined, prose, show, tag
from dashboard.ui.numa.node import zone_grid
from dashboard.ui.palette import GOOD, OUTLOOKS, SEVERITIES, UNKNOWN, WARNING
from dashboard.ui.quotas.controls import chip, chips
from dashboard.ui.quotas.hardware import hardware_of
from dashboard.ui.quotas.member import cohort_sum
from dashboard.ui.quotas.tree import cohort_tree
from dashboard.ui.viewer import viewer
from dashboard.ui.widgets import badge, banner, card, heading
from dashboard.whatif.lessons import EXERCISES

_OUTSIDE_FLAVOR = "config/pod-missing-flavor-selector"


@dataclass(frozen=True, slots=True)
class Incident:
    question: str
    reported: str
    recordings: Mapping[str, str]
    """The label of each."""
    finding: str
    """The code of the finding that answers it, where the recording has one."""
    draw: Callable[[Report], Content]
    page: str
    """Where one would have found the answer."""
    lesson: Lesson | None = None


def _sum(report: Report) -> Content:
    pair = next(pair for pair in cohorts(report, WHOLE_CLUSTER).forest.quotas if pair.resource == "cpu")
    lines = quota_lines(report, WHOLE_CLUSTER, pair)
    return cohort_sum(lines[0]), cohort_tree(lines, linked=False)


def _hardware(report: Report) -> Content:
    return map(hardware_of, flavors(report, WHOLE_CLUSTER).values())


def _pools(report: Report) -> Content:
    strays = {finding.ref.rpartition("/")[2] for finding in _findings(report, _OUTSIDE_FLAVOR)}
    cards = []
    for job in jobs(report, WHOLE_CLUSTER).jobs:
        for on in job_details(report, WHOLE_CLUSTER, job.ref).nodes:
            outside = not strays.isdisjoint(on.pods)
            standing = badge(WARNING, "Outside the flavor") if outside else badge(GOOD, "In the flavor")
            names = tag("p", listed(on.pods))
            cards.append(card(tag("b", f"Node {on.node}"), names, standing, meaning=WARNING if outside else None))
    return tag("div.tiles", cards)


def _zones(report: Report) -> Content:
    return [zone_grid(node) for node in fleet(report, WHOLE_CLUSTER).nodes if node.zones]


def _path(report: Report) -> Content:
    found = (job_details(report, WHOLE_CLUSTER, job.ref).pending for job in why(report, WHOLE_CLUSTER).jobs)
    return [path(pending.path, pending.verdict.outlook) for pending in found if pending]


INCIDENTS: Mapping[str, Incident] = {
    "cohort-admits-more": Incident(
        "Why did a 4-CPU cohort admit 6 CPUs?",
        "A Cohort was given 4 CPUs as the total for two queues of 2. Then three jobs of 2 CPUs all ran.",
        {"additive-0.11.4": "As reported, on Kueue 0.11.4", "additive-full-0.19.2": "Filled up, on Kueue 0.19.2"},
        "config/cohort-quota-is-additive",
        _sum,
        "quotas",
        Lesson.COHORT_QUOTA_ADDS,
    ),
    "idle-nodes": Incident(
        "Why is my job refused on 1,024 idle nodes?",
        "A queue over 1,024 nodes had a quota of 1,024. A job with one 20-CPU pod for each node never started.",
        {"node-count-quota-1024": ""},
        "config/quota-far-below-capacity",
        _hardware,
        "jobs",
        Lesson.QUOTA_IS_NOT_HARDWARE,
    ),
    "launcher-in-wrong-pool": Incident(
        "Why does the MPI launcher run in the wrong pool?",
        "Kueue admitted an MPIJob on a flavor that stands for one node pool. Its launcher started in another.",
        {"v08-mpi-launcher-without-selector": ""},
        _OUTSIDE_FLAVOR,
        _pools,
        "findings",
    ),
    "both-on-zone-zero": Incident(
        "Why are both pods on NUMA zone 0 under LeastAllocated?",
        "The NUMA-aware scheduler was set to LeastAllocated, to spread pods over NUMA zones. Two pods of "
        "5 CPUs took the same one.",
        {"two-pods-on-zone-zero": ""},
        "config/numa-zones-imbalanced",
        _zones,
        "nodes",
        Lesson.NUMA_ZONE,
    ),
    "quick-start-pending": Incident(
        "Why is the quick-start job pending on an idle cluster?",
        "The first job of Volcano's tutorial stayed pending, with nothing else running. Two faults look like this.",
        {"tutorial-older-scheduler": "An older scheduler", "tutorial-queue-never-made": "A queue that was never made"},
        "config/volcano-version-skew",
        _path,
        "jobs",
    ),
}


def incident_view(name: str) -> None:
    incident = INCIDENTS[name]
    asked = st.query_params.get("recording", "")
    recording = asked if asked in incident.recordings else next(iter(incident.recordings))
    report = _recorded(recording)
    tabs = [
        chip(label, url("learn", case=name, recording=each), chosen=each == recording)
        for each, label in incident.recordings.items()
        if label
    ]
    show(
        heading(incident.question, link("← All lessons", "learn"), level=1),
        tag("p", explained(incident.reported), tag("span.muted", " This is a recording, not your cluster.")),
        chips("", tabs) if tabs else None,
    )
    findings, verdicts = _findings(report, incident.finding), why(report, WHOLE_CLUSTER).jobs
    left, right = st.columns((13, 7))
    with left:
        show(map(_verdict, verdicts), map(_finding, findings))
        show(incident.draw(report))
    with right:
        show(
            card(
                heading("What to do"),
                map(_advice, findings),
                [_fix(report, each, bool(findings)) for each in verdicts],
            )
        )
        _explore(incident, report)


@cache
def _recorded(name: str) -> Report:
    return analyse(read_demo(name))


def _findings(report: Report, code: str) -> list[FindingView]:
    return [finding for finding in check(report, WHOLE_CLUSTER).findings if finding.code == code]


def _verdict(verdict: VerdictView) -> Html:
    meaning = OUTLOOKS[verdict.outlook]
    about = joined([f"{verdict.title} is {meaning.label.lower()}", tag("code", verdict.cause.code)])
    said = ("The scheduler said only: ", tag("code", verdict.scheduler_said)) if verdict.scheduler_said else None
    return banner(meaning, explained(verdict.cause.summary), tag("span.small", about), said and tag("span.small", said))


def _finding(finding: FindingView) -> Html:
    evidence = (tag("span.small", explained(line)) for line in finding.evidence)
    return banner(SEVERITIES[finding.severity], explained(finding.summary), *evidence)


def _advice(finding: FindingView) -> Html:
    return tag("p", prose(str(finding.fix)))


def _fix(report: Report, verdict: VerdictView, advised: bool) -> Content:
    fix, *_ = fixes(report, WHOLE_CLUSTER, verdict.ref)
    if advised and not fix.checked:
        return None
    standing = badge(GOOD, "A replay starts the job") if fix.checked else badge(UNKNOWN, "Not checked")
    return tag("p.item", tag("span", f"To start {verdict.title}: ", explained(fix.summary), " ", standing))


def _explore(incident: Incident, report: Report) -> None:
    me = viewer()
    if me.dump is report:
        show(tag("p", "Every page now shows this recording. ", link("See it there →", incident.page)))
    elif me.dump is None and st.button("Open this recording on every page"):
        keep(me, report)
        st.rerun()
    if incident.lesson:
        show(tag("p", link(f"Lesson: {EXERCISES[incident.lesson].title} →", "learn", lesson=incident.lesson)))
