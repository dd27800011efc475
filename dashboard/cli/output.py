"""The JSON of `-o json`. Its keys are a public interface: add to them, and never rename or remove one."""

import json

from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.verdict import Finding
from dashboard.model.codec import Json
from dashboard.queries.answer import to_json
from dashboard.queries.findings import finding_views
from dashboard.queries.scope import WHOLE_CLUSTER
from dashboard.queries.verdicts import verdict_view


def verdict_json(verdict: Verdict) -> Json:
    return dict(json.loads(to_json(verdict_view(WHOLE_CLUSTER, verdict))))


def finding_json(finding: Finding) -> Json:
    return dict(json.loads(to_json(finding_views(WHOLE_CLUSTER, [finding])[0])))
