"""The shape that every answer shares, and its JSON. The keys are public: add to them, and never rename or remove."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TypedDict, TypeVar

import msgspec

from dashboard.diagnosis.verdict import Unchecked
from dashboard.model.kinds import resource_name
from dashboard.model.meta import Object
from dashboard.model.sentence import Sentence
from dashboard.model.snapshot import Origin, Snapshot
from dashboard.queries.amount import Amount

SCHEMA_VERSION = 1

T = TypeVar("T")


class View(msgspec.Struct, frozen=True, rename="camel", gc=False):
    """Any part of an answer. It holds refs and plain data, so it can be pickled or sent as JSON."""


class MalformedView(View, frozen=True):
    ref: str
    problem: str


class SourceView(View, frozen=True):
    origin: Origin
    name: str
    objects: dict[str, int]
    """How many objects of each kind the input has."""
    unknown: tuple[str, ...]
    """The kinds that the answer needed and that were not read in full."""
    unchecked: tuple[str, ...]
    """The checks that could not be made, each as a clause with no full stop."""
    malformed: tuple[MalformedView, ...]
    past: bool = False
    """It is a saved moment, so the cluster may since have changed."""
    stale_since: datetime | msgspec.UnsetType = msgspec.UNSET
    """Only in an answer from a server that no longer follows its cluster: when it last did."""
    tenant_of: tuple[str, ...] | msgspec.UnsetType = msgspec.UNSET
    """Only in an answer for a tenant: the namespaces whose objects it names."""

    @property
    def staleness(self) -> str:
        """The sentence that says so, if the answer is stale."""
        since = self.stale_since
        return f"The server has not followed the cluster since {_timestamp(since)}." if since else ""


class Answer(View, frozen=True):
    """The whole of what one command prints. Make one with `WhyAnswer(**header(snapshot, unchecked), ...)`."""

    schema_version: int
    taken_at: datetime
    source: SourceView


class Header(TypedDict):
    schema_version: int
    taken_at: datetime
    source: SourceView


def header(snapshot: Snapshot, unchecked: Iterable[Unchecked] = ()) -> Header:
    checks = list(unchecked)
    source = SourceView(
        snapshot.source.origin,
        snapshot.source.name,
        objects={kind: count for kind, count in sorted(snapshot.source.objects.items()) if count},
        unknown=tuple(sorted({kind.KIND for check in checks for kind in check.kinds})),
        unchecked=reasons(checks),
        malformed=tuple(MalformedView(bad.ref, bad.problem) for bad in snapshot.malformed),
        past=snapshot.source.past,
    )
    return Header(schema_version=SCHEMA_VERSION, taken_at=snapshot.now, source=source)


def coverage_header(snapshot: Snapshot, unread: Iterable[type[Object]]) -> Header:
    """For an answer about the reading itself."""
    return header(snapshot, [Unchecked(f"{resource_name(k)}: {snapshot.coverage(k).state}", (k,)) for k in unread])


def reasons(unchecked: Iterable[Unchecked]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(check.reason for check in unchecked))


def to_json(answer: object) -> str:
    """Indented. All that is not ASCII is escaped, so that no name can drive a terminal."""
    plain = msgspec.to_builtins(answer, builtin_types=(datetime,), enc_hook=_text)
    return msgspec.json.format(json.dumps(plain, default=_timestamp))


def from_json(text: str | bytes, shape: type[T]) -> T:
    return msgspec.json.decode(text, type=shape, dec_hook=lambda kind, written: kind(written))


def _text(value: object) -> str:
    if isinstance(value, Amount | Sentence):
        return value.quantity if isinstance(value, Amount) else str(value)
    raise TypeError(f"An answer cannot hold a {type(value).__name__}.")


def _timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
