"""The schedulers' settings files. These records are the allow-list: a setting with no field here is never kept.

The same files hold passwords, tokens and private keys, so add only what a rule reads, and never an address.
"""

import re
from typing import Any, ClassVar

import msgspec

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

    @classmethod
    def as_yaml(cls, text: str) -> str:
        """For a file that older releases wrote in another form."""
        return text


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
        "schedule_policy": "deviceshare.SchedulePolicy",
        "exclusive_rules": "deviceshare.GPUExclusiveRules",
        "resource_claims": "predicate.DynamicResourceAllocationEnable",
        "managed_resources": "extender.managedResources",
    },
):
    """The arguments of all plugins. Volcano ignores one of the wrong type, so any type is valid."""

    overcommit_factor: Any = None
    sla_waiting_time: Any = None
    gpu_sharing: Any = None
    gpu_number: Any = None
    vgpu: Any = None
    schedule_policy: Any = None
    exclusive_rules: Any = None
    resource_claims: Any = None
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


class RegisteredNodes(Record, frozen=True):
    ready: int = 0


class NodeCounts(Record, frozen=True):
    registered: RegisteredNodes = RegisteredNodes()


class NodeGroupHealth(Record, frozen=True):
    status: str = ""
    node_counts: NodeCounts = NodeCounts()
    cloud_provider_target: int = 0
    min_size: int = 0
    max_size: int = 0


class BackoffInfo(Record, frozen=True):
    error_code: str = ""


class ScaleUp(Record, frozen=True):
    status: str = ""
    backoff_info: BackoffInfo = BackoffInfo()


class NodeGroup(Record, frozen=True):
    name: str = ""
    health: NodeGroupHealth = NodeGroupHealth()
    scale_up: ScaleUp = ScaleUp()
    queuelens_labels: dict[str, str] = {}
    """What its name showed of its nodes' labels. Only `--redact` writes it, as a pseudonym shows nothing."""


_READABLE_GROUP = re.compile(
    r"Name: +(\S+)\s+Health: +(\w+) \(ready=(\d+) [^\n]*cloudProviderTarget=(\d+) \(minSize=(\d+), maxSize=(\d+)\)"
    r"[^\n]*(?:\s+Last[^\n]*)*\s+ScaleUp: +(\w+)"
)


class AutoscalerStatus(SettingsFile, frozen=True):
    """Its times are left out: they change every ten seconds, and each change would start an analysis."""

    TITLE, STOCK_KEY = "cluster-autoscaler's status", "status"
    SIGN = r"\bautoscalerStatus\b|^Cluster-autoscaler status at "

    autoscaler_status: str = ""
    node_groups: tuple[NodeGroup, ...] = ()

    @classmethod
    def as_yaml(cls, text: str) -> str:
        """Before 1.30 it was prose: see cluster-autoscaler 1.28.0 `GetReadableString`."""
        if not text.startswith("Cluster-autoscaler status at "):
            return text
        groups = tuple(
            NodeGroup(
                name,
                NodeGroupHealth(health, NodeCounts(RegisteredNodes(int(ready))), int(target), int(least), int(most)),
                ScaleUp(scale_up),
            )
            for name, health, ready, target, least, most, scale_up in _READABLE_GROUP.findall(text)
        )
        return msgspec.json.encode(cls("Running", groups)).decode()


SETTINGS_FILES: tuple[type[SettingsFile], ...] = (
    KueueConfiguration,
    VolcanoConfiguration,
    KubeSchedulerConfiguration,
    AutoscalerStatus,
)
