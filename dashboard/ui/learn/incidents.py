"""Incidents from public bug trackers, each answered by the engine on a recording of its reproduction.

Their objects are not the viewer's, so nothing here links to a job, a queue or a node.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

import streamlit as st

from dashboard.diagnosis.catalogue import FINDINGS
from dashboard.diagnosis.codes import Lesson
from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.report import Report, analyse
from dashboard.diagnosis.verdict import Finding
from dashboard.model.words import listed
from dashboard.queries.job import placement_of
from dashboard.quota.kueue.tree import Pair
from dashboard.sources.demo import read_demo
from dashboard.ui.glossary import explained
from dashboard.ui.jobview import path
from dashboard.ui.links import link, url
from dashboard.ui.markup import Content, Html, joined, prose, show, tag
from dashboard.ui.meanings import GOOD, OUTLOOKS, SEVERITIES, UNKNOWN, WARNING
from dashboard.ui.numa.node import zone_grid
from dashboard.ui.quotas.hardware import hardware_of
from dashboard.ui.quotas.member import cohort_sum
from dashboard.ui.quotas.parts import chip, chips
from dashboard.ui.quotas.tree import cohort_tree
from dashboard.ui.viewer import viewer
from dashboard.ui.widgets import badge, banner, card, heading
from dashboard.whatif.fixes import fixes_for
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
    draw: Callable[[Report], None]
    page: str
    """Where one would have found the answer."""
    lesson: Lesson | None = None


def _sum(report: Report) -> None:
    row = next(row for row in report.kueue.cohorts if row.resource == "cpu")
    show(cohort_sum(report, row))
    cohort_tree(report, Pair(row.flavor, row.resource), linked=False)


def _hardware(report: Report) -> None:
    show(hardware_of(report, report.kueue.hardware[0].flavor))


def _pools(report: Report) -> None:
    strays = {finding.subject.ref for finding in report.findings.found if finding.code == _OUTSIDE_FLAVOR}
    cards = []
    for on in (on for job in report.index.jobs for on in placement_of(job)):
        outside = any(ref.rpartition("/")[2] in on.pods for ref in strays)
        standing = badge(WARNING, "Outside the flavor") if outside else badge(GOOD, "In the flavor")
        names = tag("p", listed(on.pods))
        cards.append(card(tag("b", f"Node {on.node}"), names, standing, meaning=WARNING if outside else None))
    show(tag("div.tiles", cards))


def _zones(report: Report) -> None:
    show(map(zone_grid, report.numa.zoned))


def _path(report: Report) -> None:
    show(map(path, report.verdicts))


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
        "Why are both pods on zone 0 under LeastAllocated?",
        "The NUMA-aware scheduler was set to LeastAllocated, to spread pods. Two pods of 5 CPUs took the same zone.",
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
    findings = [finding for finding in report.findings.found if finding.code == incident.finding]
    left, right = st.columns((13, 7))
    with left:
        show(map(_verdict, report.verdicts), map(_finding, findings))
        incident.draw(report)
    with right:
        show(
            card(
                heading("What to do"),
                map(_advice, findings),
                [_fix(report, each, bool(findings)) for each in report.verdicts],
            )
        )
        _explore(incident, report)


@cache
def _recorded(name: str) -> Report:
    return analyse(read_demo(name))


def _verdict(verdict: Verdict) -> Html:
    meaning = OUTLOOKS[verdict.outlook]
    about = joined([f"{verdict.job.title} is {meaning.label.lower()}", tag("code", verdict.cause.code)])
    said = ("The scheduler said only: ", tag("code", verdict.scheduler_said)) if verdict.scheduler_said else None
    return banner(meaning, explained(verdict.cause.summary), tag("span.small", about), said and tag("span.small", said))


def _finding(finding: Finding) -> Html:
    evidence = (tag("span.small", explained(line)) for line in finding.evidence)
    return banner(SEVERITIES[FINDINGS[finding.code].severity], explained(finding.summary), *evidence)


def _advice(finding: Finding) -> Html:
    return tag("p", explained(finding.fix) if finding.fix else prose(FINDINGS[finding.code].fix))


def _fix(report: Report, verdict: Verdict, advised: bool) -> Content:
    fix, *_ = fixes_for(report, verdict.job)
    if advised and not fix.checked:
        return None
    standing = badge(GOOD, "A replay starts the job") if fix.checked else badge(UNKNOWN, "Not checked")
    return tag("p.item", tag("span", f"To start {verdict.job.title}: ", explained(fix.summary), " ", standing))


def _explore(incident: Incident, report: Report) -> None:
    me = viewer()
    if me.dump is report:
        show(tag("p", "Every page now shows this recording. ", link("See it there →", incident.page)))
    elif me.dump is None and st.button("Open this recording on every page"):
        me.dump = report
        st.rerun()
    if incident.lesson:
        show(tag("p", link(f"Lesson: {EXERCISES[incident.lesson].title} →", "learn", lesson=incident.lesson)))
