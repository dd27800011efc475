"""Whether Volcano's own programs are at work."""

from datetime import datetime, timedelta

from msgspec import Struct

from dashboard.diagnosis.index import LONG_AGO, Index, per_index
from dashboard.diagnosis.liveness import last_bound_at
from dashboard.diagnosis.schedulers.volcano.state import groups_of, settings_of
from dashboard.model.core import Event
from dashboard.model.sentence import joined, say
from dashboard.model.volcano import SCHEDULER_NAME, VolcanoJob, VolcanoPodGroup, VolcanoQueue
from dashboard.model.words import duration
from dashboard.quota.volcano.components import Component, find_component

# A live scheduler renews each waiting group's condition every 60 to 90 s (v1.15.1 `job_updater.go`).
LONGEST_SILENCE = timedelta(minutes=5)


class VolcanoHealth(Struct, frozen=True):
    scheduler_ready: bool | None
    """None where neither its pods nor its Deployment were seen."""
    controller_ready: bool | None
    version: str
    """The scheduler's image tag, where it is known."""
    heartbeat: datetime | None
    """When the scheduler last wrote about a waiting group. None while no group waits."""
    problem: str
    """A sentence, or empty if nothing is known to be wrong."""


@per_index
def volcano_health(index: Index) -> VolcanoHealth | None:
    """None where nothing shows that the cluster has Volcano."""
    scheduler, controller = settings_of(index).scheduler, controller_of(index)
    in_use = any(index.snapshot.all(kind) for kind in (VolcanoQueue, VolcanoPodGroup, VolcanoJob))
    if not (in_use or scheduler.ref or controller.ref):
        return None
    problems: list[str] = []
    if scheduler.ready is False:
        problems.append(
            say("Volcano's scheduler is down (", why_not_ready(scheduler), "), so none of its jobs can start.")
        )
    elif silent := silence(index):
        problems.append(f"Volcano's scheduler has written nothing about its waiting groups for {duration(silent)}.")
    if controller.ready is False:
        problems.append(say("Volcano's controller is down (", why_not_ready(controller), "), so new jobs get no pods."))
    return VolcanoHealth(scheduler.ready, controller.ready, scheduler.tag, heartbeat(index), joined(" ", problems))


@per_index
def controller_of(index: Index) -> Component:
    return find_component(index.snapshot, "volcano-controller")


@per_index
def heartbeat(index: Index) -> datetime | None:
    """Only groups that the scheduler keeps writing about count: it leaves the others' conditions as they were."""
    writes_without_pods = settings_of(index).version < (1, 12, 0)
    beats = [
        condition.last_transition_time
        for job, group in groups_of(index).items()
        if job.group
        and group.phase in ("Pending", "Inqueue", "Unknown")
        and sum(pod.started or pod.holds_room for pod in job.pods) < group.min_member
        and (job.pods or writes_without_pods)
        and index.snapshot.get(VolcanoQueue, group.queue)
        for condition in job.group.conditions
        if condition.type == "Unschedulable" and condition.last_transition_time
    ]
    return max(beats, default=None)


def silence(index: Index) -> timedelta | None:
    """For how long the heartbeat has stopped, if it has."""
    last = heartbeat(index)
    silent = last and index.snapshot.current_at(VolcanoPodGroup) - last
    return silent if silent and silent > LONGEST_SILENCE and not is_at_work(index, since=last) else None


def is_at_work(index: Index, since: datetime | None) -> bool:
    """Whether the scheduler has lately bound a pod or written about a group, and that after `since`."""
    last = max(heartbeat(index) or LONG_AGO, last_bound_at(index, SCHEDULER_NAME), _last_event(index))
    return last > (since or LONG_AGO) and index.snapshot.current_at(VolcanoPodGroup) - last <= LONGEST_SILENCE


@per_index
def _last_event(index: Index) -> datetime:
    refusals = (
        e for e in index.snapshot.all(Event) if (e.involved_object.kind, e.reason) == ("PodGroup", "Unschedulable")
    )
    return max(filter(None, (event.time for event in refusals)), default=LONG_AGO)


def why_not_ready(component: Component) -> str:
    if not component.pods:
        return "its Deployment has no ready replica"
    pod = component.pods[0]
    reason = next((waiting.reason for waiting in pod.waiting if waiting.reason), "")
    return say("pod ", pod.mention, f" is {(f'in {reason}' if reason else 'not Ready')}")
