"""Kueue's version and the parts of its Configuration that change an answer."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from dashboard.model.codec import parse_settings
from dashboard.model.core import ConfigMap
from dashboard.model.kueue import ClusterQueue, LocalQueue, ResourceFlavor, Workload
from dashboard.model.meta import LabelSelector, Record
from dashboard.model.owners import Deployment
from dashboard.model.quantity import Quantities
from dashboard.model.snapshot import Snapshot

Version = tuple[int, int, int]

_IMAGE = re.compile(r"(?:^|/)kueue:v?(\d{1,4})\.(\d{1,4})\.(\d{1,4})")
FINAL_SHARE = "LessThanOrEqualToFinalShare"
INITIAL_SHARE = "LessThanInitialShare"


class RequeuingStrategy(Record, frozen=True):
    timestamp: str = "Eviction"
    backoff_limit_count: int | None = None


class WaitForPodsReady(Record, frozen=True):
    enable: bool = False
    block_admission: bool | None = None
    requeuing_strategy: RequeuingStrategy = RequeuingStrategy()


class FairSharingSettings(Record, frozen=True):
    enable: bool = False
    preemption_strategies: tuple[str, ...] = ()


class Transformation(Record, frozen=True):
    input: str = ""
    strategy: str = "Retain"
    multiply_by: str = ""
    outputs: Quantities = {}


class ResourceSettings(Record, frozen=True):
    exclude_resource_prefixes: tuple[str, ...] = ()
    transformations: tuple[Transformation, ...] = ()
    quota_check_strategy: str = ""


class Integrations(Record, frozen=True):
    frameworks: tuple[str, ...] | None = None
    external_frameworks: tuple[str, ...] = ()


class AdmissionFairSharing(Record, frozen=True):
    resource_weights: dict[str, float] = {}


class Configuration(Record, frozen=True):
    api_version: str = ""
    namespace: str = ""
    manage_jobs_without_queue_name: bool = False
    managed_jobs_namespace_selector: LabelSelector | None = None
    wait_for_pods_ready: WaitForPodsReady = WaitForPodsReady()
    integrations: Integrations = Integrations()
    fair_sharing: FairSharingSettings | None = None
    admission_fair_sharing: AdmissionFairSharing = AdmissionFairSharing()
    resources: ResourceSettings = ResourceSettings()
    feature_gates: dict[str, bool] = {}


@dataclass(frozen=True, slots=True)
class KueueSettings:
    version: Version
    version_is_known: bool
    """From the controller's image tag. Otherwise it is guessed from the API version."""
    config: Configuration
    assumed: str
    """Why the stock settings stand in, as a sentence. Empty if the Configuration was read."""
    namespace: str
    """Kueue's own."""
    gates: Mapping[str, bool]

    def since(self, minor: int) -> bool:
        return self.version >= (0, minor, 0)

    @property
    def fair_sharing(self) -> bool:
        written = self.config.fair_sharing
        return written is not None and (written.enable or not self._old_format)

    @property
    def fair_strategies(self) -> tuple[str, ...]:
        written = self.config.fair_sharing
        return (written and written.preemption_strategies) or (FINAL_SHARE, INITIAL_SHARE)

    @property
    def blocks_admission(self) -> bool:
        """Nothing is admitted while any Workload that holds quota lacks ready pods."""
        wait = self.config.wait_for_pods_ready
        return wait.enable and wait.block_admission is not False if self._old_format else bool(wait.block_admission)

    @property
    def _old_format(self) -> bool:
        return self.config.api_version.endswith("v1beta1")


def read_settings(snapshot: Snapshot) -> KueueSettings:
    config, namespace, assumed = _configuration(snapshot)
    tagged = _image_version(snapshot)
    version = tagged or _guessed_version(snapshot, config)
    defaults = {
        "LendingLimit": version >= (0, 9, 0),
        # A gate can also be set in the controller's arguments, which are never read. A flavor that uses it shows it.
        "TopologyAwareScheduling": version >= (0, 14, 0)
        or any(flavor.spec.topology_name for flavor in snapshot.all(ResourceFlavor)),
        "FairSharingPreemptWithinNominal": version >= (0, 17, 0),
        "PartialAdmission": True,
    }
    return KueueSettings(version, tagged is not None, config, assumed, namespace, defaults | config.feature_gates)


def _configuration(snapshot: Snapshot) -> tuple[Configuration, str, str]:
    found = [(settings, text) for settings in snapshot.all(ConfigMap) if (text := settings.data.kueue) is not None]
    # Every kubebuilder operator uses the same key, so the group in the text tells Kueue's from theirs.
    for settings, text in found:
        if "config.kueue.x-k8s.io" in text or settings.name == "kueue-manager-config":
            try:
                config = parse_settings(text, Configuration)
            except ValueError:
                problem = f"{settings.ref} is not a valid Kueue Configuration, so the stock settings are assumed."
                return Configuration(), settings.namespace, problem
            return config, config.namespace or settings.namespace, ""
    return Configuration(), "kueue-system", "Kueue's Configuration was not read, so the stock settings are assumed."


def _image_version(snapshot: Snapshot) -> Version | None:
    for deployment in snapshot.all(Deployment):
        for container in deployment.spec.template.spec.containers:
            if match := _IMAGE.search(container.image):
                return int(match[1]), int(match[2]), int(match[3])
    return None


def _guessed_version(snapshot: Snapshot, config: Configuration) -> Version:
    samples = [next(iter(snapshot.all(kind)), None) for kind in (ClusterQueue, LocalQueue, Workload)]
    served = [sample.api_version for sample in samples if sample] or [config.api_version]
    return (0, 11, 0) if all(version.endswith("v1beta1") for version in served) else (0, 19, 0)
