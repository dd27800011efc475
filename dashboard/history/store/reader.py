"""Reads one cluster's history. Every method raises HistoryError."""

import gzip
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Select,
    Table,
    bindparam,
    func,
    literal_column,
    or_,
    select,
    tuple_,
    type_coerce,
    union,
)

from dashboard.history.errors import DISCREET_FAULT, HistoryError, NoHistory
from dashboard.history.records import Change, ChangeOrder, ChangeType, Phase, Sample, Selection, Span, Spell, split_ref
from dashboard.history.store.database import Database
from dashboard.history.store.tables import NOT_YET, changes, clusters, moments, observed, samples, spells, to_micros
from dashboard.history.store.writer import unpack_counters
from dashboard.history.times import parse_time
from dashboard.model.meta import make_ref
from dashboard.model.snapshot import Origin, Snapshot
from dashboard.model.words import printable
from dashboard.sources.errors import SourceError
from dashboard.sources.saved import load_snapshot

_DECODER = msgspec.json.Decoder(Change)
_MOST_NAMESAKES = 200
_TICK = timedelta(microseconds=1)
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


class Cluster(NamedTuple):
    id: int
    uid: str
    name: str
    observed_until: datetime


def clusters_in(database: Database) -> list[Cluster]:
    columns = (clusters.c[name] for name in Cluster._fields)
    with database.reading() as connection:
        return [
            Cluster(*row) for row in connection.execute(select(*columns).where(clusters.c.observed_until.is_not(None)))
        ]


def history_of(database: Database, uid: str) -> "History":
    if cluster := next((each for each in clusters_in(database) if each.uid == printable(uid)), None):
        return History(database, cluster)
    raise NoHistory(f"No history of this cluster has been recorded in {database.location}.")


@dataclass(frozen=True, slots=True)
class History:
    database: Database
    cluster: Cluster
    horizon: datetime | None = None
    """Nothing later than this is read, so that a dump or a past moment does not know its own future."""
    origin: Origin = Origin.CLUSTER
    discreet: bool = False
    """A fault is told without the database's address and words, which can quote any row."""

    def up_to(self, horizon: datetime) -> "History":
        return replace(self, horizon=min(horizon, self.horizon or horizon))

    def time_of(self, text: str) -> datetime:
        """Reads a time. An age counts back from the horizon if there is one, and otherwise from now."""
        return parse_time(text, self.horizon or datetime.now(UTC))

    @property
    def until(self) -> datetime:
        """The last time of which it knows anything."""
        return min(self.cluster.observed_until, self.horizon or NOT_YET)

    def changes(
        self, selection: Selection, most: int | None = None, skip: int = 0, order: ChangeOrder = ChangeOrder.NEWEST
    ) -> list[Change]:
        column, descends = changes.c, order.startswith("-")
        by_time = [column.at, column.id]
        keys = {"at": by_time, "type": [column.type], "ref": [column.namespace, column.name]}[order.removeprefix("-")]
        ties = [] if keys is by_time else [key.desc() for key in by_time]
        found = select(column.record).where(*self._matching(selection))
        ordered = found.order_by(*(key.desc() if descends else key.asc() for key in keys), *ties)
        with self._reading() as connection:
            return list(map(_DECODER.decode, connection.scalars(ordered.limit(most).offset(skip))))

    def count_by_bin(self, selection: Selection, width: timedelta) -> list[tuple[int, ChangeType, int]]:
        """Returns how many changes of each type fall in each bin, which are numbered from the selection's start."""
        assert selection.since
        if selection.namespaces is None and selection.queues is None and selection.refs is None:
            return self._count_in_index(selection, width)
        number = _bin(changes.c.at, selection.since, width)
        counts = select(number, changes.c.type, func.count()).where(*self._matching(selection))
        return [(n, ChangeType(kind), count) for n, kind, count in self._rows(counts.group_by(number, changes.c.type))]

    def _count_in_index(self, selection: Selection, width: timedelta) -> list[tuple[int, ChangeType, int]]:
        """Each count is one range of an index. To group a million rows, the database would first sort them."""
        assert selection.since and selection.until
        kinds = list(dict.fromkeys(selection.types or ChangeType))
        in_bin = select(func.count()).where(
            changes.c.cluster == self.cluster.id, changes.c.at.between(bindparam("first"), bindparam("last"))
        )
        counts = select(*(in_bin.where(changes.c.type == kind.value).scalar_subquery() for kind in kinds))
        until, found = min(selection.until, self.horizon or NOT_YET), []
        with self._reading() as connection:
            for number in range((until - selection.since) // width + 1):
                first = selection.since + number * width
                row = connection.execute(counts, {"first": first, "last": min(first + width - _TICK, until)}).one()
                found += [(number, kind, count) for kind, count in zip(kinds, row, strict=True) if count]
        return found

    def evictions(self, selection: Selection) -> list[tuple[str, int, int]]:
        """Returns for each queue how many evictions it had, and the most that any one of its jobs had."""
        job = (changes.c.queue, changes.c.namespace, changes.c.kind, changes.c.name)
        evicted = self._matching(replace(selection, types=(ChangeType.EVICTED,)))
        each = select(changes.c.queue, func.count().label("times")).where(*evicted).group_by(*job).subquery()
        totals = select(each.c.queue, func.sum(each.c.times), func.max(each.c.times)).group_by(each.c.queue)
        return [(queue, int(total), most) for queue, total, most in self._rows(totals)]

    def named(self, name: str) -> list[tuple[str, bool]]:
        """Returns the refs of all that had this name, each with whether it was only its Workload's or PodGroup's."""
        # Given the bare column, SQLite would walk the index of times instead of looking the name up.
        known = [type_coerce(changes.c.at, BigInteger) + 0 <= to_micros(self.horizon)] if self.horizon else []
        found = (
            select(changes.c.kind, changes.c.namespace, changes.c.name).where(
                changes.c.cluster == self.cluster.id, column == printable(name), *known
            )
            for column in (changes.c.name, changes.c.alias)
        )
        return [
            (make_ref(*row), row[2] != name)
            for row in self._rows(select(union(*found).subquery()).limit(_MOST_NAMESAKES))
        ]

    def namespaces(self) -> set[str]:
        """Returns each one in which a change was logged."""
        logged = select(changes.c.namespace).where(changes.c.cluster == self.cluster.id).distinct()
        return {name for (name,) in self._rows(logged) if name}

    def observed(self, since: datetime | None, until: datetime) -> list[Span]:
        """Returns the parts of this period that were observed, in order."""
        until = min(until, self.until)
        spans = select(observed.c.began, observed.c.ended).where(
            observed.c.cluster == self.cluster.id, observed.c.began <= until
        )
        rows = self._rows(spans.where(observed.c.ended >= (since or _LONG_AGO)).order_by(observed.c.began))
        return [
            Span(max(began, since or began), min(ended, until)) for began, ended in rows if (since or began) <= until
        ]

    def spells_of(self, ref: str, most: int) -> list[Spell]:
        """Returns the last waits and runs of a job, oldest first."""
        own = select(*(spells.c[name] for name in Spell.__struct_fields__)).where(
            spells.c.cluster == self.cluster.id, spells.c.ref == printable(ref), *self._known(spells.c.began)
        )
        found = []
        for _, phase, began, ended, outcome, *rest in reversed(
            self._rows(own.order_by(spells.c.began.desc()).limit(most))
        ):
            is_over = ended < NOT_YET and ended <= (self.horizon or ended)
            found.append(Spell(ref, Phase(phase), began, *((ended, outcome) if is_over else (None, "")), *rest))
        return found

    def waits(self, selection: Selection) -> Sequence[Any]:
        """Returns the queue, outcome, start and end of each wait that touches the period. Times are microseconds."""
        times = (type_coerce(column, BigInteger) for column in (spells.c.began, spells.c.ended))
        found = select(spells.c.queue, spells.c.outcome, *times).where(*self._waits_in(selection))
        with self._reading() as connection:
            # There may be hundreds of thousands, and the driver's plain tuples cost half as much as Rows.
            return connection.execute(found).cursor.fetchall()

    def waits_over_edges(self, selection: Selection, width: timedelta) -> Sequence[tuple[int, int]]:
        """Returns the start and end, in microseconds, of each wait that does not lie well within one bin."""
        assert selection.since and selection.until
        slack = timedelta(milliseconds=1)  # an edge is rounded, and so is the width
        first, last = (
            _bin(spells.c.began, selection.since + slack, width),
            _bin(spells.c.ended, selection.since - slack, width),
        )
        crosses = or_(first != last, spells.c.began <= selection.since + slack, spells.c.ended >= selection.until)
        times = (type_coerce(column, BigInteger) for column in (spells.c.began, spells.c.ended))
        return self._rows(select(*times).where(*self._waits_in(selection), crosses))

    def _waits_in(self, selection: Selection) -> list[ColumnElement[bool]]:
        assert selection.since and selection.until
        return [
            spells.c.cluster == self.cluster.id,
            spells.c.phase == Phase.WAITING.value,
            spells.c.ended >= selection.since,
            spells.c.began <= min(selection.until, self.until),
            *_among(spells, selection),
            *([spells.c.ref.in_(map(printable, selection.refs))] if selection.refs is not None else ()),
        ]

    def finished_runs(self, families: Collection[str], most: int) -> dict[str, list[tuple[timedelta, str]]]:
        """Returns for each family the length and the shape of its newest runs that ended by themselves."""
        length = type_coerce(spells.c.ended, BigInteger) - type_coerce(spells.c.began, BigInteger)
        own = select(length, spells.c.shape).where(
            spells.c.cluster == self.cluster.id,
            spells.c.family == bindparam("family"),
            spells.c.outcome == "finished",
            *self._known(spells.c.ended),
        )
        newest = own.order_by(spells.c.ended.desc()).limit(most)
        with self._reading() as connection:
            # Most of a cluster's families have no runs, and one query is enough to rule them all out.
            known = set(
                connection.scalars(select(spells.c.family).where(spells.c.cluster == self.cluster.id).distinct())
            )
            return {
                family: [
                    (timedelta(microseconds=micros), shape)
                    for micros, shape in connection.execute(newest, {"family": printable(family)})
                ]
                for family in families
                if printable(family) in known
            }

    def samples_around(self, times: Collection[datetime]) -> list[Sample]:
        """Returns, in order, the last sample up to each of these times and the first from it on."""
        mine = samples.c.cluster == self.cluster.id
        with self._reading() as connection:
            taken = connection.scalars(select(samples.c.at).where(mine).order_by(samples.c.at)).all()
            places = {place for time in times for place in (bisect_right(taken, time) - 1, bisect_left(taken, time))}
            wanted = [taken[place] for place in places if 0 <= place < len(taken)]
            rows = connection.execute(
                select(samples.c.at, samples.c.counters).where(mine, samples.c.at.in_(wanted)).order_by(samples.c.at)
            )
            return [Sample(at, unpack_counters(packed)) for at, packed in rows]

    def moment_times(self) -> list[datetime]:
        saved = select(moments.c.at).where(moments.c.cluster == self.cluster.id, *self._known(moments.c.at))
        return [at for (at,) in self._rows(saved.order_by(moments.c.at))]

    def moment(self, at: datetime) -> Snapshot:
        """Returns the last moment that was saved up to this time, marked as past."""
        saved = select(moments.c.snapshot).where(
            moments.c.cluster == self.cluster.id, moments.c.at <= at, *self._known(moments.c.at)
        )
        rows = self._rows(saved.order_by(moments.c.at.desc()).limit(1))
        if not rows:
            first = "".join(f" The first is from {time:%Y-%m-%dT%H:%M:%S.%fZ}." for time in self.moment_times()[:1])
            raise HistoryError(f"No moment was saved up to {at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC.{first}")
        try:
            snapshot = load_snapshot(msgspec.Raw(gzip.decompress(rows[0][0])), "the saved moment")
        except (OSError, EOFError, zlib.error, SourceError) as error:
            raise self._fault(f"A moment in {self.database.location} cannot be read: {error}") from error
        return replace(snapshot, source=replace(snapshot.source, past=True))

    def _fault(self, message: str) -> HistoryError:
        return HistoryError(DISCREET_FAULT if self.discreet else message)

    @contextmanager
    def _reading(self) -> Iterator[Connection]:
        try:
            with self.database.reading() as connection:
                yield connection
        except HistoryError as error:
            raise self._fault(str(error)) from error

    def _rows(self, statement: Select[*tuple[Any, ...]]) -> Sequence[Any]:
        with self._reading() as connection:
            return connection.execute(statement).all()

    def _known(self, time: ColumnElement[datetime]) -> list[ColumnElement[bool]]:
        return [time <= self.horizon] if self.horizon else []

    def _matching(self, selection: Selection) -> list[ColumnElement[bool]]:
        conditions = [changes.c.cluster == self.cluster.id, *self._known(changes.c.at), *_among(changes, selection)]
        if selection.since:
            conditions.append(changes.c.at >= selection.since)
        if selection.until:
            conditions.append(changes.c.at <= selection.until)
        if selection.types:
            conditions.append(changes.c.type.in_([kind.value for kind in selection.types]))
        if selection.refs is not None:
            objects = [split_ref(printable(ref)) for ref in selection.refs]
            conditions.append(changes.c.name.in_({name for _, _, name in objects}))
            conditions.append(tuple_(changes.c.kind, changes.c.namespace, changes.c.name).in_(objects))
        return conditions


def _among(table: Table, selection: Selection) -> list[ColumnElement[bool]]:
    wanted = ((table.c.namespace, selection.namespaces), (table.c.queue, selection.queues))
    return [column.in_([printable(each) for each in values]) for column, values in wanted if values is not None]


def _bin(time: ColumnElement[datetime], since: datetime, width: timedelta) -> ColumnElement[int]:
    """The numbers are written out, because PostgreSQL groups only by an expression that is the very same."""
    start, size = (literal_column(str(n), BigInteger) for n in (to_micros(since), width // timedelta(microseconds=1)))
    return (type_coerce(time, BigInteger) - start) // size
