"""Which releases of Kueue the cluster may run, and which of them have a rule."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import cast

from dashboard.model.kueue import ClusterQueue, Cohort, LocalQueue, ResourceFlavor, Topology, Workload
from dashboard.model.meta import ObjectMeta
from dashboard.model.owners import Deployment
from dashboard.model.pod import Pod, PodSpec
from dashboard.model.settings import KueueConfiguration
from dashboard.model.snapshot import Snapshot

Version = tuple[int, int, int]
Change = tuple[Version, ...]
"""The first release with a rule in each line that got it, the oldest first. All lines after the last have it."""

OWN_LABEL_KEYS: Change = ((0, 17, 6), (0, 18, 2), (0, 19, 0))
"""A selector is matched against each flavor's own label keys (`flavorLabelKeys`), not those of its whole group."""
POD_LEVEL_LIMITS: Change = ((0, 17, 7), (0, 18, 3), (0, 19, 0))
"""A pod-level limit stands in for a missing request (`UseLimitsAsMissingRequestsInPod`)."""
INACTIVE_HOLD_NOTHING: Change = ((0, 15, 4), (0, 16, 1), (0, 17, 0))
"""A deactivated Workload's quota is free at once (`HasActiveQuotaReservation`)."""
PREEMPT_WITHIN_NOMINAL: Change = ((0, 15, 6), (0, 16, 3), (0, 17, 0))
"""The gate `FairSharingPreemptWithinNominal` is on."""
PRIORITIZE_NON_BORROWING: Change = ((0, 15, 5), (0, 16, 2), (0, 17, 0))
"""The gate `FairSharingPrioritizeNonBorrowing` is on."""
PRESERVE_SCAN_PROGRESS: Change = ((0, 18, 5), (0, 19, 1))
"""The gate `FlavorFungibilityPreserveScanProgress` is on."""

_WORDINGS: dict[str, Callable[[Version], bool]] = {
    "previously considered podsets": lambda release: has(release, ((0, 13, 7), (0, 14, 2), (0, 15, 0))),
    ", request > maximum capacity": lambda release: (0, 9, 1) <= release < (0, 15, 0),
    "insufficient unused quota in cohort": lambda release: release < (0, 9, 1),
}
_LAST_PATCH = {8: 4, 9: 5, 10: 6, 11: 9, 12: 10, 13: 10, 14: 8, 15: 8, 16: 9, 17: 8, 18: 6, 19: 2}
RELEASES = tuple((0, minor, patch) for minor, last in _LAST_PATCH.items() for patch in range(last + 1))
_LIKELIEST_OF_V1BETA1 = (0, 11, 4)
"""The one of that API version whose rules were recorded."""

_IMAGE = re.compile(
    r"(?:^|[/-])kueue(?:-controller|-manager|-rhel\d{1,2}|-amd64|-arm64){0,2}(?:(:[^/@]*)?(?:@[^/]*)?)$"
)
# Only upstream's numbers count: a vendor's 1.x says nothing of them.
_NUMBER = re.compile(r"(?<![\d.])0\.(\d{1,4})\.(\d{1,4})")
_MISMATCH = re.compile(r"flavor (\S+) doesn't match node affinity")


def has(release: Version, change: Change) -> bool:
    return release >= change[-1] or any(release[:2] == first[:2] and release >= first for first in change)


def is_controller(meta: ObjectMeta, spec: PodSpec) -> bool:
    """Whether this Deployment or pod is Kueue's controller."""
    return _has_its_labels(meta) or any(_IMAGE.search(container.image) for container in spec.containers)


def stated_release(snapshot: Snapshot) -> Version | None:
    """As the controller's Deployment names it."""
    return _first_stated((each.metadata, each.spec.template.spec) for each in snapshot.all(Deployment))


def possible_releases(snapshot: Snapshot, config: KueueConfiguration) -> tuple[Version, ...]:
    """Those that agree with the controller's pods and with what Kueue has written, the oldest first."""
    pods = cast("Sequence[Pod]", snapshot.of_kind(Pod).having(_is_of_a_control_plane, True))
    if stated := _first_stated((pod.metadata, pod.spec) for pod in pods if not pod.finished):
        return (stated,)
    possible = RELEASES
    # The surest signs come first, and one that contradicts them is passed over.
    for sign in (*_served(snapshot, config), *_written(snapshot)):
        possible = tuple(filter(sign, possible)) or possible
    return possible


def likeliest(possible: tuple[Version, ...]) -> Version:
    return _LIKELIEST_OF_V1BETA1 if _LIKELIEST_OF_V1BETA1 in possible and possible[-1] < (0, 15, 0) else possible[-1]


def _is_of_a_control_plane(pod: Pod) -> bool:
    return "control-plane" in pod.metadata.labels


def _has_its_labels(meta: ObjectMeta) -> bool:
    labels = meta.labels
    return labels.get("control-plane") == "controller-manager" and labels.get("app.kubernetes.io/name") == "kueue"


def _first_stated(programs: Iterable[tuple[ObjectMeta, PodSpec]]) -> Version | None:
    for meta, spec in programs:
        if is_controller(meta, spec):
            tags = [found[1] or "" for container in spec.containers if (found := _IMAGE.search(container.image))]
            labels = (meta.labels.get(key, "") for key in ("app.kubernetes.io/version", "helm.sh/chart"))
            for number in filter(None, map(_NUMBER.search, (*tags, *labels))):
                return 0, int(number[1]), int(number[2])
    return None


def _served(snapshot: Snapshot, config: KueueConfiguration) -> Iterator[Callable[[Version], bool]]:
    kinds = (ClusterQueue, LocalQueue, Workload, Cohort, Topology)
    served = {kind: obj.version for kind in kinds if (obj := next(iter(snapshot.all(kind)), None))}
    versions = {*served.values(), config.api_version.rpartition("/")[2]}
    if "v1beta2" in versions:
        yield lambda release: release >= (0, 15, 0)
    elif "v1beta1" in versions:
        yield lambda release: release < (0, 15, 0)
    if Cohort in served:
        yield lambda release: release >= (0, 9, 0) and (release < (0, 13, 0)) == (served[Cohort] == "v1alpha1")
    if Topology in served:
        yield lambda release: release >= (0, 9, 0) and (release < (0, 14, 0)) == (served[Topology] == "v1alpha1")


def _written(snapshot: Snapshot) -> Iterator[Callable[[Version], bool]]:
    refused: dict[str, Workload] = {}
    for workload in snapshot.all(Workload):
        if (written := workload.status.condition("QuotaReserved")) and written.status == "False":
            refused.setdefault(written.message, workload)
    yield from (sign for words, sign in _WORDINGS.items() if any(words in message for message in refused))
    for message, workload in refused.items():
        for flavor in filter(None, (snapshot.get(ResourceFlavor, name) for name in _MISMATCH.findall(message))):
            if all(_agrees(each.template.spec, flavor) for each in workload.spec.pod_sets):
                yield lambda release: not has(release, OWN_LABEL_KEYS)
                return


def _agrees(spec: PodSpec, flavor: ResourceFlavor) -> bool:
    """Whether it asks nothing of the flavor's own label keys that the flavor fails."""
    labels, required = flavor.spec.node_labels, spec.affinity.node_affinity.required
    expressions = (e for term in (required.node_selector_terms if required else ()) for e in term.match_expressions)
    return all(labels.get(key, value) == value for key, value in spec.node_selector.items()) and all(
        expression.matches(labels) for expression in expressions if expression.key in labels
    )
