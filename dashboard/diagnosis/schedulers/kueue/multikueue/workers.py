"""Follows a manager's job to one worker, whose own objects are at hand."""

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import CauseType, Party, Stage
from dashboard.diagnosis.diagnose import CANNOT_TELL
from dashboard.diagnosis.facts import Facts
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.schedulers.kueue.multikueue.offers import Offers
from dashboard.diagnosis.verdict import Cause, Outlook
from dashboard.model.core import Namespace
from dashboard.model.kueue import Workload


class MissingNamespace(Facts, frozen=True, kw_only=True):
    namespace: str


WORKER_INACTIVE = CauseType(
    code="multikueue/worker-inactive",
    title="The manager cannot reach this worker",
    meaning="MultiKueue has no working connection to the worker, so it offers it nothing and hears nothing from it.",
    detected="The worker's MultiKueueCluster is missing or lacks `Active=True`. It is given only for a worker.",
    fix="Restore the manager's access to the worker, and then annotate the waiting Workload so that it is offered.",
    limits="The worker's kubeconfig is never read. Kueue reconnects by itself after a passing network fault.",
    stage=Stage.CHECKS,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=Facts,
)
NAMESPACE_MISSING = CauseType(
    code="multikueue/namespace-missing",
    title="The worker lacks its namespace",
    meaning="MultiKueue copies a Workload under the same namespace and name, and it creates no namespace.",
    detected="The worker is nominated, and has no Namespace of that name. It is given only for a worker.",
    fix="Create the namespace on the worker, with a LocalQueue of the same name as on the manager.",
    limits="Needs the worker's Namespaces.",
    stage=Stage.CHECKS,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=MissingNamespace,
)
NOT_OFFERED = CauseType(
    code="multikueue/not-offered",
    title="Not offered to this worker",
    meaning="The worker is connected, but MultiKueue has given it no copy of the job.",
    detected=(
        "The Workload holds the manager's quota, and the worker is active but not in its `nominatedClusterNames`. "
        "It is given only for a worker."
    ),
    fix="Annotate the Workload on the manager, so that Kueue looks at it again.",
    limits="The incremental dispatcher adds workers in rounds, and an external one may leave a worker out on purpose.",
    stage=Stage.CHECKS,
    outlook=Outlook.UNKNOWN,
    party=Party.PLATFORM,
    facts=Facts,
)


def followed(job: Job, offers: Offers, name: str, worker: Index) -> Cause | Job | None:
    """The job's copy on that worker, or why there is none. None where the worker has no part in the job."""
    if name not in ((offers.taken_by,) if offers.taken_by else offers.workers):
        return None
    if why := offers.inactive.get(name):
        return WORKER_INACTIVE(Facts(), f"The manager cannot use {name}, because {why}.")
    if job.workload is None or not (offers.is_open or offers.taken_by):
        return None
    if copy := worker.snapshot.get(Workload, job.workload.name, job.namespace):
        return worker.job_of(copy)
    if name in offers.passed_over:
        return NOT_OFFERED(Facts(), f"The manager has not offered it to {name}, although that worker is connected.")
    if offers.is_open and _lacks_namespace(worker, job.namespace):
        return NAMESPACE_MISSING(
            MissingNamespace(namespace=job.namespace),
            f"The worker {name} has no namespace {job.namespace}, so the manager cannot copy the Workload there.",
        )
    gap = unread(worker.snapshot, "finding its copy", Workload, namespace=job.namespace)
    why = gap.reason if gap else f"{name} has no copy of its Workload, or was read at another moment than the manager"
    return CANNOT_TELL(Facts(), f"Cannot tell: {why}.")


def _lacks_namespace(worker: Index, namespace: str) -> bool:
    """A file may hold some Namespaces only, so it must be a listing of the cluster."""
    return worker.snapshot.get(Namespace, "kube-system") is not None and worker.snapshot.lacks(Namespace, namespace)
