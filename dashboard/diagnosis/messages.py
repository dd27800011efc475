"""The scheduler's own words about a job. They are evidence to show beside the cause, never the answer."""

from collections.abc import Iterator

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job

# What a gang's members say when another member failed: true, but it hides the reason.
_ECHOES = (
    "optimistic rejection",
    "rejection in Unreserve",
    "cannot find enough sibling pods",
    "can possibly be assigned",
)


def pod_messages(job: Job) -> list[str]:
    """What the scheduler wrote on the unbound pods, the most informative first."""
    conditions = (pod.status.condition("PodScheduled") for pod in job.pods if not pod.bound)
    messages = dict.fromkeys(c.message for c in conditions if c and c.message)
    return sorted(messages, key=lambda message: any(echo in message for echo in _ECHOES))


def group_and_pod_messages(index: Index, job: Job) -> Iterator[str]:
    if job.group:
        yield from (c.message for c in job.group.conditions if c.type == "Unschedulable" and c.status == "True")
    yield from pod_messages(job)
    yield from (pod.status.message for pod in job.pods if pod.status.phase == "Failed")
    yield from (waiting.message for pod in job.pods for waiting in pod.waiting)
    for obj in job.objects:
        events = reversed(index.events_of(obj))
        yield from (event.message for event in events if event.type == "Warning" or event.reason == "Unschedulable")
