"""Which pending jobs an Edit can affect. Only those are tried again."""

from collections.abc import Callable, Sequence

from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.linking import JOB_KINDS
from dashboard.diagnosis.schedulers.kueue.state import blocks_admission, tree_of
from dashboard.model.core import Node, ResourceQuota
from dashboard.model.groups import ElasticQuota
from dashboard.model.kueue import ClusterQueue, Cohort, KueueObject, LocalQueue, ResourceFlavor, Workload
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.owners import Deployment
from dashboard.model.volcano import Numatopology, VolcanoPodGroup, VolcanoQueue
from dashboard.quota.kueue.tree import Member
from dashboard.whatif.edit import Target
from dashboard.whatif.replay.world import Actor, World

_OF_PODS = (Actor.CONTROLLERS, Actor.ENQUEUE, Actor.BINDING)
_QUEUES = (ClusterQueue, Cohort, LocalQueue)
_IN_ONE_TREE = (*_QUEUES, Workload)
_UNSEEN_BY_KUEUE = (*JOB_KINDS, Node, NodeResourceTopology, Numatopology, VolcanoQueue, ResourceQuota, ElasticQuota)
_FREES_NO_NODE = (*JOB_KINDS, KueueObject, VolcanoQueue, ResourceQuota)


def wake_affected(world: World, targets: Sequence[Target]) -> None:
    kinds, pending = {target.kind for target in targets}, world.index.pending
    # A Deployment may be a scheduler's own, whose version changes the rules.
    rules_change = Deployment in kinds
    if world.evicted or rules_change or not all(issubclass(kind, _FREES_NO_NODE) for kind in kinds):
        world.wake(pending, *_OF_PODS)
    else:
        namespaces, shares = {target.namespace for target in targets}, kinds & {VolcanoQueue, VolcanoPodGroup}
        world.wake(
            (
                job
                for job in pending
                if job.namespace in namespaces or (shares and world.index.binder_of(job).QUEUE_KIND)
            ),
            *_OF_PODS,
        )
    local = all(issubclass(kind, (*_IN_ONE_TREE, *_UNSEEN_BY_KUEUE)) for kind in kinds)
    if rules_change or not local or (kinds and kueue_watches_pods(world)):
        world.wake(pending, Actor.CONTROLLERS, Actor.KUEUE)
        return
    targets = [target for target in targets if not _only_moves_in_line(world, target)]
    if queues := _queues_near(targets, world.report.index, world.index):
        world.wake((job for job in pending if job.workload and world.index.queue_of(job) in queues), Actor.KUEUE)


def reached_at_once(before: Index, after: Index, targets: Sequence[Target]) -> Callable[[Verdict], bool]:
    """Which verdicts of `before` the Edit may change, before any controller has acted on it."""
    if not all(target.kind in _QUEUES for target in targets):
        return lambda _: True
    queues, namespaces = _queues_near(targets, before, after), {target.namespace for target in targets}
    return lambda verdict: verdict.job.namespace in namespaces or verdict.queue in queues


def kueue_watches_pods(world: World) -> bool:
    flavors = world.snapshot.all(ResourceFlavor)
    return bool(flavors) and (any(flavor.spec.topology_name for flavor in flavors) or blocks_admission(world.index))


def _only_moves_in_line(world: World, target: Target) -> bool:
    """A Workload that is new, or is changed while it waits, makes Kueue try no other again."""
    old, new = target.find(world.report.snapshot), target.find(world.snapshot)
    if not isinstance(new, Workload) or not new.active:
        return False
    return not isinstance(old, Workload) or (
        old.uid == new.uid and not old.reserved and old.spec.queue_name == new.spec.queue_name
    )


def _queues_near(targets: Sequence[Target], *indexes: Index) -> set[str]:
    """Those of each tree in which a queue, a Cohort or a Workload has changed."""
    members = (_member(index, each) for index in indexes for each in targets if issubclass(each.kind, _IN_ONE_TREE))
    roots = {member.root for member in members if member}
    return {member.name for root in roots for member in root.walk() if member.queue}


def _member(index: Index, target: Target) -> Member | None:
    tree, obj = tree_of(index), target.find(index.snapshot)
    if isinstance(obj, Workload):
        if obj.status.admission:
            return tree.queues.get(obj.status.admission.cluster_queue)
        obj = index.snapshot.get(LocalQueue, obj.spec.queue_name, obj.namespace)
    if isinstance(obj, LocalQueue):
        return tree.queues.get(obj.spec.cluster_queue)
    return (tree.cohorts if target.kind is Cohort else tree.queues).get(target.name)
