"""What can hold a Workload back although its quota is there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from dashboard.diagnosis.blockers import MOST_BLOCKERS, blocker
from dashboard.diagnosis.codes import CauseType, Lesson, Party, Stage, Trait
from dashboard.diagnosis.facts import BlockedBy, Facts
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.schedulers.kueue.case import KueueCase, case_of
from dashboard.diagnosis.schedulers.kueue.order import line, order_key
from dashboard.diagnosis.schedulers.kueue.queue_checks import ADMISSION_CHECK_PENDING, CheckState, is_forgotten
from dashboard.diagnosis.schedulers.kueue.state import blocks_admission, usage_of
from dashboard.diagnosis.verdict import Blockers, Cause, Outcome, Outlook, Unchecked
from dashboard.model.kueue import AdmissionCheck, Workload
from dashboard.model.sentence import say
from dashboard.model.words import duration, human, listed
from dashboard.quota.kueue.activity import MULTIKUEUE, PROVISIONING
from dashboard.quota.kueue.admission import Attempt, Mode
from dashboard.quota.kueue.headroom import available
from dashboard.quota.kueue.tree import Member, Pair

_PATIENCE_SECONDS = 60
_WAITS_FOR = {PROVISIONING: " (new nodes from the autoscaler)", MULTIKUEUE: " (a MultiKueue worker cluster)"}


class HeldForPeer(BlockedBy, frozen=True, kw_only=True):
    flavor: str


QUOTA_HELD_FOR_PEER = CauseType(
    code="kueue/quota-held-for-peer",
    title="Quota is set aside for a peer",
    meaning=(
        "The job fits only by borrowing, and Kueue keeps that quota for the head of a StrictFIFO queue with a "
        "better claim."
    ),
    detected=(
        "Such a head waits for the same flavor and resource, can preempt nobody, and with its request set aside "
        "this job no longer fits."
    ),
    fix="Cure that head's cause, or set `reclaimWithinCohort: Any` on its queue.",
    limits="Under fair sharing Kueue may take the two in another order.",
    lesson=Lesson.RECLAIM,
    stage=Stage.QUOTA,
    outlook=None,
    party=Party.PLATFORM,
    facts=HeldForPeer,
    traits=Trait.BEHIND_ANOTHER,
)
WAITING_FOR_PODS_READY = CauseType(
    code="kueue/waiting-for-pods-ready",
    title="Blocked by a job that is not ready",
    meaning="Kueue admits one job at a time, and the last one has not started.",
    detected=("`waitForPodsReady.blockAdmission` is on, and a Workload in any queue holds quota without `PodsReady`."),
    fix="Cure or delete that job, or turn `blockAdmission` off.",
    limits="Needs Kueue's Configuration. Kueue evicts the unready job when its timeout runs out.",
    stage=Stage.CHECKS,
    outlook=None,
    party=Party.PLATFORM,
    facts=BlockedBy,
    traits=Trait.BEHIND_ANOTHER,
)
NOT_RETRIED = CauseType(
    code="kueue/not-retried",
    title="Kueue has not tried it again",
    meaning="The reason for which Kueue refused the job is gone, but nothing made Kueue look again.",
    detected="Every other check passes, Kueue wrote a refusal, and the Workload has not changed for 60 seconds.",
    fix=(
        "Set the Workload's `spec.active` to false and then to true. If Kueue had deactivated it, delete the Workload."
    ),
    limits="A cause that queuelens does not model would look the same. So would quota that was freed a moment ago.",
    stage=Stage.QUOTA,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=Facts,
)
NOT_UNSUSPENDED = CauseType(
    code="kueue/not-unsuspended",
    title="Admitted but still suspended",
    meaning="Kueue admitted the job and holds its quota, but the job was not resumed or was suspended again.",
    detected="The Workload has been admitted for 60 seconds, and its owner is suspended.",
    fix="Stop any GitOps tool from managing the `suspend` field, or delete the stale Workload.",
    limits="Who last wrote the field is not read.",
    stage=Stage.PODS,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    facts=Facts,
)


@dataclass(frozen=True, slots=True)
class _Reservation:
    head: KueueCase
    queue: Member
    borrowing: int
    charge: dict[Pair, int]


def held_for_peer(case: KueueCase) -> Iterator[Outcome]:
    mine, queue = case.attempt, case.queue
    if not (mine and queue and mine.fits and mine.borrowing):
        return
    usage = usage_of(case.index).copy()
    turn = mine.borrowing, order_key(case.index, case.workload)[1:]
    for each in _reservations(case.index, queue.root):
        if each.queue is queue or (each.borrowing, order_key(case.index, each.head.workload)[1:]) > turn:
            continue
        usage.add(each.queue, each.charge)
        for pair in (pair for pair, amount in mine.charge.items() if amount > available(usage, queue, pair)):
            head = each.head.job
            yield QUOTA_HELD_FOR_PEER(
                HeldForPeer(blocked_by=head.ref, resource=pair.resource, flavor=pair.flavor),
                say(
                    f"It would fit by borrowing, but Kueue sets {human(pair.resource, each.charge[pair])} on flavor "
                    f"{pair.flavor} aside for ",
                    head.mention,
                    f", the head of the StrictFIFO queue {each.queue.name}.",
                ),
                blockers=Blockers((blocker(case.index, head),), 1),
                root=head.ref,
            )
            return


@per_index
def _reservations(index: Index, root: Member) -> Sequence[_Reservation]:
    """Mirrors Kueue v0.19.2 `reserveCapacityForUnreclaimablePreempt`."""
    found = []
    for queue in root.walk():
        if queue.queue and queue.queue.strict_fifo and queue.reclaim_policy != "Any":
            for head in (case_of(index, job) for job in line(index, queue)[:1]):
                if head.attempt and head.attempt.mode is Mode.NO_VICTIMS:
                    found.append(
                        _Reservation(head, queue, head.attempt.borrowing, _set_aside(index, queue, head.attempt))
                    )
    return sorted(found, key=lambda each: (each.borrowing, order_key(index, each.head.workload)[1:]))


def _set_aside(index: Index, queue: Member, attempt: Attempt) -> dict[Pair, int]:
    charge = {}
    for pair, amount in attempt.charge.items():
        beyond = queue.limits(pair).borrowing if attempt.borrowing else 0
        charge[pair] = amount if beyond is None else max(0, min(amount, beyond - usage_of(index).over(queue, pair)))
    return charge


def waiting_for_pods_ready(case: KueueCase) -> Iterator[Outcome]:
    if cause := _unready(case.index):
        yield cause


@per_index
def _unready(index: Index) -> Cause | None:
    if not blocks_admission(index):
        return None
    workloads = (each for each in index.snapshot.all(Workload) if each.reserved and each.active)
    jobs = [index.job_of(each) for each in workloads if not each.status.is_true("PodsReady")]
    if not jobs:
        return None
    return WAITING_FOR_PODS_READY(
        BlockedBy(blocked_by=jobs[0].ref),
        say(
            "Kueue admits nothing in any queue until the pods of ",
            listed([job.mention for job in jobs]),
            " are ready (waitForPodsReady.blockAdmission is on).",
        ),
        blockers=Blockers(tuple(blocker(index, job) for job in jobs[:MOST_BLOCKERS]), len(jobs)),
        root=jobs[0].ref,
    )


def admission_check_pending(case: KueueCase) -> Iterator[Outcome]:
    status = case.workload.status
    waiting = [check for check in status.admission_checks if check.state != "Ready"]
    if not waiting:
        if case.index.older_than(_last_change(case.workload), _PATIENCE_SECONDS):
            yield Unchecked("it holds quota and no admission check is pending, yet Kueue has not admitted it")
        return
    check, *others = sorted(waiting, key=lambda check: check.state == "Pending")
    written = case.snapshot.get(AdmissionCheck, check.name)
    controller = written.spec.controller_name if written else ""
    state = {"Retry": "has failed and will be retried", "Rejected": "has rejected it"}.get(
        check.state, "has not answered"
    )
    since = check.last_transition_time
    notes = [f"The check has been in state {check.state} for {duration(case.snapshot.now - since)}."] if since else []
    if others:
        notes.append(f"It also waits for {listed([other.name for other in others])}.")
    if controller == PROVISIONING:
        notes.append(f"See the ProvisioningRequest whose name starts with {case.workload.name}-{check.name}.")
    elif controller:
        notes.append(f"The controller {controller} decides this check.")
    yield ADMISSION_CHECK_PENDING(
        CheckState(check=check.name, state=check.state),
        f"It has its quota, but the admission check {check.name}{_WAITS_FOR.get(controller, '')} {state}.",
        root=f"AdmissionCheck/{check.name}",
        notes=tuple(notes),
    )


def not_retried(case: KueueCase) -> Iterator[Outcome]:
    """Only for a Workload that every other check has passed."""
    workload = case.workload
    if not case.refusal or not case.index.older_than(_last_change(workload), _PATIENCE_SECONDS):
        return
    if is_forgotten(workload):
        summary = "It was reactivated and would fit, but Kueue never queues it again: delete its Workload."
        notes = ("A pod group's pods are deleted with their Workload.",) if case.job.kueue_gated else ()
    else:
        summary = "What Kueue refused it for no longer holds and it would fit now, but Kueue has not tried it again."
        notes = ("Setting its Workload's spec.active to false and then to true makes Kueue try.",)
    yield NOT_RETRIED(Facts(), summary, notes=notes)


def not_unsuspended(index: Index, job: Job) -> Iterator[Outcome]:
    admitted = job.workload.status.condition("Admitted") if job.workload and not job.workload.evicted else None
    if not (job.suspended and job.owner and admitted):
        return
    since = admitted.last_transition_time
    if since and index.older_than(since, _PATIENCE_SECONDS):
        yield NOT_UNSUSPENDED(
            Facts(),
            f"Kueue admitted it {duration(index.snapshot.now - since)} ago and holds its quota, "
            f"but the {job.owner.KIND} is still suspended, so no pods are created.",
            notes=("A GitOps tool may be setting suspend back to true, or the Workload may be a stale one.",),
            final=True,
        )
    else:
        yield Unchecked("Kueue has just admitted it and has yet to unsuspend it", final=True)


def _last_change(workload: Workload) -> datetime | None:
    return max(filter(None, [workload.created, *(c.last_transition_time for c in workload.conditions)]), default=None)
