"""Keeps the database within its age and size. Old moments are thinned before any change is dropped."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Table, bindparam, delete, func, select, text, update

from dashboard.history.location import Limits
from dashboard.history.log.moments import INTERVAL
from dashboard.history.store.database import Database
from dashboard.history.store.tables import changes, metadata, moments, observed, samples, spells

_SAMPLE_SPACING = ((timedelta(days=3), 3600), (timedelta(hours=6), 600), (timedelta(minutes=10), 60))
"""Of the samples that are older than each age, one is kept for so many seconds."""
_HEADROOM = 0.9
_MOMENTS_SHARE = 0.2
"""Once moments are down to this share of the limit, the oldest days go as a whole."""
_INDEX_ALLOWANCE = 1.5


def prune(database: Database, limits: Limits, now: datetime) -> None:
    """The limits hold for the whole database, whichever clusters share it."""
    with database.writing() as connection:
        _forget_before(connection, now - limits.age)
        _thin_samples(connection, now)
        while (excess := _size(database, connection) - int(limits.size * _HEADROOM)) > 0:
            if not _thin_moments(connection, excess, int(limits.size * _MOMENTS_SHARE), now):
                oldest = connection.scalar(select(func.min(observed.c.began)))
                if oldest is None or now - oldest < timedelta(minutes=1):
                    return
                _forget_before(connection, oldest + (now - oldest) / 10)


def _size(database: Database, connection: Connection) -> int:
    """PostgreSQL's files do not shrink when rows go, so there the rows are measured."""
    if database.is_sqlite:
        pages, free, size = (
            connection.exec_driver_sql(f"PRAGMA {name}").scalar_one()
            for name in ("page_count", "freelist_count", "page_size")
        )
        return int((pages - free) * size)
    blobs = sum(
        connection.scalar(select(func.sum(func.length(c)))) or 0 for c in (moments.c.snapshot, samples.c.counters)
    )
    rows = (
        connection.scalar(text(f"SELECT sum(pg_column_size(t.*)) FROM {table.name} t")) or 0
        for table in metadata.sorted_tables
        if table not in (moments, samples)
    )
    return int(blobs + sum(rows) * _INDEX_ALLOWANCE)


def _forget_before(connection: Connection, cutoff: datetime) -> None:
    """What is forgotten no longer counts as observed, so it shows as a gap."""
    for cluster in connection.scalars(select(observed.c.cluster).where(observed.c.began < cutoff).distinct()).all():
        for table in (changes, moments):
            connection.execute(delete(table).where(table.c.cluster == cluster, table.c.at < cutoff))
        for table in (spells, observed):
            connection.execute(delete(table).where(table.c.cluster == cluster, table.c.ended < cutoff))
        # The counters at the cutoff lie between the last sample before it and the next.
        last = select(func.max(samples.c.at)).where(samples.c.cluster == cluster, samples.c.at <= cutoff)
        if kept := connection.scalar(last):
            connection.execute(delete(samples).where(samples.c.cluster == cluster, samples.c.at < kept))
        connection.execute(
            update(observed).where(observed.c.cluster == cluster, observed.c.began < cutoff).values(began=cutoff)
        )


def _thin_samples(connection: Connection, now: datetime) -> None:
    """Those at the ends of an observed span stay, or its use would be spread into the gap beside it."""
    edges = {(cluster, time) for cluster, *span in connection.execute(select(observed)) for time in span}
    seen, surplus = set(), []
    for cluster, at in connection.execute(select(samples.c.cluster, samples.c.at).order_by(samples.c.at)).all():
        if spacing := next((seconds for age, seconds in _SAMPLE_SPACING if now - at > age), 0):
            slot = (cluster, spacing, at.timestamp() // spacing)
            if slot in seen and (cluster, at) not in edges:
                surplus.append((cluster, at))
            seen.add(slot)
    _drop(connection, samples, surplus)


def _thin_moments(connection: Connection, excess: int, floor: int, now: datetime) -> bool:
    """Returns whether any could be dropped."""
    listing = select(moments.c.cluster, moments.c.at, moments.c.reason, func.length(moments.c.snapshot).label("size"))
    rows = connection.execute(listing.order_by(moments.c.at)).all()
    to_free, dropped = min(excess, sum(row.size for row in rows) - floor), []
    for row in _least_missed(rows, now):
        if to_free <= 0:
            break
        to_free -= row.size
        dropped.append((row.cluster, row.at))
    _drop(connection, moments, dropped)
    return bool(dropped)


def _least_missed(rows: Sequence[Any], now: datetime) -> Iterator[Any]:
    """Yields moments that leave the smallest hole for their age, no two side by side, and never a cluster's newest."""
    by_cluster = defaultdict(list)
    for row in rows:
        by_cluster[row.cluster].append(row)
    ranked = []
    for cluster, own in by_cluster.items():
        for place in range(len(own) - 1):
            row, hole = own[place], own[place + 1].at - own[max(place - 1, 0)].at
            worth = hole / max(now - row.at, timedelta(seconds=1)) * (1 if row.reason == INTERVAL else 10)
            ranked.append((worth, cluster, place))
    taken: set[tuple[int, int]] = set()
    for _, cluster, place in heapq.nsmallest(max(len(ranked) // 4, 1), ranked):
        if not {(cluster, place - 1), (cluster, place + 1)} & taken:
            taken.add((cluster, place))
            yield by_cluster[cluster][place]


def _drop(connection: Connection, table: Table, keys: Sequence[tuple[int, datetime]]) -> None:
    if keys:
        one = delete(table).where(table.c.cluster == bindparam("of"), table.c.at == bindparam("time"))
        connection.execute(one, [{"of": cluster, "time": at} for cluster, at in keys])
