"""Updates that Kueue refuses although the new object would be valid by itself."""

from collections.abc import Iterator

from dashboard.diagnosis.schedulers.kueue.spec_findings import WEBHOOK_WOULD_REFUSE
from dashboard.diagnosis.verdict import Finding
from dashboard.model.kueue import AdmissionCheck, LocalQueue, ResourceFlavor
from dashboard.model.meta import Object
from dashboard.model.snapshot import Snapshot
from dashboard.whatif.edit import Edit


def refused_updates(before: Snapshot, after: Snapshot, edit: Edit) -> Iterator[Finding]:
    """An object with another uid was deleted and made again, which is allowed."""
    for target in edit.targets:
        old, new = target.find(before), target.find(after)
        if old and new and old.uid == new.uid and (fixed := _immutable(old)) and fixed != _immutable(new):
            summary = f"Kueue would refuse {new.KIND} {new.name}: its {fixed[0]} is {fixed[1]} and cannot be changed."
            yield WEBHOOK_WOULD_REFUSE(new, summary, fix=f"Delete the {new.KIND} and create it again.")


def _immutable(obj: Object) -> tuple[str, str] | None:
    """The field that its CRD holds to `self == oldSelf`, and its value."""
    if isinstance(obj, LocalQueue):
        return "clusterQueue", obj.spec.cluster_queue
    if isinstance(obj, AdmissionCheck):
        return "controllerName", obj.spec.controller_name
    if isinstance(obj, ResourceFlavor) and obj.spec.topology_name:
        return "topologyName", obj.spec.topology_name
    return None
