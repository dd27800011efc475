"""Pods above a running job's minimum that wait for a node. The job is not pending, but they are."""

from collections.abc import Iterator, Sequence

from dashboard.diagnosis.codes import FindingType, Severity
from dashboard.diagnosis.gang.members import shapes_of
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.nodefit.wording import agree
from dashboard.diagnosis.sizing import is_live
from dashboard.diagnosis.stalls import LINGER_SECONDS
from dashboard.diagnosis.verdict import Cause, Finding
from dashboard.model.pod import Pod
from dashboard.model.sentence import say
from dashboard.model.words import duration, plural

SPARE_PODS_PENDING = FindingType(
    code="config/spare-pods-pending",
    title="Pods above the minimum wait",
    meaning="The job has its minimum and runs, but more of its pods get no node, so it runs smaller than it asked.",
    detected="A running job has pods that have been unbound for 10 minutes. The finding gives what stops the next one.",
    fix="Cure that cause, or have the job ask for fewer pods.",
    limits="This is normal for an elastic job that takes whatever is free.",
    severity=Severity.NOTICE,
)


def spare_pods(job: Job) -> list[Pod]:
    """Of a job that runs."""
    return [pod for pod in job.pods if not pod.bound and is_live(pod)]


def why_they_wait(index: Index, job: Job, pods: Sequence[Pod]) -> str:
    """One or two sentences on what stops the next of these pods."""
    ungated = [pod for pod in pods if not pod.spec.scheduling_gates]
    if not ungated:
        return f"The scheduling gate {pods[0].spec.scheduling_gates[0].name} holds them."
    next_pod = shapes_of(index, ungated[:1])
    found = index.binder_of(job).checks_ahead(NodeFit(index, job, next_pod))
    cause = next((outcome for outcome in found if isinstance(outcome, Cause)), None)
    if cause is None:
        return "No check shows what stops them."
    return say(f"The next of them is stopped by {cause.code}. ", cause.summary)


def spare_pods_pending(index: Index, job: Job) -> Iterator[Finding]:
    if pods := [pod for pod in spare_pods(job) if index.older_than(pod.created, LINGER_SECONDS)]:
        waited = duration(index.snapshot.now - min(filter(None, (pod.created for pod in pods))))
        yield SPARE_PODS_PENDING(
            job.group or job.workload or job.owner or pods[0],
            f"{job.name} runs, but {plural(len(pods), 'more pod')} of it {agree(len(pods), 'has', 'have')} waited "
            f"for a node for {waited}.",
            (why_they_wait(index, job, pods),),
        )
