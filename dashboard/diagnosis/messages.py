"""The scheduler's own words about a job. They are evidence to show beside the cause, never the answer."""

from collections.abc import Iterator

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.model.groups import KaiPodGroup

# What a gang's members say when another member failed: true, but it hides the reason.
_ECHOES = (
    "optimistic rejection",
    "rejection in Unreserve",
    "cannot find enough sibling pods",
    "can possibly be assigned",
)


def scheduler_said(index: Index, job: Job) -> str:
    return next(filter(None, _messages(index, job)), "")


def pod_messages(job: Job) -> list[str]:
    """What the scheduler wrote on the unbound pods, the most informative first."""
    conditions = (pod.status.condition("PodScheduled") for pod in job.pods if not pod.bound)
    messages = dict.fromkeys(c.message for c in conditions if c and c.message)
    return sorted(messages, key=lambda message: any(echo in message for echo in _ECHOES))


def _messages(index: Index, job: Job) -> Iterator[str]:
    workload = job.workload
    if workload and not workload.admitted:
        if workload.reserved:
            yield from (check.message for check in workload.status.admission_checks if check.state != "Ready")
            return
        first = ("Evicted",) if not workload.active or workload.status.requeue_state else ()
        conditions = filter(None, map(workload.status.condition, (*first, "QuotaReserved")))
        yield from (condition.message for condition in conditions)
        yield from (event.message for event in reversed(index.events_of(workload)) if event.type == "Warning")
        return
    if isinstance(job.group, KaiPodGroup):
        for condition in job.group.status.scheduling_conditions:
            yield " ".join(reason.message for reason in condition.reasons) or condition.message
    if job.group:
        yield from (c.message for c in job.group.conditions if c.type == "Unschedulable" and c.status == "True")
    yield from pod_messages(job)
    yield from (pod.status.message for pod in job.pods if pod.status.phase == "Failed")
    yield from (waiting.message for pod in job.pods for waiting in pod.waiting)
    for obj in job.objects:
        events = reversed(index.events_of(obj))
        yield from (event.message for event in events if event.type == "Warning" or event.reason == "Unschedulable")
