"""Before there is a Workload: is Kueue running, and does it take the job?"""

from collections.abc import Iterator

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import kueue_group_name
from dashboard.diagnosis.schedulers.kueue.case import KueueCase, priority_class, queue_name, submitted
from dashboard.diagnosis.verdict import Cause, Outcome, Unchecked
from dashboard.model.core import Lease, Namespace
from dashboard.model.kueue import POD_GROUP_TOTAL_COUNT, QUEUE_NAME, Workload
from dashboard.model.meta import Object
from dashboard.model.spelling import nearest_name
from dashboard.model.words import duration, plural

LEASE = "c1f6bfd2.kueue.x-k8s.io"
_NOT_MANAGED = "kueue/job-not-managed"


def controller_down(case: KueueCase) -> Iterator[Outcome]:
    if cause := _lapsed_lease(case.index):
        yield cause


@per_index
def _lapsed_lease(index: Index) -> Cause | None:
    now = index.snapshot.current_at(Lease)
    leases = [lease for lease in index.snapshot.all(Lease) if lease.name == LEASE]
    if not leases or not all(lease.lapsed(now) for lease in leases):
        return None
    lease = leases[0]
    silent = duration(now - (lease.spec.renew_time or now))
    return Cause(
        "kueue/controller-down",
        f"Kueue's controller is not running: it has not renewed its Lease in {lease.namespace} for {silent}, "
        "so nothing is admitted.",
        {"lease": lease.ref},
        root=lease.ref,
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
        yield Cause(_NOT_MANAGED, summary, {"key": QUEUE_NAME}, notes=notes, final=not case.workload.spec.queue_name)
    elif not _has_no_workload(case):
        return
    elif not _is_enabled(case, framework := _framework(obj), obj):
        summary = (
            f"Kueue ignores this {obj.KIND}, so it stays suspended: "
            f"{framework} is not among the integrations.frameworks of Kueue's Configuration."
        )
        yield Cause(_NOT_MANAGED, summary, {"framework": framework}, notes=notes)
    elif (not queue or settings.since(15)) and _is_excluded(case):
        summary = (
            f"Kueue ignores jobs in namespace {obj.namespace}, so this one stays suspended: "
            "the managedJobsNamespaceSelector of Kueue's Configuration leaves it out."
        )
        yield Cause(_NOT_MANAGED, summary, {"namespace": obj.namespace}, notes=notes, final=not queue)


def priority_class_missing(case: KueueCase) -> Iterator[Outcome]:
    kind, name = priority_class(case.job)
    if not name or not _has_no_workload(case) or case.snapshot.get(kind, name):
        return
    if case.snapshot.lacks(kind, name):
        near = nearest_name(name, (each.name for each in case.snapshot.all(kind)))
        yield Cause(
            "kueue/priority-class-missing",
            f"It asks for the {kind.KIND} {name}, which does not exist, so Kueue creates no Workload for it"
            + (f" (did you mean {near}?)." if near else "."),
            {"priority_class": name, "reference": f"{kind.KIND}/{name}"} | ({"did_you_mean": near} if near else {}),
            root=f"{kind.KIND}/{name}",
        )
    elif unchecked := unread(case.snapshot, "its priority", kind):
        yield unchecked


def group_incomplete(case: KueueCase) -> Iterator[Outcome]:
    live = [pod for pod in case.job.pods if pod.status.phase != "Failed" and not pod.terminating]
    declared = live[0].annotations.get(POD_GROUP_TOTAL_COUNT, "") if live else ""
    if not declared.isdecimal() or len(live) >= int(declared):
        return
    if unchecked := unread(case.snapshot, "counting its pods", type(live[0]), namespace=case.job.namespace):
        yield unchecked
        return
    yield Cause(
        "gang/members-missing",
        f"Pod group {kueue_group_name(live[0])} has only {len(live)} of its {plural(int(declared), 'pod')}, "
        "and Kueue does not queue it until all exist.",
        {"members": str(len(live)), "min_member": declared},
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
