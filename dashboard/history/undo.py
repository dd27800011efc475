"""The Step that takes logged changes back."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

import msgspec
from jsonpointer import resolve_pointer
from msgspec.structs import replace

from dashboard.history.log.settings import SETTING_KINDS
from dashboard.history.log.wording import field_words, value_words
from dashboard.history.records import HEALTH, Change, ChangeType, Item, Path, split_ref
from dashboard.model.codec import Json, from_builtins, to_builtins, to_json
from dashboard.model.core import ConfigMap, Lease
from dashboard.model.kueue import ResourceFlavor, Workload
from dashboard.model.meta import Object
from dashboard.model.owners import Deployment, ReplicaStatus
from dashboard.model.pod import Pod
from dashboard.model.sentence import SOME_NAMESPACES, Mention, say
from dashboard.model.settings import SETTINGS_FILES
from dashboard.model.settings_text import settings_text
from dashboard.model.snapshot import Snapshot
from dashboard.whatif.commands import edit_command
from dashboard.whatif.edit import Edit, EditError, create, delete
from dashboard.whatif.edits import NODE_CONDITION_TAINTS
from dashboard.whatif.fixes.step import Cost, Step
from dashboard.whatif.patches import patch, pointer

_SHUTDOWN = timedelta(minutes=1)
_SETS = ("taints", "nodeTaints", "tolerations")
"""Lists in which others may since have added or removed items, which an undoing must leave alone."""


def undoing(snapshot: Snapshot, changes: Sequence[Change]) -> list[Step]:
    """Returns a Step for each change that can still be taken back. They apply in this order, the newest first."""
    steps = []
    for change in sorted(changes, key=lambda change: change.at, reverse=True):
        with suppress(EditError, LookupError, ValueError):  # the object or the field is no longer there
            step = _undo(snapshot, change)
            if step.edit:
                snapshot = step.edit.apply(snapshot)
                steps.append(step)
    return steps


def redone(change: Change) -> Change:
    """Returns the change whose undoing sets the field to what this edit made it."""
    return replace(change, before=change.after, after=change.before)


def _undo(snapshot: Snapshot, change: Change) -> Step:
    _, namespace, name = split_ref(change.ref)
    if change.field == HEALTH:
        doubt = "only its logs can say why it stopped"
        lease = snapshot.get(Lease, name, namespace) if change.after == "down" else None
        renewed = _renewed(snapshot, [lease] if lease else [])
        return Step(f"Restart the scheduler that held {change.ref}", Cost.MEND, effect=renewed, doubt=doubt)
    kind = SETTING_KINDS[change.resource]
    obj = snapshot.get(kind, name, namespace)
    if change.type is ChangeType.DELETED:
        restored = create([] if obj else [from_builtins(kind, change.removed)])
        notes = ("History keeps only the fields that queuelens reads, so apply it from its source.",)
        return Step(
            f"Bring back {change.ref}", Cost.MEND, effect=restored + _revived(snapshot, kind, change), notes=notes
        )
    if obj is None:
        raise LookupError(change.ref)
    if change.type is ChangeType.CREATED:
        return Step(f"Delete {change.ref} again", Cost.POLICY, run=delete([obj]))
    what = f"the {field_words(change.path)} of {change.ref}"
    source = SOME_NAMESPACES if "namespaceSelector" in change.path else change.ref
    value = Mention(source, value_words(change.path, change.before), quoted=True)
    summary = f"Remove {what} again" if change.before is None else say(f"Set {what} back to ", value)
    if isinstance(obj, ConfigMap):
        commands = (edit_command(snapshot.source, obj),)
        doubt = "queuelens cannot see which settings the running scheduler has loaded"
        return Step(
            summary,
            Cost.MEND,
            effect=create([_with_setting(obj, change)]),
            commands=commands,
            by_hand=summary,
            doubt=doubt,
        )
    edit = patch(obj, dict(_writes(to_builtins(obj), change.path, change.before, change.after)))
    if change.path[0] == "status" or _is_a_condition_taint(change):
        doubt = "a controller writes that field, so what made it do so has to be mended"
        return Step(f"Mend what changed {what}", Cost.HARDWARE, effect=edit, doubt=doubt)
    if isinstance(obj, ResourceFlavor) and (admitted := _admitted_otherwise(snapshot, obj, edit, change)):
        doubt = "jobs that were admitted since keep what the flavor gave their pods, until they are admitted again"
        notes = ("To have a job admitted again, set its Workload's `spec.active` to false and then to true.",)
        return Step(summary, Cost.MEND, run=edit, effect=admitted, doubt=doubt, notes=notes)
    return Step(summary, Cost.MEND, run=edit, effect=_restarted(snapshot, obj, edit, change))


def _writes(document: Json, path: Path, before: Any, after: Any) -> Iterator[tuple[str, Any]]:
    """Yields pointers with their new values, as `patch` takes them."""
    parts = _locate(document, path)
    current = resolve_pointer(document, pointer(*parts), None)
    if path[-1] not in _SETS or not current:
        yield pointer(*parts), before
        return
    added = [item for item in after or () if item not in (before or ())]
    for position in reversed(range(len(current))):
        if current[position] in added:
            yield pointer(*parts, position), None
    missing = [item for item in before or () if item not in (after or ()) and item not in current]
    kept = sum(item not in added for item in current)
    if missing:
        yield (
            (pointer(*parts, "-"), missing[0])
            if kept and not missing[1:]
            else (pointer(*parts), [*(item for item in current if item not in added), *missing])
        )


def _locate(document: Json, path: Path) -> list[str | int]:
    """Raises LookupError if an item on the way is gone."""
    parts: list[str | int] = []
    for step in path:
        if isinstance(step, Item):
            items = resolve_pointer(document, pointer(*parts), None) or ()
            places = [place for place, item in enumerate(items) if item.get(step.key) == step.value]
            parts.append(step.position if step.position in places else places[0])
        else:
            parts.append(step)
    return parts


def _with_setting(config_map: ConfigMap, change: Change) -> ConfigMap:
    key, inner = str(change.path[1]), change.path[2:]
    text = change.before or ""
    if inner:
        file = {config_map.key_of(file): file for file in SETTINGS_FILES}[key]
        document = msgspec.json.decode(to_json(config_map.settings(file)))
        *parents, last = _locate(document, inner)
        holder = document
        for part in parents:
            holder = holder.setdefault(part, {}) if isinstance(part, str) else holder[part]
        holder[last] = change.before
        text = settings_text(document, file)
    return replace(config_map, data=config_map.data | {key: text})


def _is_a_condition_taint(change: Change) -> bool:
    before, after = (change.before or (), change.after or ()) if change.path[-1] == "taints" else ((), ())
    return any(taint not in before and taint["key"].startswith(NODE_CONDITION_TAINTS) for taint in after)


def _admitted_otherwise(snapshot: Snapshot, flavor: ResourceFlavor, edit: Edit, change: Change) -> Edit:
    """Returns the unbound pods that got this flavor's labels and tolerations, as they would have been without the edit.

    Kueue copies both into a job when it admits it, so taking the edit back alone would show no gain.
    """
    was, now = (edit.apply(snapshot).get(ResourceFlavor, flavor.name) or flavor).spec, flavor.spec
    if (was.node_labels, was.tolerations) == (now.node_labels, now.tolerations):
        return Edit()
    assigned = (
        (workload.namespace, assignment.flavors.values())
        for workload in snapshot.all(Workload)
        if workload.reserved and workload.status.admission
        for assignment in workload.status.admission.pod_set_assignments
    )
    namespaces = {namespace for namespace, flavors in assigned if flavor.name in flavors}
    pods = []
    for pod in snapshot.all(Pod):
        is_later = pod.created is not None and pod.created >= change.at.replace(microsecond=0)
        if pod.namespace in namespaces and not pod.bound and is_later:
            selector = pod.spec.node_selector
            if now.node_labels.items() <= selector.items():
                own = {key: value for key, value in selector.items() if key not in now.node_labels}
                tolerations = tuple(dict.fromkeys((*pod.spec.tolerations, *was.tolerations)))
                spec = replace(pod.spec, node_selector=was.node_labels | own, tolerations=tolerations)
                pods.append(replace(pod, spec=spec))
    return create(pods)


def _restarted(snapshot: Snapshot, obj: Object, edit: Edit, change: Change) -> Edit:
    """Returns what follows when a scheduler's Deployment is scaled up again."""
    scaled = edit.apply(snapshot).get(Deployment, obj.name, obj.namespace) if isinstance(obj, Deployment) else None
    if not (scaled and change.field == "spec.replicas" and change.after == 0):
        return Edit()
    ready = replace(scaled, status=ReplicaStatus(scaled.spec.replicas, scaled.spec.replicas))
    return create([ready]) + _revived(snapshot, Deployment, change)


def _revived(snapshot: Snapshot, kind: type[Object], change: Change) -> Edit:
    """Returns the renewal of the Leases beside a Deployment that were last renewed about when it was changed."""
    beside = (lease for lease in snapshot.all(Lease) if kind is Deployment and lease.namespace == change.namespace)
    stopped = [e for e in beside if e.spec.renew_time and abs(e.spec.renew_time - change.at) < _SHUTDOWN]
    return _renewed(snapshot, stopped)


def _renewed(snapshot: Snapshot, leases: Sequence[Lease]) -> Edit:
    lapsed = (lease for lease in leases if lease.lapsed(snapshot.now))
    return create(replace(lease, spec=replace(lease.spec, renew_time=snapshot.now)) for lease in lapsed)
