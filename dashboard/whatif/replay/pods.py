"""The pods and PodGroups that a job's controller would create."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import count

from msgspec.structs import replace

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.schedulers.volcano.case import VolcanoCase
from dashboard.model import kueue, volcano
from dashboard.model.core import PriorityClass
from dashboard.model.meta import Object, ObjectMeta, OwnerReference
from dashboard.model.owners import BatchJob, Deployment, LeaderWorkerSet, Replicated
from dashboard.model.pod import Pod, PodTemplate
from dashboard.model.quantity import scaled, total
from dashboard.placement.requests import Members
from dashboard.whatif.replay.accounts import as_quantities
from dashboard.whatif.submission import UID_PREFIX, submitted

POD_SET = "kueue.x-k8s.io/podset"


def owned_by(owner: Object) -> OwnerReference:
    return OwnerReference(owner.api_version, owner.KIND, owner.name, owner.uid, controller=True)


def pods_of(index: Index, job: Job, shapes: Iterable[Members]) -> Iterator[Pod]:
    owner = owned_by(job.owner) if job.owner else job.absent_owner
    names = _unused_names(index, job.namespace, f"{job.name}-{owner.kind.lower() if owner else 'pod'}")
    for members in shapes:
        labels, annotations = {POD_SET: members.role}, {}
        if isinstance(job.owner, BatchJob):
            labels |= {"batch.kubernetes.io/job-name": job.name, "job-name": job.name}
        if isinstance(job.group, volcano.VolcanoPodGroup):
            annotations[volcano.GROUP_NAME] = job.group.name
        template = members.template
        if isinstance(job.owner, volcano.VolcanoJob):
            labels["volcano.sh/job-name"], annotations[volcano.TASK_SPEC] = job.name, members.role
            template = replace(template, spec=replace(template.spec, scheduler_name=job.owner.spec.scheduler_name))
        elif job.group and job.pods:
            # An operator writes its gang scheduler's name into the pods, and not into the templates.
            template = replace(template, spec=replace(template.spec, scheduler_name=job.scheduler_name))
        for _ in range(members.count):
            yield _pod(index, job.namespace, next(names), template, owner, labels, annotations)


def pods_wanted(service: Replicated | LeaderWorkerSet) -> int:
    size = service.spec.leader_worker_template.size if isinstance(service, LeaderWorkerSet) else 1
    return max(service.spec.replicas, 1) * max(size, 1)


def service_pods(index: Index, service: Replicated | LeaderWorkerSet) -> Iterator[Pod]:
    """Under Kueue, each pod of a Deployment is a job, and so is a StatefulSet, and each group of a LeaderWorkerSet."""
    if isinstance(service, LeaderWorkerSet):
        each = service.spec.leader_worker_template
        group = [each.leader_template or each.worker_template, *[each.worker_template] * (each.size - 1)]
        groups = [group] * service.spec.replicas
    else:
        groups = [[service.spec.template] * service.spec.replicas]
    names = _unused_names(index, service.namespace, service.name)
    for number, templates in enumerate(groups):
        labels, annotations = {}, {}
        if queue := service.labels.get(kueue.QUEUE_NAME):
            labels[kueue.QUEUE_NAME] = queue
            if not isinstance(service, Deployment):
                labels[kueue.POD_GROUP_NAME] = f"{service.KIND.lower()}-{service.name}-{number}"
                annotations[kueue.POD_GROUP_TOTAL_COUNT] = str(len(templates))
        for template in templates:
            defaulted = replace(template, spec=index.defaulted(service.namespace, template.spec))
            yield _pod(index, service.namespace, next(names), defaulted, owned_by(service), labels, annotations)


def pod_group_of(index: Index, job: Job) -> volcano.VolcanoPodGroup:
    """As Volcano's controller makes it, for a Volcano Job or for plain pods."""
    case = VolcanoCase(index, job)
    vcjob, minimum = case.vcjob, case.group.min_resources or {}
    # The resourcequota plugin looks for a ResourceQuota's own spellings.
    spelled = total([minimum, {f"requests.{r}": n for r, n in minimum.items()}, scaled({"pods": 1}, case.minimum)])
    tasks = vcjob.spec.tasks if vcjob else ()
    spec = volcano.VolcanoPodGroupSpec(
        min_member=case.minimum,
        min_task_member={task.name: task.minimum for task in tasks},
        min_resources=as_quantities(spelled),
        queue=case.queue,
        priority_class_name=vcjob.spec.priority_class_name if vcjob else job.pods[0].spec.priority_class_name,
        network_topology=case.network_topology,
    )
    owner = owned_by(vcjob) if vcjob else job.pods[0].controller or owned_by(job.pods[0])
    # A uid that a what-if made up has no place in a name.
    suffix = f"{owner.kind.lower()}-{owner.name}-whatif" if owner.uid.startswith(UID_PREFIX) else owner.uid
    name = f"{vcjob.name if vcjob else 'podgroup'}-{suffix}"
    meta = ObjectMeta(name=name, namespace=job.namespace, owner_references=(owner,))
    group = submitted(index.snapshot, volcano.VolcanoPodGroup("scheduling.volcano.sh/v1beta1", meta, spec))
    return replace(group, status=replace(group.status, phase="Pending"))


def _unused_names(index: Index, namespace: str, stem: str) -> Iterator[str]:
    names = (f"{stem}-{number}" for number in count())
    return (name for name in names if index.snapshot.get(Pod, name, namespace) is None)


def _pod(
    index: Index,
    namespace: str,
    name: str,
    template: PodTemplate,
    owner: OwnerReference | None,
    labels: Mapping[str, str],
    annotations: Mapping[str, str],
) -> Pod:
    meta = ObjectMeta(
        name=name,
        namespace=namespace,
        labels={**template.metadata.labels, **labels},
        annotations={**template.metadata.annotations, **annotations},
        owner_references=(owner,) if owner else (),
    )
    priority = index.snapshot.get(PriorityClass, template.spec.priority_class_name)
    spec = replace(template.spec, priority=priority.value) if priority else template.spec
    return submitted(index.snapshot, Pod("v1", meta, spec))
