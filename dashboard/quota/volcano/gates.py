"""The two checks that a PodGroup's queue makes: the enqueue gates for the whole group, and then one for each pod."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction

from dashboard.model.core import ResourceQuota
from dashboard.model.quantity import Amounts, amounts
from dashboard.model.settings import VolcanoPlugin
from dashboard.quota.volcano.settings import GATES
from dashboard.quota.volcano.shares import Share, Shares
from dashboard.quota.volcano.usage import GroupUsage, VolcanoUsage, counted

_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
_DURATION_PART = re.compile(r"(\d{1,12}(?:\.\d{1,12})?)(ms|us|µs|ns|h|m|s)")


@dataclass(frozen=True, slots=True)
class GateRefusal:
    """`asked + used + booked` is more than `bound`."""

    plugin: str
    owner: str
    """The queue or ResourceQuota whose bound it is. Empty for overcommit, whose bound is the cluster's."""
    resource: str
    asked: int
    used: int
    booked: int
    bound: Share

    @property
    def short_by(self) -> Share:
        return self.asked + self.used + self.booked - self.bound

    @property
    def severity(self) -> Fraction:
        """The part of the request that is lacking."""
        return Fraction(self.short_by, self.asked) if self.asked else Fraction(0)


def is_halted(usage: VolcanoUsage, queue: str) -> bool:
    """Nothing in this queue passes either check, whatever it asks for."""
    tree = usage.tree
    if queue not in tree.queues or tree.detached or tree.children(queue) or usage.misused_parents():
        return True
    return any(map(tree.is_shut, tree.path(queue)))


def gates_in_force(usage: VolcanoUsage, group: GroupUsage, now: datetime) -> list[VolcanoPlugin]:
    """Mirrors v1.15.1 `JobEnqueueable`. A gate never abstains, so the first tier that has one is the last asked."""
    settings = usage.tree.settings
    for tier in settings.tiers if "enqueue" in settings.actions else ():
        voters = [plugin for plugin in tier if plugin.enable_job_enqueued is not False]
        gates = [plugin for plugin in voters if plugin.name in GATES]
        if gates or any(plugin.name == "sla" and _is_overdue(plugin, group, now) for plugin in voters):
            return gates
    return []


def enqueue_refusals(
    usage: VolcanoUsage, group: GroupUsage, now: datetime, quotas: Sequence[ResourceQuota] = ()
) -> list[GateRefusal]:
    """Why a Pending group does not become Inqueue, the worst first. `quotas` are those of its namespace."""
    if group.min_resources is None:
        return []
    asked = counted(usage.tree.settings, group.min_resources)
    tests: list[GateRefusal] = []
    for gate in gates_in_force(usage, group, now):
        if gate.name == "overcommit":
            tests += _overcommit(usage, gate, asked)
        elif gate.name == "resourcequota":
            tests += _resource_quota(quotas, group.min_resources)
        else:
            tests += _queue_gate(usage, gate, group.queue, asked)
    return _failed(tests)


def allocate_refusals(shares: Shares, queue: str, need: Amounts, uncreated: Amounts | None = None) -> list[GateRefusal]:
    """Why the queue does not let pods that ask for `need` in all be bound, the worst first.

    Mirrors v1.15.1 `queueAllocatable`. `uncreated` is the requests of the group's pods that do not exist yet.
    """
    tree, settings = shares.tree, shares.tree.settings
    plugin = settings.plugins.get(settings.share_plugin)
    if plugin is None or (
        plugin.enabled_allocatable is False and not _is_overused(shares, plugin, queue, uncreated or {})
    ):
        return []
    tests = []
    for name in tree.path(queue):
        for resource, asked in counted(settings, need).items():
            more = (uncreated or {}).get(resource, 0)
            deserved = shares.deserved(name, resource, more) if plugin.name == "proportion" else None
            bound = tree.limit(name, resource).amount if deserved is None else deserved
            if bound is not None:
                used = shares.usage[name].allocated.get(resource, 0)
                tests.append(GateRefusal(plugin.name, name, resource, asked, used, 0, bound))
    return _failed(tests)


def overcommit_factor(plugin: VolcanoPlugin) -> Fraction:
    written = plugin.arguments and plugin.arguments.overcommit_factor
    return (
        Fraction(str(written)) if type(written) in (int, float) and 1 <= float(str(written)) < 1e9 else Fraction(6, 5)
    )


def _is_overused(shares: Shares, plugin: VolcanoPlugin, queue: str, uncreated: Amounts) -> bool:
    """Proportion skips a queue that has its share of every resource, even where it does not check each pod."""
    if plugin.name != "proportion" or plugin.enabled_overused is False or shares.tree.total is None:
        return False
    sums = shares.usage[queue]
    deserved = {r: shares.deserved(queue, r, uncreated.get(r, 0)) or 0 for r in (*sums.request, *uncreated)}
    return all(sums.allocated.get(resource, 0) >= share for resource, share in deserved.items())


def _overcommit(usage: VolcanoUsage, gate: VolcanoPlugin, asked: Amounts) -> Iterator[GateRefusal]:
    if usage.tree.total is not None:
        for resource in _compared(usage, asked, usage.booked):
            bound = usage.tree.total.get(resource, 0) * overcommit_factor(gate)
            used, booked = usage.on_nodes.get(resource, 0), usage.booked.get(resource, 0)
            yield GateRefusal(gate.name, "", resource, asked.get(resource, 0), used, booked, bound)


def _queue_gate(usage: VolcanoUsage, gate: VolcanoPlugin, queue: str, asked: Amounts) -> Iterator[GateRefusal]:
    for name in usage.tree.path(queue):
        sums = usage[name]
        for resource in _compared(usage, asked, {**sums.allocated, **sums.inqueue}):
            if (limit := usage.tree.limit(name, resource).amount) is not None:
                used = sums.allocated.get(resource, 0) - sums.elastic.get(resource, 0)
                booked = sums.inqueue.get(resource, 0)
                yield GateRefusal(gate.name, name, resource, asked.get(resource, 0), used, booked, limit)


def _resource_quota(quotas: Sequence[ResourceQuota], asked: Amounts) -> Iterator[GateRefusal]:
    for quota in quotas:
        used = amounts(quota.status.used)
        for key, hard in amounts(quota.status.hard).items():
            if key in asked:
                yield GateRefusal("resourcequota", quota.name, key, asked[key], used.get(key, 0), 0, hard)


def _compared(usage: VolcanoUsage, asked: Amounts, others: Amounts) -> Amounts:
    """Before 1.10, an excess in a resource that the group does not ask for refuses it too."""
    settings = usage.tree.settings
    return asked if settings.version >= (1, 10, 0) else {**counted(settings, others), **asked}


def _failed(tests: Sequence[GateRefusal]) -> list[GateRefusal]:
    return sorted((test for test in tests if test.short_by > 0), key=lambda refusal: -refusal.severity)


def _is_overdue(sla: VolcanoPlugin, group: GroupUsage, now: datetime) -> bool:
    written = group.sla_waiting_time or str(sla.arguments and sla.arguments.sla_waiting_time)
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in _DURATION_PART.findall(written))
    return seconds > 0 and group.created is not None and (now - group.created).total_seconds() >= seconds
