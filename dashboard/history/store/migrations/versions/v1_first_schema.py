"""The first schema."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Column, Integer, LargeBinary, Text, text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "queuelens_clusters",
        _key("id", Integer),
        Column("uid", Text, nullable=False, unique=True),
        *_required(name=Text),
        Column("observed_until", BigInteger),
        *_required(revision=BigInteger),
    )
    op.create_table(
        "queuelens_changes",
        _key("id", BigInteger().with_variant(Integer, "sqlite")),
        *_required(cluster=Integer, at=BigInteger, type=Text, kind=Text, namespace=Text, name=Text),
        Column("alias", Text),
        *_required(queue=Text, record=Text),
    )
    op.create_index("queuelens_changes_by_time", "queuelens_changes", ["cluster", "at", "type", "namespace", "queue"])
    op.create_index("queuelens_changes_by_type", "queuelens_changes", ["cluster", "type", "at"])
    op.create_index("queuelens_changes_by_name", "queuelens_changes", ["cluster", "name", "at"])
    has_alias = text("alias IS NOT NULL")
    op.create_index(
        "queuelens_changes_by_alias",
        "queuelens_changes",
        ["cluster", "alias"],
        sqlite_where=has_alias,
        postgresql_where=has_alias,
    )
    op.create_table(
        "queuelens_spells",
        *(_key("cluster", Integer), _key("ref", Text), _key("phase", Text), _key("began", BigInteger)),
        *_required(ended=BigInteger, outcome=Text, namespace=Text, queue=Text, family=Text, shape=Text),
    )
    by_end = ["cluster", "phase", "ended", "began", "namespace", "queue", "outcome"]
    op.create_index("queuelens_spells_by_end", "queuelens_spells", by_end)
    op.create_index("queuelens_spells_by_family", "queuelens_spells", ["cluster", "family", "ended"])
    for table, key, columns in (
        ("observed", _key("began", BigInteger), _required(ended=BigInteger)),
        ("samples", _key("at", BigInteger), _required(counters=LargeBinary)),
        ("moments", _key("at", BigInteger), _required(reason=Text, snapshot=LargeBinary)),
        ("state", _key("key", Text), _required(value=LargeBinary)),
    ):
        op.create_table(f"queuelens_{table}", _key("cluster", Integer), key, *columns)


def _key(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True)


def _required(**kinds: Any) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name, kind in kinds.items()]
