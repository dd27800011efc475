"""The pod fingerprint, by which a NodeResourceTopology says which pods its figures count."""

from collections.abc import Iterable, Iterator, Sequence

from xxhash import xxh64_hexdigest, xxh64_intdigest

from dashboard.model.numa import NodeResourceTopology
from dashboard.model.pod import Pod
from dashboard.model.qos import Qos, asks_for_devices, pins_cpus, pod_qos

ATTRIBUTE = "nodeTopologyPodsFingerprint"
ANNOTATION = "topology.node.k8s.io/fingerprint"
_PREFIX = "pfp0v001"


def fingerprint(pods: Iterable[tuple[str, str]]) -> str:
    """Of pods as (namespace, name). Mirrors podfingerprint v0.2.2 `Fingerprint.Sign`."""
    hashes = sorted(xxh64_intdigest(name.encode(), xxh64_intdigest(namespace.encode())) for namespace, name in pods)
    return _PREFIX + xxh64_hexdigest(b"".join(each.to_bytes(8, "little") for each in hashes))


def reported_fingerprint(nrt: NodeResourceTopology) -> str:
    """Empty if there is none in the one format that is known."""
    written = nrt.attribute(ATTRIBUTE) or nrt.annotations.get(ANNOTATION, "")
    return written if written.startswith(_PREFIX) else ""


def counted_pods(nrt: NodeResourceTopology, pods: Sequence[Pod]) -> list[Pod] | None:
    """Of all the pods bound to the node, those that the reported fingerprint stands for. None if no set matches."""
    reported = reported_fingerprint(nrt)
    for listed in listings(nrt, pods):
        if fingerprint((pod.namespace, pod.name) for pod in listed) == reported:
            return listed
    return None


def listings(nrt: NodeResourceTopology, pods: Sequence[Pod]) -> Iterator[list[Pod]]:
    """What the exporter may have counted: kubelet versions differ on pending and finished pods."""
    pools = [pods]
    if nrt.attribute("nodeTopologyPodsFingerprintMethod") == "with-exclusive-resources":
        pools = [
            [pod for pod in pods if pod_qos(pod) is Qos.GUARANTEED or asks_for_devices(pod)],
            [pod for pod in pods if pins_cpus(pod) or asks_for_devices(pod)],
        ]
    for phases in (("Running",), ("Running", "Pending")):
        yield from ([pod for pod in pool if pod.status.phase in phases] for pool in pools)
    yield from ([pod for pod in pool if pod.status.phase != "Pending"] for pool in pools)
    yield from map(list, pools)
