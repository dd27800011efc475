"""The room in blocks and racks as Kueue's cycles admit and evict."""

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.schedulers.kueue.case import KueueCase, case_of
from dashboard.diagnosis.schedulers.kueue.node_fit import provisions_nodes
from dashboard.diagnosis.schedulers.kueue.topology.no_fit import pairs_of, unmodelled_choice, unmodelled_request
from dashboard.diagnosis.schedulers.kueue.topology.placing import Clearing, Placing, assignments, first_misfit, placings
from dashboard.diagnosis.schedulers.kueue.topology.usage import job_of, places, reserved_usage, taken_by
from dashboard.model.core import Node
from dashboard.model.kueue import ResourceFlavor, Workload
from dashboard.model.memo import memoised
from dashboard.model.pod import Pod
from dashboard.placement.usage import NodeUsage, Occupant
from dashboard.quota.kueue.admission import Attempt, Mode, Starts, scan
from dashboard.quota.kueue.entries import Entry
from dashboard.quota.kueue.preemption import find_victims_for_a_domain
from dashboard.quota.kueue.usage import Holding, KueueUsage
from dashboard.quota.kueue.victims import candidates


class Domains:
    """The `Floor` of the cycles. It costs nothing in a cluster that has no topology."""

    def __init__(
        self, index: Index, usage: NodeUsage | None = None, placed: Mapping[str, Sequence[Occupant]] | None = None
    ) -> None:
        self._index, self._changed = index, usage
        self._placed = placed or {}
        """By ref, the places of the Workloads that the cycles have admitted."""
        self.memo: dict[Hashable, Any] = {}

    def place(self, entry: Entry, quota: KueueUsage, starts: Starts) -> Attempt:
        index, (waiter, found) = self._index, entry
        flavors, workload = _topology_flavors(index), waiter.workload
        if not flavors or not any(pair.flavor in flavors for pair in found.charge):
            return found
        if index.snapshot.get(Workload, workload.name, workload.namespace) is None:
            return found  # a job that is only imagined asks for its domain elsewhere
        case, applicant = case_of(index, job_of(index, workload)), waiter.applicant
        pod_sets = case.sized_as(found.flavors, found.counts)
        if provisions_nodes(case, pod_sets):
            return found
        if (
            unread(case.snapshot, "topology fit", Node, Pod)
            or unmodelled_request(case, pod_sets)
            or (pod_sets[1:] and unmodelled_choice(case))
            or case.settings.gates.get("SchedulerLibraryIntegration")
        ):
            return replace(found, mode=Mode.NO_FIT, victims=())
        slack = sum(found.counts[ask.name] - ask.min_count for ask in applicant.asks)

        def shrunk(step: int) -> Attempt:
            """Mirrors Kueue v0.19.2 `PodSetReducer`, whose test includes the topology."""
            counts = ((a, (n := found.counts[a.name]) - (n - a.min_count) * step // slack) for a in applicant.asks)
            smaller = replace(applicant, asks=tuple(replace(ask, count=n, min_count=n) for ask, n in counts))
            return self._at_size(case, scan(case.settings, quota, smaller, starts), quota)

        whole = self._at_size(case, found, quota)
        if whole.succeeds or not slack:
            return whole
        step = bisect_left(range(slack + 1), True, 1, key=lambda step: shrunk(step).succeeds)
        return shrunk(step) if step <= slack else whole

    def holding(self, entry: Entry) -> "Domains":
        workload = entry.waiter.workload
        if not entry.found.topology:
            return self
        taken = list(places(self._index, workload, entry.found.topology))
        return Domains(self._index, self._usage.changed(add=taken), {**self._placed, workload.ref: taken})

    def without(self, workloads: Iterable[Workload]) -> "Domains":
        if not _topology_flavors(self._index):
            return self
        return Domains(self._index, self._usage.changed(remove=self._taken(workloads)), self._placed)

    @property
    def _usage(self) -> NodeUsage:
        return self._changed or reserved_usage(self._index)

    def _at_size(self, case: KueueCase, found: Attempt, quota: KueueUsage) -> Attempt:
        """Mirrors the end of Kueue v0.19.2 `assignFlavors`, and `updateAssignmentForTAS`."""
        gangs = placings(case, case.sized_as(found.flavors, found.counts)) if found.succeeds else []
        if not gangs:
            return found
        if found.fits and not first_misfit(self._usage, gangs):
            return replace(found, topology=assignments(self._usage, gangs))
        if victims := self._victims(case, found, quota, gangs):
            topology = assignments(self._cleared(frozenset(victims)), gangs)
            return replace(found, mode=Mode.PREEMPT, victims=victims, topology=topology)
        # Kueue sets quota aside for a head that only its own Workloads keep out, which matters only in a cohort.
        keeps = case.queue and case.queue.parent and not first_misfit(_without_workloads(self._index), gangs)
        return replace(found, mode=Mode.NO_VICTIMS if keeps else Mode.NO_FIT, victims=())

    def _victims(
        self, case: KueueCase, found: Attempt, quota: KueueUsage, gangs: Sequence[Placing]
    ) -> tuple[Holding, ...]:
        assert case.applicant is not None
        pairs = pairs_of(found, gangs) | {
            pair for each in found.victims for pair in each.charge if pair in found.charge
        }
        everyone = candidates(case.settings, quota, case.applicant, pairs)
        if not everyone or first_misfit(self._cleared(everyone), gangs):
            return ()
        clearing, gone = Clearing(self._usage, gangs), set[Holding]()

        def clears(victims: Sequence[Holding]) -> bool:
            changed = gone.symmetric_difference(victims)
            leave, stay = ((each.workload for each in part) for part in (changed - gone, changed & gone))
            gone.symmetric_difference_update(changed)
            return clearing.fits_after(add=list(self._taken(stay)), remove=list(self._taken(leave)))

        return find_victims_for_a_domain(case.settings, quota, case.applicant, found.charge, pairs, clears)

    @memoised
    def _cleared(self, victims: frozenset[Holding]) -> NodeUsage:
        return self._usage.changed(remove=self._taken(each.workload for each in victims))

    def _taken(self, workloads: Iterable[Workload]) -> Iterator[Occupant]:
        for workload in workloads:
            if workload.ref in self._placed:
                yield from self._placed[workload.ref]
            else:
                yield from taken_by(self._index, [job_of(self._index, workload)])


@per_index
def _topology_flavors(index: Index) -> frozenset[str]:
    return frozenset(flavor.name for flavor in index.snapshot.all(ResourceFlavor) if flavor.spec.topology_name)


@per_index
def _without_workloads(index: Index) -> NodeUsage:
    """With only the pods that Kueue has not placed, as under `WithSimulateEmpty`."""
    placed = (job for job in index.jobs if job.workload and job.workload.topology_assignments)
    return reserved_usage(index).changed(remove=taken_by(index, placed))
