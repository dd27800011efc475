"""Asks a cluster which one it is, without reading the rest of it."""

from contextlib import closing

from dashboard.model.core import Namespace
from dashboard.sources.cluster.api import Api
from dashboard.sources.cluster.kubeconfig import find_context
from dashboard.sources.cluster.listing import list_target
from dashboard.sources.cluster.targets import Target
from dashboard.sources.cluster.timing import Timing
from dashboard.sources.errors import SourceError


def read_cluster_uid(kubeconfig: str | None, context: str | None) -> str:
    """Returns the uid of `kube-system`. It is listed by name, as queuelens may not `get`. Raises SourceError."""
    with closing(Api(find_context(kubeconfig, context), Timing())) as api:
        found = list_target(api, Target(Namespace, ("v1",), name="kube-system"), lambda count: None).entries
    namespace = found.get(("", "kube-system"))
    if not isinstance(namespace, Namespace):
        raise SourceError("The cluster has no kube-system Namespace.")
    return namespace.uid
