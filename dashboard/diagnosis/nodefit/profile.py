"""The profiles of a KubeSchedulerConfiguration: which plugins serve a `schedulerName`, and with what settings."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from dashboard.diagnosis.index import Index, per_index
from dashboard.model.codec import parse_settings
from dashboard.model.core import ConfigMap
from dashboard.model.meta import Named, Record
from dashboard.model.pod import DEFAULT_SCHEDULER

# The extension point at which each plugin can refuse a pod, where it is not `filter`.
_DECISIVE_POINT = {"Coscheduling": "permit", "CapacityScheduling": "preFilter"}


class ScoringStrategy(Record, frozen=True):
    type: str = "LeastAllocated"


class PluginArgs(Record, frozen=True):
    """The arguments in use, of all plugins, with their defaults."""

    permit_waiting_time_seconds: int = 60
    cache_resync_period_seconds: int = 0
    discard_reserved_nodes: bool = False
    scoring_strategy: ScoringStrategy = ScoringStrategy()


class _PluginConfig(Record, frozen=True):
    name: str = ""
    args: PluginArgs = PluginArgs()


class _PluginSet(Record, frozen=True):
    enabled: tuple[Named, ...] = ()
    disabled: tuple[Named, ...] = ()


class _Profile(Record, frozen=True):
    scheduler_name: str = DEFAULT_SCHEDULER
    plugins: dict[str, _PluginSet] = {}
    plugin_config: tuple[_PluginConfig, ...] = ()


class _LeaderElection(Record, frozen=True):
    leader_elect: bool = True
    resource_name: str = ""


class _Configuration(Record, frozen=True):
    profiles: tuple[_Profile, ...] = ()
    leader_election: _LeaderElection = _LeaderElection()


@dataclass(frozen=True, slots=True)
class Profile:
    config_map: ConfigMap
    _written: _Profile
    _election: _LeaderElection

    @property
    def lease(self) -> str | None:
        """The name of its scheduler's Lease; None if it elects no leader, so that any Lease is a leftover."""
        return (self._election.resource_name or self._written.scheduler_name) if self._election.leader_elect else None

    def enables(self, plugin: str) -> bool:
        """Whether a plugin that is off by default can refuse pods here."""
        point = self._written.plugins.get(_DECISIVE_POINT.get(plugin, "filter"), _PluginSet())
        everywhere = self._written.plugins.get("multiPoint", _PluginSet())
        named = Named(plugin)
        return named in point.enabled or (
            named in everywhere.enabled and named not in point.disabled and Named("*") not in point.disabled
        )

    def args(self, plugin: str) -> PluginArgs:
        return next((config.args for config in self._written.plugin_config if config.name == plugin), PluginArgs())


@per_index
def profiles(index: Index) -> Mapping[str, Profile]:
    found: dict[str, Profile] = {}
    for config_map in index.snapshot.all(ConfigMap):
        # Settings that do not parse cannot be those of a running scheduler.
        with suppress(ValueError):
            if text := config_map.data.kube_scheduler:
                settings = parse_settings(text, _Configuration)
                for written in settings.profiles:
                    found.setdefault(written.scheduler_name, Profile(config_map, written, settings.leader_election))
    return found


def profile_of(index: Index, scheduler_name: str) -> Profile | None:
    return profiles(index).get(scheduler_name)
