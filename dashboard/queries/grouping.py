"""Jobs that share a root cause, so that one stopped queue is one line and not 200."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.verdict import Outlook
from dashboard.queries.verdicts import VerdictView

V = TypeVar("V", Verdict, VerdictView)


def group_by_root(verdicts: Iterable[V]) -> list[list[V]]:
    """Each group has one outlook, code and root. Stuck groups come first, and among those the largest."""
    groups = defaultdict(list)
    for verdict in verdicts:
        groups[verdict.outlook, verdict.cause.code, verdict.cause.root].append(verdict)
    urgency = list(Outlook)
    return sorted(groups.values(), key=lambda group: (urgency.index(group[0].outlook), -len(group)))
