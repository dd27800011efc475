"""Reports the flaws that were found in manifests while they were read."""

from collections.abc import Iterator

from dashboard.diagnosis.codes import FindingType, Severity
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.verdict import Finding
from dashboard.model.meta import Object

_SCHEMAS = (
    "Only ClusterQueues, LocalQueues, Cohorts, ResourceFlavors, Queues and ElasticQuotas are checked, against Kueue up "
    "to v0.19, Volcano up to v1.15 and KAI up to v0.20. An older release may accept less, and a newer one more. "
    "`check` takes an object with a `uid`, `resourceVersion` or `creationTimestamp` as one that a cluster has accepted."
)

INVALID_VALUE = FindingType(
    code="config/invalid-value",
    title="The API server would refuse the manifest",
    meaning="Applying this manifest would fail, so what is computed from it will not come about.",
    detected="A value breaks the schema of its kind and API version, or a required field is absent.",
    fix="Correct the field that is named.",
    limits=_SCHEMAS,
    severity=Severity.ERROR,
)
UNKNOWN_FIELD = FindingType(
    code="config/unknown-field",
    title="The manifest has an unknown field",
    meaning=(
        "The setting has no effect. The API server drops the field, or refuses the manifest under strict validation, "
        "which is kubectl's default. queuelens computes as if it were dropped."
    ),
    detected="The schema of the manifest's kind and API version has no field of that name in that place.",
    fix="Correct the field's name or indentation, or remove it.",
    limits=_SCHEMAS,
    severity=Severity.WARNING,
)
CONFLICTING_MANIFESTS = FindingType(
    code="config/conflicting-manifests",
    title="Two manifests of one object differ",
    meaning="Whichever is applied last replaces the other. queuelens uses the later in the input.",
    detected="Two objects have one kind, namespace and name, and no `resourceVersion` tells which is newer.",
    fix="Remove or rename one of them. Check the overlays of different clusters one at a time.",
    limits="Only the fields that queuelens reads are compared.",
    severity=Severity.WARNING,
)

_FINDINGS = {
    "invalid": (INVALID_VALUE, "The API server would refuse {}: {}."),
    "unknown": (UNKNOWN_FIELD, "{} has a setting with no effect: {}."),
    "conflict": (CONFLICTING_MANIFESTS, "{} has two manifests that differ, and the later is used: {}."),
}


def findings(index: Index) -> Iterator[Finding]:
    for kind in index.snapshot.objects:
        for obj in index.snapshot.of_kind(kind).having(_is_flawed, True):
            for flaw in obj.flaws:
                finding, summary = _FINDINGS[flaw.type]
                yield finding(obj, summary.format(f"{obj.KIND} {obj.name}", flaw.detail))


def _is_flawed(obj: Object) -> bool:
    return bool(obj.flaws)
