"""A pod's QoS class, and what follows from it: whether the kubelet gives the pod anything for itself alone."""

from enum import StrEnum

from dashboard.model.pod import Pod, PodSpec, Resources
from dashboard.model.quantity import NANO


class Qos(StrEnum):
    GUARANTEED = "Guaranteed"
    BURSTABLE = "Burstable"
    BEST_EFFORT = "BestEffort"


_QOS = {qos.value: qos for qos in Qos}


def is_extended(resource: str) -> bool:
    return "/" in resource and "kubernetes.io/" not in resource


def qos_of(spec: PodSpec) -> Qos:
    """Mirrors Kubernetes `ComputePodQOS`. A missing request takes the limit."""
    if spec.resources and _names_cpu_or_memory(spec.resources):
        parts = [spec.resources]
    else:
        parts = [container.resources for container in (*spec.init_containers, *spec.containers)]
    if not any(map(_names_cpu_or_memory, parts)):
        return Qos.BEST_EFFORT
    guaranteed = all(
        (limit := part.limits.get(resource)) and limit.nano and part.requests.get(resource, limit) == limit
        for part in parts
        for resource in ("cpu", "memory")
    )
    return Qos.GUARANTEED if guaranteed else Qos.BURSTABLE


def pod_qos(pod: Pod) -> Qos:
    return _QOS.get(pod.status.qos_class) or qos_of(pod.spec)


def pins_cpus(pod: Pod) -> bool:
    """Whether a container of the running pod has CPUs to itself."""
    if pod_qos(pod) is not Qos.GUARANTEED:
        return False
    lasting = (*pod.spec.containers, *(c for c in pod.spec.init_containers if c.is_sidecar))
    return any((cpu := c.resources.limits.get("cpu")) and cpu.nano and cpu.nano % NANO == 0 for c in lasting)


def asks_for_devices(pod: Pod) -> bool:
    containers = (*pod.spec.init_containers, *pod.spec.containers)
    return any(is_extended(r) and q.nano for c in containers for r, q in c.resources.requests.items())


def _names_cpu_or_memory(resources: Resources) -> bool:
    return any(r in side and side[r].nano for side in (resources.requests, resources.limits) for r in ("cpu", "memory"))
