"""Kueue's version and the parts of its Configuration that change an answer."""

from collections.abc import Mapping

from msgspec import Struct

from dashboard.model.core import ConfigMap
from dashboard.model.kueue import ResourceFlavor
from dashboard.model.owners import Deployment
from dashboard.model.settings import KueueConfiguration
from dashboard.model.snapshot import Snapshot
from dashboard.quota.kueue import releases
from dashboard.quota.kueue.releases import Change, Version

FINAL_SHARE = "LessThanOrEqualToFinalShare"
INITIAL_SHARE = "LessThanInitialShare"


class KueueSettings(Struct, frozen=True):
    version: Version
    """Whose rules apply: the likeliest of the `possible`."""
    possible: tuple[Version, ...]
    """The oldest first. Only one where the controller's image or labels name it."""
    config: KueueConfiguration
    assumed: str
    """Why the stock settings stand in, as a sentence. Empty if the Configuration was read."""
    namespace: str
    """Kueue's own."""
    gates: Mapping[str, bool]

    def since(self, minor: int) -> bool:
        return self.version >= (0, minor, 0)

    def has(self, change: Change) -> bool:
        return releases.has(self.version, change)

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


def possible_releases(snapshot: Snapshot) -> tuple[Version, ...]:
    stated = releases.stated_release(snapshot)
    return (stated,) if stated else releases.possible_releases(snapshot, _configuration(snapshot)[0])


def read_settings(snapshot: Snapshot, possible: tuple[Version, ...]) -> KueueSettings:
    config, namespace, assumed = _configuration(snapshot)
    version = releases.likeliest(possible)
    defaults = {
        "LendingLimit": version >= (0, 9, 0),
        # A gate can also be set in the controller's arguments, which are never read. A flavor that uses it shows it.
        "TopologyAwareScheduling": version >= (0, 14, 0)
        or any(flavor.spec.topology_name for flavor in snapshot.all(ResourceFlavor)),
        "FairSharingPrioritizeNonBorrowing": releases.has(version, releases.PRIORITIZE_NON_BORROWING),
        "SchedulingEquivalenceHashing": version >= (0, 18, 0) or version in ((0, 15, 6), (0, 16, 3)),
        "FlavorFungibilityPreserveScanProgress": releases.has(version, releases.PRESERVE_SCAN_PROGRESS),
        "PrioritySortingWithinCohort": True,
        "FairSharingPreemptWithinNominal": releases.has(version, releases.PREEMPT_WITHIN_NOMINAL),
        "PartialAdmission": True,
        "TASProfileMixed": version >= (0, 15, 0),
        "TASFailedNodeReplacement": version >= (0, 14, 0),
        "TASFailedNodeReplacementFailFast": version >= (0, 14, 0),
        "TASReplaceNodeOnNodeTaints": version >= (0, 17, 0),
        "RecomputeAssignmentUponPreemptionTargetsOverlap": version >= (0, 20, 0),
        "WorkloadPriorityClassDefaulting": version >= (0, 20, 0),
    }
    return KueueSettings(version, possible, config, assumed, namespace, defaults | config.feature_gates)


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
