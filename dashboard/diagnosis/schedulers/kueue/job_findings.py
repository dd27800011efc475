"""Jobs that escape their quota or their flavor, or hold quota for nothing."""

from collections.abc import Iterator, Mapping

from dashboard.diagnosis.codes import FindingType, Severity
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.namespaces import NamespaceJobs
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.schedulers.kueue.state import settings_of
from dashboard.diagnosis.stalls import LINGER_SECONDS
from dashboard.diagnosis.verdict import Finding
from dashboard.model.core import Node
from dashboard.model.kueue import QUEUE_NAME, ResourceFlavor, Workload
from dashboard.model.owners import MPIJob, Owner
from dashboard.model.pod import Pod
from dashboard.model.words import duration, human, listed
from dashboard.quota.kueue.usage import charge_of

_POD_SET_LABELS = (
    "kueue.x-k8s.io/podset",
    "jobset.sigs.k8s.io/replicatedjob-name",
    "training.kubeflow.org/replica-type",
    "training.kubeflow.org/job-role",
    "ray.io/group",
)
_MPI_OPERATOR_BUG = (
    "This is a bug in mpi-operator up to v0.7.0 (Kueue issue 3400): it creates the launcher Job while the MPIJob is "
    "suspended and never updates it, so only the workers get the selector that Kueue adds on admission."
)
_MPI_OPERATOR_FIX = (
    "Upgrade mpi-operator to v0.8.0; upgrading Kueue does not help. Until then, put the selector in the launcher's "
    "template yourself, or delete the launcher Job so that it is created again."
)


QUEUE_NAME_ANNOTATION = FindingType(
    code="config/queue-name-annotation",
    title="Queue is named in an annotation",
    meaning=(
        "From Kueue 0.15 only the label counts. Such a job waits for ever if it is suspended, and otherwise runs "
        "outside all quota."
    ),
    detected="A job that has not ended has `kueue.x-k8s.io/queue-name` as an annotation and not as a label.",
    fix="Move it to the labels.",
    limits="Kueue's version is guessed from the API version where its Deployment was not read.",
    severity=Severity.WARNING,
)
HOLDER_RUNS_NOTHING = FindingType(
    code="config/holder-runs-nothing",
    title="Quota is held for nothing",
    meaning="A Workload keeps quota that no job will use.",
    detected="It has held quota for 10 minutes with no owner, or since it was evicted.",
    fix="Delete the Workload, or see why its evicted pods do not stop.",
    limits="A Workload may be created by hand to reserve quota. An owner of an unknown kind is taken to exist.",
    severity=Severity.WARNING,
)
POD_MISSING_FLAVOR_SELECTOR = FindingType(
    code="config/pod-missing-flavor-selector",
    title="Pod is not tied to its flavor",
    meaning="The pod is charged to a flavor but may run on any node.",
    detected="Its Workload is admitted, and its `nodeSelector` lacks a label of a flavor assigned to its pod set.",
    fix=(
        "For an MPIJob's launcher, upgrade mpi-operator to v0.8.0. Otherwise recreate the pod from its owner's "
        "current template."
    ),
    limits=(
        "A label added to the flavor or changed after admission looks the same, unless the pod's node has it. "
        "Pods whose pod set cannot be told "
        "are skipped."
    ),
    severity=Severity.WARNING,
)


def job_findings(index: Index) -> Iterator[Finding]:
    for jobs in index.namespaces.values():
        yield from index.step(_findings_in, jobs)


def _findings_in(index: Index, jobs: NamespaceJobs) -> Iterator[Finding]:
    for job, progress in jobs.progress.items():
        for owner in job.owners:
            if QUEUE_NAME in owner.annotations and QUEUE_NAME not in owner.labels and not owner.ended:
                yield _annotation(index, job, owner)
        if job.workload and job.workload.reserved:
            yield from _runs_nothing(index, progress, job.workload)
            if job.pods and job.workload.admitted:
                yield from _missing_selector(index, job, job.workload)


def _annotation(index: Index, job: Job, owner: Owner) -> Finding:
    if job.workload or not settings_of(index).since(15):
        effect = "this Kueue accepts it, but from 0.15 such a job waits for ever or runs outside all quota"
    else:
        effect = (
            f"Kueue reads only the label, so it {'waits for ever' if owner.suspended else 'runs outside all quota'}"
        )
    return QUEUE_NAME_ANNOTATION(
        owner,
        f"{owner.KIND} {owner.name} names its queue in an annotation: {effect}.",
        fix=f"Move {QUEUE_NAME}: {owner.annotations[QUEUE_NAME]} from metadata.annotations to metadata.labels.",
    )


def _runs_nothing(index: Index, progress: Progress, workload: Workload) -> Iterator[Finding]:
    evicted = workload.evicted and progress is not Progress.ENDED
    if not evicted and progress is not Progress.OWNERLESS:
        return
    condition = workload.status.condition("Evicted" if evicted else "QuotaReserved")
    since = condition and condition.last_transition_time
    if since and index.older_than(since, LINGER_SECONDS):
        held = listed([human(pair.resource, amount) for pair, amount in charge_of(workload).items()]) or "quota"
        why = "since it was evicted" if evicted else "with no job behind it"
        summary = f"Workload {workload.name} has held {held} for {duration(index.snapshot.now - since)} {why}."
        yield HOLDER_RUNS_NOTHING(workload, summary)


def _missing_selector(index: Index, job: Job, workload: Workload) -> Iterator[Finding]:
    flavors = {
        assignment.name: [
            flavor
            for name in dict.fromkeys(assignment.flavors.values())
            if (flavor := index.snapshot.get(ResourceFlavor, name)) and flavor.spec.node_labels
        ]
        for assignment in (workload.status.admission.pod_set_assignments if workload.status.admission else ())
    }
    wanted = {label for each in flavors.values() for flavor in each for label in flavor.spec.node_labels.items()}
    for pod in [pod for pod in job.pods if not wanted <= pod.spec.node_selector.items()]:
        # Kueue adds the selector to a gated pod when it lifts the gate.
        if not pod.finished and not pod.terminating and not pod.spec.scheduling_gates:
            for flavor in flavors.get(_pod_set(pod, flavors), ()):
                if _has_lost_selector(index, job, pod, flavor):
                    yield _without_selector(index, job, pod, flavor)
                    break


def _has_lost_selector(index: Index, job: Job, pod: Pod, flavor: ResourceFlavor) -> bool:
    """A label that its owner lacks too was added to the flavor later, which is harmless on a node that has it."""
    labels, node = flavor.spec.node_labels.items(), index.snapshot.get(Node, pod.spec.node_name)
    if labels <= pod.spec.node_selector.items():
        return False
    added_later = bool(job.roles) and not any(labels <= role.template.spec.node_selector.items() for role in job.roles)
    return not (added_later and node and labels <= node.labels.items())


def _pod_set(pod: Pod, names: Mapping[str, object]) -> str:
    if len(names) == 1:
        return next(iter(names))
    marks = [pod.annotations.get("kueue.x-k8s.io/role-hash", ""), *(pod.labels.get(key, "") for key in _POD_SET_LABELS)]
    marks = [{"headgroup": "head"}.get(mark, mark.lower()) for mark in marks]
    return next((mark for mark in marks if mark in names), "")


def _without_selector(index: Index, job: Job, pod: Pod, flavor: ResourceFlavor) -> Finding:
    labels = flavor.spec.node_labels
    lacking = ", ".join(f"{key}={value}" for key, value in labels.items() if pod.spec.node_selector.get(key) != value)
    node = index.snapshot.get(Node, pod.spec.node_name)
    evidence = []
    if node is None:
        where = (
            f"nothing ties it to the flavor's nodes (it is on {pod.spec.node_name})"
            if pod.bound
            else "it may land on any node"
        )
    elif labels.items() <= node.labels.items():
        where = f"it is only by chance on {node.name}, one of the flavor's nodes"
    else:
        where = f"it runs on {node.name}, outside the flavor"
        has = [f"{key}={node.labels[key]}" if key in node.labels else f"no label {key}" for key in labels]
        evidence.append(f"Node {node.name} has {listed(has)}.")
    launcher = isinstance(job.owner, MPIJob) and _pod_set(pod, dict.fromkeys(["launcher", "worker"])) == "launcher"
    return POD_MISSING_FLAVOR_SELECTOR(
        pod,
        f"Pod {pod.name} is charged to flavor {flavor.name} but lacks its node selector ({lacking}), so {where}.",
        (*evidence, *([_MPI_OPERATOR_BUG] if launcher else [])),
        _MPI_OPERATOR_FIX if launcher else "",
    )
