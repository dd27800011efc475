"""What speaks against calling a job stuck in Volcano."""

from collections.abc import Iterator
from datetime import datetime

from dashboard.diagnosis.evidence import applies, is_fresh, supposing
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.liveness import last_bound_at
from dashboard.diagnosis.messages import pod_messages
from dashboard.diagnosis.nodefit.eligibility import SELECTOR_MISMATCH, UNTOLERATED_TAINT
from dashboard.diagnosis.nodefit.shortage import SPREAD_CONFLICT
from dashboard.diagnosis.schedulers.volcano.control_checks import (
    CONTROLLER_ABSENT,
    QUEUE_MISSING,
    QUEUE_TREE_BROKEN,
    VERSION_SKEW,
)
from dashboard.diagnosis.schedulers.volcano.health import controller_of
from dashboard.diagnosis.schedulers.volcano.quota_checks import EXCEEDS_CAPABILITY
from dashboard.diagnosis.schedulers.volcano.state import settings_of
from dashboard.diagnosis.verdict import Cause, Evidence
from dashboard.model.volcano import SCHEDULER_NAME, VolcanoJob
from dashboard.quota.volcano.settings import oldest_possible, read_settings

_BY_PREDICATES = (SELECTOR_MISMATCH, UNTOLERATED_TAINT, SPREAD_CONFLICT)
_IN_EVERY_RELEASE = (QUEUE_MISSING, CONTROLLER_ABSENT, EXCEEDS_CAPABILITY, VERSION_SKEW)


def against_volcano_causes(index: Index, job: Job, cause: Cause) -> Iterator[Evidence]:
    for look in (_not_enforced, _others_start, _unseen_controller, _another_release):
        for clause in look(index, job, cause):
            yield Evidence(clause, disproves=True)


def _not_enforced(index: Index, job: Job, cause: Cause) -> Iterator[str]:
    """A cause with no funnel comes from another plugin, such as `numa-aware`."""
    if cause.type not in _BY_PREDICATES or not cause.funnel or job.scheduler_name != SCHEDULER_NAME:
        return
    if "predicates" not in settings_of(index).plugins and not any("node(s)" in said for said in pod_messages(job)):
        yield "Volcano runs without its predicates plugin, which is what enforces that rule"


def _others_start(index: Index, job: Job, cause: Cause) -> Iterator[str]:
    """That fault stops every job in the cluster."""
    if cause.type is QUEUE_TREE_BROKEN:
        made = (blocker.job.created for blocker in cause.blockers.largest)
        if is_fresh(index, last_bound_at(index, SCHEDULER_NAME), max(filter(None, (job.created, *made)), default=None)):
            yield "Volcano has just bound another job's pod"


def _unseen_controller(index: Index, job: Job, cause: Cause) -> Iterator[str]:
    """A cloud provider may run the controller where no pod shows it."""
    unseen = cause.type is CONTROLLER_ABSENT and controller_of(index).ready is None
    if unseen and is_fresh(index, _last_group_made(index), after=job.created):
        yield "a controller has just made the PodGroup of another Volcano Job"


def _another_release(index: Index, job: Job, cause: Cause) -> Iterator[str]:
    guessed = settings_of(index).scheduler.version is None and index is index.origin
    if guessed and cause.code.startswith("volcano/") and cause.type not in _IN_EVERY_RELEASE:
        oldest = _under_the_oldest(index)
        if not applies(oldest, job, cause):
            release = ".".join(map(str, settings_of(oldest).version))
            yield f"no object names the release of Volcano's scheduler, and under {release} that cause does not apply"


@per_index
def _last_group_made(index: Index) -> datetime | None:
    made = (job.group.created for job in index.jobs if job.group and isinstance(job.owner, VolcanoJob))
    return max(filter(None, made), default=None)


@per_index
def _under_the_oldest(index: Index) -> Index:
    release = oldest_possible(index.snapshot, settings_of(index))
    return supposing(index, settings_of, read_settings(index.snapshot, release))
