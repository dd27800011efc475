"""Jobs that share a root cause, so that one stopped queue is one line and not 200."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.verdict import Outlook


@dataclass(frozen=True, slots=True)
class CauseGroup:
    outlook: Outlook
    code: str
    root: str
    """The ref of what is at fault; empty where each job has its own fault."""
    verdicts: tuple[Verdict, ...]


def group_by_root(verdicts: Iterable[Verdict]) -> list[CauseGroup]:
    """Stuck groups first, and among those the largest. Each keeps its verdicts' order."""
    members = defaultdict(list)
    for verdict in verdicts:
        members[verdict.outlook, verdict.cause.code, verdict.cause.root].append(verdict)
    urgency = list(Outlook)
    groups = [CauseGroup(*key, tuple(found)) for key, found in members.items()]
    return sorted(groups, key=lambda group: (urgency.index(group.outlook), -len(group.verdicts)))
