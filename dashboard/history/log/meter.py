"""Adds up use over time, as counters that only rise. So any two samples give the use between them."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from dashboard.diagnosis.nodefit.nodes import fleet, node_usage
from dashboard.diagnosis.report import Report
from dashboard.history.records import Counters, Sample
from dashboard.model.core import Node
from dashboard.model.pod import Pod
from dashboard.model.quantity import is_cpu
from dashboard.model.snapshot import Snapshot
from dashboard.model.volcano import VolcanoQueue
from dashboard.model.words import is_gpu
from dashboard.placement.fleet import outages

NODES = ""
"""Stands for a queue in the keys of the nodes' GPUs, whose `used` is those that lie idle, of `nominal` in all."""

_Rate = tuple[float, float, float]


class Meter:
    def __init__(self, last: Counters, retention: timedelta) -> None:
        self._totals = {
            key: list(rest) for key, *rest in zip(last.keys, last.used, last.borrowed, last.nominal, strict=True)
        }
        self._gone = dict(last.gone)
        self._retention = retention
        self._rates: dict[str, _Rate] = {}
        self._since: dict[str, datetime] = {}
        """For each rate, the time up to which it has been added."""

    def measure(self, report: Report, now: datetime) -> None:
        """Takes the Report's use as that from `now` on."""
        rates = dict(_rates(report))
        changed = [key for key, rate in rates.items() if self._rates.get(key) != rate]
        for key in (*changed, *(self._rates.keys() - rates.keys())):
            self._add(key, now)
        self._rates = rates

    def pause(self) -> None:
        """Counts nothing from the last sample until the next `measure`."""
        self._rates = {}

    def sample(self, now: datetime) -> Sample:
        for key in self._rates:
            self._add(key, now)
        self._gone = {key: self._gone.get(key, now) for key in self._totals.keys() - self._rates.keys()}
        for key in [key for key, since in self._gone.items() if now - since > self._retention]:
            del self._gone[key], self._totals[key]
            self._since.pop(key, None)
        used, borrowed, nominal = ([each[column] for each in self._totals.values()] for column in range(3))
        return Sample(now, Counters(list(self._totals), used, borrowed, nominal, dict(self._gone)))

    def _add(self, key: str, now: datetime) -> None:
        total = self._totals.setdefault(key, [0, 0, 0])
        if rate := self._rates.get(key):
            seconds = (now - self._since[key]).total_seconds()
            for column, amount in enumerate(rate):
                total[column] += amount * seconds
        self._since[key] = now


def _rates(report: Report) -> Iterator[tuple[str, _Rate]]:
    """Yields what is used, borrowed and nominal, in cores, bytes or devices."""
    for row in report.kueue.queues:
        unit = 1000 if is_cpu(row.resource) else 1
        yield (
            f"{row.cluster_queue}\t{row.flavor}\t{row.resource}",
            (row.used / unit, row.borrowed / unit, row.nominal / unit),
        )
    # A parent counts what its children hold.
    parents = {queue.spec.parent or "root" for queue in report.snapshot.all(VolcanoQueue)}
    for share in report.volcano.rows:
        if share.allocated is not None and share.queue not in parents:
            unit = 1000 if is_cpu(share.resource) else 1
            used, borrowed, deserved = (float(n or 0) / unit for n in (share.allocated, share.borrowed, share.deserved))
            yield f"{share.queue}\t\t{share.resource}", (used, borrowed, deserved)
    if report.snapshot.complete(Node) and report.snapshot.complete(Pod):
        nodes = fleet(report.index)
        in_service, gpus = _gpu_nodes(report.snapshot)
        for gpu in gpus:
            free = node_usage(report.index).free(gpu)
            idle = sum([max(free[name], 0) for name in in_service])
            yield f"{NODES}\t\t{gpu}", (idle, 0, sum(nodes.allocatable(gpu).values()))


def _gpu_nodes(snapshot: Snapshot) -> tuple[list[str], list[str]]:
    """Returns the names of the nodes that are Ready and not cordoned, and the GPU resources of all nodes."""
    offered = {resource for node in snapshot.all(Node) for resource in node.status.allocatable}
    return [node.name for node in snapshot.all(Node) if not outages(node)], sorted(filter(is_gpu, offered))
