"""One viewer's stack of changes. It is kept in the URL and nowhere else, so no other viewer can see it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec
import streamlit as st

from dashboard.diagnosis.report import Report
from dashboard.model.snapshot import Snapshot
from dashboard.ui.whatif.changes import Change, Linked, Manifests
from dashboard.ui.whatif.recognition import recognised
from dashboard.whatif.edit import NO_EDIT, Edit, EditError
from dashboard.whatif.link import from_token

MOST_CHANGES = 50

_DECODER: msgspec.json.Decoder[Change] = msgspec.json.Decoder(Change)


@dataclass(frozen=True, slots=True)
class DraftEntry:
    change: Change
    before: Snapshot
    """With the earlier changes made."""
    edit: Edit = NO_EDIT
    problem: str = ""
    """Why it is left out."""


@dataclass(frozen=True, slots=True)
class Draft:
    report: Report
    entries: tuple[DraftEntry, ...]
    snapshot: Snapshot
    """With every change made, and nothing replayed."""
    unreadable: int
    """How many of the URL's changes could not be read."""

    @property
    def changes(self) -> list[Change]:
        return [entry.change for entry in self.entries]

    @property
    def applied(self) -> list[DraftEntry]:
        return [entry for entry in self.entries if not entry.problem]

    @property
    def left_out(self) -> int:
        return len(self.entries) - len(self.applied) + self.unreadable

    @property
    def edit(self) -> Edit:
        return sum((entry.edit for entry in self.entries), NO_EDIT)


def draft_of(report: Report, changes: Sequence[Change], unreadable: int = 0) -> Draft:
    entries, snapshot = [], report.snapshot
    for change in changes[:MOST_CHANGES]:
        try:
            edit = change.edit(report, snapshot)
            after = edit.apply(snapshot)
        except EditError as error:
            entries.append(DraftEntry(change, snapshot, problem=str(error)))
        else:
            entries.append(DraftEntry(change, snapshot, edit))
            snapshot = after
    return Draft(report, tuple(entries), snapshot, unreadable + len(changes[MOST_CHANGES:]))


def load(report: Report) -> Draft:
    read = list(_read(report))
    return draft_of(report, [change for change in read if change], read.count(None))


def save(changes: Sequence[Change]) -> None:
    """Every change of an `edit` token is among them, so the token goes."""
    st.query_params.pop("edit", None)
    if changes:
        st.query_params["change"] = written(changes)
    else:
        st.query_params.pop("change", None)


def written(changes: Sequence[Change]) -> list[str]:
    """The values of the URL's `change`."""
    return [msgspec.json.encode(change).decode() for change in changes]


def _read(report: Report) -> Iterator[Change | None]:
    for token in st.query_params.get_all("edit"):
        try:
            yield from recognised(report, token)
        except EditError:
            yield None
    for text in st.query_params.get_all("change"):
        try:
            change = _DECODER.decode(text)
            if isinstance(change, Linked | Manifests):
                from_token(change.token)
        except (msgspec.MsgspecError, EditError):
            yield None
        else:
            yield change
