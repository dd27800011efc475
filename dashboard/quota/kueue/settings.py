"""Kueue's version and the parts of its Configuration that change an answer."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from dashboard.model.core import ConfigMap
from dashboard.model.kueue import ClusterQueue, LocalQueue, ResourceFlavor, Workload
from dashboard.model.owners import Deployment
from dashboard.model.settings import KueueConfiguration
from dashboard.model.snapshot import Snapshot

Version = tuple[int, int, int]

_IMAGE = re.compile(r"(?:^|/)kueue:v?(\d{1,4})\.(\d{1,4})\.(\d{1,4})")
FINAL_SHARE = "LessThanOrEqualToFinalShare"
INITIAL_SHARE = "LessThanInitialShare"


@dataclass(frozen=True, slots=True)
class KueueSettings:
    version: Version
    version_is_known: bool
    """From the controller's image tag. Otherwise it is guessed from the API version."""
    config: KueueConfiguration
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
        "FairSharingPrioritizeNonBorrowing": version >= (0, 17, 0),
        "SchedulingEquivalenceHashing": version >= (0, 18, 0),
        "FlavorFungibilityPreserveScanProgress": version >= (0, 19, 0),
        "PrioritySortingWithinCohort": True,
        "PartialAdmission": True,
    }
    return KueueSettings(version, tagged is not None, config, assumed, namespace, defaults | config.feature_gates)


def kueue_config_map(snapshot: Snapshot) -> ConfigMap | None:
    """The one that holds Kueue's Configuration. Of several, one that is mounted, and then the stock one."""
    found = [config_map for config_map in snapshot.all(ConfigMap) if config_map.key_of(KueueConfiguration)]
    mounted = {
        (deployment.namespace, volume.config_map.name)
        for deployment in (snapshot.all(Deployment) if len(found) > 1 else ())
        for volume in deployment.spec.template.spec.volumes
        if volume.config_map
    }
    return max(found, key=lambda c: ((c.namespace, c.name) in mounted, c.name == "kueue-manager-config"), default=None)


def _configuration(snapshot: Snapshot) -> tuple[KueueConfiguration, str, str]:
    if (config_map := kueue_config_map(snapshot)) is None:
        problem = "Kueue's Configuration was not read, so the stock settings are assumed."
        return KueueConfiguration(), "kueue-system", problem
    try:
        config = config_map.settings(KueueConfiguration)
    except ValueError:
        problem = f"{config_map.ref} is not a valid Kueue Configuration, so the stock settings are assumed."
        return KueueConfiguration(), config_map.namespace, problem
    return config, config.namespace or config_map.namespace, ""


def _image_version(snapshot: Snapshot) -> Version | None:
    for deployment in snapshot.all(Deployment):
        for container in deployment.spec.template.spec.containers:
            if match := _IMAGE.search(container.image):
                return int(match[1]), int(match[2]), int(match[3])
    return None


def _guessed_version(snapshot: Snapshot, config: KueueConfiguration) -> Version:
    samples = [next(iter(snapshot.all(kind)), None) for kind in (ClusterQueue, LocalQueue, Workload)]
    served = [sample.api_version for sample in samples if sample] or [config.api_version]
    return (0, 11, 0) if all(version.endswith("v1beta1") for version in served) else (0, 19, 0)
