"""A viewer's stack of changes: whether each can be made, and what a further one could be about."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.report import Report
from dashboard.model.core import ConfigMap, Node
from dashboard.model.kueue import ClusterQueue, Cohort
from dashboard.model.volcano import VolcanoQueue
from dashboard.queries.answer import View
from dashboard.queries.scope import Scope
from dashboard.queries.tenant.questions import Refused, refusal
from dashboard.queries.verdicts import JobName, job_name
from dashboard.whatif.edit import EditError
from dashboard.whatif.link import from_token
from dashboard.whatif.stack.changes import (
    Change,
    Finish,
    Linked,
    SetQueue,
    SetQuota,
    Setting,
    present_value,
    settings_of,
)
from dashboard.whatif.stack.draft import Draft, DraftEntry, draft_of
from dashboard.whatif.stack.from_link import changes_in_link


class StackEntry(View, frozen=True):
    change: Change
    problem: str
    """Why it is left out."""
    effective: bool
    """Whether it makes any difference."""
    present: str | None
    """The value that a setting has without it."""
    job: JobName | None
    """The job that it finishes."""


class Choices(View, frozen=True):
    """What there is to change, once the changes so far are made."""

    holders: tuple[str, ...]
    """The refs of the ClusterQueues and Cohorts."""
    volcano_queues: tuple[str, ...]
    nodes: tuple[str, ...]
    """Those of the cluster itself."""
    config_maps: frozenset[str]
    has_jobs: bool


def stack(report: Report, scope: Scope, changes: Sequence[Change]) -> tuple[StackEntry, ...]:
    draft = draft_of(report, changes)
    return tuple(_entry(draft, entry) for entry in draft.entries)


def link_changes(report: Report, scope: Scope, token: str) -> list[Change] | None:
    """The changes that do what an `edit` parameter does. None if it is damaged."""
    try:
        if scope.is_tenant and refusal(scope, from_token(token)):
            return [Linked(token)]  # which the stack refuses. Reading it would tell whether its objects exist.
        return changes_in_link(report, token)
    except EditError:
        return None


def choices(report: Report, scope: Scope, changes: Sequence[Change]) -> Choices:
    snapshot = draft_of(report, changes).snapshot
    return Choices(
        tuple(each.ref for kind in (ClusterQueue, Cohort) for each in snapshot.all(kind)),
        tuple(queue.name for queue in snapshot.all(VolcanoQueue)),
        tuple(node.name for node in report.snapshot.all(Node)),
        frozenset(each.ref for each in snapshot.all(ConfigMap) if scope.sees(each.namespace)),
        any(scope.sees(job.namespace) for job in report.index.jobs),
    )


def settings(report: Report, scope: Scope, changes: Sequence[Change], ref: str) -> dict[Setting, str]:
    """Every value that is written in a ClusterQueue, Cohort or Volcano Queue once the changes are made."""
    snapshot, name = draft_of(report, changes).snapshot, ref.partition("/")[2]
    named = (snapshot.get(kind, name) for kind in (ClusterQueue, Cohort, VolcanoQueue))
    return settings_of(next((each for each in named if each and each.ref == ref), None))


def unfinished_jobs(report: Report, scope: Scope, search: str, most: int) -> tuple[JobName, ...]:
    """The first that have each word of the search in their name, the pending ones last."""
    words = search.casefold().split()
    found = (
        job_name(job)
        for pending in (False, True)
        for job, progress in report.index.progress.items()
        if progress is not Progress.ENDED and (progress is Progress.PENDING) == pending and scope.sees(job.namespace)
        if all(word in f"{job.title} {job.ref}".casefold() for word in words)
    )
    return tuple(islice(found, most))


def _entry(draft: Draft, entry: DraftEntry) -> StackEntry:
    change, present, job = entry.change, None, None
    if isinstance(change, Refused):
        return StackEntry(change.asked, entry.problem, False, present, job)
    with suppress(EditError):
        if isinstance(change, SetQuota | SetQueue):
            present = present_value(change, entry.before)
        elif isinstance(change, Finish):
            job = job_name(change.job(draft.report))
    return StackEntry(change, entry.problem, bool(entry.edit), present, job)
