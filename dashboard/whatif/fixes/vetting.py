"""Holds every step to one standard: the cluster accepts it, and nothing undoes it.

A remedy names the field that it wants changed. Here that becomes a change to the job's owner where the owner decides,
advice where another controller does, and nothing where a webhook would refuse it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from jsonpointer import JsonPointer

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.linking import JOB_KINDS
from dashboard.model.groups import Group
from dashboard.model.kueue import Workload
from dashboard.model.meta import Object
from dashboard.model.owners import Owner
from dashboard.model.pod import Pod
from dashboard.model.sentence import lowered, say
from dashboard.model.volcano import VolcanoQueue
from dashboard.model.words import listed
from dashboard.whatif.edit import NO_EDIT, Create, Delete, Edit, Patch, Target, patched
from dashboard.whatif.fixes import pod_groups
from dashboard.whatif.fixes.resubmit import Changes, resubmit, sources
from dashboard.whatif.fixes.step import Cost, FixCase, Step
from dashboard.whatif.patches import changed
from dashboard.whatif.webhooks import refusals
from dashboard.whatif.writers import maker_of, remaker_of, writer_of

Write = tuple[Object | None, Object]
"""An object as it is, if it exists, and as a step leaves it."""


def vetted(case: FixCase, step: Step) -> Iterator[Step]:
    """The step as it can be carried out, if it can."""
    job, writes = case.job, writes_of(case.index, step.run)
    if job.group and (changes := _changes_to(job.group, step.run)):
        if pod_groups.is_decided_elsewhere(job, changes):
            yield from _through_the_owner(case, step, job.group, changes)
        else:
            yield step
    elif (order := accepted_order(case.index, writes)) is None:
        yield from _as_a_resubmission(case, step)
    elif writer := _first_writer(case, step, order):
        yield _as_advice(step, *writer)
    else:
        yield _with_remakers(case, step)


def writes_of(index: Index, edit: Edit) -> list[Write]:
    """What the Edit creates or patches, without the cost of a new Snapshot."""
    after: dict[Target, Object] = {}
    for operation in edit.operations:
        target = operation.target
        if isinstance(operation, Create):
            after[target] = operation.obj
        elif isinstance(operation, Patch) and (obj := after.get(target) or target.find(index.snapshot)):
            after[target] = patched(obj, operation.json_patch)
    return [(target.find(index.snapshot), new) for target, new in after.items()]


def accepted_order(index: Index, writes: Sequence[Write]) -> list[Write] | None:
    """An order in which no write is refused, if there is one. Volcano judges a queue by its parent and its children."""
    queues = {queue.name: queue for queue in index.snapshot.all(VolcanoQueue)}
    done: list[Write] = []
    while writes:
        refused = []
        for old, new in writes:
            if any(refusals(index, old, new, queues)):
                refused.append((old, new))
            else:
                done.append((old, new))
                queues |= {new.name: new} if isinstance(new, VolcanoQueue) else {}
        if len(refused) == len(writes):
            return None
        writes = refused
    return done


def _changes_to(obj: Object, edit: Edit) -> Changes:
    patches = (each for each in edit.operations if isinstance(each, Patch) and each.target == Target.of(obj))
    return {each["path"]: each.get("value") for patch in patches for each in patch.json_patch if each["op"] != "test"}


def _through_the_owner(case: FixCase, step: Step, group: Group, changes: Changes) -> Iterator[Step]:
    job, cost = case.job, max(step.cost, Cost.RESUBMIT)
    moved = [pod_groups.at_source(job, source, changes) for source in sources(case)[:1]]
    purpose = say(", to ", lowered(step.summary)) if step.cost is Cost.SHRINK else ""  # that names its condition
    change = say("with ", _described(moved[0] if moved else {}), purpose)
    steps = resubmit(case, change, cost, lambda s: pod_groups.at_source(job, s, changes), changed(group, changes))
    if again := next(steps, None):
        yield replace(again, notes=(*step.notes, *again.notes), doubt=step.doubt)
    else:
        owner = group.controller or group.metadata.owner_references[0]
        yield _as_advice(step, group, f"the {owner.kind} {owner.name}")


def _as_a_resubmission(case: FixCase, step: Step) -> Iterator[Step]:
    """What cannot be changed in a job can be changed in a new one. For other objects there is no such way."""
    submitted = {Target.of(source.obj): _changes_to(source.obj, step.run) for source in sources(case)}
    if all(target in submitted or target.kind is Workload for target in step.run.targets):
        change = f"with {_described(next(iter(submitted.values()), {}))}"
        for again in resubmit(case, change, max(step.cost, Cost.RESUBMIT), lambda s: submitted[Target.of(s.obj)]):
            why = "Kueue would refuse that change to the job as it is."
            yield replace(again, notes=(why, *step.notes, *again.notes), doubt=step.doubt)


def _first_writer(case: FixCase, step: Step, printed: Sequence[Write]) -> tuple[Object, str] | None:
    """It also looks at the settings that a step changes by hand."""
    by_hand = [(old, new) for old, new in filter(None, [step.rewrite]) if not isinstance(old, JOB_KINDS)]
    if any(isinstance(new, Owner | Pod) for _, new in printed):  # the Workload then only follows what it is made from
        printed = [(old, new) for old, new in printed if not isinstance(new, Workload)]
    return next(((old, who) for old, new in (*printed, *by_hand) if old and (who := writer_of(old, new))), None)


def _as_advice(step: Step, obj: Object, writer: str) -> Step:
    """It has no command, which would be undone. The replay still shows what would follow from the change."""
    return replace(
        step,
        summary=say(step.summary, f", by changing {writer}"),
        run=NO_EDIT,
        effect=step.edit,
        commands=(),
        doubt=f"{obj.ref} is kept in line by {writer}, so a change to the object itself would not last",
    )


def _with_remakers(case: FixCase, step: Step) -> Step:
    """For objects that a controller made: it makes a deleted one again, and its next one as it made this one."""
    operations, snapshot = step.run.operations, case.snapshot
    found = [
        (each, obj) for each in operations if (obj := each.target.find(snapshot)) and not isinstance(obj, Workload)
    ]
    for operation, obj in found:
        if isinstance(operation, Delete) and (maker := remaker_of(obj)):
            doubt = say(f"{maker} would make ", obj.mention, " again, so scale down or delete that")
            return replace(step, doubt=step.doubt or doubt)
    makers = (maker_of(obj) for _, obj in found if obj.controller and obj.controller.kind == "CronJob")
    return replace(step, notes=(*step.notes, *(f"Change {maker} too, for its later runs." for maker in makers)))


def _described(changes: Changes) -> str:
    def one(parts: list[str], value: object) -> str:
        if parts[-2:-1] in (["labels"], ["annotations"]):
            return f"the {parts[-2].removesuffix('s')} {parts[-1]}={value}" if value else f"no {parts[-1]}"
        return f"{'.'.join(parts)} set to {value}" if value is not None else f"no {'.'.join(parts)}"

    return listed(list(dict.fromkeys(one(JsonPointer(path).parts, value) for path, value in changes.items())))
