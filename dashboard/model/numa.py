"""NodeResourceTopology, v1alpha1 and v1alpha2. It has no spec or status."""

from dashboard.model.meta import Object, Record
from dashboard.model.quantity import Quantity


class Attribute(Record, frozen=True):
    name: str = ""
    value: str = ""


class ZoneResource(Record, frozen=True):
    name: str
    capacity: Quantity
    allocatable: Quantity
    available: Quantity


class ReportedZone(Record, frozen=True):
    name: str = ""
    type: str = ""
    resources: tuple[ZoneResource, ...] = ()


class NodeResourceTopology(Object, frozen=True):
    GROUP, KIND, PLURAL, NAMESPACED = "topology.node.k8s.io", "NodeResourceTopology", "noderesourcetopologies", False

    attributes: tuple[Attribute, ...] = ()
    topology_policies: tuple[str, ...] = ()
    zones: tuple[ReportedZone, ...] = ()

    def attribute(self, name: str) -> str | None:
        return next((attribute.value for attribute in self.attributes if attribute.name == name), None)
