"""Karpenter's kinds, and the requests through which Kueue asks an autoscaler for nodes."""

from dashboard.model.meta import Object, Record, Requirement, Status
from dashboard.model.pod import Taint
from dashboard.model.quantity import Quantities

NODE_POOL_LABEL = "karpenter.sh/nodepool"


class NodeClaimSpec(Record, frozen=True):
    """Startup taints are left out, because Karpenter expects no pod to tolerate them."""

    requirements: tuple[Requirement, ...] = ()
    taints: tuple[Taint, ...] = ()


class TemplateMeta(Record, frozen=True):
    labels: dict[str, str] = {}


class NodeClaimTemplate(Record, frozen=True):
    metadata: TemplateMeta = TemplateMeta()
    spec: NodeClaimSpec = NodeClaimSpec()


class NodePoolSpec(Record, frozen=True):
    template: NodeClaimTemplate = NodeClaimTemplate()
    limits: Quantities = {}
    replicas: int | None = None
    """A static pool has this many nodes, whatever pods wait."""


class NodePoolStatus(Status, frozen=True):
    resources: Quantities = {}


class NodePool(Object, frozen=True):
    GROUP, KIND, PLURAL, NAMESPACED = "karpenter.sh", "NodePool", "nodepools", False

    spec: NodePoolSpec = NodePoolSpec()
    status: NodePoolStatus = NodePoolStatus()


class NodeClaimStatus(Status, frozen=True):
    capacity: Quantities = {}
    allocatable: Quantities = {}


class NodeClaim(Object, frozen=True):
    GROUP, KIND, PLURAL, NAMESPACED = "karpenter.sh", "NodeClaim", "nodeclaims", False

    status: NodeClaimStatus = NodeClaimStatus()

    @property
    def coming(self) -> bool:
        """Its machine runs, but is no usable node yet. The Node may be Ready already, and lack its devices."""
        return not self.terminating and self.status.is_true("Launched") and not self.status.is_true("Initialized")


class ProvisioningSpec(Record, frozen=True):
    provisioning_class_name: str = ""

    @property
    def adds_nodes(self) -> bool:
        return bool(self.provisioning_class_name) and not self.provisioning_class_name.startswith("check-capacity")


class ProvisioningRequest(Object, frozen=True):
    GROUP, KIND, PLURAL = "autoscaling.x-k8s.io", "ProvisioningRequest", "provisioningrequests"

    spec: ProvisioningSpec = ProvisioningSpec()
    status: Status = Status()


class ProvisioningRequestConfig(Object, frozen=True):
    GROUP, KIND, PLURAL, NAMESPACED = "kueue.x-k8s.io", "ProvisioningRequestConfig", "provisioningrequestconfigs", False

    spec: ProvisioningSpec = ProvisioningSpec()
