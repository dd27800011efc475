"""The JSON of `-o json`. Its keys are a public interface: add to them, and never rename or remove one."""

import json
from collections.abc import Iterable
from fractions import Fraction

from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.schedulers.kueue.quotas import CohortQuota, QueueQuota
from dashboard.diagnosis.schedulers.volcano.queues import QueueShare
from dashboard.diagnosis.verdict import Finding, Unchecked
from dashboard.model.codec import Json
from dashboard.model.quantity import format_quantity
from dashboard.model.snapshot import Snapshot
from dashboard.queries.answer import SCHEMA_VERSION, header, to_json
from dashboard.queries.findings import finding_views
from dashboard.queries.scope import WHOLE_CLUSTER
from dashboard.queries.verdicts import verdict_view
from dashboard.quota.kueue.guarantees import Guarantee


def print_json(snapshot: Snapshot, unchecked: Iterable[Unchecked], **keys: object) -> None:
    print_document(takenAt=snapshot.now, source=header(snapshot, unchecked)["source"], **keys)


def print_document(**keys: object) -> None:
    print(to_json({"schemaVersion": SCHEMA_VERSION, **keys}))


def verdict_json(verdict: Verdict) -> Json:
    return dict(json.loads(to_json(verdict_view(WHOLE_CLUSTER, verdict))))


def finding_json(finding: Finding) -> Json:
    return dict(json.loads(to_json(finding_views(WHOLE_CLUSTER, [finding])[0])))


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
