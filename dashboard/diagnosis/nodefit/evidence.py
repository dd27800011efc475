"""What speaks against calling a job stuck for want of a node."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from dashboard.diagnosis.admission import Sample, added_tolerations, devices_of, sample_of, tolerates_devices
from dashboard.diagnosis.codes import Trait
from dashboard.diagnosis.evidence import is_fresh
from dashboard.diagnosis.gang.members import needed_members, shapes_of
from dashboard.diagnosis.index import LONG_AGO, Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.messages import pod_messages
from dashboard.diagnosis.namespaces import NamespaceJobs, per_namespace
from dashboard.diagnosis.nodefit.eligibility import (
    NONE_READY,
    POD_TOO_LARGE,
    RESOURCE_ABSENT,
    SELECTOR_MISMATCH,
    UNTOLERATED_TAINT,
    TaintKey,
)
from dashboard.diagnosis.nodefit.nodes import emptied_usage, fleet, node_usage
from dashboard.diagnosis.nodefit.profile import profile_of
from dashboard.diagnosis.nodefit.shortage import FRAGMENTED, INSUFFICIENT_FREE, SPREAD_CONFLICT
from dashboard.diagnosis.verdict import Cause, Evidence
from dashboard.model.core import Node
from dashboard.model.pod import Pod, PodSpec
from dashboard.model.sentence import say
from dashboard.placement.funnel import narrow
from dashboard.placement.matching import selects
from dashboard.placement.targets import AffinityTarget

JOINING_SECONDS = 600

_RULES = {
    SELECTOR_MISMATCH: ("NodeAffinity", "node affinity"),
    UNTOLERATED_TAINT: ("TaintToleration", "taint"),
    NONE_READY: ("", "nodes are"),
    RESOURCE_ABSENT: ("NodeResourcesFit", "Insufficient"),
    POD_TOO_LARGE: ("NodeResourcesFit", "Insufficient"),
}
"""For each cause that leaves a pod no node: the plugin that enforces it, and a word of its refusal."""
_SHORTAGES = (INSUFFICIENT_FREE, FRAGMENTED, SPREAD_CONFLICT)

_PRESSURE = tuple(f"node.kubernetes.io/{each}-pressure" for each in ("disk", "memory", "pid"))
_REPLACING = ("ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption")
_STARTING_UP = ("agent-not-ready", "uninitialized", "unregistered", "startup-taint", "network-unavailable")


def against_node_causes(index: Index, job: Job, cause: Cause) -> Iterator[Evidence]:
    """Disproofs come before doubts."""
    if cause.type in _RULES or cause.type in _SHORTAGES:
        for look in (_not_enforced, _served_elsewhere, _changed_at_admission, _equal_pod_bound):
            for clause in look(index, job, cause):
                yield Evidence(clause, disproves=True)
        for look in (_passing_taint, _node_joining, _can_preempt, _awaits_a_neighbour):
            for clause in look(index, job, cause):
                yield Evidence(clause, disproves=False)


def _not_enforced(index: Index, job: Job, cause: Cause) -> Iterator[str]:
    if (profile := profile_of(index, job.scheduler_name)) is None:
        return
    plugin = _RULES[cause.type][0] if cause.type in _RULES else ""
    if plugin and profile.disables(plugin):
        yield f"the scheduler {job.scheduler_name} runs without its {plugin} filter"
    elif profile.ignores(resource := cause.facts.resource):
        yield f"the scheduler {job.scheduler_name} leaves {resource} to an extender or a plugin that is not modelled"


def _served_elsewhere(index: Index, job: Job, cause: Cause) -> Iterator[str]:
    if "/" in (resource := cause.facts.resource) and (pod := _holder_of_unlisted(index.origin, resource)):
        yield say(
            "pod ",
            pod.mention,
            f" was given {resource} on a node that lists none, so an extender or a plugin that is not modelled "
            "serves it",
        )


@per_index
def _holder_of_unlisted(index: Index, resource: str) -> Pod | None:
    """A device plugin that is down leaves its resource listed, as 0."""
    usage = node_usage(index)
    for name, node in fleet(index).nodes.items():
        if resource in usage.requested(name) and resource not in node.status.allocatable | node.status.capacity:
            return next(o.pod for o in usage.on(name) if o.holds(resource))
    return None


def _changed_at_admission(index: Index, job: Job, cause: Cause) -> Iterator[str]:
    """Until its pods exist, a webhook may change whatever rules the nodes out."""
    if job.pods or cause.type not in _RULES or cause.type is NONE_READY or job.namespace not in index.origin.namespaces:
        return
    rewritten = _rewritten(index.origin.namespaces[job.namespace])
    if (
        rewritten
        and job.roles
        and (twins := [rewritten.get(_rules_of(role.template.spec)) for role in job.roles])
        and all(twins)
    ):
        pods = [twin.pod for twin in twins if twin]
        if not any(narrow(fleet(index), members).blocked for members in shapes_of(index, pods)):
            yield say("pod ", pods[0].mention, " has the same template, and was changed so that it fits")
    if isinstance(cause.facts, TaintKey) and (sample := _given_toleration(index.origin, cause.facts.taint)):
        own = (sample_of(other) for other in index.origin.namespaces[job.namespace].progress)
        if sample.job.namespace == job.namespace or not any(own):
            yield say("pod ", sample.pod.mention, " was given that toleration at admission, as its pods may be")


def _rules_of(spec: PodSpec) -> str:
    return repr((spec.node_selector, spec.affinity, spec.tolerations, [c.resources for c in spec.containers]))


@per_namespace
def _rewritten(jobs: NamespaceJobs) -> Mapping[str, Sample]:
    """By their template's rules, bound pods that lost a part of its selector or of its requests."""
    samples = filter(None, (sample_of(job) for job in jobs.progress if job.pods and job.pods[0].spec.node_name))
    return {_rules_of(sample.template): sample for sample in samples if _was_relaxed(sample.template, sample.pod.spec)}


def _was_relaxed(template: PodSpec, pod: PodSpec) -> bool:
    asked = zip(template.containers, pod.containers, strict=False)
    return (
        not template.node_selector.items() <= pod.node_selector.items()
        or template.affinity.node_affinity != pod.affinity.node_affinity
        or any(
            not (a.resources.requests or a.resources.limits).items() <= b.resources.requests.items() for a, b in asked
        )
    )


@per_index
def _given_toleration(index: Index, key: str) -> Sample | None:
    usage = node_usage(index)
    for name, node in fleet(index).nodes.items():
        for taint in (taint for taint in node.spec.taints if taint.key == key):
            for sample in filter(None, (sample_of(index.job_of(o.pod)) for o in usage.on(name) if o.pod)):
                # The plugin that tolerates a device's taint is modelled.
                added = [
                    t for t in added_tolerations(index.snapshot, sample) if t.key not in devices_of(sample.template)
                ]
                if any(toleration.tolerates(taint) for toleration in added):
                    return sample
    return None


def _equal_pod_bound(index: Index, job: Job, cause: Cause) -> Iterator[str]:
    if cause.type in _RULES:
        yield from equal_pod_just_bound(index, job, confirmed_by=_RULES[cause.type][1])


def equal_pod_just_bound(index: Index, job: Job, confirmed_by: str) -> Iterator[str]:
    """Nothing where the scheduler's refusal has those words, as a node may have changed since."""
    waiting = [pod for pod in job.pods if not pod.bound and not pod.finished]
    if not waiting or any(confirmed_by in message for message in pod_messages(job)):
        return
    made = max(pod.created or index.snapshot.now for pod in waiting)
    for bound_at, pod in _last_bound(index.namespaces[job.namespace]):
        if not is_fresh(index, bound_at, after=made):
            break
        name, rules = pod.spec.scheduler_name, _rules_of(pod.spec)
        is_equal = all(each.spec.scheduler_name == name and _rules_of(each.spec) == rules for each in waiting)
        if is_equal and pod.spec.node_name in fleet(index).names:
            yield say("its scheduler has just bound the equal pod ", pod.mention)


@per_namespace
def _last_bound(jobs: NamespaceJobs) -> Sequence[tuple[datetime, Pod]]:
    """The newest first."""
    pods = (pod for job in jobs.progress for pod in job.pods if pod.holds_room)
    times = (
        (scheduled.last_transition_time, pod) for pod in pods if (scheduled := pod.status.condition("PodScheduled"))
    )
    return sorted(((time, pod) for time, pod in times if time), key=lambda pair: pair[0], reverse=True)[:50]


def _passing_taint(index: Index, job: Job, cause: Cause) -> Iterator[str]:
    if not isinstance(cause.facts, TaintKey):
        return
    key = cause.facts.taint
    if key in _PRESSURE:
        yield f"the kubelet lifts {key} once the node has recovered"
    elif key in _REPLACING:
        yield f"an autoscaler sets {key} on a node that it is removing, and may add another"
    elif not job.pods and _asks_for(index, job, key) and tolerates_devices(index.origin) is None:
        yield f"on many clusters the API server lets each pod that asks for {key} tolerate that taint"


def _asks_for(index: Index, job: Job, resource: str) -> bool:
    return any(resource in members.requests for members in needed_members(index, job))


def _node_joining(index: Index, job: Job, cause: Cause) -> Iterator[str]:
    """A new node is not Ready, has a taint or lacks its devices until the agents on it have started."""
    for node in _young_nodes(index):
        came_for_it = (node.created or LONG_AGO) > (job.created or index.snapshot.now)
        if cause.type is RESOURCE_ABSENT:
            starting = came_for_it and "/" in cause.facts.resource
        else:
            starting = came_for_it and not node.ready
        starting = starting or any(word in taint.key for taint in node.spec.taints for word in _STARTING_UP)
        if starting and any(selects(m.spec, node.labels, node.name) for m in needed_members(index, job)):
            yield f"node {node.name} has just joined the cluster, and may still be starting up"


@per_index
def _young_nodes(index: Index) -> Sequence[Node]:
    """Of the cluster as it was read: the nodes that a what-if adds are as they will be."""
    young = (n for n in index.origin.snapshot.all(Node) if not index.older_than(n.created or LONG_AGO, JOINING_SECONDS))
    return [node for node in young if index.snapshot.get(Node, node.name) is node]


def _can_preempt(index: Index, job: Job, cause: Cause) -> Iterator[str]:
    """The pods that stay when every job has gone can still be preempted, unless they are static."""
    if not (cause.has(Trait.EVICTION_CURES) or cause.type is SPREAD_CONFLICT) or job.priority <= 0:
        return
    fit = index.binder_of(job).fit(index, job)
    if not fit.members or any(members.spec.preemption_policy == "Never" for members in fit.members):
        return
    priority = min(members.spec.priority or 0 for members in fit.members)
    staying = (o for node in fit.eligible for o in emptied_usage(index).on(node))
    victims = [o for o in staying if (o.spec.priority or 0) < priority and o.pod and not _is_static(o.pod)]
    if victims and fit.pack(fit.emptied.changed(remove=victims)).fits:
        yield "it outranks DaemonSet pods on those nodes, which the scheduler may preempt"


def _is_static(pod: Pod) -> bool:
    return pod.controller is not None and pod.controller.kind == Node.KIND


def _awaits_a_neighbour(index: Index, job: Job, cause: Cause) -> Iterator[str]:
    if cause.type is not SPREAD_CONFLICT:
        return
    fit = index.binder_of(job).fit(index, job)
    for members in fit.members:
        for term in members.spec.affinity.pod_affinity.required:
            target = AffinityTarget.of(term, members.namespace, members.labels)
            if target.found(fit.usage) or target.among(fit.usage, fit.members):
                continue
            nearby = (
                index.pending if term.namespaces or term.namespace_selector else index.namespaces[job.namespace].pending
            )
            for other in nearby:
                if other is not job and target.among(fit.usage, needed_members(index, other)):
                    yield say("it must run beside a pod of ", other.mention, ", which is pending too")
