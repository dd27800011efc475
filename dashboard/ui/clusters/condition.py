"""How a cluster is doing, in a word, and which of them is the worst off."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from enum import Enum

from dashboard.queries.engine import Outlook
from dashboard.queries.overview import OverviewAnswer
from dashboard.ui.clusters.asking import Reply, T
from dashboard.ui.markup import Content
from dashboard.ui.palette import ERROR, GOOD, STUCK, UNKNOWN, WAITING, WARNING
from dashboard.ui.tenant import problems_for
from dashboard.ui.widgets import age


class Condition(Enum):
    """The worst first. A cluster that cannot be seen leads, because anything may be wrong in it."""

    NO_DATA = replace(ERROR, label="No data", explanation="queuelens cannot read this cluster.")
    STALE = replace(WARNING, label="Stale", explanation="What is shown no longer follows the cluster.")
    BROKEN = replace(ERROR, label="Broken", explanation="A scheduler is failing.")
    STUCK_JOBS = STUCK
    UNCLEAR = UNKNOWN
    LOADING = replace(UNKNOWN, label="Loading", explanation="")
    BUSY = replace(WAITING, label="Busy")
    HEALTHY = GOOD
    CLOSED = replace(UNKNOWN, label="No access", explanation="")


_OF_OUTLOOK = {
    Outlook.STUCK: Condition.STUCK_JOBS,
    Outlook.UNKNOWN: Condition.UNCLEAR,
    Outlook.WAITING: Condition.BUSY,
    None: Condition.HEALTHY,
}


def condition_of(reply: Reply[OverviewAnswer]) -> Condition:
    if gap := gap_of(reply):
        return gap[0]
    assert reply.answer
    return Condition.BROKEN if reply.answer.headline.broken else _OF_OUTLOOK[reply.answer.headline.outlook]


def gap_of(reply: Reply[T]) -> tuple[Condition, Content] | None:
    """Why there is no current answer from the cluster, if there is none."""
    state = reply.state
    if reply.scope is None:
        if state.stale or state.report is None:
            return Condition.NO_DATA, "The cluster cannot be asked what you may see in it."
        return Condition.CLOSED, "The cluster has not confirmed that you may see any namespace in it."
    problem = next(iter(problems_for(reply.scope, state)), "")
    if state.report is None:
        return (Condition.NO_DATA, problem) if problem else (Condition.LOADING, state.progress)
    if reply.failed:
        return Condition.NO_DATA, "queuelens failed to answer for this cluster; please report this."
    if reply.answer is None:
        return Condition.LOADING, "Its answer takes longer than the others'."
    if state.stale and state.age is not None:
        now = datetime.now(UTC)
        return Condition.STALE, ("The data is ", age(now - state.age, now, " old"), ". ", problem)
    return None


def worst_first(replies: Iterable[Reply[OverviewAnswer]]) -> list[Reply[OverviewAnswer]]:
    def order(reply: Reply[OverviewAnswer]) -> tuple[int, ...]:
        pending = reply.answer.pending if reply.answer else {}
        return list(Condition).index(condition_of(reply)), *(-pending.get(outlook, 0) for outlook in Outlook)

    return sorted(replies, key=order)
