"""The schedulers' settings files. These records are the allow-list: a setting with no field here is never kept.

The same files hold passwords, tokens and private keys, so add only what a rule reads, and never an address.
"""

from typing import Any, ClassVar

from dashboard.model.devices import Unread
from dashboard.model.meta import LabelSelector, Named, Record
from dashboard.model.pod import DEFAULT_SCHEDULER
from dashboard.model.quantity import Quantities


class SettingsFile(Record, frozen=True):
    """One YAML document in a ConfigMap, under any key. List a new one in `SETTINGS_FILES`."""

    TITLE: ClassVar[str]
    SIGN: ClassVar[str]
    """A pattern that its text matches, and that of no other program."""
    STOCK_KEY: ClassVar[str]


class LeaderElection(Record, frozen=True):
    leader_elect: bool = True
    resource_name: str = ""
    resource_namespace: str = ""


class RequeuingStrategy(Record, frozen=True):
    timestamp: str = "Eviction"
    backoff_limit_count: int | None = None
    backoff_base_seconds: int = 60
    backoff_max_seconds: int = 3600


class WaitForPodsReady(Record, frozen=True):
    enable: bool = False
    timeout: str = ""
    recovery_timeout: str = ""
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


class DeviceClassMapping(Record, frozen=True):
    name: str = ""
    device_class_names: tuple[str, ...] = ()
    sources: tuple[Unread, ...] = ()


class ResourceSettings(Record, frozen=True):
    exclude_resource_prefixes: tuple[str, ...] = ()
    transformations: tuple[Transformation, ...] = ()
    device_class_mappings: tuple[DeviceClassMapping, ...] = ()
    quota_check_strategy: str = ""


class Integrations(Record, frozen=True):
    frameworks: tuple[str, ...] | None = None
    external_frameworks: tuple[str, ...] = ()


class AdmissionFairSharing(Record, frozen=True):
    resource_weights: dict[str, float] = {}


class MultiKueueSettings(Record, frozen=True):
    dispatcher_name: str = ""
    worker_lost_timeout: str = ""


class KueueConfiguration(SettingsFile, frozen=True):
    TITLE, SIGN, STOCK_KEY = "Kueue's Configuration", r"config\.kueue\.x-k8s\.io/", "controller_manager_config.yaml"

    api_version: str = ""
    kind: str = ""
    namespace: str = ""
    leader_election: LeaderElection | None = None
    manage_jobs_without_queue_name: bool = False
    managed_jobs_namespace_selector: LabelSelector | None = None
    wait_for_pods_ready: WaitForPodsReady = WaitForPodsReady()
    integrations: Integrations = Integrations()
    fair_sharing: FairSharingSettings | None = None
    admission_fair_sharing: AdmissionFairSharing = AdmissionFairSharing()
    resources: ResourceSettings = ResourceSettings()
    multi_kueue: MultiKueueSettings = MultiKueueSettings()
    feature_gates: dict[str, bool] = {}


class VolcanoArguments(
    Record,
    frozen=True,
    rename={
        "overcommit_factor": "overcommit-factor",
        "sla_waiting_time": "sla-waiting-time",
        "gpu_sharing": "deviceshare.GPUSharingEnable",
        "gpu_number": "deviceshare.GPUNumberEnable",
        "vgpu": "deviceshare.VGPUEnable",
        "managed_resources": "extender.managedResources",
    },
):
    """The arguments of all plugins. Volcano ignores one of the wrong type, so any type is valid."""

    overcommit_factor: Any = None
    sla_waiting_time: Any = None
    gpu_sharing: Any = None
    gpu_number: Any = None
    vgpu: Any = None
    managed_resources: Any = None


class VolcanoPlugin(Record, frozen=True):
    """Upstream spells some switches `enable…` and others `enabled…`. Unwritten is on, but for the hierarchy."""

    name: str = ""
    arguments: VolcanoArguments | None = None
    enable_hierarchy: bool | None = None
    enable_job_enqueued: bool | None = None
    enable_job_order: bool | None = None
    enable_preemptable: bool | None = None
    enable_reclaimable: bool | None = None
    enabled_allocatable: bool | None = None
    enabled_overused: bool | None = None


class VolcanoTier(Record, frozen=True):
    plugins: tuple[VolcanoPlugin, ...] = ()


class VolcanoConfiguration(SettingsFile, frozen=True):
    TITLE, STOCK_KEY = "Volcano's scheduler configuration", "volcano-scheduler.conf"
    SIGN = r"""\btiers["']?:[^:]{0,200}\bplugins["']?:|\bactions["']?:[^\n]{0,200}\ballocate\b"""

    actions: str = ""
    tiers: tuple[VolcanoTier, ...] = ()


class ScoringStrategy(Record, frozen=True):
    type: str = "LeastAllocated"


class PluginArgs(Record, frozen=True):
    """The arguments of all plugins, with their defaults."""

    permit_waiting_time_seconds: int = 60
    pod_group_backoff_seconds: int = 0
    cache_resync_period_seconds: int = 0
    discard_reserved_nodes: bool = False
    scoring_strategy: ScoringStrategy = ScoringStrategy()
    ignored_resources: tuple[str, ...] = ()
    ignored_resource_groups: tuple[str, ...] = ()


class PluginConfig(Record, frozen=True):
    name: str = ""
    args: PluginArgs = PluginArgs()


class PluginSet(Record, frozen=True):
    enabled: tuple[Named, ...] = ()
    disabled: tuple[Named, ...] = ()


class KubeSchedulerProfile(Record, frozen=True):
    scheduler_name: str = DEFAULT_SCHEDULER
    plugins: dict[str, PluginSet] = {}
    plugin_config: tuple[PluginConfig, ...] = ()


class ExtenderResource(Record, frozen=True):
    name: str = ""
    ignored_by_scheduler: bool = False


class Extender(Record, frozen=True):
    filter_verb: str = ""
    ignorable: bool = False
    managed_resources: tuple[ExtenderResource, ...] = ()


class KubeSchedulerConfiguration(SettingsFile, frozen=True):
    TITLE, SIGN, STOCK_KEY = "a KubeSchedulerConfiguration", r"\bKubeSchedulerConfiguration\b", "scheduler-config.yaml"

    api_version: str = ""
    kind: str = ""
    leader_election: LeaderElection = LeaderElection()
    profiles: tuple[KubeSchedulerProfile, ...] = ()
    extenders: tuple[Extender, ...] = ()


SETTINGS_FILES: tuple[type[SettingsFile], ...] = (KueueConfiguration, VolcanoConfiguration, KubeSchedulerConfiguration)
