"""A job with too few pods: whether its owner is about to create the rest, or never will."""

from collections.abc import Iterator

from msgspec import Struct

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import CauseType, Party, Stage, Trait
from dashboard.diagnosis.facts import Facts
from dashboard.diagnosis.gang.members import templates_of, uncreated_members
from dashboard.diagnosis.gang.pods import newest_warning, whole_gang
from dashboard.diagnosis.gang.resource_quota import overruns
from dashboard.diagnosis.gang.staged_start import deadlock_of
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job, was_rejected
from dashboard.diagnosis.nodefit.wording import agree
from dashboard.diagnosis.progress import suspended_children
from dashboard.diagnosis.sizing import is_live
from dashboard.diagnosis.stalls import PATIENCE_SECONDS, creation_refusal, failures, is_overdue, last_activity
from dashboard.diagnosis.verdict import Outcome, Outlook, Unchecked
from dashboard.model.pod import Pod
from dashboard.model.volcano import VolcanoJob
from dashboard.model.words import duration, listed, plural

_ARRIVAL_SECONDS = 3


class MemberCount(Facts, frozen=True, kw_only=True):
    members: int
    min_member: int


MEMBERS_MISSING = CauseType(
    code="gang/members-missing",
    title="Too few pods exist",
    meaning="A gang starts only when its minimum number of pods exists, and this one has fewer.",
    detected=(
        "The pods that are Pending, Running or Succeeded, and not being deleted, are fewer than the minimum, and no "
        "owner is about to create the rest: there is none, it asks for too few, it is refused, or it has done "
        "nothing for a minute."
    ),
    fix="Make the replica count, the group label and the minimum agree. Read the owner's `FailedCreate` events.",
    limits=(
        "Pods that a person or a script creates one by one look the same until the last is there. Where the owner "
        "is of a kind that is not read, the outlook may be unknown."
    ),
    stage=Stage.PODS,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    facts=MemberCount,
    traits=Trait.NO_WORKLOAD | Trait.NO_PODS,
)


class _Reason(Struct, frozen=True):
    clause: str = ""
    """Ends the sentence that counts the pods."""
    outlook: Outlook = Outlook.STUCK


def members_missing(index: Index, job: Job) -> Iterator[Outcome]:
    members, minimum = whole_gang(index, job)
    # A pod that the kubelet rejected, or that a quota refuses, is missing for a reason that has its own cause.
    have = sum(is_live(pod) or was_rejected(pod) for pod in members)
    if have >= minimum or (_wanted(index, job) >= minimum and overruns(index, job)):
        return
    if unchecked := unread(index.snapshot, "counting its pods", Pod, namespace=job.namespace):
        yield unchecked
    elif reason := _lasting_reason(index, job, minimum):
        exist = f"only {have:,} {agree(have, 'exists', 'exist')}" if have else "it has none"
        yield MEMBERS_MISSING(
            MemberCount(members=have, min_member=minimum),
            f"It needs {plural(minimum, 'pod')} to start, but {exist}{reason.clause}.",
            notes=tuple(_absence_notes(index, job)),
            outlook=reason.outlook,
        )
    elif failed := failures(job):
        yield Unchecked(f"its Job has had {plural(failed, 'failure')}, and waits for a time before it creates a pod")


def outlook_without_a_maker(index: Index, job: Job) -> Outlook:
    """Of too few pods that no controller creates. Whoever has only just created one may be about to add the rest."""
    newest = max(filter(None, (pod.created for pod in job.pods)), default=None)
    arriving = newest is not None and not index.older_than(newest, _ARRIVAL_SECONDS)
    return Outlook.UNKNOWN if arriving else Outlook.STUCK


def is_due_more_pods(index: Index, job: Job) -> bool:
    """Whether its owner wants more pods than there are, and is still within its time to create them."""
    return bool(uncreated_members(index, job)) and not deadlock_of(job) and not is_overdue(index, job)


def _lasting_reason(index: Index, job: Job, minimum: int) -> _Reason | None:
    """Why the missing pods will not come. None while their owner may simply be about to create them."""
    if strays := len(job.pods) - len(job.members):
        verb = agree(strays, "carries", "carry")
        return _Reason(f": {plural(strays, 'pod')} {verb} the group label of another API version")
    if job.suspended and job.owner:
        return _Reason(f", because its {job.owner.KIND} is suspended")
    if job.shares_group and _wanted(index, job) < minimum:
        return _Reason(outlook=Outlook.STUCK if uncreated_members(index, job) else Outlook.UNKNOWN)
    if 0 < (wanted := _wanted(index, job)) < minimum and job.roles and not job.absent_owner:
        return _Reason(f", and its owner asks for only {wanted:,}")
    if deadlock := deadlock_of(job):
        return _Reason(f": {deadlock.clause}")
    if not job.has_pod_maker:
        return _Reason(outlook=outlook_without_a_maker(index, job))
    if refusal := creation_refusal(index, job):
        # No ResourceQuota refuses the pods now, so one that did has room again, and the owner will try once more.
        passing = "exceeded quota" in refusal.message
        return _Reason(", and its last try to create one was refused", Outlook.UNKNOWN if passing else Outlook.STUCK)
    return _silence(index, job)


def _silence(index: Index, job: Job) -> _Reason | None:
    """An owner that wants the pods, and is not refused, has still not created them."""
    now, since = index.snapshot.now, last_activity(job)
    for pod in job.pods:
        if (due := pod.metadata.deletion_timestamp) and index.older_than(due, PATIENCE_SECONDS) and not pod.finished:
            return _Reason(f", and {pod.name}, which it is to replace, should have stopped {duration(now - due)} ago")
    # A failed pod may be gone with the time of its failure, so a Job's back-off cannot be seen to be over.
    if since is None or not is_overdue(index, job) or failures(job):
        return None
    if isinstance(job.owner, VolcanoJob) and any(pod.status.phase == "Failed" for pod in job.pods):
        # The rest may yet complete the job, or fail it.
        runs = any(pod.status.phase == "Running" for pod in job.pods)
        clause = ": Volcano replaces a failed pod only where the job's policies say so"
        return _Reason(clause, Outlook.UNKNOWN if runs else Outlook.STUCK)
    for child in suspended_children(job):
        return _Reason(f", because its {child.KIND} {child.name} is suspended")
    # What an owner that is not read means to do is unknown, but pods that wait for their gang are not its doing.
    unread_owner = not job.owners or job.absent_owner
    proven = not unread_owner or (bool(job.group and job.pods) and not any(pod.bound for pod in job.pods))
    clause = f", and its {_maker(job)} has created none for {duration(now - since)}"
    return _Reason(clause, Outlook.STUCK if proven else Outlook.UNKNOWN)


def _wanted(index: Index, job: Job) -> int:
    return sum(members.count for members in templates_of(index, job))


def _maker(job: Job) -> str:
    if job.absent_owner:
        return job.absent_owner.kind
    return job.owner.KIND if job.owner else next((pod.controller.kind for pod in job.pods if pod.controller), "owner")


def _absence_notes(index: Index, job: Job) -> Iterator[str]:
    if warning := creation_refusal(index, job) or newest_warning(index, (*job.owners, *job.children)):
        yield f"{warning.involved_object.ref} reports {warning.reason}: {warning.message}"
    if failed := sum(pod.status.phase == "Failed" for pod in job.pods):
        yield f"{failed:,} of its pods failed."
    if job.absent_owner and job.owner_is_unread:
        yield f"queuelens does not read a {job.absent_owner.kind}, so it cannot tell whether that has ended or paused."
    if job.shares_group and job.group:
        yield f"It shares {job.group.ref} with another job, whose pods count towards the minimum once Kueue admits it."
    elif len(templates_of(index, job)) > 1 and (unmade := uncreated_members(index, job)):
        yield f"Not created: {listed([plural(members.count, f'{members.role} pod') for members in unmade])}."
