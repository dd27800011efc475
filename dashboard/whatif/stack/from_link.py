"""Reads a link's Edit as the changes that the page's own forms would make, so that they can be edited."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from dashboard.diagnosis.report import Report
from dashboard.model.core import Node
from dashboard.whatif.edit import Delete, Edit, EditError, Target
from dashboard.whatif.edits import COPY_INFIX
from dashboard.whatif.link import from_token, to_token
from dashboard.whatif.stack.changes import AddNodes, Change, Finish, Linked, created_by, settings_of


def changes_in_link(report: Report, token: str) -> list[Change]:
    """Together they do exactly what the link does. Raises EditError for a damaged token."""
    edit = from_token(token)
    try:
        after = edit.apply(report.snapshot)
    except EditError:
        return [Linked(token)]  # which will say why it no longer applies
    changes: list[Change] = []
    left = dict.fromkeys(edit.targets)
    for guess in (*_settings(report, edit), *([c] for c in (*_new_nodes(edit), *_finished_jobs(report, edit)))):
        snapshot, touched = report.snapshot, set[Target]()
        try:
            for change in guess:
                made = change.edit(report, snapshot)
                snapshot, touched = made.apply(snapshot), touched | set(made.targets)
        except EditError:
            continue
        if all(target in left and target.find(snapshot) == target.find(after) for target in touched):
            changes += guess
            left = {target: None for target in left if target not in touched}
    rest = Edit(tuple(operation for operation in edit.operations if operation.target in left))
    return [*changes, Linked(to_token(rest))] if rest else changes


def _settings(report: Report, edit: Edit) -> Iterator[list[Change]]:
    after = edit.apply(report.snapshot)
    for target in edit.targets:
        old, new = settings_of(target.find(report.snapshot)), settings_of(target.find(after))
        yield [replace(key, value=new.get(key, "")) for key in old | new if old.get(key) != new.get(key)]


def _new_nodes(edit: Edit) -> Iterator[Change]:
    models = Counter(obj.name.rpartition(COPY_INFIX)[0] for obj in created_by(edit) if isinstance(obj, Node))
    return (AddNodes(like, str(count)) for like, count in models.items())


def _finished_jobs(report: Report, edit: Edit) -> Iterator[Change]:
    gone = {operation.target.ref for operation in edit.operations if isinstance(operation, Delete)}
    # A job that is deleted and made again under another name is resubmitted, not finished.
    if gone and not any(obj.namespace for obj in created_by(edit)):
        yield from (Finish(job.ref) for job in report.index.jobs if job.ref in gone)
