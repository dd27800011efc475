"""What went wrong in reading the cluster, in the words that can name objects and namespaces."""

from dashboard.diagnosis.report import Report
from dashboard.model.kinds import KINDS, resource_name
from dashboard.queries.answer import MalformedView, View
from dashboard.queries.scope import Scope


class Reading(View, frozen=True):
    malformed: tuple[MalformedView, ...]
    notes: dict[str, str]
    """By each kind's name for kubectl, why it was not read in full, or what was assumed."""


def reading(report: Report, scope: Scope) -> Reading:
    snapshot = report.snapshot
    return Reading(
        tuple(MalformedView(bad.ref, bad.problem) for bad in snapshot.malformed if scope.sees_ref(bad.ref)),
        {resource_name(kind): note for kind in KINDS if (note := snapshot.coverage(kind).note)},
    )
