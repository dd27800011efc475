"""The scheduler's actions, plugins and version: each of them changes the answer."""

from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from dashboard.model.core import ConfigMap
from dashboard.model.settings import VolcanoConfiguration, VolcanoPlugin
from dashboard.model.snapshot import Snapshot
from dashboard.model.volcano import HyperNode, VolcanoQueue
from dashboard.quota.volcano.components import Component, Version, find_component

NEWEST: Version = (1, 15, 1)
ACTIONS = ("enqueue", "allocate", "backfill", "preempt", "reclaim", "shuffle", "gangpreempt", "gangreclaim")
PLUGINS = (
    *("binpack", "capacity", "cdp", "conformance", "deviceshare", "drf", "extender", "gang"),
    *("network-topology-aware", "nodegroup", "nodeorder", "numa-aware", "overcommit", "pdb", "predicates"),
    *("priority", "proportion", "rescheduling", "resource-strategy-fit", "resourcequota", "sla"),
    *("task-topology", "tdm", "usage"),
)
GATES = ("overcommit", "proportion", "capacity", "resourcequota")

Tiers = tuple[tuple[VolcanoPlugin, ...], ...]
_STOCK_ACTIONS = ("enqueue", "allocate", "backfill")
_STOCK_TIERS = (
    ("priority", "gang", "conformance"),
    ("overcommit", "drf", "predicates", "proportion", "nodeorder", "binpack"),
)


class VolcanoSettings(Struct, frozen=True, dict=True):
    actions: tuple[str, ...]
    tiers: Tiers
    scheduler: Component
    version: Version
    """Whose rules apply."""
    config_map: ConfigMap | None = None
    """None where the stock settings are assumed."""
    rejected: str = ""
    """Why the scheduler refuses the ConfigMap. The built-in settings are assumed instead."""
    skipped_actions: tuple[str, ...] = ()

    @cached_property
    def plugins(self) -> dict[str, VolcanoPlugin]:
        return {plugin.name: plugin for tier in self.tiers for plugin in tier}

    @cached_property
    def share_plugin(self) -> str:
        """`proportion`, `capacity`, or empty if nothing limits queues."""
        return next((name for name in ("proportion", "capacity") if name in self.plugins), "")

    @cached_property
    def hierarchy(self) -> bool:
        wanted = self.share_plugin == "capacity" and self.plugins["capacity"].enable_hierarchy
        return bool(wanted) and self.version >= (1, 11, 0)

    @property
    def assumed(self) -> bool:
        return self.config_map is None or bool(self.rejected)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was assumed, as sentences."""
        notes = []
        if self.config_map is None:
            notes.append("Volcano's scheduler ConfigMap was not read, so its stock settings are assumed.")
        elif self.rejected:
            notes.append(
                "Volcano rejects its scheduler ConfigMap, so its built-in settings are assumed; "
                "until it restarts, it keeps the last settings that were valid."
            )
        if self.scheduler.version is None:
            why = "image tag gives no version" if self.scheduler.spec else "Deployment was not seen"
            notes.append(f"The Volcano scheduler's {why}, so the rules of {'.'.join(map(str, NEWEST))} are assumed.")
        return tuple(notes)

    def counts(self, resource: str) -> bool:
        """Whether queues count a key of `minResources`. Mirrors v1.15.1 `api.NewResource`."""
        if resource == "pods":
            return (1, 8, 2) <= self.version < (1, 10, 0)
        if resource == "ephemeral-storage":
            return self.version >= (1, 7, 0)
        if resource.startswith(("requests.", "limits.", "count/")):
            return False
        return resource in ("cpu", "memory") or resource.startswith("hugepages-") or "/" in resource


def read_settings(snapshot: Snapshot, guess: Version = NEWEST) -> VolcanoSettings:
    """Mirrors v1.15.1 `UnmarshalSchedulerConf`. `guess` is the release, where no object names it."""
    scheduler = find_component(snapshot, "volcano-scheduler")
    version = scheduler.version or guess
    config_map = _config_map(snapshot, scheduler)
    stock = tuple(tuple(map(VolcanoPlugin, tier)) for tier in _STOCK_TIERS)
    if config_map is None:
        return VolcanoSettings(_STOCK_ACTIONS, _as_installed(stock, version), scheduler, version)
    try:
        conf = config_map.settings(VolcanoConfiguration)
    except ValueError as error:
        problem = str(error).strip().partition("\n")[0]
        return VolcanoSettings(_STOCK_ACTIONS, stock, scheduler, version, config_map, f"it is not valid ({problem})")
    actions = [action.strip() for action in conf.actions.split(",")]
    unknown = tuple(action for action in actions if action not in ACTIONS)
    if unknown and not (1, 12, 0) <= version < (1, 14, 0):
        return VolcanoSettings(
            _STOCK_ACTIONS, stock, scheduler, version, config_map, f"it names the unknown action {unknown[0]!r}"
        )
    tiers = tuple(tuple(p for p in t.plugins if p.name != "capacity" or version >= (1, 9, 0)) for t in conf.tiers)
    return VolcanoSettings(
        tuple(a for a in actions if a in ACTIONS), tiers, scheduler, version, config_map, skipped_actions=unknown
    )


def oldest_possible(snapshot: Snapshot, settings: VolcanoSettings) -> Version:
    """The first release that has every feature which the cluster uses."""
    queues = snapshot.all(VolcanoQueue)
    signs = {
        (1, 6, 0): True,
        (1, 7, 0): any(queue.status.allocated for queue in queues),
        (1, 9, 0): settings.share_plugin == "capacity",
        (1, 11, 0): settings.hierarchy or any(queue.name == "root" for queue in queues),
        (1, 12, 0): bool(snapshot.all(HyperNode)) or "network-topology-aware" in settings.plugins,
    }
    return max(release for release, shown in signs.items() if shown)


def _as_installed(tiers: Tiers, version: Version) -> Tiers:
    """The install manifests after 1.6 take gang and drf out of preemption."""
    muted = ("gang", "drf") if version >= (1, 7, 0) else ()
    return tuple(tuple(replace(p, enable_preemptable=False) if p.name in muted else p for p in tier) for tier in tiers)


def _config_map(snapshot: Snapshot, scheduler: Component) -> ConfigMap | None:
    """The one that the scheduler mounts; if that is not known, the stock one before any other."""
    candidates = [found for found in snapshot.all(ConfigMap) if found.key_of(VolcanoConfiguration)]
    volumes = scheduler.spec.volumes if scheduler.spec else ()
    if mounted := {volume.config_map.name for volume in volumes if volume.config_map}:
        candidates = [found for found in candidates if found.name in mounted]
    else:  # KAI's scheduler descends from the same project, and its file has the same form
        stock_key = VolcanoConfiguration.STOCK_KEY
        candidates = [c for c in candidates if stock_key in c.data or c.name.endswith("-scheduler-configmap")]
    home = next((obj.namespace for obj in (scheduler.deployment, *scheduler.pods) if obj), "volcano-system")
    return min(candidates, key=lambda c: (c.namespace != home, c.name != "volcano-scheduler-configmap"), default=None)
