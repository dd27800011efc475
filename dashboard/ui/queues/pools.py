"""The table of the autoscalers' pools."""

from collections.abc import Sequence

from dashboard.queries.pools import PoolView
from dashboard.ui.markup import Content
from dashboard.ui.palette import WARNING
from dashboard.ui.tables import Column, long_table
from dashboard.ui.widgets import badge, section


def pool_table(pools: Sequence[PoolView]) -> None:
    """Shows nothing on a cluster without an autoscaler."""
    if not pools:
        return
    columns: list[Column[PoolView]] = [
        Column("pool", "Pool", lambda pool: pool.name),
        Column("autoscaler", "Autoscaler", lambda pool: pool.autoscaler),
        Column("state", "State", lambda pool: pool.state, _state),
        Column("limit", "Size against limit", lambda pool: pool.usage),
        Column("nodes", "Nodes", lambda pool: pool.nodes, numeric=True),
        Column("coming", "Of those, starting", lambda pool: pool.coming, numeric=True),
    ]
    section("Node pools", "what an autoscaler may add")
    long_table(pools, columns, "pools", prefix="pool-")


def _state(pool: PoolView) -> Content:
    text = pool.state.capitalize()
    return badge(WARNING, text) if pool.state in ("at its limit", "launch failing") else text
