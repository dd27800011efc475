"""Volcano's numa-aware plugin. It reads Numatopology objects, and aligns only Guaranteed pods' whole CPUs."""

import re
from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from dashboard.model.pod import PodSpec
from dashboard.model.qos import Qos, qos_of
from dashboard.model.quantity import NANO
from dashboard.model.volcano import Numatopology

_CPU_RANGE = re.compile(r"(\d{1,6})(?:-(\d{1,6}))?")


class CpuZones(Struct, frozen=True):
    """One node's zones, in whole CPUs."""

    policy: str
    """Empty where the kubelet pins no CPUs."""
    sizes: tuple[int, ...]
    usable: tuple[int, ...]
    """With no pod on the node: the size less the reserved CPUs."""
    free: tuple[int, ...]

    @classmethod
    def of(cls, topology: Numatopology) -> "CpuZones":
        spec = topology.spec
        cpus = {
            int(cpu): detail for cpu, detail in spec.cpu_detail.items() if _CPU_RANGE.fullmatch(cpu) and cpu.isdecimal()
        }
        written = spec.numares["cpu"].allocatable if "cpu" in spec.numares else ""
        ranges = [range(int(first), int(last or first) + 1) for first, last in _CPU_RANGE.findall(written)]
        reserved = -(-spec.res_reserved["cpu"].nano // NANO) if "cpu" in spec.res_reserved else 0
        # The plugin takes the reserved CPUs from the first cores, as the kubelet does.
        usable = sorted(cpus, key=lambda cpu: (cpus[cpu].socket, cpus[cpu].core, cpu))[reserved:]
        zones = sorted({detail.numa for detail in cpus.values()})

        def by_zone(ids: Iterable[int]) -> tuple[int, ...]:
            counts = Counter(cpus[cpu].numa for cpu in ids)
            return tuple(counts[zone] for zone in zones)

        static = spec.policies.get("CPUManagerPolicy") == "static"
        return cls(
            spec.policies.get("TopologyManagerPolicy", "") if static else "",
            by_zone(cpus),
            by_zone(usable),
            by_zone(cpu for cpu in usable if any(cpu in span for span in ranges)),
        )

    @property
    def enforced(self) -> bool:
        return self.policy in ("single-numa-node", "restricted") and bool(self.sizes)

    def width(self, cpus: int) -> int:
        """How many zones a container may span: one, or under `restricted` the fewest that could ever hold it."""
        if self.policy == "single-numa-node":
            return 1
        sizes = sorted(self.sizes, reverse=True)
        return next((count for count in range(1, len(sizes)) if sum(sizes[:count]) >= cpus), len(sizes))

    def most_for(self, cpus: int, *, emptied: bool = False) -> int:
        """The most CPUs that a container of this size could get at once."""
        return sum(sorted(self.usable if emptied else self.free, reverse=True)[: self.width(cpus)])

    def admits(self, containers: Iterable[int], *, emptied: bool = False) -> bool:
        """Mirrors v1.15.1 `plugins/numaaware`: each container in turn, into the first zone that fits."""
        free = list(self.usable if emptied else self.free)
        for cpus in containers if self.enforced else ():
            width, roomiest = self.width(cpus), sorted(range(len(free)), key=lambda zone: -free[zone])
            first = [zone for zone in range(len(free)) if free[zone] >= cpus][:1]
            left = cpus
            for zone in first or roomiest[:width]:
                taken = min(left, free[zone])
                free[zone] -= taken
                left -= taken
            if left:
                return False
        return True


def pinned_cpus(spec: PodSpec) -> tuple[int, ...]:
    """Of each container that the plugin aligns."""
    if qos_of(spec) is not Qos.GUARANTEED:
        return ()
    requests = (container.resources.requests.get("cpu") for container in spec.containers)
    return tuple(cpu.nano // NANO for cpu in requests if cpu and cpu.nano and cpu.nano % NANO == 0)
