"""Which workers a job that holds the manager's quota has been offered to."""

from msgspec import Struct

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.schedulers.kueue.state import settings_of
from dashboard.model.kueue import AdmissionCheck, ClusterQueue
from dashboard.model.words import listed
from dashboard.quota.kueue.multikueue import configured_workers, inactive_workers, multikueue_check, worker_of


class Offers(Struct, frozen=True):
    workers: tuple[str, ...]
    """All that its queue may use, as far as they are known."""
    nominated: tuple[str, ...]
    inactive: dict[str, str]
    """Each with a clause that says why."""
    taken_by: str
    is_open: bool
    """It holds the manager's quota, and no worker has taken it."""

    @property
    def passed_over(self) -> list[str]:
        """The active workers that could have a copy of it, and have been given none."""
        return [name for name in self.workers if self.is_open and name not in (*self.nominated, *self.inactive)]


def check_for(index: Index, job: Job) -> AdmissionCheck | None:
    """The MultiKueue check that the job has, or will get in its queue."""
    if job.workload and job.workload.reserved:
        return multikueue_check(index.snapshot, job.workload)
    is_kueues = job.workload or job.suspended or job.kueue_gated
    queue = index.snapshot.get(ClusterQueue, index.queue_of(job)) if is_kueues else None
    return multikueue_check(index.snapshot, queue)


def offers_of(index: Index, job: Job) -> Offers | None:
    """None for a job that is to run in this cluster."""
    check, workload = check_for(index, job), job.workload
    taken_by = worker_of(workload) if workload else ""
    is_open = workload is not None and workload.reserved and not workload.admitted and not taken_by
    nominated = workload.status.nominated_cluster_names if workload and is_open else ()
    if not (check or taken_by or nominated):
        return None
    workers = tuple(dict.fromkeys(filter(None, (*configured_workers(index.snapshot, check), *nominated, taken_by))))
    inactive = inactive_workers(index.snapshot, workers)
    # Older releases copy it to every worker and write no list. A replay's new reservation has none either.
    if is_open and not nominated and not (settings_of(index).since(13) and job in index.origin.progress):
        nominated = tuple(name for name in workers if name not in inactive)
    return Offers(workers, nominated, inactive, taken_by, is_open)


def waiting_for(offers: Offers) -> str:
    """The sentence for a job that no worker has admitted."""
    if not offers.nominated:
        return "It has its quota on this manager, but MultiKueue has not offered it to any worker cluster."
    names = listed(offers.nominated, 6)
    if offers.nominated[1:]:
        return f"It has its quota on this manager, but none of the worker clusters {names} has admitted it."
    return f"It has its quota on this manager, but the worker cluster {names} has not admitted it."


def offer_notes(offers: Offers) -> list[str]:
    notes = [f"The worker {name} cannot take it: {why}." for name, why in offers.inactive.items()]
    if offers.passed_over:
        notes.append(
            f"It has not been offered to {listed(offers.passed_over, 6)}. A worker that comes back gets a waiting "
            "Workload only when that Workload changes, and a dispatcher may add workers in rounds."
        )
    return [*notes, "A worker's reason is only in that worker's objects. Meanwhile the job keeps its quota here."]
