"""Volcano's own programs, as their Deployments and pods show them."""

import re
from collections.abc import Sequence
from typing import cast

from msgspec import Struct

from dashboard.model.owners import Deployment
from dashboard.model.pod import Container, Pod, PodSpec
from dashboard.model.snapshot import Snapshot

Version = tuple[int, int, int]

_NUMBER = re.compile(r"v?([01])\.(\d{1,3})(?:\.(\d{1,3}))?(?!\d)")
_RELEASE_LABELS = ("app.kubernetes.io/version", "helm.sh/chart")
_IMAGES = {"volcano-scheduler": "vc-scheduler", "volcano-controller": "vc-controller-manager"}


class Component(Struct, frozen=True):
    deployment: Deployment | None
    pods: tuple[Pod, ...]

    @property
    def ready(self) -> bool | None:
        """None where nothing shows it: it may run under other labels, or outside the cluster."""
        if self.pods:
            return any(pod.status.is_true("Ready") and not pod.finished for pod in self.pods)
        # A Deployment that was never applied has no status to believe.
        if self.deployment and self.deployment.created:
            return self.deployment.status.ready_replicas > 0
        return None

    @property
    def spec(self) -> PodSpec | None:
        if self.deployment:
            return self.deployment.spec.template.spec
        return self.pods[0].spec if self.pods else None

    @property
    def container(self) -> Container | None:
        containers = self.spec.containers if self.spec else ()
        return next((c for c in containers if "vc-" in c.image), next(iter(containers), None))

    @property
    def tag(self) -> str:
        """Empty where the image is unknown, or is named by digest alone."""
        if self.container is None or not self.container.image:
            return ""
        name, _, digest = self.container.image.rpartition("/")[2].partition("@")
        return name.partition(":")[2] or ("" if digest else "latest")

    @property
    def version(self) -> Version | None:
        """From the image's tag; for an image that is named by digest, from the labels that Helm and others add."""
        labels = (
            obj.labels.get(key, "") for obj in filter(None, (self.deployment, *self.pods)) for key in _RELEASE_LABELS
        )
        written = [self.tag] if self.tag else [label.removeprefix("volcano-") for label in labels]
        match = next(filter(None, map(_NUMBER.match, written)), None)
        return (int(match[1]), int(match[2]), int(match[3] or 0)) if match else None

    @property
    def ref(self) -> str:
        return next((obj.ref for obj in (self.deployment, *self.pods) if obj), "")


def find_component(snapshot: Snapshot, app: str) -> Component:
    """By the `app` label of the stock install, `volcano-scheduler` or `volcano-controller`, or else by its image."""
    deployments = [d for d in snapshot.all(Deployment) if d.labels.get("app") == app] or [
        d for d in snapshot.all(Deployment) if any(_IMAGES[app] in c.image for c in d.spec.template.spec.containers)
    ]
    pods = cast("Sequence[Pod]", snapshot.of_kind(Pod).having(_app, app))
    return Component(max(deployments, key=lambda d: d.status.ready_replicas, default=None), tuple(pods))


def _app(pod: Pod) -> str | None:
    return pod.metadata.labels.get("app")
