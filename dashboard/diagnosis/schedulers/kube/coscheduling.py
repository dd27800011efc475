"""What the Coscheduling plugin can refuse although the pods fit."""

import re
from collections.abc import Iterator

from dashboard.diagnosis.codes import CauseType, Party, Stage
from dashboard.diagnosis.facts import Amount, Facts, Shortage
from dashboard.diagnosis.gang.scheduler import permit_timeout_seconds
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.messages import pod_messages
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.nodefit.nodes import emptied_usage, node_holders, node_usage, occupants_of
from dashboard.diagnosis.nodefit.profile import profile_of
from dashboard.diagnosis.verdict import Need, Outcome, Outlook
from dashboard.model.groups import CoschedulingGroup
from dashboard.model.pod import DEFAULT_SCHEDULER
from dashboard.model.quantity import amounts
from dashboard.model.words import human, number, plural
from dashboard.placement.requests import devices_first
from dashboard.placement.usage import PODS

_TIMEOUT = re.compile(r"rejected due to timeout(?: after waiting (?:(\d{1,9})h)?(?:(\d{1,9})m)?(\d{1,9})s)?")


class MinResourcesShortage(Shortage, frozen=True, kw_only=True):
    min_resources: Amount
    free: Amount


class PermitTimeout(Facts, frozen=True, kw_only=True):
    timeout_seconds: int = 0


MIN_RESOURCES_UNMET = CauseType(
    code="cosched/min-resources-unmet",
    title="minResources is too high",
    meaning="The pods would fit, but Coscheduling first wants the PodGroup's `minResources` to be free.",
    detected="The gang packs, and `spec.minResources` exceeds what is free on all nodes together.",
    fix="Set `minResources` to the sum of the members' requests, or remove it.",
    limits="The plugin counts every node, also those that the pods cannot use.",
    stage=Stage.NODES,
    outlook=None,
    party=Party.TENANT,
    facts=MinResourcesShortage,
)
PERMIT_TIMEOUT = CauseType(
    code="cosched/permit-timeout",
    title="Gang times out while being placed",
    meaning="The first members give up waiting before the scheduler has placed the last.",
    detected="Every other check passes, and a member says `rejected due to timeout`.",
    fix="Raise the PodGroup's `scheduleTimeoutSeconds`, or the plugin's `permitWaitingTimeSeconds`.",
    limits="It rests on the scheduler's message, which can be left over from a shortage that has just ended.",
    stage=Stage.NODES,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    facts=PermitTimeout,
)


def coschedules(index: Index, job: Job) -> bool:
    """Whether the Coscheduling plugin holds its pods back until all can start."""
    if not isinstance(job.group, CoschedulingGroup):
        return False
    profile = profile_of(index, job.scheduler_name)
    return profile.enables("Coscheduling") if profile else job.scheduler_name != DEFAULT_SCHEDULER


def min_resources_unmet(fit: NodeFit) -> Iterator[Outcome]:
    """Mirrors scheduler-plugins v0.34.7 `CheckClusterResource`: all nodes count, and its own pods' room is free."""
    index, group, nodes = fit.index, fit.job.group, fit.fleet.names
    if not isinstance(group, CoschedulingGroup) or not group.spec.min_resources:
        return
    if not fit.members or not fit.would_have_room or not coschedules(index, fit.job):
        return
    asked = amounts(group.spec.min_resources) | {PODS: group.min_member}
    usage = node_usage(index).changed(remove=occupants_of(index, fit.job))
    short = [r for r in sorted(asked, key=devices_first) if asked[r] > usage.total_free(nodes, r)]
    if not short:
        return
    resource = min(short, key=lambda r: usage.total_free(nodes, r) / asked[r])
    free = usage.total_free(nodes, resource)
    passes = all(asked[r] <= emptied_usage(index).total_free(nodes, r) for r in short)
    really = sum(members.requests.get(resource, 0) * members.count for members in fit.members)
    yield MIN_RESOURCES_UNMET(
        MinResourcesShortage(
            resource=resource, min_resources=asked[resource], free=free, short_by=asked[resource] - free
        ),
        f"Its pods fit, but its PodGroup's minResources asks for {human(resource, asked[resource])} "
        f"and the whole cluster has only {number(resource, free)} free.",
        blockers=node_holders(index, nodes, resource, fit.job),
        outlook=Outlook.WAITING if passes else Outlook.STUCK,
        notes=() if resource == PODS else (f"The pods that it still needs request {human(resource, really)}.",),
        needs=(Need(resource, "all nodes", asked[resource], free),),
    )


def permit_timeout(fit: NodeFit) -> Iterator[Outcome]:
    """Only for a gang that passes every other check: any fault that holds up one member times the others out."""
    said = next(filter(None, map(_TIMEOUT.search, pod_messages(fit.job))), None)
    if said is None or not fit.members or not fit.has_room:
        return
    hours, minutes, seconds = (int(part or 0) for part in said.groups())
    waited = hours * 3600 + minutes * 60 + seconds
    timeout = permit_timeout_seconds(fit.index, fit.job) or waited
    if waited and timeout > waited:
        return  # it has been raised since
    within = f"its timeout of {timeout:,} s" if timeout else "its timeout"
    yield PERMIT_TIMEOUT(
        PermitTimeout(timeout_seconds=timeout or 0),
        f"Its {plural(fit.packing.needed, 'pod')} fit, but the scheduler does not place them all within {within}, "
        "and then starts over.",
    )
