"""Keeps the newest Report for every viewer and for /metrics."""

from dashboard.service.analysis_loop import Pace, Service, ServiceState
from dashboard.service.feed import Feed

__all__ = ["Feed", "Pace", "Service", "ServiceState"]
