"""Logs each edit to queues, flavors, nodes and the schedulers' settings, and each scheduler's fall and return."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from dashboard.diagnosis.overview.health import scheduler_health
from dashboard.diagnosis.report import Report
from dashboard.history.log.fields import Difference, differences, dotted
from dashboard.history.log.step import Step
from dashboard.history.log.wording import edit_summary
from dashboard.history.records import HEALTH, Batch, Change, ChangeType, Span, mention
from dashboard.model.codec import from_json, to_builtins, to_json
from dashboard.model.kinds import KINDS, resource_name
from dashboard.model.kueue import LocalQueue
from dashboard.model.managers import is_setting
from dashboard.model.meta import FieldManager, Object
from dashboard.model.owners import Deployment
from dashboard.model.sentence import Sentence, say
from dashboard.model.snapshot import Key
from dashboard.sources.configmaps import is_known_scheduler

SETTING_KINDS = {resource_name(kind): kind for kind in KINDS if is_setting(kind)}


class SettingsLog:
    def __init__(self, state: Mapping[str, bytes]) -> None:
        self._known: dict[type[Object], dict[Key, Object]] = {kind: {} for kind in SETTING_KINDS.values()}
        self._compared: dict[type[Object], Mapping[Key, Object] | None] = {}
        self._stale_since: dict[type[Object], datetime | None] = {}
        self._health: dict[str, str] = {}
        for key, written in state.items():
            prefix, _, name = key.partition(" ")
            if kind := SETTING_KINDS.get(prefix):
                obj = from_json(kind, written)
                self._known[kind][obj.namespace, obj.name] = obj
            elif prefix == HEALTH:
                self._health[name] = written.decode()

    def observe(self, report: Report, step: Step, batch: Batch) -> None:
        snapshot = step.snapshot
        for kind in self._known:
            objects = snapshot.objects.get(kind)
            if kind not in self._compared or objects is not self._compared[kind]:
                self._compared[kind] = objects
                batch.changes += self._changes(kind, objects or {}, self._step_for(kind, step), batch)
            self._stale_since[kind] = snapshot.coverage(kind).stale_since
        batch.changes += self._health_changes(report, step, batch)

    def _step_for(self, kind: type[Object], step: Step) -> Step:
        """One kind's watch can be broken while the others are followed, so that it has a gap of its own."""
        since = self._stale_since.get(kind)
        return Step(step.snapshot, since, Span(since, step.now), step.listed_before) if since else step

    def _changes(self, kind: type[Object], objects: Mapping[Key, Object], step: Step, batch: Batch) -> Iterator[Change]:
        known, resource = self._known[kind], resource_name(kind)
        for key, new in objects.items():
            old = known.get(key)
            if old is new or (old is None and isinstance(new, Deployment) and not _runs_a_scheduler(new)):
                continue
            known[key] = new
            edits = [_edited(step, old, new, difference) for difference in differences(old, new)] if old else []
            yield from edits
            if old is None or edits or old.managers != new.managers:
                batch.state[f"{resource} {new.ref}"] = to_json(new)
            if old is None and (resource in step.listed_before or step.includes(new.created)):
                yield _created(step, new)
        for namespace, name in sorted(known.keys() - objects.keys()):
            old = known.pop((namespace, name))
            batch.state[f"{resource} {old.ref}"] = None
            if step.snapshot.lacks(kind, name, namespace):
                summary = say(old.KIND, " ", mention(old.ref), " was deleted.")
                yield _change(step, ChangeType.DELETED, old, summary, removed=to_builtins(old))

    def _health_changes(self, report: Report, step: Step, batch: Batch) -> Iterator[Change]:
        for health in scheduler_health(report):
            before, after = self._health.get(health.name), "up" if health.up else "down"
            if health.up is None or before == after:
                continue
            self._health[health.name] = after
            batch.state[f"{HEALTH} {health.name}"] = after.encode()
            if before or (step.previous and not health.up):
                yield Change(
                    step.now,
                    ChangeType.EDITED,
                    health.lease or f"Scheduler/{health.name}",
                    (f"{health.name} was found to be {'running again' if health.up else 'down'}", "."),
                    field=HEALTH,
                    before=before,
                    after=after,
                    reason=str(health.evidence),
                    gap=step.gap,
                )


def _runs_a_scheduler(deployment: Deployment) -> bool:
    return is_known_scheduler(deployment) or deployment.labels.get("app") == "volcano-controller"


def _created(step: Step, obj: Object) -> Change:
    writers = {manager.name for manager in obj.managers if manager.time == obj.created}
    by = writers.pop() if len(writers) == 1 else ""
    subject = say(obj.KIND, " ", mention(obj.ref))
    summary = say(by, " created ", subject, ".") if by else say(subject, " was created.")
    return _change(step, ChangeType.CREATED, obj, summary, obj.created, by)


def _edited(step: Step, old: Object, new: Object, difference: Difference) -> Change:
    manager = _manager_of(old, new, difference)
    by, stamp = (manager.name, manager.time) if manager else ("", None)
    return _change(step, ChangeType.EDITED, new, edit_summary(new, difference, by), stamp, by, difference)


def _manager_of(old: Object, new: Object, difference: Difference) -> FieldManager | None:
    """Returns the one manager that can have made the edit. Kubernetes records none for most removals."""
    path = difference.path
    part = dotted(path[:2] if path[0] in ("spec", "metadata", "status") else path[:1])
    if difference.after is None:
        times = {each.name: each.time for each in old.managers if part in each.fields}
        found = [each for each in new.managers if each.time and (times.get(each.name) or each.time) < each.time]
    else:
        owners = [each for each in new.managers if part in each.fields]
        found = [each for each in owners if each not in old.managers] or owners
    return found[0] if len({each.name for each in found}) == 1 else None


def _change(
    step: Step,
    kind: ChangeType,
    obj: Object,
    summary: Sentence,
    stamp: datetime | None = None,
    by: str = "",
    difference: Difference | None = None,
    removed: object = None,
) -> Change:
    path, before, after = difference or ((), None, None)
    is_queue = obj.KIND in ("ClusterQueue", "Queue")
    return Change(
        step.time(stamp),
        kind,
        obj.ref,
        summary.parts,
        queue=obj.spec.cluster_queue if isinstance(obj, LocalQueue) else obj.name if is_queue else "",
        field=dotted(path),
        before=before,
        after=after,
        by=by,
        gap=step.gap,
        resource=resource_name(type(obj)),
        path=path,
        removed=removed,
    )
