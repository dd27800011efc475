"""What is asked of the API server for each kind."""

from dataclasses import dataclass
from urllib.parse import quote

from dashboard.model.core import Event, Lease
from dashboard.model.kinds import resource_name
from dashboard.model.meta import Object

# Field selectors have no OR, so the Events in use are what remains without the bulk that every healthy pod causes.
UNUSED_EVENT_REASONS = (
    "Scheduled",
    "Pulling",
    "Pulled",
    "Created",
    "Started",
    "Killing",
    "Unhealthy",
    "AddedInterface",
    "SuccessfulCreate",
    "SuccessfulDelete",
    "ScalingReplicaSet",
    "Completed",
    "SawCompletedJob",
    "LeaderElection",
)

_SELECTORS: dict[type[Object], str] = {
    Event: ",".join(["involvedObject.kind!=Node", *(f"reason!={reason}" for reason in UNUSED_EVENT_REASONS)]),
    Lease: "metadata.namespace!=kube-node-lease",
}


@dataclass(frozen=True, slots=True)
class Target:
    """One list and watch: a kind in the whole cluster, in one namespace, or one object by name."""

    kind: type[Object]
    versions: tuple[str, ...]
    namespace: str = ""
    name: str = ""

    def __str__(self) -> str:
        what = f"{resource_name(self.kind)} {self.name}".rstrip()
        return f"{what} in namespace {self.namespace}" if self.namespace else what

    def api_version(self, version: str) -> str:
        return f"{self.kind.GROUP}/{version}" if self.kind.GROUP else version

    def path(self, version: str) -> str:
        scope = f"/namespaces/{quote(self.namespace, safe='')}" if self.namespace else ""
        return f"/{'apis' if self.kind.GROUP else 'api'}/{self.api_version(version)}{scope}/{self.kind.PLURAL}"

    @property
    def query(self) -> dict[str, str | int]:
        """RBAC takes a selector on `metadata.name` as the name, so `resourceNames` can grant just that object."""
        selector = f"metadata.name={self.name}" if self.name else _SELECTORS.get(self.kind)
        return {"fieldSelector": selector} if selector else {}
