"""Keeps the newest Report for every viewer and for /metrics."""

from dashboard.service.analysis_loop import Pace, Service, ServiceState
from dashboard.service.clusters import Clusters, NoSuchCluster
from dashboard.service.feed import Feed

__all__ = ["Clusters", "Feed", "NoSuchCluster", "Pace", "Service", "ServiceState"]
