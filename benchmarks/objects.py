"""Kubernetes objects with the bulk of real ones: a pod is about 5 KB of compact JSON."""

import random
import uuid
from datetime import datetime, timedelta
from typing import Any

Json = dict[str, Any]
POOL = "example.com/pool"
GPU = "nvidia.com/gpu"
_IMAGE = "registry.example.com/ml/runtime:3.2"
_MOUNTS = ("data", "checkpoints", "scratch", "shm")


class Factory:
    def __init__(self, seed: int, now: datetime) -> None:
        self.random = random.Random(seed)
        self._now = now

    def ago(self, seconds: int) -> str:
        return (self._now - timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")

    def hex(self, digits: int) -> str:
        return f"{self.random.getrandbits(4 * digits):0{digits}x}"

    def condition(self, name: str, status: str = "True", reason: str = "", message: str = "", age: int = 30) -> Json:
        written = {"type": name, "status": status, "reason": reason, "message": message}
        return {"lastTransitionTime": self.ago(age), **{key: value for key, value in written.items() if value}}

    def object(
        self, api_version: str, kind: str, name: str, namespace: str = "", *, age: int = 86400, **body: Any
    ) -> Json:
        """`labels`, `annotations` and `owner` go to the metadata."""
        metadata = {
            "creationTimestamp": self.ago(age),
            "name": name,
            "namespace": namespace,
            "resourceVersion": str(self.random.randrange(10**8)),
            "uid": str(uuid.UUID(int=self.random.getrandbits(128), version=4)),
            "labels": body.pop("labels", None),
            "annotations": body.pop("annotations", None),
        }
        if owner := body.pop("owner", None):
            identity = {key: owner["metadata"][key] for key in ("name", "uid")}
            kind_of_owner = {"apiVersion": owner["apiVersion"], "kind": owner["kind"]}
            metadata["ownerReferences"] = [
                {**kind_of_owner, **identity, "controller": True, "blockOwnerDeletion": True}
            ]
        return {"apiVersion": api_version, "kind": kind, "metadata": {k: v for k, v in metadata.items() if v}, **body}

    def node(self, name: str, pool: str, rack: int, room: dict[str, str]) -> Json:
        labels = {
            "kubernetes.io/hostname": name,
            "kubernetes.io/arch": "amd64",
            "kubernetes.io/os": "linux",
            "topology.kubernetes.io/zone": f"zone-{rack % 3}",
            "example.com/rack": f"rack-{rack}",
            POOL: pool,
        }
        calm = [
            self.condition(f"{kind}Pressure", "False", "KubeletIsFine", age=9000) for kind in ("Memory", "Disk", "PID")
        ]
        status = {
            "allocatable": {"pods": "110", **room},
            "capacity": {"pods": "110", **room},
            "conditions": [*calm, self.condition("Ready", reason="KubeletReady", age=9000)],
            "images": [{"names": [f"{_IMAGE}@sha256:{self.hex(64)}"], "sizeBytes": 10**9} for _ in range(20)],
        }
        return self.object("v1", "Node", name, labels=labels, spec={}, status=status)

    def pod_spec(self, pool: str, requests: dict[str, str], *, guaranteed: bool = False, **fields: Any) -> Json:
        limits = {name: amount for name, amount in requests.items() if guaranteed or "/" in name}
        container = {
            "name": "main",
            "image": _IMAGE,
            "imagePullPolicy": "IfNotPresent",
            "command": ["python", "-m", "torch.distributed.run"],
            "args": [f"--{flag}={self.hex(12)}" for flag in ("run-id", "dataset", "config", "resume-from")],
            "env": [{"name": f"TRAINING_SETTING_{i}", "value": self.hex(32)} for i in range(24)],
            "resources": {"requests": requests, "limits": limits},
            "terminationMessagePath": "/dev/termination-log",
            "terminationMessagePolicy": "File",
            "volumeMounts": [{"name": name, "mountPath": f"/mnt/{name}"} for name in _MOUNTS],
        }
        return {
            "containers": [container],
            "dnsPolicy": "ClusterFirst",
            "nodeSelector": {POOL: pool},
            "restartPolicy": "Never",
            "schedulerName": "default-scheduler",
            "securityContext": {"runAsNonRoot": True, "runAsUser": 1000},
            "terminationGracePeriodSeconds": 30,
            "volumes": [{"name": name, "emptyDir": {}} for name in _MOUNTS],
            **fields,
        }

    def pod(self, name: str, namespace: str, spec: Json, node: str | None, **metadata: Any) -> Json:
        """Running on `node`, or refused by its scheduler."""
        resources = spec["containers"][0]["resources"]
        tolerations = [
            {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
            for key in ("not-ready", "unreachable")
        ]
        spec = {**spec, "priority": 0, "preemptionPolicy": "PreemptLowerPriority", "tolerations": tolerations}
        status: Json = {"qosClass": "Guaranteed" if resources["requests"] == resources["limits"] else "Burstable"}
        if node is None:
            refusal = self.condition("PodScheduled", "False", "Unschedulable", "0/N nodes are available.")
            status |= {"phase": "Pending", "conditions": [refusal]}
        else:
            spec["nodeName"] = node
            status |= self._running(resources)
        return self.object("v1", "Pod", name, namespace, spec=spec, status=status, **metadata)

    def _running(self, resources: Json) -> Json:
        steps = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
        address = "10." + ".".join(str(self.random.randrange(1, 255)) for _ in range(3))
        container = {
            "name": "main",
            "image": _IMAGE,
            "imageID": f"{_IMAGE}@sha256:{self.hex(64)}",
            "containerID": f"containerd://{self.hex(64)}",
            "ready": True,
            "started": True,
            "restartCount": 0,
            "state": {"running": {"startedAt": self.ago(30)}},
            "lastState": {},
            "resources": resources,
            "allocatedResources": resources["requests"],
            "volumeMounts": [{"name": name, "mountPath": f"/mnt/{name}"} for name in _MOUNTS],
        }
        return {
            "phase": "Running",
            "conditions": [{"lastProbeTime": None, **self.condition(step)} for step in steps],
            "containerStatuses": [container],
            "podIP": address,
            "podIPs": [{"ip": address}],
            "startTime": self.ago(30),
        }
