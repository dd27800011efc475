"""What only a tenant's pages have."""

from collections.abc import Sequence

from dashboard.model.words import plural
from dashboard.queries.jobs import JobsAnswer
from dashboard.queries.queues import QueuesAnswer
from dashboard.queries.scope import Scope
from dashboard.service import ServiceState
from dashboard.ui.jobs.table import job_table
from dashboard.ui.links import object_link
from dashboard.ui.markup import Content, joined, tag
from dashboard.ui.palette import NOTICE
from dashboard.ui.queues.table import queue_table
from dashboard.ui.widgets import badge, section

_MOST_NAMED = 4


def whose_view(scope: Scope) -> Content:
    """For the status bar, so that no page is taken for the whole cluster's."""
    if scope.namespaces is None:
        return None
    names = sorted(scope.namespaces)
    shown = joined([object_link(f"Namespace/{name}", name) for name in names[:_MOST_NAMED]], ", ")
    rest = f" and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else ""
    meaning = "Other teams' jobs are counted, but not named."
    return tag("span", badge(NOTICE, "Your namespaces"), " ", shown or "None", rest, title=meaning)


def problems_for(scope: Scope, state: ServiceState) -> Sequence[str]:
    """A problem quotes the API server, which can name any object, and no tenant could mend it."""
    if scope.is_tenant and state.problems:
        return ["queuelens has trouble reading this cluster. If that lasts, tell the platform team."]
    return state.problems


def own_work(running: JobsAnswer, queues: QueuesAnswer) -> None:
    """A tenant's queues and running jobs, for the page on which it lands."""
    none = None if queues.queues else tag("p.muted", "No queue was seen for your namespaces.")
    section("Your queues", "a shared queue's figures count every team's jobs", none)
    queue_table(queues.queues, prefix="queues-")
    if running.jobs:
        section("Your running jobs", plural(len(running.jobs), "job"))
        job_table(running.jobs, running.taken_at, "running-jobs", prefix="running-")
