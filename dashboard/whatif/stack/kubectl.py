"""The lines that would make a what-if real. Only where they are exact: a record is too trimmed to apply."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from dashboard.model.core import Node
from dashboard.model.kueue import ClusterQueue, Cohort, LocalQueue, ResourceFlavor
from dashboard.model.meta import Object
from dashboard.model.owners import LeaderWorkerSet, Replicated
from dashboard.model.snapshot import Source
from dashboard.model.volcano import VolcanoQueue
from dashboard.whatif.commands import delete_command, kubectl
from dashboard.whatif.edit import NO_EDIT, Patch, Target
from dashboard.whatif.fixes.fix import Fix, written_out
from dashboard.whatif.fixes.step import Cost, Step
from dashboard.whatif.gitops import yaml_diff
from dashboard.whatif.stack.changes import AddNodes, Drain, Finish, Linked, Manifests, SetQueue, SetQuota
from dashboard.whatif.stack.draft import Draft, DraftEntry

_SETTINGS = (ClusterQueue, Cohort, LocalQueue, ResourceFlavor, VolcanoQueue, Node)


def script_of(draft: Draft) -> Fix:
    """The commands and notes. Patches to one object become one command, or the first would spoil the second's guard."""
    steps, otherwise = [], set[Target]()
    for entry in (entry for entry in draft.applied if entry.edit):
        targets = set(entry.edit.targets)
        if _is_patches(entry) and targets.isdisjoint(otherwise):
            steps.append(Step(entry.change.title, Cost.SETTING, entry.edit))
        else:
            otherwise |= targets
            commands, notes = tuple(_commands(draft, entry)), (_note(draft.report.snapshot.source, entry),)
            steps.append(Step(entry.change.title, Cost.SETTING, NO_EDIT, commands=commands, notes=notes))
    return written_out(draft.report.index, steps)


def _is_patches(entry: DraftEntry) -> bool:
    """A link does not say which of its operations only stand for what a controller would do."""
    if isinstance(entry.change, Linked):
        return all(
            isinstance(operation, Patch)
            and operation.target.kind in _SETTINGS
            and not any(step["path"].startswith("/status") for step in operation.json_patch)
            for operation in entry.edit.operations
        )
    return isinstance(entry.change, SetQuota | SetQueue)


def _commands(draft: Draft, entry: DraftEntry) -> Iterator[str]:
    source = draft.report.snapshot.source
    if isinstance(entry.change, Drain):
        yield kubectl(source, "drain", *(f"node/{name}" for name in entry.change.nodes), "--ignore-daemonsets")
    elif isinstance(entry.change, Finish):
        job = entry.change.job(draft.report)
        # Deleting the Deployment behind a job's pods would end far more than the job.
        if not job.absent_owner and not isinstance(job.owner, Replicated | LeaderWorkerSet):
            yield from (delete_command(source, obj) for obj in job.owners or job.objects)


def _note(source: Source, entry: DraftEntry) -> str:
    match entry.change:
        case Finish(ref):
            return f"{ref} frees the same whether it finishes or is deleted. Deleting it loses its work."
        case Drain():
            return (
                "kubectl stops at a pod with no controller or with local data, unless it is told to delete those too."
            )
        case AddNodes(like):
            return f"Add nodes by scaling the node pool of {like}."
        case Manifests():
            apply = kubectl(source, "apply", "-f", "FILE")
            return f"Apply your own manifests with {apply}: the copy here has only the fields that are read."
        case Linked():
            return "The fix on the job's page has the commands for the change from the link."
    return f"{entry.change.title} comes on top of another change to that object: make it there."


def diffs_of(draft: Draft) -> list[str]:
    pairs = ((target.find(draft.report.snapshot), target.find(draft.snapshot)) for target in draft.edit.targets)
    written = ((old, _as_written(old, new)) for old, new in pairs if old and new)
    return [yaml_diff(old, new) for old, new in written if old != new]


def _as_written(old: Object, new: Object) -> Object:
    """Without what a server writes, in which a resubmitted job also differs."""
    fields: dict[str, Any] = {"metadata": replace(old.metadata, labels=new.labels, annotations=new.annotations)}
    if hasattr(old, "status"):
        fields["status"] = old.status
    return replace(new, **fields)
