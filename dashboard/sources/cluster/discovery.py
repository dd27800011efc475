"""Which of our kinds a cluster serves, and in which versions. Versions differ between one group's resources."""

from collections.abc import Mapping

from msgspec import Struct

from dashboard.model.kinds import KINDS
from dashboard.model.meta import Object
from dashboard.sources.cluster.api import Api, Refused
from dashboard.sources.errors import SourceError

Served = Mapping[type[Object], tuple[str, ...]]
"""The preferred version first. A kind that is not installed is left out."""

_AGGREGATED = "application/json;g=apidiscovery.k8s.io;v={};as=APIGroupDiscoveryList"
_ACCEPT = ",".join([_AGGREGATED.format("v2"), _AGGREGATED.format("v2beta1"), "application/json"])


class _Resource(Struct):
    resource: str


class _Version(Struct):
    version: str
    resources: list[_Resource] = []
    freshness: str = "Unknown"


class _Name(Struct):
    name: str = ""


class _Group(Struct):
    versions: list[_Version] = []
    metadata: _Name | None = None
    name: str = ""


class _Groups(Struct):
    kind: str
    items: list[_Group] = []
    groups: list[_Group] = []
    """In place of `items` before Kubernetes 1.27, with no resources."""


def discover(api: Api) -> Served:
    """One request. Raises SourceError, with the server's refusal as its cause if there was one."""
    try:
        answer = api.get("/apis", {}, _Groups, _ACCEPT)
    except Refused as refusal:
        advice = "Log in, or check the context's user" if refusal.code == 403 else "Check the server and `--context`"
        raise SourceError(f"Cannot list the APIs of context {api.context.name}. {refusal} {advice}.") from refusal
    groups = {group.metadata.name if group.metadata else group.name: group for group in answer.items + answer.groups}
    served = {kind: _versions(kind, groups.get(kind.GROUP)) if kind.GROUP else ("v1",) for kind in KINDS}
    return {kind: versions for kind, versions in served.items() if versions}


def _versions(kind: type[Object], group: _Group | None) -> tuple[str, ...]:
    """Where the server cannot say what a version holds, as when its aggregated API is down, listing will tell."""
    return tuple(
        version.version
        for version in (group.versions if group else ())
        if version.freshness != "Current" or any(entry.resource == kind.PLURAL for entry in version.resources)
    )
