"""Builds a lesson's cluster. Nothing here is marked as admitted or bound: only the replay does that."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TypeVar

import msgspec

from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.report import Report, analyse
from dashboard.diagnosis.schedulers.kueue.derivation import derivations
from dashboard.model.codec import Json, from_builtins
from dashboard.model.core import ConfigMap, Namespace, Node
from dashboard.model.kinds import KINDS
from dashboard.model.kueue import QUEUE_NAME, ClusterQueue, Cohort, LocalQueue, ResourceFlavor
from dashboard.model.meta import Object
from dashboard.model.owners import BatchJob
from dashboard.model.pod import Pod
from dashboard.model.snapshot import Coverage, Origin, Snapshot, Source, State, by_key
from dashboard.quota.kueue.tree import Pair
from dashboard.whatif.compare import what_if
from dashboard.whatif.edit import create
from dashboard.whatif.submission import submitted

T = TypeVar("T", bound=Object)

GPU = "nvidia.com/gpu"
CPUS, GPUS = Pair("default", "cpu"), Pair("default", GPU)
_NAMESPACE = "lesson"
_NOW = datetime(2026, 1, 1, tzinfo=UTC)


def cluster(*objects: Object) -> Report:
    """These objects are all that there is."""
    everything = by_key([record(Namespace, "v1", _NAMESPACE), *objects])
    return analyse(
        Snapshot(_NOW, Source(Origin.DEMO, "lesson"), everything, dict.fromkeys(KINDS, Coverage(State.READ)))
    )


def kueue_cluster(*objects: Object) -> Report:
    """With one flavor, and a LocalQueue for each ClusterQueue."""
    local = [
        namespaced(LocalQueue, "v1beta2", each.name, spec={"clusterQueue": each.name})
        for each in objects
        if isinstance(each, ClusterQueue)
    ]
    return cluster(record(ResourceFlavor, "v1beta2", GPUS.flavor), *local, *objects)


def submit(report: Report, objects: Iterable[Object]) -> Report:
    """The cluster once the schedulers have done all they can with these new objects."""
    return what_if(report, create(submitted(report.snapshot, obj, place) for place, obj in enumerate(objects))).after


def record(kind: type[T], version: str, name: str, meta: Json | None = None, **body: object) -> T:
    metadata = {"name": name, "uid": f"{kind.KIND}-{name}", "creationTimestamp": _NOW.isoformat(), **(meta or {})}
    api_version = f"{kind.GROUP}/{version}".removeprefix("/")
    return from_builtins(kind, {"apiVersion": api_version, "kind": kind.KIND, "metadata": metadata, **body})


def namespaced(kind: type[T], version: str, name: str, meta: Json | None = None, **body: object) -> T:
    return record(kind, version, name, {"namespace": _NAMESPACE, **(meta or {})}, **body)


def node(name: str, cpus: int = 64, gpus: int = 0) -> Node:
    room = {"cpu": cpus, "memory": "256Gi", "pods": 110} | ({GPU: gpus} if gpus else {})
    ready = {"type": "Ready", "status": "True"}
    return record(Node, "v1", name, status={"capacity": room, "allocatable": room, "conditions": [ready]})


def config_map(namespace: str, name: str, file: str, settings: Json) -> ConfigMap:
    return record(ConfigMap, "v1", name, {"namespace": namespace}, data={file: msgspec.json.encode(settings).decode()})


def cluster_queue(
    name: str, pair: Pair, nominal: int, parent: str = "", spec: Json | None = None, **limits: int | None
) -> ClusterQueue:
    written = {"cohortName": parent, "namespaceSelector": {}, **_quota(pair, nominal, limits), **(spec or {})}
    return record(ClusterQueue, "v1beta2", name, spec=written)


def cohort(name: str, pair: Pair, nominal: int, parent: str = "", **limits: int | None) -> Cohort:
    return record(Cohort, "v1beta2", name, spec={"parentName": parent, **_quota(pair, nominal, limits)})


def small_jobs(queue: str, count: int, pair: Pair) -> list[BatchJob]:
    """Each is one pod that asks for one core or device."""
    spec = {"suspend": True, "template": {"spec": _pod_spec({pair.resource: 1})}}
    meta = {"labels": {QUEUE_NAME: queue}}
    return [namespaced(BatchJob, "v1", f"{queue}-{n:02}", meta, spec=spec) for n in range(1, count + 1)]


def pods(name: str, count: int, requests: Json, meta: Json | None = None, **spec: object) -> list[Pod]:
    body = _pod_spec(requests) | spec
    return [namespaced(Pod, "v1", f"{name}-{n:02}", meta, spec=body) for n in range(1, count + 1)]


def running(report: Report, prefix: str) -> int:
    """How many of the jobs whose names start so."""
    return sum(job.name.startswith(prefix) and now is Progress.RUNNING for job, now in report.index.progress.items())


def why_pending(report: Report, prefix: str, lead: str = "The next job waits.") -> list[str]:
    """The verdict on the first of them, if any is pending."""
    return [f"{lead} {each.cause.summary}" for each in report.verdicts if each.job.name.startswith(prefix)][:1]


def why_ceiling(report: Report, queue: str, pair: Pair) -> str:
    ceiling, *_ = derivations(report.index, f"ClusterQueue/{queue}", *pair)
    return f"The ceiling of {queue} is {ceiling.sentence}"


def _quota(pair: Pair, nominal: int, limits: dict[str, int | None]) -> Json:
    written = {f"{kind}Limit": limit for kind, limit in limits.items() if limit is not None}
    flavor = {"name": pair.flavor, "resources": [{"name": pair.resource, "nominalQuota": nominal, **written}]}
    return {"resourceGroups": [{"coveredResources": [pair.resource], "flavors": [flavor]}]}


def _pod_spec(requests: Json) -> Json:
    return {"containers": [{"name": "main", "resources": {"requests": requests, "limits": requests}}]}
