"""The autoscalers' pools: how large each is, and how large it may grow."""

from collections.abc import Iterable

from dashboard.diagnosis.nodefit.autoscalers.pool import Pool, spelled
from dashboard.diagnosis.nodefit.autoscalers.pools import pools as all_pools
from dashboard.diagnosis.report import Report
from dashboard.model.words import listed, number
from dashboard.queries.amount import Amount, amounts_of
from dashboard.queries.answer import View
from dashboard.queries.scope import Scope


class PoolView(View, frozen=True):
    name: str
    autoscaler: str
    nodes: int
    """With those that are coming."""
    coming: int
    used: dict[str, Amount]
    """Of each resource that has a limit. `nodes` counts machines."""
    limits: dict[str, Amount]
    state: str
    """`scaling up`, `launch failing`, `at its limit`, `fixed` or `may grow`."""
    usage: str
    """`used` and `limits` in words."""


def pools(report: Report, scope: Scope) -> tuple[PoolView, ...]:
    return pool_views(all_pools(report.index))


def pool_views(chosen: Iterable[Pool]) -> tuple[PoolView, ...]:
    return tuple(map(_view, chosen))


def _view(pool: Pool) -> PoolView:
    used = {resource: pool.used.get(resource, 0) for resource in pool.limits}
    parts = [f"{number(r, used[r])} of {spelled(r, limit)}" for r, limit in pool.limits.items()]
    return PoolView(
        pool.name,
        pool.AUTOSCALER,
        pool.size,
        len(pool.coming),
        amounts_of(used),
        amounts_of(pool.limits),
        _state(pool),
        str(listed(parts, len(parts))) if parts else "no limit",
    )


def _state(pool: Pool) -> str:
    if pool.coming:
        return "scaling up"
    if not pool.grows:
        return "fixed"
    if pool.failure:
        return "launch failing"
    reached = any(pool.used.get(resource, 0) >= limit for resource, limit in pool.limits.items())
    return "at its limit" if reached or pool.binding_limit({}) else "may grow"
