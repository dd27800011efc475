"""What autoscalers have said about a job's pods. An event outlives what it describes, so objects count first."""

import re
from collections.abc import Mapping, Sequence
from enum import Enum, auto

from dashboard.diagnosis.index import LONG_AGO, Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.autoscalers.pool import Failure, Pool
from dashboard.model.autoscaling import NodeClaim
from dashboard.model.core import Event
from dashboard.model.snapshot import Snapshot

LAUNCH_SECONDS = 900
"""After this long, both autoscalers by default give up on a node that has not registered."""


class Answer(Enum):
    """Of two events in the same second, the later member counts."""

    REFUSED = auto()
    AT_LIMIT = auto()
    LAUNCHING = auto()
    FAILED = auto()


_BY_REASON = {"TriggeredScaleUp": Answer.LAUNCHING, "Nominated": Answer.LAUNCHING, "FailedScaleUp": Answer.FAILED}
_LAUNCH_ERRORS = ("InsufficientCapacityError", "NodeClassNotReady")
_GROUP_ERRORS = ("ScaleUpFailed", "FailedToScaleUpGroup", "ScaleUpTimedOut")
# From cluster-autoscaler 1.36.1 `skippedreasons.go`, and Karpenter v1.14.1 `Scheduler.addToNewNodeClaim`.
_SKIPPED = re.compile(r"in backoff|not ready for")
_CLUSTER_LIMIT = re.compile(r"max cluster .{1,200}? limit reached|max total nodes|exceeded quota|node count limit")
_POOL_LIMIT = re.compile(r"max node group size reached|(?:exceed limits|limits have been exhausted) for nodepool[^;]*")
# Karpenter takes a machine that the cloud has refused off offer for a few minutes. See its `InstanceTypeFilterError`.
_NOT_ON_OFFER = re.compile(r"has the required offering|had a required offering|filtered out all available instance")
_NAME = re.compile(r"[\w.-]+")


def autoscaler_events(index: Index, job: Job) -> Sequence[Event]:
    """Those on its pods that wait for a node, the newest last."""
    if not has_events(index):
        return ()
    events = (event for pod in job.pods if not pod.bound for event in index.events_of(pod) if _is_about_a_pod(event))
    return sorted(events, key=lambda event: (event.time or LONG_AGO, answer_of(event).value))


@per_index
def has_events(index: Index) -> bool:
    """Whether an autoscaler has spoken of any pod."""
    return index.derive(_has_events)


def _has_events(snapshot: Snapshot) -> bool:
    return any(map(_is_about_a_pod, snapshot.all(Event)))


def answer_of(event: Event) -> Answer:
    if event.reason in _BY_REASON:
        return _BY_REASON[event.reason]
    if _SKIPPED.search(event.message):
        return Answer.FAILED
    if _POOL_LIMIT.search(event.message) or is_cluster_limit(event):
        return Answer.AT_LIMIT
    return Answer.FAILED if finds_none_on_offer(event) else Answer.REFUSED


def finds_none_on_offer(event: Event) -> bool:
    return bool(_NOT_ON_OFFER.search(event.message))


def is_cluster_limit(event: Event) -> bool:
    """Whether it blames a limit on all pools together, which no object shows."""
    return bool(_CLUSTER_LIMIT.search(event.message))


def blames_limit_of(event: Event, pool: Pool) -> bool:
    """Karpenter tests a pool's limit before its labels, so the pool need not suit the pod."""
    return any(pool.name in _NAME.findall(part) for part in _POOL_LIMIT.findall(event.message))


def names(event: Event, name: str) -> bool:
    return name in _NAME.findall(event.message)


def quoted(event: Event) -> str:
    return f"The autoscaler says ({event.reason}): {event.message}"


def lost_launch(index: Index, pool: Pool, events: Sequence[Event]) -> Failure | None:
    """Karpenter deletes a NodeClaim that the cloud refuses, so only the claim's event is left."""
    for lost in reversed(_lost_claims(index).get(pool.name, ())):
        own = any(names(event, lost.involved_object.name) for event in events)
        if own or not index.older_than(lost.time, LAUNCH_SECONDS):
            return Failure(lost.reason, lost.message)
    return None


def group_error(index: Index, pool: Pool) -> str:
    """The cloud's own words, which cluster-autoscaler puts in an event on its status."""
    events = reversed(index.events_of(pool.source))
    return next((e.message for e in events if e.reason in _GROUP_ERRORS and names(e, pool.name)), "")


@per_index
def _lost_claims(index: Index) -> Mapping[str, Sequence[Event]]:
    """By pool, whose name a claim has before its last dash."""
    lost: dict[str, list[Event]] = {}
    failed = (e for e in index.snapshot.all(Event) if e.reason in _LAUNCH_ERRORS)
    for event in sorted(failed, key=lambda event: event.time or LONG_AGO):
        claim = index.snapshot.get(NodeClaim, event.involved_object.name)
        if event.involved_object.kind == NodeClaim.KIND and (claim is None or claim.terminating):
            lost.setdefault(event.involved_object.name.rpartition("-")[0], []).append(event)
    return lost


def _is_about_a_pod(event: Event) -> bool:
    if event.reason == "FailedScheduling":
        return "karpenter" in (event.source.component or event.reporting_component)
    return event.reason in _BY_REASON or event.reason == "NotTriggerScaleUp"
