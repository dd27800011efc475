"""Which ConfigMaps hold a scheduler's settings. No other is fetched, or kept from a file."""

from collections.abc import Iterable

from dashboard.model.owners import Deployment
from dashboard.model.snapshot import Key

STOCK: frozenset[Key] = frozenset(
    {
        ("kueue-system", "kueue-manager-config"),
        ("volcano-system", "volcano-scheduler-configmap"),
        ("scheduler-plugins", "scheduler-config"),
        ("kube-system", "topo-aware-scheduler-config"),
    }
)

# Helm puts the release's name in front, and the release may be in any namespace.
_HELM_ENDINGS = ("-manager-config", "-scheduler-configmap", "scheduler-config")
_SCHEDULER_IMAGES = ("kueue", "scheduler")


def is_scheduler(deployment: Deployment) -> bool:
    """By the last part of an image's name, which a mirror keeps: `kueue`, `vc-scheduler`, `kube-scheduler`."""
    images = (container.image.rpartition("/")[2] for container in deployment.spec.template.spec.containers)
    return any(word in image for image in images for word in _SCHEDULER_IMAGES)


def mounted(deployments: Iterable[Deployment]) -> frozenset[Key]:
    """The ConfigMaps in the volumes of the schedulers among these Deployments."""
    return frozenset(
        (deployment.namespace, volume.config_map.name)
        for deployment in deployments
        if is_scheduler(deployment)
        for volume in deployment.spec.template.spec.volumes
        if volume.config_map
    )


def has_stock_name(name: str) -> bool:
    """As upstream's manifests or Helm charts name it."""
    return name.endswith(_HELM_ENDINGS)
