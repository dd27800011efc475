"""A PodGroup that looks like a gang while its pods are scheduled one by one."""

from collections.abc import Iterator

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import FindingType, Severity
from dashboard.diagnosis.gang.members import counts
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import GROUP_LABELS, Job, counts_in
from dashboard.diagnosis.messages import pod_messages
from dashboard.diagnosis.nodefit.wording import agree
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.schedulers.kube.coscheduling import coschedules
from dashboard.diagnosis.sizing import forgotten_successes
from dashboard.diagnosis.verdict import Finding, Unchecked
from dashboard.model.groups import CoschedulingGroup
from dashboard.model.pod import Pod

GANG_NOT_ENFORCED = FindingType(
    code="config/gang-not-enforced",
    title="Gang is scheduled pod by pod",
    meaning="The PodGroup has no effect, so part of the gang can hold nodes while it waits for the rest.",
    detected="The pods or their template carry the label of scheduler-plugins' other API group; or their "
    "scheduler does not run Coscheduling, and some but fewer than the minimum are bound.",
    fix="Use the label of the PodGroup's own API group, and a `schedulerName` whose profile enables Coscheduling.",
    limits="A wrong scheduler shows only once a gang has started in part.",
    severity=Severity.WARNING,
)


def findings(index: Index) -> Iterator[Finding | Unchecked]:
    if not any(index.snapshot.all(kind) for kind in GROUP_LABELS):
        return
    found = (
        _wrong_label(job, job.group) or _wrong_scheduler(index, job, job.group)
        for job in index.jobs
        if isinstance(job.group, CoschedulingGroup) and index.progress[job] is not Progress.ENDED
    )
    yield from {finding.ref: finding for finding in found if finding}.values()
    if unchecked := unread(index.snapshot, "finding gangs that started in part", Pod):
        yield unchecked


def _wrong_label(job: Job, group: CoschedulingGroup) -> Finding | None:
    right = GROUP_LABELS[type(group)]
    (wrong,) = set(GROUP_LABELS.values()) - {right}
    metas = [pod.metadata for pod in job.pods] or [role.template.metadata for role in job.roles]
    if not any(wrong in meta.labels and not counts_in(group, meta) for meta in metas):
        return None
    return GANG_NOT_ENFORCED(
        group,
        f"Its pods carry the label {wrong}, which a PodGroup of {group.GROUP} does not count, "
        "so they are scheduled one by one.",
        fix=f"Label the pods and their template {right}: {group.name}.",
    )


def _wrong_scheduler(index: Index, job: Job, group: CoschedulingGroup) -> Finding | None:
    bound = sum(pod.bound and counts(pod) for pod in job.pods)
    if not 0 < bound < group.min_member - forgotten_successes(job) or job.shares_group or coschedules(index, job):
        return None
    # The default scheduler can be built with the plugin, and then it says so.
    if any("PodGroup" in message or "PostFilter" in message for message in pod_messages(job)):
        return None
    return GANG_NOT_ENFORCED(
        group,
        f"Its pods go to {job.scheduler_name}, which does not run the Coscheduling plugin, "
        f"so {bound:,} of the {group.min_member:,} it needs "
        f"{agree(bound, 'holds a node', 'hold nodes')} without the rest.",
        fix="Set the pods' schedulerName to a profile that enables Coscheduling.",
    )
