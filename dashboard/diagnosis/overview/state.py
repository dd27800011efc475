"""Is the cluster broken, or only busy?"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dashboard.diagnosis.codes import Party
from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.index import LONG_AGO
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.responsibility import responsibility
from dashboard.diagnosis.verdict import Outlook
from dashboard.model.words import plural


@dataclass(frozen=True, slots=True)
class ClusterState:
    outlook: Outlook | None
    """The worst that any job has; None if none is pending and none can have been missed."""
    headline: str
    detail: str
    counts: Mapping[Outlook, int]
    running: int


def cluster_state(report: Report) -> ClusterState:
    counts = Counter(verdict.outlook for verdict in report.verdicts)
    running = sum(progress is Progress.RUNNING for progress in report.index.progress.values())
    stuck, unknown, waiting = (counts[outlook] for outlook in Outlook)
    outlook: Outlook | None = Outlook.UNKNOWN
    if stuck:
        outlook, headline = Outlook.STUCK, f"Not just busy: {plural(stuck, 'job is', 'jobs are')} stuck"
    elif unknown:
        headline = f"Cannot tell whether {plural(unknown, 'pending job')} will start"
    elif report.unseen:
        headline = f"No {'stuck' if waiting else 'pending'} job was seen, but not every job could be read"
    elif waiting:
        outlook, headline = Outlook.WAITING, f"Busy, not broken: {plural(waiting, 'job is', 'jobs are')} waiting"
    else:
        outlook, headline = None, "No job is pending"
    sentences = [
        _who_must_act(report, [verdict for verdict in report.verdicts if verdict.outlook is Outlook.STUCK]),
        f"{plural(waiting, 'other job' if stuck or unknown else 'job')} can start when running work ends."
        * bool(waiting),
        f"For {unknown:,} the outlook is unknown." * bool(stuck and unknown),
    ]
    return ClusterState(outlook, headline, " ".join(filter(None, sentences)), counts, running)


def longest_waiting(verdicts: Sequence[Verdict]) -> Verdict | None:
    """Manifests that were never applied have no age."""
    return min((verdict for verdict in verdicts if verdict.since), key=lambda v: v.since or LONG_AGO, default=None)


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
