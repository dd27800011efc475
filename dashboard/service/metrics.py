"""The newest Report in Prometheus' text format. No label holds a job's name, so the series stay few."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily

from dashboard.diagnosis.catalogue import FINDINGS
from dashboard.diagnosis.nodefit.autoscalers.pools import pools
from dashboard.diagnosis.nodefit.devices.use import DeviceState, device_states
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.responsibility import responsibility
from dashboard.model.kinds import resource_name
from dashboard.model.multikueue import MultiKueueCluster
from dashboard.model.quantity import is_cpu
from dashboard.queries.idle import idle_capacity
from dashboard.quota.kueue.multikueue import inactive_workers
from dashboard.service.analysis_loop import ServiceState
from dashboard.service.clusters import Clusters
from dashboard.service.stalls import stall_seconds, unknown_seconds

_QUOTA_FIGURES = {
    "nominal": "The queue's own quota",
    "used": "Quota that the queue has reserved",
    "available": "What the queue could get now, borrowing included",
    "ceiling": "The most that the queue could ever get",
}


def render_metrics(state: ServiceState) -> bytes:
    return generate_latest(_Collector(state))


def render_clusters(clusters: Clusters) -> bytes:
    """With several, every series has the label `cluster`. A lone cluster leaves that label to Prometheus."""
    states = {name: service.state() for name, service in clusters.items()}
    return generate_latest(_Labelled(states)) if clusters.several else render_metrics(*states.values())


@dataclass(frozen=True)
class _Labelled:
    states: Mapping[str, ServiceState]

    def collect(self) -> Iterable[GaugeMetricFamily]:
        """The text format wants each family once, with all its series together."""
        families: dict[str, GaugeMetricFamily] = {}
        for cluster, state in self.states.items():
            for family in _Collector(state).collect():
                joint = families.setdefault(family.name, GaugeMetricFamily(family.name, family.documentation))
                for sample in family.samples:
                    joint.add_sample(sample.name, {"cluster": cluster, **sample.labels}, sample.value)
        return families.values()


@dataclass(frozen=True)
class _Collector:
    state: ServiceState

    def collect(self) -> Iterator[GaugeMetricFamily]:
        state = self.state
        stale = state.stale or state.report is None
        yield _gauge("data_stale", "1 if there is no Report, or it no longer follows the cluster.", (), {(): stale})
        if state.age is not None:
            age = state.age.total_seconds()
            yield _gauge("data_age_seconds", "Time since the data was last known to be current.", (), {(): age})
        if state.history:
            off = {(): bool(state.history.problem)}
            yield _gauge("history_failing", "1 while history cannot be written.", (), off)
        if state.report:
            yield from _jobs(state.report)
            yield from _stalls(state, state.report)
            yield from _quotas(state.report)
            yield _devices(state.report)
            yield from _pools(state.report)
            yield _workers(state.report)
            yield _idle_gpus(state.report)
            yield from _configuration(state.report)


def _jobs(report: Report) -> Iterator[GaugeMetricFamily]:
    pending: Counter[tuple[str, ...]] = Counter()
    by_namespace: Counter[tuple[str, ...]] = Counter()
    oldest: dict[tuple[str, ...], float] = {}
    for verdict in report.verdicts:
        whose = responsibility(report, verdict)
        series = verdict.cause.code, verdict.outlook, verdict.queue, whose.party, _flag(whose.deliberate)
        pending[series] += 1
        by_namespace[(*series, verdict.job.namespace)] += 1
        if verdict.since:
            wait = (report.snapshot.now - verdict.since).total_seconds()
            oldest[(verdict.queue,)] = max(oldest.get((verdict.queue,), 0), wait)
    labels = ("cause", "outlook", "queue", "party", "deliberate")
    yield _gauge("pending_jobs", "Pending jobs. The party (platform or tenant) is who has to act.", labels, pending)
    yield _gauge("namespace_pending_jobs", "Pending jobs by namespace.", (*labels, "job_namespace"), by_namespace)
    yield _gauge("oldest_wait_seconds", "The longest wait of a pending job.", ("queue",), oldest)


def _stalls(state: ServiceState, report: Report) -> Iterator[GaugeMetricFamily]:
    stalled = stall_seconds(report, state.history.last_start if state.history else None)
    meaning = "Time for which no job has started, although one waits for which the nodes have room."
    yield _gauge("stall_seconds", meaning, (), {} if stalled is None else {(): stalled})
    unknown = {(queue,): seconds for queue, seconds in unknown_seconds(report, state.unknown_since).items()}
    yield _gauge(
        "unknown_seconds", "The longest time for which one job's outlook has been unknown.", ("queue",), unknown
    )
    if state.history:
        most = {(queue,): times for queue, times in state.history.most_evictions.items()}
        yield _gauge("most_evictions", "The most evictions of any one job in the last hour.", ("queue",), most)


def _quotas(report: Report) -> Iterator[GaugeMetricFamily]:
    for figure, meaning in _QUOTA_FIGURES.items():
        values: dict[tuple[str, ...], float] = {
            (row.cluster_queue, row.flavor, row.resource): _base_units(row.resource, getattr(row, figure))
            for row in report.kueue.queues
        }
        labels = ("cluster_queue", "flavor", "resource")
        yield _gauge(f"quota_{figure}", f"{meaning}, in cores, bytes or devices.", labels, values)
    for figure in ("deserved", "allocated", "limit"):
        known = ((row, amount) for row in report.volcano.rows if (amount := getattr(row, figure)) is not None)
        values = {(row.queue, row.resource): _base_units(row.resource, amount) for row, amount in known}
        meaning = f"A Volcano queue's {figure} amount, in cores, bytes or devices."
        yield _gauge(f"volcano_queue_{figure}", meaning, ("queue", "resource"), values)


def _devices(report: Report) -> GaugeMetricFamily:
    counts: dict[tuple[str, ...], float] = {
        (kind, state): 0 for kind in {device.kind for device in device_states(report.index)} for state in DeviceState
    }
    for device, state in device_states(report.index).items():
        counts[device.kind, state] += 1
    return _gauge("devices", "The devices that drivers publish for resource claims.", ("resource", "state"), counts)


def _pools(report: Report) -> Iterator[GaugeMetricFamily]:
    every = pools(report.index)
    coming = {(pool.name,): len(pool.coming) for pool in every}
    yield _gauge(
        "pool_nodes_coming", "Nodes that an autoscaler has launched and that are not usable yet.", ("pool",), coming
    )
    limits = {(pool.name, r): _base_units(r, limit) for pool in every for r, limit in pool.limits.items()}
    used = {(pool.name, r): _base_units(r, pool.used.get(r, 0)) for pool in every for r in pool.limits}
    labels = ("pool", "resource")
    yield _gauge("pool_limit", "A node pool's limit, in nodes, cores, bytes or devices.", labels, limits)
    yield _gauge("pool_used", "What a node pool counts against that limit.", labels, used)


def _workers(report: Report) -> GaugeMetricFamily:
    names = [cluster.name for cluster in report.snapshot.all(MultiKueueCluster)]
    lost = inactive_workers(report.snapshot, names)
    active = {(name,): name not in lost for name in names}
    return _gauge("worker_cluster_active", "1 while the MultiKueue manager reaches this worker.", ("worker",), active)


def _idle_gpus(report: Report) -> GaugeMetricFamily:
    idle = idle_capacity(report)
    pools = {}
    if idle and idle.resource != "cpu":
        pools = {(pool.pool, idle.resource): float(pool.idle.value) for pool in idle.pools if pool.allocatable.value}
    return _gauge("idle_gpus", "GPUs that no pod requests, on nodes in service.", ("pool", "resource"), pools)


def _configuration(report: Report) -> Iterator[GaugeMetricFamily]:
    findings: Counter[tuple[str, ...]] = Counter(
        (f.code, FINDINGS[f.code].severity, _flag(f.acknowledged)) for f in report.findings.found
    )
    yield _gauge("findings", "Problems in the configuration.", ("code", "severity", "acknowledged"), findings)
    snapshot = report.snapshot
    unread: dict[tuple[str, ...], float] = {
        (resource_name(kind), coverage.state): 1
        for kind, coverage in snapshot.kinds.items()
        if not snapshot.complete(kind)
    }
    yield _gauge("kind_incomplete", "1 for each kind that was not read in full.", ("kind", "state"), unread)


def _gauge(name: str, meaning: str, labels: Iterable[str], values: Mapping[Any, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"queuelens_{name}", meaning, labels=list(labels))
    for label_values, value in values.items():
        family.add_metric(label_values, value)
    return family


def _base_units(resource: str, amount: float) -> float:
    return float(amount / 1000 if is_cpu(resource) else amount)


def _flag(value: bool) -> str:
    return str(value).lower()
