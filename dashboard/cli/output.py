"""The JSON of `-o json`. Its keys are a public interface: add to them, and never rename or remove one."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from fractions import Fraction

import msgspec

from dashboard.diagnosis.catalogue import FINDINGS
from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.report import unknown_kinds
from dashboard.diagnosis.schedulers.kueue.quotas import CohortQuota, QueueQuota
from dashboard.diagnosis.schedulers.volcano.queues import QueueShare
from dashboard.diagnosis.verdict import Blocker, Cause, Finding, Unchecked
from dashboard.model.codec import Json
from dashboard.model.quantity import format_quantity
from dashboard.model.snapshot import Snapshot
from dashboard.quota.kueue.guarantees import Guarantee

SCHEMA_VERSION = 1


def print_json(snapshot: Snapshot, unchecked: Iterable[Unchecked], **keys: object) -> None:
    checks = list(unchecked)
    source = {
        "origin": snapshot.source.origin,
        "name": snapshot.source.name,
        "objects": {kind: count for kind, count in sorted(snapshot.source.objects.items()) if count},
        "unknown": unknown_kinds(checks),
        "unchecked": list(dict.fromkeys(check.reason for check in checks)),
        "malformed": [{"ref": bad.ref, "problem": bad.problem} for bad in snapshot.malformed],
    }
    print_document(takenAt=timestamp(snapshot.now), source=source, **keys)


def print_document(**keys: object) -> None:
    # json.dumps escapes all that is not ASCII, so no name can drive a terminal; its own indenting is slow.
    print(msgspec.json.format(json.dumps({"schemaVersion": SCHEMA_VERSION, **keys})))


def timestamp(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if moment else None


def verdict_json(verdict: Verdict) -> Json:
    return {
        "refs": verdict.job.refs,
        "namespace": verdict.job.namespace,
        "name": verdict.job.name,
        "scheduler": verdict.scheduler,
        "queue": verdict.queue or None,
        "position": verdict.position,
        "since": timestamp(verdict.since),
        "outlook": verdict.outlook,
        "cause": _cause_json(verdict.cause),
        "also": [_cause_json(cause) for cause in verdict.also],
        "unchecked": [check.reason for check in verdict.unchecked],
        "schedulerSaid": verdict.scheduler_said,
    }


def finding_json(finding: Finding) -> Json:
    entry = FINDINGS[finding.code]
    return {
        "code": finding.code,
        "ref": finding.ref,
        "severity": entry.severity,
        "summary": finding.summary,
        "evidence": finding.evidence,
        "fix": finding.fix or entry.fix,
        "acknowledged": finding.acknowledged,
    }


def quota_json(row: QueueQuota) -> Json:
    return {
        "clusterQueue": row.cluster_queue,
        "cohort": row.cohort or None,
        "flavor": row.flavor,
        "resource": row.resource,
        **_amounts(row.resource, nominal=row.nominal, used=row.used, borrowed=row.borrowed, kept=row.kept),
        **_amounts(row.resource, available=row.available, ceiling=row.ceiling),
        **_amounts(row.resource, borrowingLimit=row.borrowing_limit, lendingLimit=row.lending_limit),
        "limitedBy": row.limited_by,
        "limitOn": row.limit_on,
        "inactive": row.inactive or None,
        "guarantee": _guarantee_json(row.resource, row.guarantee),
    }


def cohort_json(row: CohortQuota) -> Json:
    return {
        "cohort": row.cohort,
        "parent": row.parent or None,
        "implicit": row.implicit,
        "flavor": row.flavor,
        "resource": row.resource,
        **_amounts(row.resource, own=row.own, total=row.total, used=row.used),
        "guarantee": _guarantee_json(row.resource, row.guarantee),
    }


def volcano_queue_json(row: QueueShare) -> Json:
    return {
        "queue": row.queue,
        "resource": row.resource,
        **_amounts(
            row.resource, deserved=row.deserved, allocated=row.allocated, limit=row.limit, reserved=row.reserved
        ),
        "unlimited": row.unlimited,
    }


def _guarantee_json(resource: str, parts: Guarantee) -> Json:
    return _amounts(
        resource, inUse=parts.in_use, free=parts.free, reclaimable=parts.reclaimable, unreclaimable=parts.unreclaimable
    )


def _amounts(resource: str, **amounts: int | Fraction | None) -> Json:
    return {key: None if amount is None else format_quantity(resource, amount) for key, amount in amounts.items()}


def _cause_json(cause: Cause) -> Json:
    return {
        "code": cause.code,
        "summary": cause.summary,
        "facts": dict(cause.facts),
        "blockers": [blocker.job.ref for blocker in cause.blockers.largest],
        "blockerCount": cause.blockers.count,
        "blockerDetails": [_blocker_json(blocker) for blocker in cause.blockers.largest],
        "notes": cause.notes,
        "funnel": [{"step": step.label, "nodes": step.nodes} for step in cause.funnel],
    }


def _blocker_json(blocker: Blocker) -> Json:
    return {
        "ref": blocker.job.ref,
        "queue": blocker.queue or None,
        "priority": blocker.job.priority,
        "since": timestamp(blocker.since),
        "holds": {resource: format_quantity(resource, amount) for resource, amount in blocker.holds.items()},
        "runsNothing": blocker.runs_nothing,
        "protectedBy": blocker.protected_by or None,
    }
