"""Steps that end the jobs in the way."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence

from dashboard.diagnosis.facts import Shortage
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.verdict import Blocker
from dashboard.model.meta import Object
from dashboard.model.owners import LeaderWorkerSet, Replicated
from dashboard.model.sentence import Mention, say
from dashboard.model.words import human, listed
from dashboard.whatif.edit import Edit, delete
from dashboard.whatif.fixes.step import Cost, FixCase, Step
from dashboard.whatif.submission import with_dependents


def end_holders(case: FixCase) -> Iterator[Step]:
    """As few as hold what is lacking; where the cause has no such amount, the first."""
    lacking = case.facts.lacking if isinstance(case.facts, Shortage) else 0
    if not lacking:
        return end_fewest(case, bool)
    return end_fewest(case, lambda chosen: sum(each.holds.get(case.resource, 0) for each in chosen) >= lacking)


def end_fewest(case: FixCase, suffice: Callable[[Sequence[Blocker]], bool], *, slow: bool = False) -> Iterator[Step]:
    """Spares running jobs before idle ones, and large ones before small. If `suffice` is slow, takes the largest."""
    chosen = [blocker for blocker in case.cause.blockers.largest if blocker.job is not case.job]
    if not chosen or not suffice(chosen):
        return
    if slow:
        yield end_jobs(case, chosen[: bisect_left(range(len(chosen)), True, 1, key=lambda n: suffice(chosen[:n]))])
        return
    alone = [blocker for blocker in chosen if suffice([blocker])]
    if alone and not any(blocker.runs_nothing for blocker in chosen):
        chosen = [min(alone, key=lambda blocker: (blocker.job.priority, sum(blocker.holds.values())))]
    for spared in sorted(chosen, key=lambda blocker: (blocker.runs_nothing, -blocker.job.priority)):
        if suffice(rest := [blocker for blocker in chosen if blocker is not spared]):
            chosen = rest
    yield end_jobs(case, chosen)


def end_jobs(case: FixCase, blockers: Sequence[Blocker]) -> Step:
    jobs = [blocker.job for blocker in blockers]
    tops = [obj for job in jobs for obj in _tops(job)]
    held = sum(blocker.holds.get(case.resource, 0) for blocker in blockers)
    frees = f", which frees {human(case.resource, held)}" if held else ""
    idle = [blocker.job.mention for blocker in blockers if blocker.runs_nothing]
    names = listed([job.mention for job in jobs])
    # Of an owner that is not at hand, too little is known to print the line that deletes it.
    by_hand = any(job.absent_owner and job.pods for job in jobs)
    never_ends = any(_is_a_service(job) or case.index.progress[job] is Progress.ENDED for job in jobs)
    return Step(
        say("Delete ", names, frees),
        Cost.END,
        run=Edit() if by_hand else delete(tops),
        effect=delete(with_dependents(case.index, (obj for job in jobs for obj in job.objects))),
        notes=(*([say("Nothing of ", listed(idle), " is running.")] if idle else []), *_lingering(jobs)),
        waiting="" if idle or never_ends else say("Wait for ", names, " to finish", frees),
    )


def _is_a_service(job: Job) -> bool:
    """It runs until someone stops it."""
    makers = (pod.controller for pod in job.pods)
    return isinstance(job.owner, Replicated | LeaderWorkerSet) or any(each and each.group == "apps" for each in makers)


def _tops(job: Job) -> Sequence[Object]:
    """What to delete for the rest to follow."""
    loose = [pod for pod in job.pods if not pod.terminating] if not job.owners else []
    unowned = [o for o in (job.workload, job.group) if o and (job.absent_owner or not o.metadata.owner_references)]
    return (*job.owners, *loose, *unowned)


def _lingering(jobs: Sequence[Job]) -> Iterator[str]:
    if names := [Mention(pod.ref, pod.name) for job in jobs for pod in job.pods if pod.terminating and pod.holds_room]:
        yield say(
            "Already being deleted: ", listed(names), ". If that does not end, look at the node and at finalizers."
        )
