"""Every ClusterQueue, LocalQueue and Volcano Queue: its state, its use, and the jobs that run and wait in it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec import UNSET, UnsetType

from dashboard.diagnosis.job import Job
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.report import Report, per_report
from dashboard.diagnosis.schedulers.kueue import state as kueue
from dashboard.diagnosis.schedulers.volcano import state as volcano
from dashboard.model.kueue import ClusterQueue, LocalQueue, ResourceFlavor, Workload
from dashboard.model.quantity import total
from dashboard.model.sentence import Mention, say
from dashboard.model.volcano import VolcanoPodGroup, VolcanoQueue
from dashboard.model.words import listed
from dashboard.queries.amount import Amount, amounts_of
from dashboard.queries.answer import Answer, View, header
from dashboard.queries.cohorts import QuotaView, cohorts
from dashboard.queries.errors import not_found
from dashboard.queries.findings import FindingView
from dashboard.queries.flavors import FlavorView, flavors
from dashboard.queries.jobs import JobRow, JobState, job_row, queue_refs, state_of
from dashboard.queries.others import is_others, of_others
from dashboard.queries.policies import kueue_policies, volcano_policies
from dashboard.queries.pools import PoolView, pools
from dashboard.queries.queue_names import known_refs, used_by
from dashboard.queries.quota import findings_about, unchecked_quotas
from dashboard.queries.scope import WHOLE_CLUSTER, Scope
from dashboard.queries.shares import ShareView, shares
from dashboard.queries.workers import QueueWorker, workers_of_queue

_KINDS = (ClusterQueue, LocalQueue, VolcanoQueue, ResourceFlavor)


class QueueView(View, frozen=True):
    ref: str
    parent: str | None
    """The ref of a ClusterQueue's Cohort, a LocalQueue's ClusterQueue, or a Volcano Queue's parent."""
    state: str
    """`active`, `stopped` or `inactive` in Kueue, `open`, `closing` or `closed` in Volcano, or `unknown`."""
    reason: str | None
    """Why it is in that state, unless it takes jobs: a clause that follows `because`."""
    pending: int | None
    """Like `running` and `used`, None where its jobs were not all read."""
    running: int | None
    used: dict[str, Amount] | None
    """On all its flavors together. In Kueue it is the quota that is reserved, whether or not pods run."""
    quota: dict[str, Amount]
    """A ClusterQueue's nominal quota on all its flavors, or what a Volcano Queue deserves."""

    @property
    def kind(self) -> str:
        return "Volcano Queue" if self.ref.startswith("Queue/") else self.ref.partition("/")[0]

    @property
    def name(self) -> str:
        """With its namespace, for a LocalQueue."""
        return self.ref.partition("/")[2]

    @property
    def takes_jobs(self) -> bool:
        return self.state in ("active", "open")


class PolicyView(View, frozen=True):
    field: str
    summary: str


class QueueDetail(View, frozen=True):
    """The policies and quotas of a LocalQueue are those of its ClusterQueue."""

    ref: str
    policies: tuple[PolicyView, ...]
    quotas: tuple[QuotaView, ...]
    shares: tuple[ShareView, ...]
    children: tuple[str, ...]
    """The refs of the queues whose parent it is."""
    waiting: tuple[JobRow, ...]
    """In the order in which the scheduler tries them. Those that are not in line come last."""
    running: tuple[JobRow, ...]
    workers: tuple[QueueWorker, ...]
    """The clusters that MultiKueue sends its jobs to."""
    others: str | UnsetType = UNSET
    """For a tenant, a sentence that counts the jobs which `waiting` and `running` leave out."""


class QueuesAnswer(Answer, frozen=True):
    queues: tuple[QueueView, ...]
    flavors: tuple[FlavorView, ...]
    pools: tuple[PoolView, ...]
    """Every autoscaler's pool, unless a name or a namespace was given."""
    details: tuple[QueueDetail, ...]
    """Of the queues that were named."""
    named: tuple[str, ...]
    """The refs that the name stands for."""
    findings: tuple[FindingView, ...]
    """About those."""


def queues(report: Report, scope: Scope, name: str = "", namespace: str | None = None) -> QueuesAnswer:
    """All queues and flavors, those that a namespace uses, or those with a name. A queue brings its flavors along.

    A tenant's list has the queues that its namespaces use. It can ask for any other by name.
    """
    index, shown, unchecked = report.index, scope.within(namespace), (*unchecked_quotas(report.index), *report.unseen)
    every_queue, every_flavor = _queues(report), flavors(report, scope).values()
    visible = known_refs(index, shown, *_KINDS)
    named = [name] if name in visible else known_refs(index, shown, *_KINDS, name=name) if name else []
    if name and not named:
        raise not_found("queue or flavor", name, visible, (check.reason for check in unchecked), namespace)
    chosen = set(named or visible)
    if (namespace or scope.is_tenant) and not name:
        chosen = {*known_refs(index, shown, LocalQueue), *used_by(index, shown)}
    found = tuple(queue for ref, queue in every_queue.items() if ref in chosen)
    holders = chosen.union(queue.parent for queue in found if queue.parent and queue.kind == LocalQueue.KIND)
    return QueuesAnswer(
        **header(report.snapshot, unchecked),
        queues=found,
        flavors=tuple(
            each for each in every_flavor if not (name or namespace) or holders.intersection((each.ref, *each.queues))
        ),
        pools=() if name or namespace else pools(report, scope),
        details=tuple(_detail(report, shown, queue) for queue in found if named),
        named=tuple(named),
        findings=findings_about(report, scope, named) if named else (),
    )


def pending_count(report: Report, scope: Scope, ref: str) -> int:
    """How many of the jobs that this viewer may see wait in the queue."""
    rows = (job_row(report, verdict.job) for verdict in report.verdicts if verdict.queue == ref.partition("/")[2])
    return sum(ref in row.queue_refs and scope.sees(row.namespace) for row in rows)


def _detail(report: Report, scope: Scope, queue: QueueView) -> QueueDetail:
    index = report.index
    holder = (queue.parent or "") if queue.kind == LocalQueue.KIND else queue.ref
    kind, _, name = holder.partition("/")
    member = kueue.tree_of(index).queues.get(name) if kind == ClusterQueue.KIND else None
    written = index.snapshot.get(VolcanoQueue, name) if kind == VolcanoQueue.KIND else None
    policies = [
        *(kueue_policies(kueue.settings_of(index), member, member.queue) if member and member.queue else ()),
        *(volcano_policies(volcano.tree_of(index), written) if written else ()),
    ]
    forest = cohorts(report, scope).forest
    every_row = [job_row(report, job) for job in _jobs(report).get(queue.ref, ())]
    rows = [row for row in every_row if scope.sees(row.namespace)]
    visible = set(known_refs(index, scope, LocalQueue, VolcanoQueue))
    waiting = (row for row in rows if row.state is JobState.PENDING)
    return QueueDetail(
        queue.ref,
        tuple(PolicyView(*each) for each in policies),
        tuple(quota for pair in forest.pairs(holder) for quota in forest.queues(pair, holder)) if member else (),
        tuple(by_queue[name] for by_queue in shares(report, scope).by_resource.values() if written),
        tuple(ref for ref, each in _queues(report).items() if each.parent == queue.ref and ref in visible),
        waiting=tuple(sorted(waiting, key=lambda row: (row.position is None, row.position))),
        running=tuple(row for row in rows if row.state is JobState.RUNNING),
        workers=workers_of_queue(report, scope, name) if member else (),
        others=_others(scope, every_row) if scope.is_tenant else UNSET,
    )


def _others(scope: Scope, rows: Sequence[JobRow]) -> str | UnsetType:
    states = Counter(row.state for row in rows if is_others(scope, row.namespace))
    counts = listed([f"{count:,} {state}" for state, count in sorted(states.items())])
    return f"Its figures include {of_others(states.total())}: {counts}." if states else UNSET


@per_report
def _jobs(report: Report) -> Mapping[str, Sequence[Job]]:
    """The unfinished jobs by the ref of each queue that they go through. A Volcano parent has its children's."""
    index, found = report.index, defaultdict(list)
    for job, progress in index.progress.items():
        if progress is not Progress.ENDED and (queue := index.queue_of(job)):
            for ref in queue_refs(index, job, queue):
                found[ref].append(job)
                kind, _, name = ref.partition("/")
                for parent in volcano.tree_of(index).path(name)[1:] if kind == VolcanoQueue.KIND else ():
                    found[f"Queue/{parent}"].append(job)
    return found


@per_report
def _queues(report: Report) -> Mapping[str, QueueView]:
    found = {queue.ref: queue for queue in _cluster_queues(report)}
    local = [_local_queue(report, queue, found) for queue in report.snapshot.all(LocalQueue)]
    return found | {queue.ref: queue for queue in (*local, *_volcano_queues(report))}


def _cluster_queues(report: Report) -> Iterator[QueueView]:
    usage = kueue.usage_of(report.index)
    for _, member in sorted(kueue.tree_of(report.index).queues.items()):
        stopped = member.queue is not None and member.queue.stopped
        yield QueueView(
            member.ref,
            f"Cohort/{member.parent_name}" if member.parent_name else None,
            "stopped" if stopped else "inactive" if member.inactive else "active",
            member.inactive or None,
            *_counts(report, member.ref, known=report.snapshot.complete(Workload)),
            used=amounts_of(total({pair.resource: usage.used(member, pair)} for pair in member.quotas)),
            quota=amounts_of(total({pair.resource: limits.nominal} for pair, limits in member.quotas.items())),
        )


def _local_queue(report: Report, queue: LocalQueue, cluster_queues: Mapping[str, QueueView]) -> QueueView:
    name = queue.spec.cluster_queue
    ref, known = f"ClusterQueue/{name}", report.snapshot.complete(Workload, queue.namespace)
    parent, reason = cluster_queues.get(ref), None
    if queue.stopped:
        state, reason = "stopped", f"its stopPolicy is {queue.spec.stop_policy}"
    elif parent is None:
        missing = report.snapshot.lacks(ClusterQueue, name)
        state = "inactive" if missing else "unknown"
        reason = f"its ClusterQueue {name} {'does not exist' if missing else 'was not read'}"
    elif parent.takes_jobs:
        state = "active"
    else:
        state, reason = "inactive", say("its ClusterQueue ", Mention(ref, name), f" is {parent.state}")
    member = kueue.tree_of(report.index).queues.get(name)
    holdings = kueue.usage_of(report.index).holdings(member) if member else ()
    own = (
        each
        for each in holdings
        if (each.workload.namespace, each.workload.spec.queue_name) == (queue.namespace, queue.name)
    )
    used = total({pair.resource: units} for each in own for pair, units in each.charge.items())
    counts = _counts(report, queue.ref, known=known)
    return QueueView(queue.ref, ref, state, reason, *counts, used=amounts_of(used) if known else None, quota={})


def _volcano_queues(report: Report) -> Iterator[QueueView]:
    found = shares(report, WHOLE_CLUSTER)
    for name, member in found.queues.items():
        own = {resource: by_queue[name] for resource, by_queue in found.by_resource.items()}
        used = {resource: share.allocated for resource, share in own.items() if share.allocated is not None}
        yield QueueView(
            member.ref,
            f"Queue/{member.parent}" if member.parent else None,
            member.state.lower() or "unknown",
            f"its status.state is {member.state}" if member.closed else None if member.state else "it has no status",
            *_counts(report, member.ref, known=report.snapshot.complete(VolcanoPodGroup)),
            used=used or None,
            quota={resource: share.deserved for resource, share in own.items() if share.deserved is not None},
        )


def _counts(report: Report, ref: str, *, known: bool) -> tuple[int | None, int | None]:
    """How many jobs are pending, and how many running."""
    jobs = _jobs(report).get(ref, ())
    pending = sum(state_of(report.index.progress[job]) is JobState.PENDING for job in jobs)
    return (pending, len(jobs) - pending) if known else (None, None)
