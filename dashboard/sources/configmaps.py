"""Which ConfigMaps hold a scheduler's settings or an autoscaler's status. No other is fetched, or kept from a file."""

import re
from collections.abc import Iterable, Sequence

from dashboard.model.core import ConfigMap
from dashboard.model.meta import Object
from dashboard.model.owners import Deployment
from dashboard.model.pod import Pod
from dashboard.model.snapshot import Key, Malformed

STOCK: frozenset[Key] = frozenset(
    {
        ("kueue-system", "kueue-manager-config"),
        ("volcano-system", "volcano-scheduler-configmap"),
        ("scheduler-plugins", "scheduler-config"),
        ("kube-system", "topo-aware-scheduler-config"),
        ("kube-system", "cluster-autoscaler-status"),
    }
)

# Helm puts the release's name in front, and the release may be in any namespace.
_HELM_ENDINGS = ("-manager-config", "-scheduler-configmap", "scheduler-config")

SCHEDULER_IMAGE = (
    r"(?:kueue|(?:kube|vc|volcano|koord|topo-aware|noderesourcetopology)-scheduler|scheduler-plugins)"
    r"(?:-container)?(?:-rhel\d{1,2}|-amd64|-arm64)?"
)
"""The last part of the name of an image whose settings are read. A mirror keeps it, and a fork may put a word first."""
_KNOWN_IMAGE = re.compile(rf"(?:^|[/-]){SCHEDULER_IMAGE}(?:[:@][^/]*)?$")


def mounted(deployments: Iterable[Deployment], pods: Iterable[Pod]) -> frozenset[Key]:
    """The ConfigMaps in the volumes of the schedulers among these Deployments.

    Many programs are called "scheduler", so one with an unknown image counts only if a pod asks for it by name.
    """
    candidates = [deployment for deployment in deployments if _config_maps(deployment)]
    schedulers = [deployment for deployment in candidates if is_known_scheduler(deployment)]
    if others := [d for d in candidates if d not in schedulers and _may_be_scheduler(d)]:
        asked_for = {pod.spec.scheduler_name for pod in pods}
        schedulers += [deployment for deployment in others if deployment.name in asked_for]
    return frozenset(key for deployment in schedulers for key in _config_maps(deployment))


def without_other_config_maps(decoded: Sequence[Object | Malformed]) -> list[Object | Malformed]:
    """For files, which may hold every ConfigMap. Their text is at hand, so it shows which hold settings."""
    deployments = [obj for obj in decoded if isinstance(obj, Deployment)]
    candidates = {key for d in deployments if _may_be_scheduler(d) for key in _config_maps(d)}
    of_schedulers = mounted(deployments, (obj for obj in decoded if isinstance(obj, Pod)))

    def is_kept(entry: Object | Malformed) -> bool:
        key = (entry.namespace, entry.name)
        if isinstance(entry, ConfigMap):
            return key in STOCK or (bool(entry.data) and (key in candidates or has_stock_name(entry.name)))
        return key in STOCK or key in of_schedulers or has_stock_name(entry.name)

    return [e for e in decoded if (e.kind if isinstance(e, Malformed) else type(e)) is not ConfigMap or is_kept(e)]


def has_stock_name(name: str) -> bool:
    """As upstream's manifests or Helm charts name it."""
    return name.endswith((*_HELM_ENDINGS, "cluster-autoscaler-status"))


def is_known_scheduler(deployment: Deployment) -> bool:
    return deployment.labels.get("app") == "volcano-scheduler" or any(map(_KNOWN_IMAGE.search, _images(deployment)))


def _may_be_scheduler(deployment: Deployment) -> bool:
    names = (image.rpartition("/")[2] for image in _images(deployment))
    return is_known_scheduler(deployment) or any("scheduler" in name or "kueue" in name for name in names)


def _images(deployment: Deployment) -> list[str]:
    return [container.image for container in deployment.spec.template.spec.containers]


def _config_maps(deployment: Deployment) -> list[Key]:
    volumes = deployment.spec.template.spec.volumes
    return [(deployment.namespace, volume.config_map.name) for volume in volumes if volume.config_map]
