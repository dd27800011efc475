"""What shared code may ask of a scheduler. `schedulers/registry.py` lists those that there are."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import ClassVar

from dashboard.diagnosis.gang.members import needed_members
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.liveness import SchedulerHealth, last_bound_at, lease_health
from dashboard.diagnosis.messages import group_and_pod_messages
from dashboard.diagnosis.nodefit.evidence import against_node_causes
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.verdict import Cause, Evidence, Finding, Outcome, Unchecked
from dashboard.model.meta import Object
from dashboard.placement.numa.topology import NodeTopology
from dashboard.placement.packing import Packing


class Scheduler(ABC):
    """A layer that can keep a job from starting. It has no state: everything is read from the Index."""

    TITLE: ClassVar[str]
    BINDS: ClassVar[bool] = False
    QUEUE_KIND: ClassVar[type[Object] | None] = None
    """The kind of its queues, if it has any."""

    @abstractmethod
    def holds(self, index: Index, job: Job) -> bool:
        """Whether the job is this scheduler's to start. The first in the registry that says so has it."""

    @abstractmethod
    def checks(self, index: Index, job: Job) -> Iterator[Outcome]:
        """Whatever stops the job, lazily and in this scheduler's own order. The first Cause is the cause."""

    def after_release(self, index: Index, job: Job) -> Iterator[Outcome]:
        """What can go wrong as it hands a job on to a later scheduler."""
        return iter(())

    def evidence_against(self, index: Index, job: Job, cause: Cause) -> Iterator[Evidence]:
        """What the cluster shows against a stuck cause, lazily and the strongest first."""
        return iter(())

    def fit(self, index: Index, job: Job) -> NodeFit:
        """The pods that the job still needs, against the nodes."""
        return NodeFit(index, job, needed_members(index, job))

    def name(self, job: Job) -> str:
        return job.scheduler_name

    def queue(self, index: Index, job: Job) -> str:
        return ""

    def position(self, index: Index, job: Job) -> int | None:
        """From 1, among the jobs that wait in its queue; None where that is not known."""
        return None

    def messages(self, index: Index, job: Job) -> Iterator[str]:
        """Its own words about the job, the most telling first. They are evidence, never the answer."""
        return group_and_pod_messages(index, job)

    def installed(self, index: Index) -> Iterable[str]:
        """The names under which the cluster is seen to run it."""
        return ()

    def health(self, index: Index, name: str) -> SchedulerHealth:
        return lease_health(index, name, {name}, lambda: last_bound_at(index, name))

    def findings(self, index: Index) -> Iterable[Finding | Unchecked]:
        return ()


class PodScheduler(Scheduler):
    """One that binds pods to nodes."""

    BINDS = True
    TRIES_MEMBERS_BY_PRIORITY: ClassVar[bool] = False
    MAKES_POD_GROUPS: ClassVar[bool] = False
    """Its controller gives a PodGroup to pods that name none."""

    @abstractmethod
    def checks_ahead(self, fit: NodeFit) -> Iterator[Outcome]:
        """What would stop a job that an earlier layer still holds, whose pods and PodGroup are not due yet."""

    def evidence_against(self, index: Index, job: Job, cause: Cause) -> Iterator[Evidence]:
        return against_node_causes(index, job, cause)

    def place(self, fit: NodeFit, zones: Mapping[str, NodeTopology] | None = None) -> Packing:
        """Where it would put those pods. `zones` stand in for the reported ones during a replay."""
        return fit.packing
