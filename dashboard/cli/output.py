"""The JSON of `-o json`. Its keys are a public interface: add to them, and never rename or remove one."""

import json
from collections.abc import Iterable

from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.verdict import Finding, Unchecked
from dashboard.model.codec import Json
from dashboard.model.snapshot import Snapshot
from dashboard.queries.answer import SCHEMA_VERSION, header, to_json
from dashboard.queries.findings import finding_views
from dashboard.queries.scope import WHOLE_CLUSTER
from dashboard.queries.verdicts import verdict_view


def print_json(snapshot: Snapshot, unchecked: Iterable[Unchecked], **keys: object) -> None:
    print_document(takenAt=snapshot.now, source=header(snapshot, unchecked)["source"], **keys)


def print_document(**keys: object) -> None:
    print(to_json({"schemaVersion": SCHEMA_VERSION, **keys}))


def verdict_json(verdict: Verdict) -> Json:
    return dict(json.loads(to_json(verdict_view(WHOLE_CLUSTER, verdict))))


def finding_json(finding: Finding) -> Json:
    return dict(json.loads(to_json(finding_views(WHOLE_CLUSTER, [finding])[0])))
