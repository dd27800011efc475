"""Keeps the newest Report for every viewer and for /metrics."""

from dashboard.service.feed import Feed
from dashboard.service.keeper import Pace, Service, ServiceState

__all__ = ["Feed", "Pace", "Service", "ServiceState"]
