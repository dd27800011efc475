"""A fix as it is shown: what to do, the lines to copy, and what the replay made of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.model.codec import Json, to_builtins
from dashboard.model.meta import Object
from dashboard.model.sentence import joined, lowered, say
from dashboard.whatif.commands import cluster_note, create_command, delete_command, patch_command
from dashboard.whatif.edit import NO_EDIT, Create, Delete, Edit, Patch, Target
from dashboard.whatif.fixes.step import Cost, Step
from dashboard.whatif.fixes.vetting import accepted_order, writes_of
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
    tells_of: frozenset[str] = frozenset()
    """Those of its steps together."""

    @property
    def script(self) -> tuple[str, ...]:
        """The commands as they are shown, so that the note is copied with them."""
        return (f"# {self.cluster_note}", *self.commands) if self.cluster_note else self.commands


def written_out(index: Index, steps: Sequence[Step]) -> Fix:
    """The steps as advice: one sentence, and one command for each object, in an order that the webhooks accept."""
    snapshot, run = index.snapshot, sum((step.run for step in steps), Edit())
    writes = writes_of(index, run)
    patches: list[ObjectPatch] = []
    manifests: list[Json] = []
    commands: list[str] = []
    changed: list[tuple[Object, Object]] = []
    for old, new in accepted_order(index, writes) or writes:
        if old:
            patches.append(ObjectPatch(old, merged(_patches_to(Target.of(old), run))))
            commands.append(patch_command(snapshot.source, old, list(patches[-1].json_patch)))
            changed.append((old, new))
        else:
            manifests.append(to_builtins(new))
            commands.append(create_command(snapshot.source, manifests[-1]))
    deleted = [obj for each in run.operations if isinstance(each, Delete) and (obj := each.target.find(snapshot))]
    commands += (delete_command(snapshot.source, obj) for obj in deleted)
    commands += dict.fromkeys(line for step in steps for line in step.commands)
    changed += _rewrites(steps)
    managed = {old.ref: manager for old in (*(old for old, _ in changed), *deleted) if (manager := manager_of(old))}
    only_patches = not any(step.effect or step.commands for step in steps) and not any(
        isinstance(operation, Create | Delete) for operation in run.operations
    )
    return Fix(
        summary_of(steps),
        edit=sum((step.edit for step in steps), Edit()),
        patches=tuple(patches) if only_patches else (),
        manifests=tuple(manifests),
        commands=tuple(commands),
        cluster_note=cluster_note(snapshot.source) if commands else "",
        diff="\n---\n".join(yaml_diff(old, new) for old, new in changed if old != new),
        manager=" and ".join(dict.fromkeys(managed.values())),
        tells_of=frozenset().union(*(step.tells_of for step in steps)),
        shrinks=any(step.cost is Cost.SHRINK for step in steps),
        notes=(
            *(_uncovered(steps) if commands else ()),
            *(
                f"{tool} manages {ref} and would revert this: make the change in its source."
                for ref, tool in managed.items()
            ),
            *dict.fromkeys(note for step in steps for note in step.notes),
        ),
    )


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


def _told(steps: Sequence[Step]) -> list[Step]:
    """In the order in which to do them, and of several on one topic only the last."""
    in_order = sorted(steps, key=lambda step: (step.follows, step.restarts))
    return list({step.topic or step.summary: step for step in in_order}.values())


def _uncovered(steps: Sequence[Step]) -> Iterator[str]:
    if left := [lowered(step.uncovered) for step in _told(steps) if step.uncovered]:
        yield say("The commands do not cover this: ", joined("; ", left), ".")


def summary_of(steps: Sequence[Step]) -> str:
    first, *rest = (step.summary for step in _told(steps))
    return joined("; then ", [first, *map(lowered, rest)]) + "."
