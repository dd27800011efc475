"""Is the cluster broken, or only busy?"""

from collections import Counter
from collections.abc import Sequence

from dashboard.diagnosis.codes import Party
from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.index import LONG_AGO
from dashboard.diagnosis.overview.health import scheduler_health
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.responsibility import responsibility
from dashboard.diagnosis.verdict import Outlook
from dashboard.model.pod import DEFAULT_SCHEDULER
from dashboard.model.words import listed, plural
from dashboard.queries.answer import Answer, View, header
from dashboard.queries.evictions import Eviction, recent_evictions
from dashboard.queries.findings import FindingView, finding_views
from dashboard.queries.grouping import group_by_root
from dashboard.queries.idle import IdleCapacity, idle_capacity
from dashboard.queries.jobs import JobRow, JobState, job_row, state_counts
from dashboard.queries.scope import Scope
from dashboard.queries.verdicts import JobName, job_name

MOST_GROUPS, MOST_NAMED = 25, 3


class Headline(View, frozen=True):
    outlook: Outlook | None
    """The worst that any job has. It is None if none is pending and none can have been missed."""
    broken: bool
    """A scheduler is failing. That outranks the jobs, as it is an outage even while none is pending."""
    title: str
    detail: str


class CauseGroup(View, frozen=True):
    """The pending jobs that share an outlook, a cause and its root."""

    count: int
    first: JobRow
    """The one that has waited longest."""
    others: tuple[JobName, ...]
    """The next few."""
    finding: FindingView | None
    """The worst about the object that the cause blames."""


class SchedulerView(View, frozen=True):
    name: str
    up: bool | None
    evidence: str
    pending: int


class OverviewAnswer(Answer, frozen=True):
    headline: Headline
    pending: dict[Outlook, int]
    running: int
    longest_wait: JobRow | None
    groups: tuple[CauseGroup, ...]
    """The most urgent few, of `group_count` in all."""
    group_count: int
    idle: IdleCapacity | None
    schedulers: tuple[SchedulerView, ...]
    evictions: tuple[Eviction, ...]


def overview(report: Report, scope: Scope) -> OverviewAnswer:
    verdicts = [verdict for verdict in report.verdicts if scope.sees(verdict.job.namespace)]
    schedulers = _schedulers(report, verdicts)
    counts, groups = Counter(verdict.outlook for verdict in verdicts), group_by_root(verdicts)
    # Manifests that were never applied have no age.
    longest = min((v for v in verdicts if v.since), key=lambda v: v.since or LONG_AGO, default=None)
    return OverviewAnswer(
        **header(report.snapshot, report.unseen),
        headline=_headline(report, scope, verdicts, counts, [each.name for each in schedulers if each.up is False]),
        pending={outlook: counts[outlook] for outlook in Outlook if counts[outlook]},
        running=state_counts(report, scope)[JobState.RUNNING],
        longest_wait=job_row(report, longest.job) if longest else None,
        groups=tuple(_group(report, scope, group) for group in groups[:MOST_GROUPS]),
        group_count=len(groups),
        idle=idle_capacity(report),
        schedulers=schedulers,
        evictions=tuple(recent_evictions(report.index, scope)),
    )


def _schedulers(report: Report, verdicts: Sequence[Verdict]) -> tuple[SchedulerView, ...]:
    """A name that only another tenant's pods know is that tenant's."""
    pending, index = Counter(verdict.scheduler for verdict in verdicts), report.index
    installed = {DEFAULT_SCHEDULER, *(name for scheduler in index.schedulers for name in scheduler.installed(index))}
    shown = (each for each in scheduler_health(report) if each.name in installed or pending[each.name])
    return tuple(SchedulerView(each.name, each.up, each.evidence, pending[each.name]) for each in shown)


def _group(report: Report, scope: Scope, verdicts: Sequence[Verdict]) -> CauseGroup:
    first, others = verdicts[0], verdicts[1 : 1 + MOST_NAMED]
    finding = next(iter(finding_views(scope, report.findings_behind(first.cause))), None)
    return CauseGroup(len(verdicts), job_row(report, first.job), tuple(job_name(v.job) for v in others), finding)


def _headline(
    report: Report, scope: Scope, verdicts: Sequence[Verdict], counts: Counter[Outlook], failing: list[str]
) -> Headline:
    stuck, unknown, waiting = (counts[outlook] for outlook in Outlook)
    outlook: Outlook | None = Outlook.UNKNOWN
    if stuck:
        outlook, mood, jobs = Outlook.STUCK, "Not just busy: ", f"{plural(stuck, 'job is', 'jobs are')} stuck"
    elif unknown:
        mood, jobs = "", f"Cannot tell whether {plural(unknown, 'pending job')} will start"
    elif report.unseen:
        mood, jobs = "", f"No {'stuck' if waiting else 'pending'} job was seen, but not every job could be read"
    elif waiting:
        outlook, mood, jobs = Outlook.WAITING, "Busy, not broken: ", f"{plural(waiting, 'job is', 'jobs are')} waiting"
    else:
        outlook, mood, jobs = None, "", "None of your jobs is pending" if scope.is_tenant else "No job is pending"
    sentences = [
        f"{jobs}." if failing else "",
        _who_must_act(report, [verdict for verdict in verdicts if verdict.outlook is Outlook.STUCK]),
        f"{plural(waiting, 'other job' if stuck or unknown else 'job')} can start when running work ends."
        * bool(waiting and not (failing and outlook is Outlook.WAITING)),
        f"For {unknown:,} the outlook is unknown." * bool(stuck and unknown),
    ]
    title = f"Broken: {listed(failing)} {'are' if failing[1:] else 'is'} failing" if failing else mood + jobs
    return Headline(outlook, bool(failing), title, " ".join(filter(None, sentences)))


def _who_must_act(report: Report, stuck: Sequence[Verdict]) -> str:
    parties = Counter(responsibility(report, verdict).who_acts for verdict in stuck)
    phrases = {
        Party.PLATFORM: "usually for the platform team to fix",
        Party.TENANT: "usually for the submitter to fix",
        None: "held on purpose",
    }
    if len(parties) == 1:
        return f"{'It is' if len(stuck) == 1 else 'They are'} {phrases[next(iter(parties))]}."
    parts = [f"{plural(parties[party], 'is', 'are')} {phrase}" for party, phrase in phrases.items() if parties[party]]
    return f"Of these, {'; '.join(parts)}." if parts else ""
