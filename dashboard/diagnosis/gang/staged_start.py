"""An owner that starts its pods in stages, inside a gang that waits for them all."""

from collections.abc import Iterator

from msgspec import Struct

from dashboard.diagnosis.codes import FindingType, Severity
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.verdict import Finding
from dashboard.model.owners import JobSet, LeaderWorkerSet, MPIJob, Owner, StatefulSet
from dashboard.model.volcano import VolcanoJob
from dashboard.model.words import listed, plural

STAGED_START_IN_GANG = FindingType(
    code="config/staged-start-in-gang",
    title="A gang waits for pods that wait for it",
    meaning="Some pods are created only once others are ready, and the gang lets none start until they all exist.",
    detected=(
        "The gang's minimum is above the number of pods that its owner creates at first. That is so with an MPIJob's "
        "`WaitForWorkersReady`, `dependsOn` in a Volcano Job or a JobSet, a JobSet's `InOrder`, a LeaderWorkerSet's "
        "`LeaderReady` and a StatefulSet's `OrderedReady`."
    ),
    fix="On the owner, create all pods at once, or lower the gang's minimum to the pods of the first stage.",
    limits="A PodGroup that no scheduler enforces does no harm, so a job whose first pods have nodes is left out.",
    severity=Severity.ERROR,
)


class Deadlock(Struct, frozen=True):
    owner: Owner
    first: int
    """How many pods it creates before any runs."""
    later: str
    """The others, as a plural noun phrase."""
    fix: str

    @property
    def clause(self) -> str:
        return f"its {self.owner.KIND} creates {self.later} only after others run, and those wait for the whole gang"


def deadlock_of(job: Job) -> Deadlock | None:
    if job.group is None or job.shares_group or not job.owners or any(pod.bound for pod in job.pods):
        return None
    found = _stages(job, job.owners[0])
    return found if found and found.first < job.minimum and len(job.pods) < job.minimum else None


def staged_start_in_gang(job: Job) -> Iterator[Finding]:
    if found := deadlock_of(job):
        owner = found.owner
        yield STAGED_START_IN_GANG(
            owner,
            f"{owner.KIND} {owner.name} never starts: its gang needs {plural(job.minimum, 'pod')}, but it creates "
            f"{found.later} only after the first {plural(found.first, 'pod')} can run.",
            fix=found.fix,
        )


def _stages(job: Job, owner: Owner) -> Deadlock | None:
    if isinstance(owner, StatefulSet) and owner.in_order:
        return Deadlock(owner, 1, "the further pods", "Create it anew with podManagementPolicy: Parallel.")
    if isinstance(owner, LeaderWorkerSet) and owner.spec.startup_policy == "LeaderReady":
        return Deadlock(owner, 1, "the workers", "Set its startupPolicy to LeaderCreated.")
    roles = job.roles
    later = [role.name for role in roles if role.after and role.count]
    if not later:
        return None
    first = sum(role.count for role in roles if not role.after)
    if isinstance(owner, MPIJob):
        fix = f"Set launcherCreationPolicy to AtStartup, or runPolicy.schedulingPolicy.minAvailable to {first:,}."
    elif isinstance(owner, VolcanoJob):
        fix = f"Submit it again without dependsOn, or with a minAvailable of {first:,}."
    else:
        where = "it" if isinstance(owner, JobSet) else "its JobSet"
        fix = f"Submit {where} again without dependsOn or InOrder, or give the PodGroup a minMember of {first:,}."
    return Deadlock(owner, first, f"the {listed(later)} pods", fix)
