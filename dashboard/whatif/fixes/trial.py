"""A chain of steps and what its replay showed: how it ranks, and how it is told."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from dashboard.diagnosis.diagnose import outcomes
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue.after_quota import NOT_RETRIED
from dashboard.diagnosis.verdict import Cause, Unchecked
from dashboard.model.sentence import say
from dashboard.model.words import listed
from dashboard.whatif.counterparts import counterpart
from dashboard.whatif.edit import Edit
from dashboard.whatif.fixes.fix import Fix, summary_of, written_out
from dashboard.whatif.fixes.step import Cost, Step
from dashboard.whatif.outcome import awaiting_copy
from dashboard.whatif.replay.successor import Successor

_WAITING = "A replay starts this job once that has happened, but nothing shows when it will, or who else comes by then."


@dataclass(frozen=True, slots=True)
class Trial:
    """It holds no Index, each of which takes over 10 MiB on a large cluster."""

    steps: tuple[Step, ...]
    started: tuple[Job, ...]
    evicted: tuple[Job, ...]
    lost: Mapping[Job, str]
    races: tuple[Job, ...]
    works: bool
    """The replay started the job, or all the jobs, that the steps are for."""
    left: Cause | Unchecked | None
    """What still holds one of them."""

    @property
    def doubts(self) -> list[str]:
        return list(dict.fromkeys(step.doubt for step in self.steps if step.doubt))

    @property
    def is_proof(self) -> bool:
        return self.works and not self.doubts

    @property
    def rank(self) -> tuple[object, ...]:
        """Lower is better. Evicting a job is as bad as shrinking one, unless it had only borrowed its room."""
        costs = [step.cost for step in self.steps]
        if self.evicted and (self.lost or Cost.RECLAIM not in costs):
            costs.append(Cost.END if self.lost else Cost.SHRINK)
        return not self.is_proof, not self.works, max(costs), len(self.topics), len(self.evicted), len(self.started)

    @property
    def topics(self) -> frozenset[str]:
        return frozenset(step.topic or step.summary for step in self.steps)

    def proves(self, job: Job) -> bool:
        return job in self.started and job not in self.races and not self.doubts


def fixes_of(report: Report, trial: Trial, job: Job) -> Iterator[Fix]:
    """The trial as a fix for one job. Where it ends jobs that will end by themselves, waiting for them comes first."""
    if trial.proves(job) and any(step.waiting for step in trial.steps):
        patient = [replace(step, summary=step.waiting) for step in trial.steps if step.waiting]
        if len(patient) == len(trial.steps):
            yield Fix(summary_of(patient), notes=(_WAITING,))
    yield fix_of(report, trial, job)


def fix_of(report: Report, trial: Trial, job: Job) -> Fix:
    fix, checked = written_out(report.index, trial.steps), trial.proves(job)
    others = [other for other in trial.started if other is not job]
    evicts = tuple(other for other in trial.evicted if other is not job)
    if fix.patches and checked and not (others or evicts) and _needs_a_controller(report, fix.edit, job):
        fix = replace(fix, patches=())
    return replace(
        fix,
        checked=checked,
        starts=(job, *others) if checked else tuple(others),
        evicts=evicts,
        notes=(*_caveats(trial, job), *trial.lost.values(), *fix.notes),
    )


def first_outcome(index: Index, job: Job) -> Cause | Unchecked | None:
    """Its cause if it has one."""
    unchecked = None
    for outcome in outcomes(index, job) if index.progress[job] is Progress.PENDING else awaiting_copy(index, job):
        if isinstance(outcome, Cause):
            return outcome
        unchecked = unchecked or outcome
    return unchecked


def _needs_a_controller(report: Report, edit: Edit, job: Job) -> bool:
    """Whether the patched objects still show a cause until a controller has acted, by creating pods, say."""
    index = Successor(report.index, edit.apply(report.snapshot), edit.targets)
    later = counterpart(index, job)
    left = first_outcome(index, later) if later else None
    index.release()
    # That code means that every check passes. It only shows that no time goes by in a Snapshot.
    return isinstance(left, Cause) and left.type is not NOT_RETRIED


def _caveats(trial: Trial, job: Job) -> Iterator[str]:
    if job in trial.races and job in trial.started:
        yield "Not checked: whether it starts may depend on the order in which the schedulers act."
    elif job in trial.started:
        if trial.races:
            names = listed([other.mention for other in trial.races])
            yield say("What becomes of ", names, " may depend on the order in which the schedulers act.")
    elif isinstance(trial.left, Cause):
        yield say("This alone does not start the job. ", trial.left.summary)
    elif trial.left:
        yield say("Not checked: ", trial.left.reason, ".")
    else:
        yield "The replay could not show that the job starts."
    yield from (say("Not checked: ", doubt, ".") for doubt in trial.doubts)
