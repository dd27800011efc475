"""The profiles of a KubeSchedulerConfiguration: which plugins serve a `schedulerName`, and with what settings."""

from collections.abc import Mapping
from contextlib import suppress

from msgspec import Struct

from dashboard.diagnosis.index import Index, per_index
from dashboard.model.core import ConfigMap
from dashboard.model.meta import Named
from dashboard.model.settings import (
    Extender,
    KubeSchedulerConfiguration,
    KubeSchedulerProfile,
    LeaderElection,
    PluginArgs,
    PluginSet,
)

# The extension point at which each plugin can refuse a pod, where it is not `filter`.
_DECISIVE_POINT = {"Coscheduling": "permit", "CapacityScheduling": "preFilter"}


class Profile(Struct, frozen=True):
    config_map: ConfigMap
    _written: KubeSchedulerProfile
    _election: LeaderElection
    _extenders: tuple[Extender, ...]

    @property
    def lease(self) -> str | None:
        """The name of its scheduler's Lease; None if it elects no leader, so that any Lease is a leftover."""
        return (self._election.resource_name or self._written.scheduler_name) if self._election.leader_elect else None

    def enables(self, plugin: str) -> bool:
        """Whether a plugin that is off by default can refuse pods here."""
        point = self._written.plugins.get(_DECISIVE_POINT.get(plugin, "filter"), PluginSet())
        everywhere = self._written.plugins.get("multiPoint", PluginSet())
        named = Named(plugin)
        return named in point.enabled or (
            named in everywhere.enabled and named not in point.disabled and Named("*") not in point.disabled
        )

    def disables(self, plugin: str) -> bool:
        """Whether a filter that is on by default is turned off."""
        for point in ("filter", "multiPoint"):
            plugins = self._written.plugins.get(point, PluginSet())
            if Named(plugin) in plugins.enabled:
                return False
            if Named(plugin) in plugins.disabled or Named("*") in plugins.disabled:
                return True
        return False

    def ignores(self, resource: str) -> bool:
        """Mirrors v1.36.0 `fitsRequest`, which leaves such an extended resource out."""
        args = self.args("NodeResourcesFit")
        managed = (each.name for e in self._extenders for each in e.managed_resources if each.ignored_by_scheduler)
        return "/" in resource and (
            resource in (*args.ignored_resources, *managed)
            or resource.partition("/")[0] in args.ignored_resource_groups
        )

    def args(self, plugin: str) -> PluginArgs:
        return next((config.args for config in self._written.plugin_config if config.name == plugin), PluginArgs())


@per_index
def profiles(index: Index) -> Mapping[str, Profile]:
    found: dict[str, Profile] = {}
    for config_map in index.snapshot.all(ConfigMap):
        # Settings that do not parse cannot be those of a running scheduler.
        with suppress(ValueError):
            settings = config_map.settings(KubeSchedulerConfiguration)
            for written in settings.profiles:
                profile = Profile(config_map, written, settings.leader_election, settings.extenders)
                found.setdefault(written.scheduler_name, profile)
    return found


def profile_of(index: Index, scheduler_name: str) -> Profile | None:
    return profiles(index).get(scheduler_name)
