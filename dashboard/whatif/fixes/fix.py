"""A fix as it is shown: what to do, the lines to copy, and what the replay made of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dashboard.diagnosis.job import Job
from dashboard.model.codec import Json, to_builtins
from dashboard.model.meta import Object
from dashboard.model.sentence import joined, lowered
from dashboard.model.snapshot import Snapshot
from dashboard.model.volcano import VolcanoQueue
from dashboard.whatif.commands import cluster_note, create_command, delete_command, patch_command
from dashboard.whatif.edit import NO_EDIT, Create, Delete, Edit, Patch, Target
from dashboard.whatif.fixes.step import Step
from dashboard.whatif.gitops import manager_of, yaml_diff
from dashboard.whatif.patches import merged


@dataclass(frozen=True, slots=True)
class ObjectPatch:
    obj: Object
    json_patch: tuple[Json, ...]


@dataclass(frozen=True, slots=True)
class Fix:
    summary: str
    checked: bool = False
    """The job started in a replay with `edit` applied. Otherwise this is advice."""
    edit: Edit = NO_EDIT
    starts: tuple[Job, ...] = ()
    evicts: tuple[Job, ...] = ()
    """Jobs that it preempts, ends, or takes pods from."""
    patches: tuple[ObjectPatch, ...] = ()
    """Only where they are the whole fix. `commands` has every patch."""
    manifests: tuple[Json, ...] = ()
    commands: tuple[str, ...] = ()
    diff: str = ""
    manager: str = ""
    """The tool that would revert the commands. Lead with `diff` then."""
    notes: tuple[str, ...] = ()
    shrinks: bool = False
    cluster_note: str = ""
    """Which cluster `commands` are for, where they cannot name it."""

    @property
    def script(self) -> tuple[str, ...]:
        """The commands as they are shown, so that the note is copied with them."""
        return (f"# {self.cluster_note}", *self.commands) if self.cluster_note else self.commands


def written_out(snapshot: Snapshot, steps: Sequence[Step]) -> Fix:
    """The steps as advice: one sentence, and one command for each object."""
    run = sum((step.run for step in steps), Edit())
    after = run.apply(snapshot)
    patches: list[ObjectPatch] = []
    manifests: list[Json] = []
    commands: list[str] = []
    changed: list[tuple[Object, Object]] = []
    for target in sorted(run.targets, key=lambda target: _volcano_depth(snapshot, target)):
        old, new = target.find(snapshot), target.find(after)
        if old and new:
            patches.append(ObjectPatch(old, merged(_patches_to(target, run))))
            commands.append(patch_command(snapshot.source, old, list(patches[-1].json_patch)))
            changed.append((old, new))
        elif new:
            manifests.append(to_builtins(new))
            commands.append(create_command(snapshot.source, manifests[-1]))
        elif old:
            commands.append(delete_command(snapshot.source, old))
    commands += dict.fromkeys(line for step in steps for line in step.commands)
    changed += _rewrites(steps)
    managed = {old.ref: manager for old, _ in changed if (manager := manager_of(old))}
    only_patches = not any(step.effect or step.commands for step in steps) and not any(
        isinstance(operation, Create | Delete) for operation in run.operations
    )
    return Fix(
        _summary(steps),
        edit=sum((step.edit for step in steps), Edit()),
        patches=tuple(patches) if only_patches else (),
        manifests=tuple(manifests),
        commands=tuple(commands),
        cluster_note=cluster_note(snapshot.source) if commands else "",
        diff="\n---\n".join(yaml_diff(old, new) for old, new in changed if old != new),
        manager=" and ".join(dict.fromkeys(managed.values())),
        notes=(
            *(
                f"{tool} manages {ref} and would revert this: make the change in its source."
                for ref, tool in managed.items()
            ),
            *dict.fromkeys(note for step in steps for note in step.notes),
        ),
    )


def _volcano_depth(snapshot: Snapshot, target: Target) -> int:
    """Volcano's webhook refuses a capability above the parent's, so a parent is raised before its child."""
    above: set[str] = set()
    queue = target.find(snapshot)
    while isinstance(queue, VolcanoQueue) and queue.spec.parent and queue.spec.parent not in above:
        above.add(queue.spec.parent)
        queue = snapshot.get(VolcanoQueue, queue.spec.parent)
    return len(above)


def _patches_to(target: Target, edit: Edit) -> Iterator[Json]:
    for operation in edit.operations:
        if isinstance(operation, Patch) and operation.target == target:
            yield from operation.json_patch


def _rewrites(steps: Sequence[Step]) -> list[tuple[Object, Object]]:
    """Each resubmitted object as it first was and as it ends up."""
    rewrites: dict[Target, tuple[Object, Object]] = {}
    for before, after in (step.rewrite for step in steps if step.rewrite):
        rewrites[Target.of(before)] = (rewrites.get(Target.of(before), (before,))[0], after)
    return list(rewrites.values())


def _summary(steps: Sequence[Step]) -> str:
    first, *rest = {
        step.topic or step.summary: step.summary for step in sorted(steps, key=lambda step: step.restarts)
    }.values()
    return joined("; then ", [first, *map(lowered, rest)]) + "."
