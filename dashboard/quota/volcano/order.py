"""The order in which the scheduler looks at queues and at their groups. Sort by these keys."""

from fractions import Fraction

from dashboard.quota.volcano.settings import VolcanoSettings
from dashboard.quota.volcano.shares import Shares
from dashboard.quota.volcano.usage import GroupUsage


def queue_order(shares: Shares, queue: str) -> tuple[int, Fraction, str]:
    """By priority, then the least used share."""
    priority = shares.tree.queues[queue].spec.priority if shares.tree.settings.version >= (1, 10, 0) else 0
    return -priority, shares.share(queue), queue


def job_order(settings: VolcanoSettings, group: GroupUsage) -> tuple[int, float]:
    """By priority, then age. A group that is refused does not block those behind it."""
    plugin = settings.plugins.get("priority")
    priority = group.priority if plugin and plugin.enable_job_order is not False else 0
    return -priority, group.created.timestamp() if group.created else float("inf")
