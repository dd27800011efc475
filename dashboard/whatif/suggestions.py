"""Changes worth trying on one quota, as starting points for a what-if. None is checked to help."""

from collections.abc import Iterator
from dataclasses import dataclass

from dashboard.diagnosis.schedulers.kueue.quotas import CohortQuota, QueueQuota
from dashboard.diagnosis.schedulers.volcano.queues import QueueShare
from dashboard.model.kueue import ClusterQueue, Cohort
from dashboard.model.quantity import format_quantity, is_bytes, is_cpu
from dashboard.model.snapshot import Snapshot
from dashboard.model.volcano import VolcanoQueue
from dashboard.model.words import number
from dashboard.whatif.edit import Edit
from dashboard.whatif.edits import find_quota, set_field, set_queue, set_quota


@dataclass(frozen=True, slots=True)
class Suggestion:
    label: str
    """Follows `What if we`."""
    edit: Edit


def quota_changes(snapshot: Snapshot, row: QueueQuota | CohortQuota) -> Iterator[Suggestion]:
    holder = (
        snapshot.get(ClusterQueue, row.cluster_queue)
        if isinstance(row, QueueQuota)
        else snapshot.get(Cohort, row.cohort)
    )
    if holder is None or find_quota(holder, row.flavor, row.resource) is None:
        return

    def setting(field: str, value: int | None) -> Suggestion:
        written = None if value is None else format_quantity(row.resource, value)
        label = f"lift its {field}" if value is None else f"set its {field} to {number(row.resource, value)}"
        return Suggestion(label, set_quota(snapshot, holder, row.flavor, row.resource, field, written))

    if isinstance(row, QueueQuota):
        yield setting("nominalQuota", row.used if row.used > row.nominal else _doubled(row.resource, row.nominal))
    else:
        yield setting("nominalQuota", 0 if 0 < row.own < row.total else _doubled(row.resource, row.own))
    if row.borrowing_limit is not None:
        yield setting("borrowingLimit", None)
    if row.lending_limit is not None:
        yield setting("lendingLimit", None)
    if isinstance(holder, ClusterQueue) and row.guarantee.unreclaimable:
        policy = holder.spec.preemption and holder.spec.preemption.reclaim_within_cohort
        if policy != "Any":
            yield Suggestion("let it reclaim", set_field(holder, "/spec/preemption/reclaimWithinCohort", "Any"))


def share_changes(queue: VolcanoQueue, row: QueueShare, plugin: str, weight: int) -> Iterator[Suggestion]:
    if row.capability is not None:
        raised = _doubled(row.resource, row.capability)
        edit = set_queue(queue, "capability", row.resource, format_quantity(row.resource, raised))
        yield Suggestion(f"set its capability to {number(row.resource, raised)}", edit)
    if plugin == "proportion":
        yield Suggestion(f"set its weight to {weight * 2}", set_field(queue, "/spec/weight", weight * 2))
    elif plugin:
        raised = _doubled(row.resource, int(row.deserved or 0))
        edit = set_queue(queue, "deserved", row.resource, format_quantity(row.resource, raised))
        yield Suggestion(f"set its deserved to {number(row.resource, raised)}", edit)


def whole_unit(resource: str) -> int:
    """One core, GiB or device, in scheduler units."""
    return 1000 if is_cpu(resource) else 2**30 if is_bytes(resource) else 1


def _doubled(resource: str, amount: int) -> int:
    return amount * 2 or whole_unit(resource)
