"""A live cluster, read with `list` and `watch` only. The `kubernetes` package is imported when first needed."""

from dashboard.sources.cluster.feed import watch_cluster
from dashboard.sources.cluster.kubeconfig import cluster_configured
from dashboard.sources.cluster.list_once import read_cluster

__all__ = ["cluster_configured", "read_cluster", "watch_cluster"]
