"""Claimed devices on the GPU pool: its running pods hold them, and further pods wait for two on one node."""

from collections import Counter
from collections.abc import Iterable, Iterator

from benchmarks.objects import Factory, Json

API = "resource.k8s.io/v1"
_GPUS, _NICS = "gpu.example.com", "nic.example.com"
_PER_NODE = 8
_HANDED_OUT = [(driver, n) for n in range(_PER_NODE - 1) for driver in (_GPUS, _NICS)]
"""One of each stays free on every node."""
_SELECTORS = 20
_DEVICES_PER_WAITING_POD = 50


class ClaimedDevices:
    def __init__(self, make: Factory, count: int, nodes: list[str], causes: dict[str, str]) -> None:
        self._make, self._count, self._causes = make, count, causes
        self._nodes = nodes[: -(-count // len(_HANDED_OUT))]

    def among(self, objects: Iterable[Json]) -> Iterator[Json]:
        """The objects, with a claim of one device for each of the first pods on those nodes, and then the rest."""
        held = Counter(dict.fromkeys(self._nodes, 0))
        for obj in objects:
            node = obj["spec"].get("nodeName") if obj["kind"] == "Pod" else None
            if node in held and held[node] < len(_HANDED_OUT):
                yield self._claim(obj, *_HANDED_OUT[held[node]])
                held[node] += 1
            yield obj
        for driver in (_GPUS, _NICS) if self._count else ():
            yield self._make.object(API, "DeviceClass", driver, spec=_selecting(f"device.driver == '{driver}'"))
            yield from (self._slice(driver, node) for node in self._nodes)
        yield from self._waiting()

    def _claim(self, pod: Json, driver: str, number: int) -> Json:
        meta, node = pod["metadata"], pod["spec"]["nodeName"]
        name = f"{meta['name']}-device-{self._make.hex(5)}"
        pod["spec"]["resourceClaims"] = [{"name": "device", "resourceClaimTemplateName": driver}]
        pod["status"]["resourceClaimStatuses"] = [{"name": "device", "resourceClaimName": name}]
        result = {"request": "device", "driver": driver, "pool": node, "device": f"device-{number}"}
        term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
        status = {
            "allocation": {"devices": {"results": [result]}, "nodeSelector": {"nodeSelectorTerms": [term]}},
            "reservedFor": [{"resource": "pods", "name": meta["name"], "uid": meta["uid"]}],
        }
        spec = _asking(driver, 1, {})
        return self._make.object(API, "ResourceClaim", name, meta["namespace"], owner=pod, spec=spec, status=status)

    def _slice(self, driver: str, node: str) -> Json:
        devices = [
            {
                "name": f"device-{n}",
                "attributes": {
                    "productName": {"string": "Example 100 80GB"},
                    "driverVersion": {"version": "570.172.8"},
                    "numaNode": {"int": n // 4},
                    "pcieBusID": {"string": f"0000:{n}1:00.0"},
                    "resource.kubernetes.io/pcieRoot": {"string": f"pci0000:{n // 2}0"},
                    "uuid": {"string": self._make.hex(32)},
                },
                "capacity": {"memory": {"value": "81559Mi"}},
            }
            for n in range(_PER_NODE)
        ]
        pool = {"name": node, "generation": 1, "resourceSliceCount": 1}
        spec = {"driver": driver, "nodeName": node, "pool": pool, "devices": devices}
        return self._make.object(API, "ResourceSlice", f"{node}-{driver}", spec=spec)

    def _waiting(self) -> Iterator[Json]:
        for n in range(self._count // _DEVICES_PER_WAITING_POD):
            name, least = f"claimant-{n}", n % _SELECTORS + 1
            large = _selecting(f"device.capacity['{_GPUS}'].memory.isGreaterThan(quantity('{least}Gi'))")
            yield self._make.object(API, "ResourceClaim", name, "services", spec=_asking(_GPUS, 2, large))
            claims = [{"name": "gpus", "resourceClaimName": name}]
            yield self._make.pod(
                name, "services", self._make.pod_spec("gpu", {"cpu": "1"}, resourceClaims=claims), None
            )
            self._causes[f"services/{name}"] = "node/fragmented"


def _selecting(expression: str) -> Json:
    return {"selectors": [{"cel": {"expression": expression}}]}


def _asking(driver: str, count: int, selectors: Json) -> Json:
    exactly = {"deviceClassName": driver, "allocationMode": "ExactCount", "count": count, **selectors}
    return {"devices": {"requests": [{"name": "device", "exactly": exactly}]}}
