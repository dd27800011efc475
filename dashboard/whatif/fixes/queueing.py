"""Steps for a job that Kueue keeps out of its queue's line, or never looks at."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from dashboard.diagnosis.schedulers.kueue.case import case_of, priority_class, submitted
from dashboard.diagnosis.schedulers.kueue.queue_checks import (
    GATED_BY,
    AdmissionGate,
    MissingClusterQueue,
    MissingLocalQueue,
    StoppedQueue,
    UnselectedNamespace,
    is_forgotten,
)
from dashboard.diagnosis.schedulers.kueue.submission_checks import MissingPriorityClass, Unmanaged
from dashboard.model import kueue
from dashboard.model.codec import to_builtins
from dashboard.model.core import Namespace
from dashboard.model.meta import Object, ObjectMeta
from dashboard.model.sentence import SOME_NAMESPACES, Mention, say
from dashboard.quota.kueue.settings import kueue_config_map
from dashboard.whatif.commands import create_command, delete_command, patch_command
from dashboard.whatif.edit import Edit, create, delete
from dashboard.whatif.edits import set_field
from dashboard.whatif.fixes.resubmit import resubmit_unchanged
from dashboard.whatif.fixes.settings import rewrite
from dashboard.whatif.fixes.step import Cost, FixCase, Step
from dashboard.whatif.patches import changed, json_patch, pointer

_QUEUES_TRIED = 2


def api_version(case: FixCase) -> str:
    """For a new object of Kueue's: the version in which the cluster serves the others."""
    kinds = (kueue.ClusterQueue, kueue.LocalQueue, kueue.Workload)
    return next((obj.api_version for kind in kinds for obj in case.snapshot.all(kind)), "kueue.x-k8s.io/v1beta2")


def hand_to_kueue(case: FixCase[Unmanaged]) -> Iterator[Step]:
    if framework := case.facts.framework:
        settings = kueue_config_map(case.snapshot)

        def listed(match: re.Match[str]) -> str:
            return f'{match[1]}{match[2]}- "{framework}"\n{match[2]}-'

        summary = f"Add {framework} to integrations.frameworks"
        yield from rewrite(case, settings, summary, r"(^ *frameworks: *\n)( *)-", listed, restart=True)
    elif case.facts.key:
        meant = submitted(case.job).annotations.get(kueue.QUEUE_NAME)
        queues = [queue.name for queue in case.index.in_namespace(kueue.LocalQueue, case.job.namespace)]
        for name in [meant] if meant else queues[:_QUEUES_TRIED]:
            yield _relabel(case, name)


def supply_priority_class(case: FixCase[MissingPriorityClass]) -> Iterator[Step]:
    kind, name = priority_class(case.job)
    near = case.facts.did_you_mean
    if near and kind is kueue.WorkloadPriorityClass:
        obj = submitted(case.job)
        edit = set_field(obj, pointer("metadata", "labels", kueue.PRIORITY_CLASS), near)
        yield Step(f"Change the label {kueue.PRIORITY_CLASS} of {obj.ref} to {near}", Cost.MEND, edit)
    value = max((each.value for each in case.snapshot.all(kind) if 0 < each.value < 10**9), default=1)
    version = api_version(case) if kind is kueue.WorkloadPriorityClass else "scheduling.k8s.io/v1"
    made = kind(version, ObjectMeta(name=name), value=value)
    note = "Choose the value with care: it decides what such jobs pass and preempt."
    cost = Cost.POLICY if near else Cost.SETTING  # it would make a slip permanent
    yield Step(f"Create {made.ref} with the value {value}", cost, create([made]), notes=(note,))


def reactivate(case: FixCase) -> Iterator[Step]:
    workload = case.job.workload
    if workload is None:
        return
    if is_forgotten(workload) or workload.status.is_true("DeactivationTarget"):
        yield from start_over(case)
    else:
        yield Step(f"Set spec.active of {workload.ref} to true", Cost.MEND, set_field(workload, "/spec/active", True))


def start_over(case: FixCase) -> Iterator[Step]:
    workload = case.job.workload
    if workload and case.job.suspended:
        summary = f"Delete {workload.ref}, so that Kueue makes and queues a new one"
        yield Step(
            summary, Cost.RESUBMIT, delete([workload]), notes=("The job loses its place in line.",), restarts=True
        )
    else:
        yield resubmit_unchanged(case)


def retry(case: FixCase) -> Iterator[Step]:
    workload = case.job.workload
    if workload is None or is_forgotten(workload):
        yield from start_over(case)
        return
    off = {"/spec/active": False}
    patches = (json_patch(workload, off), json_patch(changed(workload, off), {"/spec/active": True}))
    yield Step(
        f"Set spec.active of {workload.ref} to false and back to true, so that Kueue tries it again",
        Cost.MEND,
        effect=create([replace(workload, status=kueue.WorkloadStatus())]),
        commands=tuple(patch_command(case.snapshot.source, workload, each) for each in patches),
    )


def supply_local_queue(case: FixCase[MissingLocalQueue]) -> Iterator[Step]:
    name, near = case.facts.local_queue, case.facts.did_you_mean
    siblings = case.index.in_namespace(kueue.LocalQueue, case.job.namespace)
    for other in [near] if near else [queue.name for queue in siblings[:_QUEUES_TRIED]]:
        yield _relabel(case, other)
    labels = namespace.labels if (namespace := case.snapshot.get(Namespace, case.job.namespace)) else {}
    open_to_it = [
        q for q in case.snapshot.all(kueue.ClusterQueue) if (s := q.spec.namespace_selector) and s.matches(labels)
    ]
    in_use = {queue.spec.cluster_queue for queue in siblings} | {case.job.namespace}
    for queue in sorted(open_to_it, key=lambda queue: queue.name not in in_use)[: 1 if name else 0]:
        meta = ObjectMeta(name=name, namespace=case.job.namespace)
        made = kueue.LocalQueue(api_version(case), meta, kueue.LocalQueueSpec(queue.name))
        yield Step(f"Create {made.ref}, leading to {queue.ref}", Cost.POLICY if near else Cost.SETTING, create([made]))


def repoint_local_queue(case: FixCase[MissingClusterQueue]) -> Iterator[Step]:
    local, near = case_of(case.index, case.job).local_queue, case.facts.did_you_mean
    if local and near:
        source = case.snapshot.source
        meta = ObjectMeta(name=local.name, namespace=local.namespace, labels=local.metadata.labels)
        made = kueue.LocalQueue(local.api_version, meta, replace(local.spec, cluster_queue=near))
        yield Step(
            f"Recreate {local.ref} to lead to ClusterQueue/{near}, as that field cannot be changed",
            Cost.RESUBMIT,
            effect=create([made]),
            commands=(delete_command(source, local), create_command(source, to_builtins(made))),
            rewrite=(local, replace(local, spec=made.spec)),
        )


def resume_queue(case: FixCase[StoppedQueue]) -> Iterator[Step]:
    found = case_of(case.index, case.job)
    queue = found.local_queue if case.facts.local_queue else found.queue and found.queue.queue
    if queue:
        edit = set_field(queue, "/spec/stopPolicy", "None")
        note = "First find out who stopped it, and why."
        yield Step(f"Set the stopPolicy of {queue.ref} to None", Cost.SETTING, edit, notes=(note,))


def lift_admission_gate(case: FixCase[AdmissionGate]) -> Iterator[Step]:
    path = pointer("metadata", "annotations", GATED_BY)
    yield Step(
        f"Remove the annotation {GATED_BY} from the job",
        Cost.POLICY,
        sum((set_field(obj, path, None) for obj in _workload_first(case)), Edit()),
        notes=(f"That overrules {case.facts.gate}.",),
    )


def cut_cycle(case: FixCase) -> Iterator[Step]:
    found = case_of(case.index, case.job)
    doubt = "" if found.settings.since(12) else "the cycle crashes this release of Kueue, which must be restarted"
    # The link furthest from the queue is the one that closes the circle.
    for name in found.queue.cycle[::-1][:_QUEUES_TRIED] if found.queue else ():
        if cohort := case.snapshot.get(kueue.Cohort, name):
            edit = set_field(cohort, "/spec/parentName" if cohort.spec.parent_name else "/spec/parent", None)
            run = delete([cohort]) if doubt else edit
            summary = f"Delete {cohort.ref}" if doubt else f"Remove the parent {cohort.parent} from {cohort.ref}"
            yield Step(summary, Cost.MEND, run, doubt=doubt)


def select_namespace(case: FixCase[UnselectedNamespace]) -> Iterator[Step]:
    member, name = case_of(case.index, case.job).queue, case.job.namespace
    if member is None or (queue := member.queue) is None:
        return
    selector, key = queue.spec.namespace_selector, case.facts.key
    if selector is None:
        only = {"matchLabels": {"kubernetes.io/metadata.name": name}}
        summary = f"Give {queue.ref} a namespaceSelector that selects {name}"
        note = "An empty selector, {}, would select every namespace."
        yield Step(summary, Cost.MEND, set_field(queue, "/spec/namespaceSelector", only), notes=(note,))
        return
    listing = [(i, e) for i, e in enumerate(selector.match_expressions) if e.key == key and e.operator == "In"]
    value = selector.match_labels.get(key) or next((v for _, e in listing for v in e.values), None)
    namespace = case.snapshot.get(Namespace, name)
    if namespace and listing and (has := namespace.labels.get(key)):
        edit = set_field(queue, f"/spec/namespaceSelector/matchExpressions/{listing[0][0]}/values/-", has)
        yield Step(f"Add {key}={has} to the namespaceSelector of {queue.ref}", Cost.SETTING, edit)
    elif namespace and value and key != "kubernetes.io/metadata.name":
        edit = set_field(namespace, pointer("metadata", "labels", key), value)
        label = Mention(SOME_NAMESPACES, f"{key}={value}", quoted=True)
        note = "Other policies may select namespaces by that label too."
        yield Step(say(f"Label {namespace.ref} with ", label), Cost.SETTING, edit, notes=(note,))


def let_others_pass(case: FixCase) -> Iterator[Step]:
    """The queue of the head that is in the way."""
    for blocker in case.cause.blockers.largest[:1]:
        if (queue := case.snapshot.get(kueue.ClusterQueue, blocker.queue)) and queue.strict_fifo:
            yield Step(
                f"Set the queueingStrategy of {queue.ref} to BestEffortFIFO",
                Cost.POLICY,
                set_field(queue, "/spec/queueingStrategy", "BestEffortFIFO"),
                notes=(say("Smaller jobs can then keep ", blocker.job.mention, " waiting for ever."),),
            )
        if head := blocker.job.workload:
            summary = f"Deactivate {head.ref} until it can start"
            yield Step(summary, Cost.END, set_field(head, "/spec/active", False))


def drop_preference(case: FixCase) -> Iterator[Step]:
    """Without it, Kueue judges a flavor by the resource that needs preemption."""
    if queue := case.snapshot.get(kueue.ClusterQueue, case_of(case.index, case.job).queue_name):
        summary = f"Remove the preference PreemptionOverBorrowing from {queue.ref}"
        yield Step(summary, Cost.POLICY, set_field(queue, "/spec/flavorFungibility/preference", None))


def finish_preemption(case: FixCase) -> Iterator[Step]:
    pods = [pod for blocker in case.cause.blockers.largest for pod in blocker.job.pods if pod.holds_room]
    if pods:
        summary = "Wait for the preempted pods to stop; if they linger, look at their nodes and finalizers"
        yield Step(summary, Cost.END, effect=delete(pods))


def _relabel(case: FixCase, queue: str) -> Step:
    label = pointer("metadata", "labels", kueue.QUEUE_NAME)
    edits = (
        set_field(obj, "/spec/queueName" if isinstance(obj, kueue.Workload) else label, queue)
        for obj in _workload_first(case)
    )
    return Step(f"Send it to the LocalQueue {queue}, by its label {kueue.QUEUE_NAME}", Cost.MEND, sum(edits, Edit()))


def _workload_first(case: FixCase) -> list[Object]:
    """Kueue copies a job's change to its Workload, which would spoil the guard of a patch to that made afterwards."""
    job = case.job
    return [*filter(None, [job.workload]), *(job.pods if job.kueue_gated else job.owners)]
