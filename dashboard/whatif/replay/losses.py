"""The jobs that do not recover when pods are taken from them by a drain or by Volcano."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.verdict import Unchecked
from dashboard.model.owners import BatchJob, JobSet
from dashboard.model.pod import Pod
from dashboard.model.sentence import say
from dashboard.model.words import listed, plural
from dashboard.whatif.replay.world import World
from dashboard.whatif.submission import is_new, with_dependents

_STOCK_BACKOFF_LIMIT = 6
_EXIT_CODES = (143, 137)
"""Those of a process that is ended by SIGTERM, and by SIGKILL."""
_INDEX_FAILURES = "batch.kubernetes.io/job-index-failure-count"


def disrupt(world: World, index: Index, pods: Iterable[Pod]) -> None:
    """Notes the jobs that are lost, and ends those that fail. The pods are those of `index`."""
    by_job: dict[Job, list[Pod]] = defaultdict(list)
    for pod in pods:
        by_job[index.job_of(pod)].append(pod)
    for job, gone in by_job.items():
        lose_bare_pods(world, job, gone)
        if job.workload and not (job.owners or job.absent_owner) and len(gone) == sum(not p.finished for p in job.pods):
            world.drop(job.workload)
        for maker in (owner for owner in (*job.owners, *job.children) if isinstance(owner, BatchJob)):
            if own := [pod for pod in gone if pod.controller and pod.controller.uid == maker.uid]:
                _count_failures(world, index, job, maker, own)


def lose_bare_pods(world: World, job: Job, gone: Iterable[Pod]) -> None:
    if names := [pod.name for pod in gone if not pod.controller]:
        them = "it" if len(names) == 1 else "them"
        world.lost[job] = f"No controller owns {listed(names)}, so nothing would create {them} again."


def _count_failures(world: World, index: Index, job: Job, maker: BatchJob, gone: Sequence[Pod]) -> None:
    """Mirrors Kubernetes v1.34 `syncJob`, for which a pod that is deleted has failed."""
    actions = set(map(maker.spec.pod_failure_policy.action_on_disruption, _EXIT_CODES))
    reasons = {_failure(maker, gone, action) for action in actions}
    if maker.spec.backoff_limit is None and not is_new(maker):
        _doubt(world, job, f"its backoffLimit was not read, and is taken to be {_STOCK_BACKOFF_LIMIT}")
    if "" in reasons:
        if any(reasons):
            _doubt(world, job, "by its podFailurePolicy, that depends on how its pods exit")
        return
    top = maker if any(maker is owner for owner in job.owners) else job.owner or maker
    if job_set := next((owner for owner in (*job.owners, *job.children) if isinstance(owner, JobSet)), None):
        policy = job_set.spec.failure_policy
        if policy.rules:
            _doubt(world, job, f"its Job {maker.name} would fail, and a JobSet's failure rules are not modelled")
        if policy.rules or job_set.status.restarts_count_towards_max < policy.max_restarts:
            return
    world.lost[job] = f"Job {maker.name} would fail for good: {min(reasons)}."
    if maker.spec.backoff_limit_per_index is None or "FailJob" in actions:  # otherwise its other indexes run on
        world.drop(*with_dependents(index, [top]))


def _failure(maker: BatchJob, gone: Sequence[Pod], action: str) -> str:
    """Why the Job fails, as a clause. Empty if it makes the pods again."""
    spec = maker.spec
    if action in ("FailJob", "FailIndex"):
        return f"its podFailurePolicy says {action} for an evicted pod"
    if action == "Ignore":
        return ""
    if (most := spec.backoff_limit_per_index) is not None:
        counts = (pod.annotations.get(_INDEX_FAILURES, "") for pod in gone)
        if max(int(count) if count.isdecimal() else 0 for count in counts) >= most:
            return f"an evicted pod counts as failed, and its backoffLimitPerIndex is {most:,}"
        if spec.backoff_limit is None:
            return ""
    limit = _STOCK_BACKOFF_LIMIT if spec.backoff_limit is None else spec.backoff_limit
    if maker.status.failed + len(gone) <= limit:
        return ""
    earlier = f" beside {maker.status.failed:,} earlier" if maker.status.failed else ""
    return f"{plural(len(gone), 'evicted pod')} would count as failed{earlier}, and its backoffLimit is {limit:,}"


def _doubt(world: World, job: Job, reason: str) -> None:
    world.unchecked.append(Unchecked(say("whether ", job.mention, f" survives the loss of its pods: {reason}")))
