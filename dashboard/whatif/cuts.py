"""Quotas that a change lowers below what is in use."""

from collections.abc import Iterator

from dashboard.diagnosis.change_findings import QUOTA_CUT_BELOW_USE
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.schedulers.kueue.state import tree_of, usage_of
from dashboard.diagnosis.schedulers.volcano.queues import volcano_queues
from dashboard.diagnosis.verdict import Finding
from dashboard.model.core import ResourceQuota
from dashboard.model.kueue import ClusterQueue, Cohort
from dashboard.model.meta import Object
from dashboard.model.volcano import VolcanoQueue
from dashboard.model.words import human, number
from dashboard.quota.kueue.headroom import headroom
from dashboard.whatif.edit import Edit


def cuts_below_use(before: Index, after: Index, edit: Edit) -> Iterator[Finding]:
    for target in edit.targets:
        old, new = target.find(before.snapshot), target.find(after.snapshot)
        if isinstance(old, ClusterQueue | Cohort) and new:
            yield from _in_kueue(before, after, new)
        elif isinstance(old, VolcanoQueue) and isinstance(new, VolcanoQueue):
            for row in (row for row in volcano_queues(before).rows if row.queue == new.name):
                if written := new.spec.capability.get(row.resource):
                    limit = written.units(row.resource)
                    yield from _cut(new, "capability", row.resource, row.capability, limit, row.allocated or 0)
        elif isinstance(old, ResourceQuota) and isinstance(new, ResourceQuota):
            for name in new.spec.hard.keys() & old.spec.hard.keys() & old.status.used.keys():
                was, now, used = (each[name].units(name) for each in (old.spec.hard, new.spec.hard, old.status.used))
                yield from _cut(new, "limit", name, was, now, used)


def _in_kueue(before: Index, after: Index, holder: Object) -> Iterator[Finding]:
    old, new = (
        (tree.queues if isinstance(holder, ClusterQueue) else tree.cohorts)[holder.name]
        for tree in (tree_of(before), tree_of(after))
    )
    for pair in old.subtree:
        used = usage_of(before).used(old, pair) if old.queue else 0
        field = f"nominalQuota on flavor {pair.flavor}"
        if cut := list(_cut(holder, field, pair.resource, old.limits(pair).nominal, new.limits(pair).nominal, used)):
            yield from cut
            continue
        # A limit, a Cohort's own quota or a move to another cohort can take away what others have borrowed.
        for earlier in old.path:
            later = (tree_of(after).queues if earlier.queue else tree_of(after).cohorts).get(earlier.name)
            lacking = -headroom(usage_of(after), later, pair) if later else 0
            if lacking > max(0, -headroom(usage_of(before), earlier, pair)):
                yield QUOTA_CUT_BELOW_USE(
                    holder,
                    f"With the change to {new.title}, {earlier.title} would use {human(pair.resource, lacking)} "
                    f"more than it may on flavor {pair.flavor}.",
                )
                break


def _cut(holder: Object, field: str, resource: str, was: int | None, now: int, used: int) -> Iterator[Finding]:
    """`was` is None where there was no limit."""
    if now < used and (was is None or now < was):
        how = "set" if was is None else f"cut from {number(resource, was)}"
        yield QUOTA_CUT_BELOW_USE(
            holder,
            f"The {field} of {holder.KIND} {holder.name} would be {how} to {human(resource, now)}, "
            f"below the {number(resource, used)} in use.",
        )
