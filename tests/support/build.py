"""Builders of plain Kubernetes objects, so that a case states only what matters to it."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from dashboard.diagnosis.report import analyse
from dashboard.model.codec import from_builtins
from dashboard.model.kinds import kind_of
from dashboard.model.snapshot import Origin, Source
from dashboard.sources.file_coverage import infer_snapshot

NOW = datetime(2026, 1, 1, 12, tzinfo=UTC)
GPU = "nvidia.com/gpu"


def ago(seconds):
    return (NOW - timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def resources(**amounts):
    """`gpu` stands for nvidia.com/gpu."""
    return {GPU if name == "gpu" else name: str(amount) for name, amount in amounts.items()}


def obj(api_version, kind, name, namespace="", *, labels=None, annotations=None, owner=None, age=10, **body):
    metadata = {"name": name, "uid": f"uid-{kind}-{namespace}-{name}", "creationTimestamp": ago(age)}
    metadata |= {"namespace": namespace} if namespace else {}
    metadata |= {"labels": labels} if labels else {}
    metadata |= {"annotations": annotations} if annotations else {}
    if owner:
        reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True}
        metadata["ownerReferences"] = [reference | {key: owner["metadata"][key] for key in ("name", "uid")}]
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def condition(name, status="True", reason="", message="", age=5):
    return {"type": name, "status": status, "reason": reason, "message": message, "lastTransitionTime": ago(age)}


def namespace(name, labels=None, age=10):
    return obj("v1", "Namespace", name, labels={"kubernetes.io/metadata.name": name, **(labels or {})}, age=age)


def node(name, *, labels=None, taints=(), cordoned=False, ready=True, pods=110, **amounts):
    room = resources(pods=pods, **amounts)
    return obj(
        "v1",
        "Node",
        name,
        labels={"kubernetes.io/hostname": name, **(labels or {})},
        spec={"taints": list(taints), "unschedulable": cordoned},
        status={"capacity": room, "allocatable": room, "conditions": [condition("Ready", str(ready))]},
    )


def lease(name, age, ns="kube-system", seconds=15, labels=None):
    """Last renewed `age` seconds ago."""
    spec = {"renewTime": ago(age), "leaseDurationSeconds": seconds}
    return obj("coordination.k8s.io/v1", "Lease", name, ns, labels=labels, age=86400, spec=spec)


def api_server_lease(age=0):
    """It shows when a dump's Leases were listed."""
    return lease("apiserver-1", age, seconds=3600, labels={"apiserver.kubernetes.io/identity": "kube-apiserver"})


def pod_spec(spec=None, **amounts):
    """One container with these requests; `spec` adds or replaces fields."""
    return {"containers": [{"name": "main", "resources": {"requests": resources(**amounts)}}], **(spec or {})}


def pod(name, ns="team", *, on=None, phase=None, spec=None, status=None, meta=None, **amounts):
    """Running if it is `on` a node, else Pending. `meta` has the keywords of `obj`."""
    body = pod_spec(spec, **amounts) | ({"nodeName": on} if on else {})
    state = {"phase": phase or ("Running" if on else "Pending"), **(status or {})}
    return obj("v1", "Pod", name, ns, spec=body, status=state, **(meta or {}))


def batch_job(name, ns="team", *, count=1, suspend=False, spec=None, pod_meta=None, meta=None, **amounts):
    template = {"metadata": pod_meta or {}, "spec": pod_spec(spec, **amounts)}
    body = {"parallelism": count, "completions": count, "suspend": suspend, "template": template}
    return obj("batch/v1", "Job", name, ns, spec=body, **(meta or {}))


def paste(*objects):
    """A Snapshot of just these objects: a kind with no object is unknown."""
    decoded = [from_builtins(kind, o) for o in objects if (kind := kind_of(o["apiVersion"], o["kind"]))]
    return infer_snapshot(decoded, Source(Origin.FILES, "test", Counter(o["kind"] for o in objects)))


def listing(*objects):
    """A Snapshot of a whole cluster at NOW, with the namespace `team`."""
    return paste(namespace("kube-system", age=0), namespace("team"), *objects)


def verdict_for(snapshot, name):
    (verdict,) = [verdict for verdict in analyse(snapshot).verdicts if verdict.job.name == name]
    return verdict


def finding_refs(snapshot, code):
    return [finding.ref for finding in analyse(snapshot).findings.found if finding.code == code]


def index_of(snapshot):
    return analyse(snapshot).index
