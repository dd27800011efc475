"""The clusters that one server shows, by name. Each has a Service of its own, and they share nothing."""

from collections.abc import Iterator, Mapping

from dashboard.model.words import listed
from dashboard.service.analysis_loop import Service

_MOST_NAMED = 10


class NoSuchCluster(Exception):
    """Its text tells the asker which clusters there are, and may quote the name that was asked for."""


class ClusterNotNamed(NoSuchCluster):
    """There are several clusters, and none was asked for."""


class Clusters(Mapping[str, Service]):
    """In the order of `--context`. A cluster's name is its kubeconfig context.

    Files, the demo and a pod's own cluster have no context. Such a cluster is always alone, and its name is empty.
    """

    def __init__(self, services: Mapping[str, Service]) -> None:
        self._services = dict(services)

    def __getitem__(self, name: str) -> Service:
        return self._services[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._services)

    def __len__(self) -> int:
        return len(self._services)

    @property
    def several(self) -> bool:
        return len(self) > 1

    def choose(self, asked: str | None) -> str:
        """Returns the name of the cluster that `cluster=` means. Only a lone cluster need not be named.

        Raises NoSuchCluster. There is no default among several, because jobs in two clusters can have the same name.
        """
        if not asked and not self.several:
            return next(iter(self))
        known = listed(list(self), _MOST_NAMED)
        if not asked:
            raise ClusterNotNamed(f"This server shows several clusters, so one has to be named: {known}.")
        if asked not in self:
            there = f"It shows {known}." if any(self) else "It shows one cluster, which has no name."
            raise NoSuchCluster(f"This server has no cluster named {asked}. {there}")
        return asked

    def start(self) -> None:
        """Returns at once, whether or not the clusters answer."""
        for service in self.values():
            service.start()

    def stop(self) -> None:
        for service in self.values():
            service.stop()

    @property
    def ready(self) -> bool:
        """One Report is enough: a cluster that is down must not take the others out of the load balancer."""
        return any(service.state().report is not None for service in self.values())
