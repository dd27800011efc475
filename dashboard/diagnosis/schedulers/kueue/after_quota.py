"""What can hold a Workload back although its quota is there."""

from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from dashboard.diagnosis.blockers import MOST_BLOCKERS, blocker
from dashboard.diagnosis.codes import CauseType, Party, Stage, Trait
from dashboard.diagnosis.facts import BlockedBy, Facts
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.schedulers.kueue.autoscaling import request_note
from dashboard.diagnosis.schedulers.kueue.case import KueueCase
from dashboard.diagnosis.schedulers.kueue.multikueue.offers import offer_notes, offers_of, waiting_for
from dashboard.diagnosis.schedulers.kueue.queue_checks import ADMISSION_CHECK_PENDING, CheckState, is_forgotten
from dashboard.diagnosis.schedulers.kueue.state import blocks_admission
from dashboard.diagnosis.stalls import PATIENCE_SECONDS
from dashboard.diagnosis.verdict import Blockers, Cause, Outcome, Outlook, Unchecked
from dashboard.model.kueue import MULTIKUEUE, AdmissionCheck, Workload
from dashboard.model.sentence import say
from dashboard.model.words import duration, listed
from dashboard.quota.kueue.activity import PROVISIONING

_WAITS_FOR = {PROVISIONING: " (new nodes from the autoscaler)", MULTIKUEUE: " (a MultiKueue worker cluster)"}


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
        if case.index.older_than(_last_change(case.workload), PATIENCE_SECONDS):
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
    facts = CheckState(check=check.name, state=check.state)
    summary = f"It has its quota, but the admission check {check.name}{_WAITS_FOR.get(controller, '')} {state}."
    offers = offers_of(case.index, case.job) if controller == MULTIKUEUE or not (written or others) else None
    if offers and offers.workers and offers.is_open and check.state == "Pending":
        facts, summary = replace(facts, workers=",".join(offers.nominated)), waiting_for(offers)
        notes += offer_notes(offers)
    elif controller == PROVISIONING:
        notes.append(request_note(case.index, case.workload, check.name))
    elif controller:
        notes.append(f"The controller {controller} decides this check.")
    yield ADMISSION_CHECK_PENDING(facts, summary, root=f"AdmissionCheck/{check.name}", notes=tuple(notes))


def not_retried(case: KueueCase) -> Iterator[Outcome]:
    """Only for a Workload that every other check has passed."""
    workload = case.workload
    if not case.refusal or not case.index.older_than(_last_change(workload), PATIENCE_SECONDS):
        return
    if is_forgotten(workload):
        summary = "It was reactivated and would fit, but Kueue never queues it again: delete its Workload."
        notes = ("A pod group's pods are deleted with their Workload.",) if case.job.kueue_gated else ()
    else:
        summary = "What Kueue refused it for no longer holds and it would fit now, but Kueue has not tried it again."
        notes = ("Setting its Workload's spec.active to false and then to true makes Kueue try.",)
    yield NOT_RETRIED(Facts(), summary, notes=notes)


def _last_change(workload: Workload) -> datetime | None:
    return max(filter(None, [workload.created, *(c.last_transition_time for c in workload.conditions)]), default=None)
