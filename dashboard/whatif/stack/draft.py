"""A stack of changes, as the Edits that they make of one Report."""

from collections.abc import Sequence
from dataclasses import dataclass

from dashboard.diagnosis.report import Report
from dashboard.model.snapshot import Snapshot
from dashboard.whatif.cache import cached
from dashboard.whatif.edit import NO_EDIT, Edit, EditError
from dashboard.whatif.stack.changes import Change

_MOST_CACHED = 8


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

    @property
    def applied(self) -> list[DraftEntry]:
        return [entry for entry in self.entries if not entry.problem]

    @property
    def edit(self) -> Edit:
        return sum((entry.edit for entry in self.entries), NO_EDIT)


def draft_of(report: Report, changes: Sequence[Change]) -> Draft:
    """The changes made one after another. One that cannot be made is left out, with the reason."""
    return cached(report, "draft", _MOST_CACHED, tuple(changes), lambda: _made(report, changes))


def _made(report: Report, changes: Sequence[Change]) -> Draft:
    entries, snapshot = [], report.snapshot
    for change in changes:
        try:
            edit = change.edit(report, snapshot)
            after = edit.apply(snapshot)
        except EditError as error:
            entries.append(DraftEntry(change, snapshot, problem=str(error)))
        else:
            entries.append(DraftEntry(change, snapshot, edit))
            snapshot = after
    return Draft(report, tuple(entries), snapshot)
