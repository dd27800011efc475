"""Advice for a job that waits on MultiKueue's workers. A replay of the manager can prove none of it."""

import shlex

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.schedulers.kueue.multikueue.offers import Offers, check_for, offers_of
from dashboard.diagnosis.schedulers.kueue.multikueue.scheduler import PODS_PENDING_ON_WORKER
from dashboard.diagnosis.schedulers.kueue.queue_checks import ADMISSION_CHECK_PENDING, CLUSTER_QUEUE_INACTIVE
from dashboard.diagnosis.verdict import Cause
from dashboard.model.kueue import Workload
from dashboard.model.words import listed
from dashboard.whatif.commands import cluster_note, patch_command
from dashboard.whatif.fixes.fix import Fix
from dashboard.whatif.patches import json_patch, pointer

_NUDGE = "queuelens/offered-again-at"
_UNPROVEN = "Not checked: whether a worker then admits the job is not in the manager's objects."


def worker_advice(index: Index, job: Job, cause: Cause) -> list[Fix]:
    """Empty unless the cause lies with the workers."""
    offers, check = offers_of(index, job), check_for(index, job)
    if offers is None or job.workload is None:
        return []
    if cause.type is CLUSTER_QUEUE_INACTIVE:
        is_about_workers = check and cause.facts.strings().get("reference") == check.ref
        return [_reconnect(offers)] if is_about_workers and offers.inactive else []
    if cause.type is PODS_PENDING_ON_WORKER:
        return [_ask(job.workload, (offers.taken_by,))] if offers.taken_by else []
    if cause.type is not ADMISSION_CHECK_PENDING or not offers.is_open:
        return []
    advice = [_reconnect(offers)] if offers.inactive else []
    if unasked := [*offers.inactive, *offers.passed_over]:
        advice.append(_offer_again(index, job.workload, unasked, after_repair=not offers.passed_over))
    if offers.nominated:
        advice.append(_ask(job.workload, offers.nominated))
    return advice


def _reconnect(offers: Offers) -> Fix:
    names = listed(list(offers.inactive), 6)
    return Fix(
        f"Restore the manager's access to {names}: check the network, and the kubeconfig that each one's "
        "MultiKueueCluster names.",
        notes=(*(f"{name}: {why}." for name, why in offers.inactive.items()), _UNPROVEN),
    )


def _offer_again(index: Index, workload: Workload, names: list[str], *, after_repair: bool) -> Fix:
    source, stamp = index.snapshot.source, index.snapshot.now.strftime("%Y-%m-%dT%H:%M:%SZ")
    change = json_patch(workload, {pointer("metadata", "annotations", _NUDGE): stamp})
    start = "Once that is done, annotate" if after_repair else "Annotate"
    return Fix(
        f"{start} {workload.ref}, so that Kueue offers it to {listed(names, 6)} too.",
        commands=(patch_command(source, workload, change),),
        cluster_note=cluster_note(source),
        notes=(_UNPROVEN,),
    )


def _ask(workload: Workload, names: tuple[str, ...]) -> Fix:
    """A worker's context is often named after it, but nothing says so."""
    return Fix(
        f"Find the cause on {listed(names, 6)}, where the job is {workload.ref} too, and mend it there.",
        commands=tuple(shlex.join(["queuelens", "why", workload.ref, f"--context={name}"]) for name in names),
        notes=("Put in each worker's own context. With a dump of each, --worker NAME=PATH gives all in one answer.",),
    )
