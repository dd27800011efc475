"""Manifests as an Edit: what `kubectl apply --prune`, or a GitOps tool, would make of them."""

import dataclasses
from collections.abc import Sequence
from itertools import count
from typing import Any

from msgspec.structs import replace

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.linking import JOB_KINDS
from dashboard.diagnosis.report import Report
from dashboard.model.core import Node
from dashboard.model.kueue import PRIORITY_CLASS, QUEUE_NAME, Workload
from dashboard.model.meta import Object
from dashboard.model.owners import Owner
from dashboard.model.pod import Pod, PodSpec
from dashboard.model.snapshot import Coverage, Snapshot, State
from dashboard.model.volcano import VolcanoJob
from dashboard.whatif.edit import Edit, Operation, Target, create, delete
from dashboard.whatif.submission import submitted, with_dependents


def apply_manifests(report: Report, records: Sequence[Object], base: Sequence[Object] = ()) -> Edit:
    """`base` has the manifests before the change. Those of them that are not in `records` are deleted."""
    earlier = {Target.of(record): record for record in base}
    gone = (target.find(report.snapshot) for target in _only_in(base, records))
    operations: list[Operation] = [*delete(with_dependents(report.index, filter(None, gone))).operations]
    for position, record in enumerate(records):
        operations += _applied(report.index, record, earlier.get(Target.of(record)), position).operations
    return Edit(tuple(operations))


def as_whole_configuration(snapshot: Snapshot, records: Sequence[Object]) -> Snapshot:
    """For a repository that stands in for the cluster: a kind that it gains was empty before, not unread."""
    gained = {
        type(record) for record in records if not isinstance(record, JOB_KINDS) and not snapshot.known(type(record))
    }
    return dataclasses.replace(snapshot, kinds={**snapshot.kinds, **dict.fromkeys(gained, Coverage(State.READ))})


def _only_in(base: Sequence[Object], records: Sequence[Object]) -> list[Target]:
    kept = set(map(Target.of, records))
    return [target for target in map(Target.of, base) if target not in kept]


def _applied(index: Index, record: Object, earlier: Object | None, position: int) -> Edit:
    is_job = isinstance(record, Owner | Workload | Pod)
    if is_job and record == earlier:
        return Edit()  # the change does not submit it, even if it has ended and been cleaned up since
    if record.name == record.metadata.generate_name:
        record = replace(record, metadata=replace(record.metadata, name=_generated_name(index, record, position)))
    live = Target.of(record).find(index.snapshot)
    if live is None:
        return create([submitted(index.snapshot, record, position)])
    if not is_job:
        updated = _updated(live, record, earlier)
        return create([updated] if updated != live else [])
    if _is_the_same_job(live, record):
        return Edit()
    return delete(with_dependents(index, [live])) + create([submitted(index.snapshot, record, position)])


def _generated_name(index: Index, record: Object, position: int) -> str:
    """One that no earlier change has given out, and that no other position of this change can get."""
    stem = f"{record.name}{position:05}"
    names = (f"{stem}-{again}" if again else stem for again in count())
    return next(name for name in names if index.snapshot.get(type(record), name, record.namespace) is None)


def _updated(live: Object, record: Object, earlier: Object | None) -> Object:
    """It keeps its identity, its status, and the labels that others gave it."""
    was = earlier.metadata if earlier else record.metadata
    meta = replace(
        live.metadata,
        labels={k: v for k, v in live.labels.items() if k not in was.labels} | record.metadata.labels,
        annotations={k: v for k, v in live.annotations.items() if k not in was.annotations}
        | record.metadata.annotations,
    )
    fields: dict[str, Any] = {"metadata": meta, "managers": live.managers}
    if earlier:  # a flaw that the manifest had before is not the change's, though the cluster knows nothing of it
        fields["flaws"] = tuple(flaw for flaw in record.flaws if flaw not in earlier.flaws or flaw in live.flaws)
    if hasattr(live, "status") and not (isinstance(record, Node) and record.status.allocatable):
        fields["status"] = live.status
    return replace(record, **fields)


def _is_the_same_job(live: Object, record: Object) -> bool:
    """Apart from what servers and Kueue add. A job that differs is resubmitted, since little of one can be changed."""
    if any(record.labels.get(key) not in (None, live.labels.get(key)) for key in (QUEUE_NAME, PRIORITY_CLASS)):
        return False
    (had, specs), (has, written) = _outline(live), _outline(record)
    return had == has and all(map(_grew_from, specs, written))


def _outline(job: Object) -> tuple[object, list[PodSpec]]:
    if isinstance(job, Workload):
        pod_sets = job.spec.pod_sets
        settings = (job.spec.queue_name, job.spec.priority, job.active, [pod_set.count for pod_set in pod_sets])
        return settings, [pod_set.template.spec for pod_set in pod_sets]
    if isinstance(job, Pod):
        return None, [job.spec]
    roles = job.roles if isinstance(job, Owner) else ()
    gang = (job.queue, job.min_available) if isinstance(job, VolcanoJob) else None
    return (gang, [role.count for role in roles]), [role.template.spec for role in roles]


def _grew_from(live: PodSpec, written: PodSpec) -> bool:
    def resources(spec: PodSpec) -> list[object]:
        return [c.resources.limits | c.resources.requests for c in (*spec.init_containers, *spec.containers)]

    return (
        resources(live) == resources(written)
        and written.node_selector.items() <= live.node_selector.items()
        and set(written.tolerations) <= set(live.tolerations)
        and (live.affinity, live.topology_spread_constraints) == (written.affinity, written.topology_spread_constraints)
        and (live.scheduler_name, live.priority_class_name) == (written.scheduler_name, written.priority_class_name)
    )
