"""Before there is a Workload: is Kueue running, and does it take the job?"""

from collections.abc import Iterator

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import CauseType, Party, Stage, Trait
from dashboard.diagnosis.facts import Facts
from dashboard.diagnosis.gang.missing_pods import MEMBERS_MISSING, MemberCount, outlook_without_a_maker
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import kueue_group_name
from dashboard.diagnosis.schedulers.kueue.case import KueueCase, priority_class, queue_name, submitted
from dashboard.diagnosis.schedulers.kueue.health import outage
from dashboard.diagnosis.verdict import Cause, Outcome, Outlook, Unchecked
from dashboard.model.core import Lease, Namespace
from dashboard.model.kueue import POD_GROUP_TOTAL_COUNT, QUEUE_NAME, Workload
from dashboard.model.meta import Object
from dashboard.model.spelling import nearest_name
from dashboard.model.words import plural

_FAST_ADMISSION = "kueue.x-k8s.io/pod-group-fast-admission"
"""Kueue then makes the Workload from the group's first pod, as it must for a StatefulSet."""


class LapsedLease(Facts, frozen=True, kw_only=True):
    lease: str = ""


class Unmanaged(Facts, frozen=True, kw_only=True):
    key: str = ""
    framework: str = ""
    namespace: str = ""


class MissingPriorityClass(Facts, frozen=True, kw_only=True):
    priority_class: str
    reference: str
    did_you_mean: str = ""


CONTROLLER_DOWN = CauseType(
    code="kueue/controller-down",
    title="Kueue is not running",
    meaning="Kueue's controller has stopped, so nothing is admitted and every status is frozen.",
    detected="Its Lease was not renewed within its duration, and Kueue has done nothing since; or it has no Lease "
    "to judge by, and its Deployment has no ready replica.",
    fix="Restore the `kueue-controller-manager` Deployment; its pods' events and log say why it stopped.",
    limits="Without a Lease, as when leader election is off, a controller that hangs but stays Ready is not seen.",
    stage=Stage.SUBMITTED,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=LapsedLease,
    traits=Trait.OUTAGE | Trait.NO_WORKLOAD,
)
JOB_NOT_MANAGED = CauseType(
    code="kueue/job-not-managed",
    title="Kueue ignores the job",
    meaning="The job is suspended, and Kueue will never resume it because it does not manage it.",
    detected=(
        "It has no Workload, and it lacks the label `kueue.x-k8s.io/queue-name`, or Kueue's Configuration leaves "
        "out its kind or namespace."
    ),
    fix=(
        "Add the label. Otherwise add the kind to `integrations.frameworks` or widen "
        "`managedJobsNamespaceSelector`, and restart Kueue."
    ),
    limits=(
        "A job that its owner suspended on purpose looks the same. Kueue reads its Configuration only when it starts."
    ),
    stage=Stage.SUBMITTED,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    facts=Unmanaged,
    traits=Trait.NO_WORKLOAD,
)
PRIORITY_CLASS_MISSING = CauseType(
    code="kueue/priority-class-missing",
    title="Priority class does not exist",
    meaning="Kueue cannot work out the job's priority, so it creates no Workload and reports nothing.",
    detected=(
        "The label `kueue.x-k8s.io/priority-class`, or without it the pods' `priorityClassName`, names a class "
        "that is absent."
    ),
    fix="Correct the name, or create the class.",
    limits="Needs the priority classes and the namespace's Workloads to have been read.",
    stage=Stage.SUBMITTED,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    facts=MissingPriorityClass,
    traits=Trait.NO_WORKLOAD,
)


def controller_down(case: KueueCase) -> Iterator[Outcome]:
    if cause := _controller_down(case.index):
        yield cause


@per_index
def _controller_down(index: Index) -> Cause | None:
    found = outage(index)
    if found is None:
        return None
    return CONTROLLER_DOWN(
        LapsedLease(lease=found.subject.ref if isinstance(found.subject, Lease) else ""),
        f"Kueue's controller is not running: {found.clause}, so nothing is admitted.",
        root=found.subject.ref,
        notes=("Every Kueue status is frozen as it was then, and Kueue's webhooks refuse changes to Jobs.",),
    )


def workload_unread(case: KueueCase) -> Iterator[Outcome]:
    if unchecked := unread(case.snapshot, "its state in Kueue", Workload, namespace=case.job.namespace):
        yield unchecked


def job_not_managed(case: KueueCase) -> Iterator[Outcome]:
    if case.job.kueue_gated:
        return
    obj, settings = submitted(case.job), case.settings
    queue = queue_name(case.index, obj)
    notes = (settings.assumed,) if settings.assumed else ()
    if not queue and not settings.config.manage_jobs_without_queue_name:
        why = f"has no {QUEUE_NAME} label"
        if QUEUE_NAME in obj.annotations:
            why = f"gives {QUEUE_NAME} as an annotation, and since Kueue 0.15 only the label counts"
        summary = f"Kueue will never start this suspended {obj.KIND}: it {why}."
        yield JOB_NOT_MANAGED(Unmanaged(key=QUEUE_NAME), summary, notes=notes, final=not case.workload.spec.queue_name)
    elif not _has_no_workload(case):
        return
    elif not _is_enabled(case, framework := _framework(obj), obj):
        summary = (
            f"Kueue ignores this {obj.KIND}, so it stays suspended: "
            f"{framework} is not among the integrations.frameworks of Kueue's Configuration."
        )
        yield JOB_NOT_MANAGED(Unmanaged(framework=framework), summary, notes=notes)
    elif (not queue or settings.since(15)) and _is_excluded(case):
        summary = (
            f"Kueue ignores jobs in namespace {obj.namespace}, so this one stays suspended: "
            "the managedJobsNamespaceSelector of Kueue's Configuration leaves it out."
        )
        yield JOB_NOT_MANAGED(Unmanaged(namespace=obj.namespace), summary, notes=notes, final=not queue)


def priority_class_missing(case: KueueCase) -> Iterator[Outcome]:
    kind, name = priority_class(case.job)
    if not name or not _has_no_workload(case) or case.snapshot.get(kind, name):
        return
    if case.snapshot.lacks(kind, name):
        near = nearest_name(name, (each.name for each in case.snapshot.all(kind)))
        yield PRIORITY_CLASS_MISSING(
            MissingPriorityClass(priority_class=name, reference=f"{kind.KIND}/{name}", did_you_mean=near),
            f"It asks for the {kind.KIND} {name}, which does not exist, so Kueue creates no Workload for it"
            + (f" (did you mean {near}?)." if near else "."),
            root=f"{kind.KIND}/{name}",
        )
    elif unchecked := unread(case.snapshot, "its priority", kind):
        yield unchecked


def group_incomplete(case: KueueCase) -> Iterator[Outcome]:
    live = [pod for pod in case.job.pods if pod.status.phase != "Failed" and not pod.terminating]
    declared = live[0].annotations.get(POD_GROUP_TOTAL_COUNT, "") if live else ""
    if not declared.isdecimal() or len(live) >= int(declared) or live[0].annotations.get(_FAST_ADMISSION) == "true":
        return
    if unchecked := unread(case.snapshot, "counting its pods", type(live[0]), namespace=case.job.namespace):
        yield unchecked
        return
    yield MEMBERS_MISSING(
        MemberCount(members=len(live), min_member=int(declared)),
        f"Pod group {kueue_group_name(live[0])} has only {len(live)} of its {plural(int(declared), 'pod')}, "
        "and Kueue does not queue it until all exist.",
        outlook=outlook_without_a_maker(case.index, case.job),
    )


def no_workload(case: KueueCase) -> Iterator[Outcome]:
    """The later checks go on with the Workload that Kueue would make."""
    if not case.workload.spec.pod_sets:
        yield Unchecked("it has no Workload, and its pod templates are not in the objects")
    elif _has_no_workload(case) and case.index.older_than(case.job.created, 60):
        yield Unchecked("Kueue has made no Workload for it; if no cause above says why, its controller's log may")


def _has_no_workload(case: KueueCase) -> bool:
    return case.snapshot.complete(Workload, case.job.namespace)


def _framework(obj: Object) -> str:
    return obj.KIND.lower() if obj.GROUP in ("", "apps") else f"{obj.GROUP}/{obj.KIND.lower()}"


def _is_enabled(case: KueueCase, framework: str, obj: Object) -> bool:
    integrations = case.settings.config.integrations
    if case.settings.assumed:
        return framework != "kubeflow.org/pytorchjob" or not case.settings.since(19)
    external = any(name.startswith(f"{obj.KIND}.") for name in integrations.external_frameworks)
    return external or framework in (integrations.frameworks or ("batch/job",))


def _is_excluded(case: KueueCase) -> bool:
    name, selector = case.job.namespace, case.settings.config.managed_jobs_namespace_selector
    if selector is None:
        return name in ("kube-system", case.settings.namespace)
    namespace = case.snapshot.get(Namespace, name)
    return namespace is not None and not selector.matches({"kubernetes.io/metadata.name": name, **namespace.labels})
