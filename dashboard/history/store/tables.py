"""The present schema. A change to it needs a new file in `migrations/versions/`, and a new `VERSION`."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import BigInteger, Column, Dialect, Index, Integer, LargeBinary, MetaData, Table, Text, TypeDecorator

VERSION = 1
VERSION_TABLE = "queuelens_version"

_EPOCH, _MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)


def to_micros(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND


class Micros(TypeDecorator[datetime]):
    """A time as microseconds since 1970, which both databases compare and divide in the same way."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        return None if value is None else to_micros(value)

    def process_result_value(self, value: int | None, dialect: Dialect) -> datetime | None:
        return None if value is None else _EPOCH + value * _MICROSECOND


metadata = MetaData()

clusters = Table(
    "queuelens_clusters",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("uid", Text, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("observed_until", Micros),
    # It rises with each write, so that of two recorders only the one that has seen all earlier writes gets through.
    Column("revision", BigInteger, nullable=False),
)
changes = Table(
    "queuelens_changes",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("cluster", Integer, nullable=False),
    Column("at", Micros, nullable=False),
    Column("type", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("namespace", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("alias", Text),
    Column("queue", Text, nullable=False),
    Column("record", Text, nullable=False),
)
Index(
    "queuelens_changes_by_time", changes.c.cluster, changes.c.at, changes.c.type, changes.c.namespace, changes.c.queue
)
Index("queuelens_changes_by_type", changes.c.cluster, changes.c.type, changes.c.at)
Index("queuelens_changes_by_name", changes.c.cluster, changes.c.name, changes.c.at)
_HAS_ALIAS = changes.c.alias.is_not(None)
Index(
    "queuelens_changes_by_alias",
    changes.c.cluster,
    changes.c.alias,
    sqlite_where=_HAS_ALIAS,
    postgresql_where=_HAS_ALIAS,
)

spells = Table(
    "queuelens_spells",
    metadata,
    Column("cluster", Integer, primary_key=True),
    Column("ref", Text, primary_key=True),
    Column("phase", Text, primary_key=True),
    Column("began", Micros, primary_key=True),
    Column("ended", Micros, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("namespace", Text, nullable=False),
    Column("queue", Text, nullable=False),
    Column("family", Text, nullable=False),
    Column("shape", Text, nullable=False),
)
NOT_YET = datetime(9999, 1, 1, tzinfo=UTC)
"""The end of a spell that still lasts. With no null there, the spells of a period are one range of an index."""
Index(
    "queuelens_spells_by_end",
    *(spells.c[name] for name in ("cluster", "phase", "ended", "began", "namespace", "queue", "outcome")),
)
Index("queuelens_spells_by_family", spells.c.cluster, spells.c.family, spells.c.ended)

observed = Table(
    "queuelens_observed",
    metadata,
    Column("cluster", Integer, primary_key=True),
    Column("began", Micros, primary_key=True),
    Column("ended", Micros, nullable=False),
)
samples = Table(
    "queuelens_samples",
    metadata,
    Column("cluster", Integer, primary_key=True),
    Column("at", Micros, primary_key=True),
    Column("counters", LargeBinary, nullable=False),
)
moments = Table(
    "queuelens_moments",
    metadata,
    Column("cluster", Integer, primary_key=True),
    Column("at", Micros, primary_key=True),
    Column("reason", Text, nullable=False),
    Column("snapshot", LargeBinary, nullable=False),
)
state = Table(
    "queuelens_state",
    metadata,
    Column("cluster", Integer, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", LargeBinary, nullable=False),
)
