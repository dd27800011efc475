"""Writes one cluster's history. Of several recorders that share a database, one at a time gets through."""

import zlib
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import msgspec
from sqlalchemy import Connection, Table, bindparam, delete, insert, select, update
from sqlalchemy.dialects import postgresql, sqlite

from dashboard.history.errors import Superseded
from dashboard.history.log.observer import Baseline
from dashboard.history.records import Batch, Change, Counters, Spell, split_ref
from dashboard.history.store.database import Database
from dashboard.history.store.tables import NOT_YET, changes, clusters, moments, observed, samples, spells, state
from dashboard.model.words import printable

_BYTES_PER_CHANGE = 700


class Writer:
    def __init__(self, database: Database, uid: str, name: str) -> None:
        """`uid` is that of the cluster's `kube-system`. `name` is only for people to know it by."""
        self._database, self._name = database, printable(name)
        self._insert = sqlite.insert if database.is_sqlite else postgresql.insert
        mine = select(clusters.c.id).where(clusters.c.uid == printable(uid))
        with database.writing() as connection:
            if connection.scalar(mine) is None:
                row = {"uid": printable(uid), "name": self._name, "revision": 0}
                connection.execute(self._insert(clusters).on_conflict_do_nothing(), row)
            self.cluster: int = connection.execute(mine).scalar_one()
        self._revision = -1

    def revision(self) -> int:
        """Returns a number that rises for as long as any recorder writes this cluster's history."""
        with self._database.reading() as connection:
            return int(
                connection.execute(select(clusters.c.revision).where(clusters.c.id == self.cluster)).scalar_one()
            )

    def resume(self) -> Baseline:
        """Returns where history stands. The next `write` gets through only if it still stands there."""
        with self._database.reading() as connection:
            mine = select(clusters.c.revision, clusters.c.observed_until).where(clusters.c.id == self.cluster)
            self._revision, until = connection.execute(mine).one()
            known = connection.execute(select(state.c.key, state.c.value).where(state.c.cluster == self.cluster))
            values = {key: value for key, value in known}  # noqa: C416 (a Result has `keys`, which misleads `dict`)
            newest = select(samples.c.counters).where(samples.c.cluster == self.cluster).order_by(samples.c.at.desc())
            counters = connection.scalar(newest.limit(1))
            return Baseline(until, values, unpack_counters(counters) if counters else Counters())

    def write(self, batch: Batch, observed_until: datetime | None) -> int:
        """Writes all of it or nothing, and returns about how many bytes that took.

        Raises Superseded if another recorder has written since `resume`.
        """
        with self._database.writing() as connection:
            unmoved = update(clusters).where(clusters.c.id == self.cluster, clusters.c.revision == self._revision)
            moved = {"revision": self._revision + 1, "observed_until": observed_until, "name": self._name}
            if not connection.execute(unmoved.values(moved)).rowcount:
                raise Superseded(f"Another queuelens is recording this cluster in {self._database.location}.")
            self._write_changes(connection, batch)
            self._upsert(connection, spells, [_spell_row(spell) for spell in batch.spells.values()])
            self._upsert(connection, observed, [{"began": a, "ended": b} for a, b in batch.observed.items()])
            self._upsert(connection, moments, [moment._asdict() for moment in batch.moments])
            packed: list[dict[str, Any]] = [
                {"at": at, "counters": _pack(counters)} for at, counters in dict(batch.samples).items()
            ]
            self._upsert(connection, samples, packed)
            self._upsert(connection, state, [{"key": printable(k), "value": v} for k, v in batch.state.items() if v])
            if dropped := [{"dropped": printable(key)} for key, value in batch.state.items() if value is None]:
                gone = delete(state).where(state.c.cluster == self.cluster, state.c.key == bindparam("dropped"))
                connection.execute(gone, dropped)
        self._revision += 1
        blobs = (*(moment.snapshot for moment in batch.moments), *(row["counters"] for row in packed))
        return sum(map(len, blobs)) + len(batch.changes) * _BYTES_PER_CHANGE

    def _write_changes(self, connection: Connection, batch: Batch) -> None:
        if batch.changes:
            connection.execute(insert(changes), [self._change_row(change) for change in batch.changes])
        for row in map(self._change_row, batch.amended):
            same = (changes.c[key] == row[key] for key in ("cluster", "name", "at", "type", "namespace", "kind"))
            connection.execute(update(changes).where(*same).values(record=row["record"]))

    def _change_row(self, change: Change) -> dict[str, Any]:
        kind, namespace, name = split_ref(printable(change.ref))
        return {
            "cluster": self.cluster,
            "at": change.at,
            "type": change.type.value,
            "kind": kind,
            "namespace": namespace,
            "name": name,
            "alias": split_ref(printable(change.alias))[2] if change.alias not in ("", change.ref) else None,
            "queue": printable(change.queue),
            "record": msgspec.json.encode(change).decode(),
        }

    def _upsert(self, connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            statement = self._insert(table)
            others = {each.name: statement.excluded[each.name] for each in table.c if not each.primary_key}
            statement = statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=others)
            connection.execute(statement, [{"cluster": self.cluster, **row} for row in rows])


def unpack_counters(packed: bytes) -> Counters:
    return msgspec.msgpack.decode(zlib.decompress(packed), type=Counters)


def _pack(counters: Counters) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(counters), 1)


def _spell_row(spell: Spell) -> dict[str, Any]:
    """PostgreSQL refuses a NUL in text, and a file can put one in any name."""
    texts = {name: printable(getattr(spell, name)) for name in ("ref", "outcome", "queue", "family", "shape")}
    times = {"began": spell.began, "ended": spell.ended or NOT_YET}
    return {**texts, **times, "phase": spell.phase.value, "namespace": split_ref(texts["ref"])[1]}
