"""The changes that a viewer stacks. Each says what is meant, so it still holds after the cluster has moved on."""

from collections.abc import Hashable, Iterable
from typing import Literal, TypeAlias, TypeVar

import msgspec

from dashboard.diagnosis.job import Job
from dashboard.diagnosis.lookup import find_jobs
from dashboard.diagnosis.report import Report
from dashboard.model.core import Node
from dashboard.model.kueue import ClusterQueue, Cohort
from dashboard.model.meta import Object
from dashboard.model.snapshot import Snapshot
from dashboard.model.volcano import VolcanoQueue
from dashboard.model.words import listed
from dashboard.whatif import edits
from dashboard.whatif.edit import Create, Delete, Edit, EditError
from dashboard.whatif.link import from_token
from dashboard.whatif.manifests import apply_manifests

T = TypeVar("T", bound=Object)

QuotaField: TypeAlias = Literal["nominalQuota", "borrowingLimit", "lendingLimit"]
QueueField: TypeAlias = Literal["capability", "deserved", "guarantee", "weight", "priority", "reclaimable"]
PER_RESOURCE = ("capability", "deserved", "guarantee")


class _Change(msgspec.Struct, frozen=True, array_like=True):
    """`edit(report, snapshot)` raises EditError. The Snapshot is the Report's with the earlier changes made."""

    @property
    def subject(self) -> Hashable:
        """A new change takes the place of an earlier one with the same subject. With None it adds to it."""
        return self


class SetQuota(_Change, frozen=True, tag="quota"):
    holder: str
    """The ref of a ClusterQueue or Cohort."""
    flavor: str
    resource: str
    field: QuotaField
    value: str = ""
    """Empty lifts a limit."""

    @property
    def subject(self) -> "SetQuota":
        return msgspec.structs.replace(self, value="")

    @property
    def title(self) -> str:
        return f"{self.holder}: {self.field} of {self.resource} on {self.flavor}"

    def target(self, snapshot: Snapshot) -> ClusterQueue | Cohort:
        kind, _, name = self.holder.partition("/")
        return named(snapshot, Cohort, name) if kind == Cohort.KIND else named(snapshot, ClusterQueue, name)

    def edit(self, report: Report, snapshot: Snapshot) -> Edit:
        holder = self.target(snapshot)
        return edits.set_quota(snapshot, holder, self.flavor, self.resource, self.field, self.value or None)


class SetQueue(_Change, frozen=True, tag="queue"):
    queue: str
    field: QueueField
    resource: str = ""
    value: str = ""
    """Empty removes the setting."""

    @property
    def subject(self) -> "SetQueue":
        return msgspec.structs.replace(self, value="")

    @property
    def title(self) -> str:
        return f"Queue/{self.queue}: {self.field}{f' of {self.resource}' if self.resource else ''}"

    def target(self, snapshot: Snapshot) -> VolcanoQueue:
        return named(snapshot, VolcanoQueue, self.queue)

    def edit(self, report: Report, snapshot: Snapshot) -> Edit:
        queue = self.target(snapshot)
        if self.field in PER_RESOURCE:
            return edits.set_queue(queue, self.field, self.resource, self.value or None)
        return edits.set_field(queue, f"/spec/{self.field}", self._scalar() if self.value else None)

    def _scalar(self) -> int | bool:
        if self.field != "reclaimable":
            return _whole_number(self.value, f"A {self.field}", least=1 if self.field == "weight" else 0)
        if self.value not in ("true", "false"):
            raise EditError(f"reclaimable is true or false, not {self.value!r}.")
        return self.value == "true"


class AddNodes(_Change, frozen=True, tag="nodes"):
    like: str
    value: str
    """How many."""

    @property
    def subject(self) -> None:
        return None

    @property
    def title(self) -> str:
        return f"Add nodes like {self.like}"

    def edit(self, report: Report, snapshot: Snapshot) -> Edit:
        count = _whole_number(self.value, "The number of nodes", least=1)
        return edits.add_nodes(snapshot, named(snapshot, Node, self.like), count)


class Drain(_Change, frozen=True, tag="drain"):
    nodes: tuple[str, ...]

    @property
    def title(self) -> str:
        return f"Drain {listed(self.nodes, 6)}"

    def edit(self, report: Report, snapshot: Snapshot) -> Edit:
        if not self.nodes:
            raise EditError("Choose at least one node.")
        return edits.drain_nodes(snapshot, [named(snapshot, Node, name) for name in self.nodes])


class Finish(_Change, frozen=True, tag="finish"):
    ref: str

    @property
    def title(self) -> str:
        return f"Finish {self.ref}"

    def job(self, report: Report) -> Job:
        found = find_jobs(report.index, self.ref)
        for job in found:
            if job.ref == self.ref or len(found) == 1:
                return job
        raise EditError(_gone(self.ref))

    def edit(self, report: Report, snapshot: Snapshot) -> Edit:
        return edits.finish_job(self.job(report))


class Manifests(_Change, frozen=True, tag="apply"):
    token: str
    """Of an Edit that creates the records. A record has no environment values or arguments."""
    skipped: tuple[str, ...] = ()
    """The kinds that came with them and that queuelens does not read."""

    @property
    def records(self) -> list[Object]:
        return created_by(from_token(self.token))

    @property
    def subject(self) -> Hashable:
        """A manifest with only a `generateName` makes one more object each time."""
        records = self.records
        generated = any(record.name == record.metadata.generate_name for record in records)
        return None if generated else frozenset(record.ref for record in records)

    @property
    def title(self) -> str:
        return f"Apply {listed([record.ref for record in self.records])}"

    def edit(self, report: Report, snapshot: Snapshot) -> Edit:
        return apply_manifests(report if snapshot is report.snapshot else Report(snapshot), self.records)


class Linked(_Change, frozen=True, tag="edit"):
    """An Edit from a link, such as a fix, that none of the others can say."""

    token: str

    @property
    def title(self) -> str:
        edit = from_token(self.token)
        made = [obj.ref for obj in created_by(edit)]
        remade = [op.target.ref for op in edit.operations if isinstance(op, Delete) and op.target.ref in made]
        if remade:
            return f"Resubmit {listed(remade)} with a change"
        return f"Create {listed(made)}" if made else f"Change {listed([target.ref for target in edit.targets])}"

    def edit(self, report: Report, snapshot: Snapshot) -> Edit:
        edit = from_token(self.token)
        deleted = [operation.target for operation in edit.operations if isinstance(operation, Delete)]
        if deleted and not any(target.find(snapshot) for target in deleted):
            raise EditError(_gone(deleted[0].ref))
        return edit


Setting: TypeAlias = SetQuota | SetQueue
Change: TypeAlias = SetQuota | SetQueue | AddNodes | Drain | Finish | Manifests | Linked


def settings_of(obj: Object | None) -> dict[Setting, str]:
    """Every value written in a queue or Cohort, under the `subject` of the change that would set it."""
    values: dict[Setting, object] = {}
    if isinstance(obj, ClusterQueue | Cohort):
        for flavor in (flavor for group in obj.spec.resource_groups for flavor in group.flavors):
            for quota in flavor.resources:
                place = obj.ref, flavor.name, quota.name
                values[SetQuota(*place, "nominalQuota")] = quota.nominal_quota.written
                values[SetQuota(*place, "borrowingLimit")] = quota.borrowing_limit and quota.borrowing_limit.written
                values[SetQuota(*place, "lendingLimit")] = quota.lending_limit and quota.lending_limit.written
    elif isinstance(obj, VolcanoQueue):
        name, spec = obj.name, obj.spec
        values |= {SetQueue(name, "capability", r): q.written for r, q in spec.capability.items()}
        values |= {SetQueue(name, "deserved", r): q.written for r, q in spec.deserved.items()}
        values |= {SetQueue(name, "guarantee", r): q.written for r, q in spec.guarantee.resource.items()}
        values[SetQueue(name, "weight")] = spec.weight
        values[SetQueue(name, "priority")] = spec.priority
        values[SetQueue(name, "reclaimable")] = None if spec.reclaimable is None else str(spec.reclaimable).lower()
    return {setting: str(value) for setting, value in values.items() if value is not None}


def present_value(setting: Setting, snapshot: Snapshot) -> str:
    """Raises EditError."""
    return settings_of(setting.target(snapshot)).get(setting.subject, "not set")


def created_by(edit: Edit) -> list[Object]:
    return [operation.obj for operation in edit.operations if isinstance(operation, Create)]


def with_change(changes: Iterable[Change], new: Change) -> list[Change]:
    return [*(change for change in changes if new.subject is None or change.subject != new.subject), new]


def named(snapshot: Snapshot, kind: type[T], name: str) -> T:
    found = snapshot.get(kind, name)
    if found is None:
        raise EditError(_gone(f"{kind.KIND}/{name}"))
    return found


def _gone(ref: str) -> str:
    return f"{ref} is not in the data. It may have gone since this change was made."


def _whole_number(written: str, what: str, least: int) -> int:
    if not (written.isdecimal() and len(written) < 10 and int(written) >= least):
        raise EditError(f"{what} is a whole number of {least} or more, not {written!r}.")
    return int(written)
