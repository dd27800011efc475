"""Checks about the gang's pods: whether they exist, and may be scheduled."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from dashboard.diagnosis.codes import CauseType, Party, Stage, Trait
from dashboard.diagnosis.gang import missing_pods, pods
from dashboard.diagnosis.gang.members import counts
from dashboard.diagnosis.gang.missing_pods import MemberCount, is_due_more_pods
from dashboard.diagnosis.gang.resource_quota import RESOURCE_QUOTA, QuotaOverrun
from dashboard.diagnosis.gang.resource_quota import resource_quota as gang_resource_quota
from dashboard.diagnosis.schedulers.volcano.case import VolcanoCase
from dashboard.diagnosis.schedulers.volcano.quota_checks import overstated
from dashboard.diagnosis.verdict import Cause, Outcome, Outlook
from dashboard.model.pod import Pod
from dashboard.model.volcano import ALLOCATION_GATE, TASK_SPEC
from dashboard.model.words import human, number, plural


class TaskMemberCount(MemberCount, frozen=True, kw_only=True):
    task: str


TASK_MEMBERS_MISSING = CauseType(
    code="volcano/task-members-missing",
    title="A role has too few pods",
    meaning="The gang has enough pods in all, but too few of one role, so Volcano does not try to place it.",
    detected="Fewer pods have the role's `volcano.sh/task-spec` than the PodGroup's `minTaskMember` asks for.",
    fix="Create that role's pods, correct their `volcano.sh/task-spec` annotation, or lower `minTaskMember`.",
    limits="Volcano ignores `minTaskMember` when its sum is above `minMember`, and so does this check.",
    stage=Stage.PODS,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    facts=TaskMemberCount,
    traits=Trait.NO_PODS,
)


def pod_group_missing(case: VolcanoCase) -> Iterator[Outcome]:
    return pods.pod_group_missing(case.index, case.job)


def resource_quota(case: VolcanoCase) -> Iterator[Outcome]:
    """The API server refuses pods above a quota; before that, the resourcequota plugin may refuse the group."""
    outcomes = list(gang_resource_quota(case.index, case.job))
    yield from outcomes
    refusal = next((refusal for refusal in case.refusals if refusal.plugin == "resourcequota"), None)
    if refusal and refusal not in overstated(case) and not any(isinstance(found, Cause) for found in outcomes):
        key, twice = refusal.resource, ", which counts its own pods a second time" if case.job.pods else ""
        alone = refusal.asked * (2 if case.job.pods else 1) <= refusal.bound
        yield RESOURCE_QUOTA(
            QuotaOverrun(quota=refusal.owner, resource=key, hard=refusal.bound, short_by=refusal.short_by),
            f"Volcano's resourcequota plugin adds its minResources of {human(key, refusal.asked)} to the "
            f"{number(key, refusal.used)} in use{twice}, and ResourceQuota {refusal.owner} allows "
            f"{number(key, refusal.bound)} ({key}).",
            outlook=Outlook.WAITING if alone else Outlook.STUCK,
            root=f"ResourceQuota/{case.job.namespace}/{refusal.owner}",
        )


def members_missing(case: VolcanoCase) -> Iterator[Outcome]:
    if not _awaits_enqueue(case):
        yield from missing_pods.members_missing(case.index, case.job)


def task_members_missing(case: VolcanoCase) -> Iterator[Outcome]:
    """Mirrors v1.15.1 `CheckTaskValid`."""
    group = case.pod_group
    if group is None or case.job.shares_group or not case.index.snapshot.complete(Pod, group.namespace):
        return
    live = list(filter(counts, case.job.pods))
    if is_due_more_pods(case.index, case.job):
        return
    if len(live) < group.min_member or group.min_member < sum(group.spec.min_task_member.values()):
        return
    roles = Counter(pod.annotations.get(TASK_SPEC) or pod.labels.get(TASK_SPEC) for pod in live)
    for task, minimum in group.spec.min_task_member.items():
        if roles[task] < minimum:
            yield TASK_MEMBERS_MISSING(
                TaskMemberCount(task=task, members=roles[task], min_member=minimum),
                f"Its PodGroup needs {plural(minimum, 'pod')} of the role {task}, and {roles[task]:,} of its "
                f"{plural(len(live), 'pod')} {'has' if roles[task] == 1 else 'have'} it, so Volcano places none.",
                notes=(f"A pod's role is its {TASK_SPEC} annotation.",),
            )


def scheduling_gated(case: VolcanoCase) -> Iterator[Outcome]:
    return pods.scheduling_gated(case.index, case.job, ignored=ALLOCATION_GATE)


def allocation_gate_kept(case: VolcanoCase) -> Iterator[Outcome]:
    """For a job that passes every other check. v1.15.1 `allocate` lifts its gate only from a pod that opted in."""
    gated = [pod for pod in case.job.pods if pod.spec.scheduling_gates]
    if any(pod.annotations.get(ALLOCATION_GATE) != "true" for pod in gated):
        note = f'Volcano lifts its own gate only from pods with the annotation {ALLOCATION_GATE}: "true".'
        for outcome in pods.scheduling_gated(case.index, case.job):
            yield replace(outcome, notes=(note,))


def _awaits_enqueue(case: VolcanoCase) -> bool:
    """Volcano's controller creates pods only for a group that is Inqueue, and so do Spark and others."""
    if case.vcjob:
        return case.before_gates
    if case.pod_group is None:
        return case.minimum <= len(case.job.pods)
    return not case.job.pods and case.before_gates and (bool(case.refusals) or case.tree.total is None)
