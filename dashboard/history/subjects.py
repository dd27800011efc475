"""What history calls a job: the object that its submitter made, so that all pods of a Deployment are one."""

import re
from typing import NamedTuple

from dashboard.diagnosis.job import Job, kueue_group_name
from dashboard.model.kinds import kind_of
from dashboard.model.meta import Object, OwnerReference, make_ref
from dashboard.model.owners import LeaderWorkerSet
from dashboard.model.snapshot import Snapshot
from dashboard.placement.requests import pod_requests

SERVICE_KINDS = ("Deployment", "ReplicaSet", "StatefulSet")
_SERIAL = re.compile(r"[-.][a-z]*\d[a-z\d]*(?=[-.]|$)|\d+$")


class Subject(NamedTuple):
    ref: str
    uid: str = ""
    """It tells a job from an earlier one of the same name. It is empty where no one object stands for the job."""


def subject_of(snapshot: Snapshot, job: Job) -> Subject | None:
    """Returns None for a node's own pods, and for what is left of a job that has been deleted."""
    pod = job.pods[0] if job.pods else None
    if not (job.owners[1:] or isinstance(job.owner, LeaderWorkerSet) or (pod and kueue_group_name(pod))):
        if job.owner:
            return Subject(job.owner.ref, "" if job.owner.KIND in SERVICE_KINDS else job.owner.uid)
        made = job.workload or job.group
        if owner := job.absent_owner or (pod.controller if pod else made.controller if made else None):
            ref = make_ref(owner.kind, job.namespace, owner.name)
            if owner.kind == "ReplicaSet" and pod and (revision := pod.labels.get("pod-template-hash")):
                return Subject(make_ref("Deployment", job.namespace, owner.name.removesuffix(f"-{revision}")))
            if owner.kind in SERVICE_KINDS:
                return Subject(ref)
            kind = kind_of(owner.api_version, owner.kind)
            if owner.kind in ("DaemonSet", "Node") or (kind and _is_gone(snapshot, kind, owner, job.namespace)):
                return None
            return Subject(ref, owner.uid)
    namespace, kind_name, name = job.id
    uid = pod.uid if pod and kind_name == "Pod" else ""
    return Subject(make_ref(kind_name.partition(".")[0], namespace, name), uid)


def _is_gone(snapshot: Snapshot, kind: type[Object], owner: OwnerReference, namespace: str) -> bool:
    found = snapshot.get(kind, owner.name, namespace)
    return found.uid != owner.uid if found else snapshot.lacks(kind, owner.name, namespace)


def family_of(ref: str) -> str:
    """Returns the ref without the numbers and hashes that tell one run from the next: `Job/team-a/bert-eval`."""
    where, _, name = ref.rpartition("/")
    return f"{where}/{_SERIAL.sub('', name)}"


def shape_of(job: Job) -> str:
    """Returns the job's size as text: how many pods it needs, and what one of them requests."""
    requests = pod_requests(job.pods[0]) if job.pods else {}
    return f"{job.minimum} × " + ",".join(f"{resource}={amount}" for resource, amount in sorted(requests.items()))
