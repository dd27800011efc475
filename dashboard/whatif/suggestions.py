"""Changes worth trying on one quota, as starting points for a what-if. None is checked to help."""

from collections.abc import Iterator
from dataclasses import dataclass

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.schedulers.kueue.state import guarantees_of, usage_of
from dashboard.diagnosis.schedulers.volcano.queues import QueueShare
from dashboard.model.quantity import format_quantity, is_bytes, is_cpu
from dashboard.model.words import number
from dashboard.quota.kueue.tree import Member, Pair
from dashboard.quota.volcano.tree import QueueTree
from dashboard.whatif.edit import Edit
from dashboard.whatif.edits import set_field, set_queue, set_quota


@dataclass(frozen=True, slots=True)
class Suggestion:
    label: str
    """Follows `What if we`."""
    edit: Edit


def quota_changes(index: Index, member: Member, pair: Pair) -> Iterator[Suggestion]:
    holder, limits = member.object, member.limits(pair)
    if holder is None or pair not in member.quotas:
        return

    def setting(field: str, value: int | None) -> Suggestion:
        written = None if value is None else format_quantity(pair.resource, value)
        label = f"lift its {field}" if value is None else f"set its {field} to {number(pair.resource, value)}"
        return Suggestion(label, set_quota(index.snapshot, holder, *pair, field, written))

    doubled = _doubled(pair.resource, limits.nominal)
    if member.queue:
        used = usage_of(index).used(member, pair)
        yield setting("nominalQuota", used if used > limits.nominal else doubled)
    else:
        yield setting("nominalQuota", 0 if 0 < limits.nominal < member.total[pair] else doubled)
    if limits.borrowing is not None:
        yield setting("borrowingLimit", None)
    if limits.lending is not None:
        yield setting("lendingLimit", None)
    if member.queue and member.reclaim_policy != "Any" and guarantees_of(index).of(member, pair).unreclaimable:
        yield Suggestion("let it reclaim", set_field(holder, "/spec/preemption/reclaimWithinCohort", "Any"))


def share_changes(tree: QueueTree, row: QueueShare) -> Iterator[Suggestion]:
    queue, plugin, weight = tree.queues[row.queue], tree.settings.share_plugin, tree.weight(row.queue)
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
