"""Where Kueue meets an autoscaler: topology that hides a job from it, and ProvisioningRequests."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from dashboard.diagnosis.codes import FindingType, Severity
from dashboard.diagnosis.index import LONG_AGO, Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.autoscalers.causes import NOT_TRIGGERED, HeldBy
from dashboard.diagnosis.nodefit.autoscalers.checks import prospects_of
from dashboard.diagnosis.nodefit.autoscalers.pools import pools
from dashboard.diagnosis.schedulers.kueue.case import KueueCase, case_of
from dashboard.diagnosis.schedulers.kueue.node_fit import fit_of
from dashboard.diagnosis.schedulers.kueue.topology.no_fit import TOPOLOGY_NO_FIT, topology_no_fit
from dashboard.diagnosis.verdict import Cause, Finding, Outcome, Outlook
from dashboard.model.autoscaling import ProvisioningRequest
from dashboard.model.kueue import AdmissionCheck, Workload
from dashboard.model.sentence import lowered, say
from dashboard.model.words import duration, listed, plural
from dashboard.quota.kueue.activity import PROVISIONING

_STALLED_SECONDS = 600

PROVISIONING_STALLED = FindingType(
    code="config/provisioning-stalled",
    title="Provisioning is refused although there is room",
    meaning="Jobs hold their quota and wait for the autoscaler's answer, while nodes that could run them stand idle.",
    detected="A ProvisioningRequest has had `Provisioned=False` for over 10 minutes, and its job's pods fit the "
    "flavor's present nodes.",
    fix="Read the autoscaler's log, and compare the request's PodTemplate with the nodes. To use the present nodes "
    "first, put a flavor without the check before this one.",
    limits="Each job is fitted alone, and the autoscaler may have booked the room for other requests.",
    severity=Severity.WARNING,
)


def topology_or_its_pool(case: KueueCase) -> Iterator[Outcome]:
    """`topology_no_fit`, but where the present nodes can never do, what the flavor's pool does about that."""
    for outcome in topology_no_fit(case):
        lasting = isinstance(outcome, Cause) and outcome.type is TOPOLOGY_NO_FIT and outcome.outlook is Outlook.STUCK
        yield _at_the_pool(case, outcome) if lasting and isinstance(outcome, Cause) and pools(case.index) else outcome


def _at_the_pool(case: KueueCase, verdict: Cause) -> Cause:
    notes = (say("On the present nodes, ", lowered(verdict.summary)), *verdict.notes)
    for shape in prospects_of(case.index, case.job):
        if coming := shape.scaling_up():
            return replace(coming, notes=notes)
        if pool := next((pool for pool in shape.with_room if pool in shape.suiting), None):
            return NOT_TRIGGERED(
                HeldBy(pool=pool.name, held_by=verdict.code),
                f"The {pool.title} could grow, but {pool.AUTOSCALER} waits for pods, and Kueue lets them exist only "
                "once nodes in the flavor's topology can hold them.",
                root=verdict.root,
                notes=notes,
            )
    return verdict


def stalled_provisioning(index: Index) -> Iterator[Finding]:
    stalled: dict[str, list[ProvisioningRequest]] = {}
    for job in index.pending if index.snapshot.all(ProvisioningRequest) else ():
        workload = job.workload
        request = newest_request(index, workload) if workload and workload.reserved else None
        if workload and request and is_refused_with_room(index, job, request):
            for state in (state for state in workload.status.admission_checks if state.state != "Ready"):
                stalled.setdefault(state.name, []).append(request)
    for name, requests in stalled.items():
        if (check := index.snapshot.get(AdmissionCheck, name)) and check.spec.controller_name == PROVISIONING:
            yield PROVISIONING_STALLED(
                check,
                f"The autoscaler has left {plural(len(requests), 'request')} of the check {name} unprovisioned for "
                "over 10 minutes, although the present nodes have room for each.",
                (say("They are ", listed([request.mention for request in requests]), "."),),
            )


def is_refused_with_room(index: Index, job: Job, request: ProvisioningRequest) -> bool:
    """The request has long been unprovisioned, although the job fits on the present nodes."""
    refusal = request.status.condition("Provisioned")
    if not refusal or refusal.status != "False" or not index.older_than(refusal.last_transition_time, _STALLED_SECONDS):
        return False
    case = case_of(index, job)
    return bool(fit_of(case, case.sized).has_room)


def request_note(index: Index, workload: Workload, check: str) -> str:
    """What the autoscaler has made of the Workload's request."""
    if (request := newest_request(index, workload)) is None:
        return f"See the ProvisioningRequest whose name starts with {workload.name}-{check}."
    subject = say("The ProvisioningRequest ", request.mention)
    ended = (request.status.condition(name) for name in ("Failed", "CapacityRevoked", "BookingExpired"))
    condition = next((each for each in ended if each and each.status == "True"), None)
    if condition := condition or request.status.condition("Provisioned") or request.status.condition("Accepted"):
        words = f": {condition.message}" if condition.message else "."
        return say(subject, f" has {condition.type}={condition.status} ({condition.reason}){words}")
    age = duration(index.snapshot.now - (request.created or index.snapshot.now))
    return say(subject, f" has had no answer in {age}. Does an autoscaler serve its class?")


def newest_request(index: Index, workload: Workload) -> ProvisioningRequest | None:
    """Kueue makes a new one for each attempt."""
    return max(_requests(index).get(workload.uid, ()), key=lambda request: request.created or LONG_AGO, default=None)


@per_index
def _requests(index: Index) -> Mapping[str, Sequence[ProvisioningRequest]]:
    by_owner: dict[str, list[ProvisioningRequest]] = {}
    for request in index.snapshot.all(ProvisioningRequest):
        if request.controller:
            by_owner.setdefault(request.controller.uid, []).append(request)
    return by_owner
