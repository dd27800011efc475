"""Where a field of a PodGroup comes from, when a controller makes that PodGroup for the job."""

from collections.abc import Iterator, Mapping
from typing import Any

from dashboard.diagnosis.job import Job
from dashboard.model.groups import Group
from dashboard.model.owners import KubeflowJob, RayCluster, RayJob
from dashboard.model.volcano import QUEUE_NAME, VolcanoJob
from dashboard.whatif.fixes.resubmit import Changes, TemplateSource, is_made_by_volcano
from dashboard.whatif.patches import pointer

QUEUE = "/spec/queue"

_MIN_MEMBER, _MIN_RESOURCES, _TIMEOUT = "/spec/minMember", "/spec/minResources", "/spec/scheduleTimeoutSeconds"
_POLICY = "/spec/runPolicy/schedulingPolicy"
_IN_TEMPLATES = pointer("metadata", "annotations", QUEUE_NAME)
_MAKE_NO_POD_GROUPS = ("", "batch", "apps", "jobset.x-k8s.io")

_Sources = Mapping[str, str | None]
"""The owner's field for each field of the PodGroup that it decides. None where no single field does."""

# These follow Volcano v1.15.1 `shouldUpdateExistingPodGroup` (of the job and the podgroup controllers),
# Kubeflow's training-operator v1.9.0 `ReconcileJobs`, and KubeRay's `syncPodGroup`.
_OF_VOLCANO_JOB: _Sources = {QUEUE: QUEUE, _MIN_MEMBER: "/spec/minAvailable", _MIN_RESOURCES: None}
_OF_KUBEFLOW: _Sources = {
    QUEUE: f"{_POLICY}/queue",
    _MIN_MEMBER: f"{_POLICY}/minAvailable",
    _MIN_RESOURCES: f"{_POLICY}/minResources",
    _TIMEOUT: f"{_POLICY}/scheduleTimeoutSeconds",
}
_OF_RAY: _Sources = {
    QUEUE: pointer("metadata", "labels", "volcano.sh/queue-name"),
    _MIN_MEMBER: None,
    _MIN_RESOURCES: None,
}
_OF_PLAIN_PODS: _Sources = {QUEUE: _IN_TEMPLATES}
_OF_SERVICE: _Sources = {QUEUE: _IN_TEMPLATES, "/spec": None}
_OF_OTHERS: _Sources = {"/spec": None}


def is_decided_elsewhere(job: Job, changes: Changes) -> bool:
    """Whether a patch of these fields of the job's PodGroup would be undone, or would miss the field that counts."""
    return any(path.startswith(field) for path in changes for field in _sources(job))


def at_source(job: Job, source: TemplateSource, changes: Changes) -> Changes:
    """The same changes as fields of what people submit. Empty unless each of them has such a field."""
    moved: dict[str, Any] = {}
    for path, value in changes.items():
        if not (paths := list(_source_paths(job, source, path))):
            return {}
        moved |= dict.fromkeys(paths, value)
    return moved


def _source_paths(job: Job, source: TemplateSource, path: str) -> Iterator[str]:
    for field, written in _sources(job).items():
        if written and path.startswith(field):
            for start in source.templates if written == _IN_TEMPLATES else [""]:
                yield start + written + path.removeprefix(field)


def _sources(job: Job) -> _Sources:
    group: Group | None = job.group
    owners = group.metadata.owner_references if group else ()
    if group and not owners:
        return {}
    match job.owner:
        case VolcanoJob():
            return _OF_VOLCANO_JOB
        case KubeflowJob():
            return _OF_KUBEFLOW
        case RayCluster() | RayJob():
            return _OF_RAY
    if group is None or is_made_by_volcano(job):
        return _OF_SERVICE if any(owner.group == "apps" for owner in owners) else _OF_PLAIN_PODS
    return {} if all(owner.group in _MAKE_NO_POD_GROUPS for owner in owners) else _OF_OTHERS
