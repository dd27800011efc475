"""The NUMA checks of the gang ladder, in its order."""

from dashboard.diagnosis.numa.narrowing import narrow_by_zones
from dashboard.diagnosis.numa.rejected import kubelet_rejected
from dashboard.diagnosis.numa.shortage import place_in_zones

__all__ = ["kubelet_rejected", "narrow_by_zones", "place_in_zones"]
