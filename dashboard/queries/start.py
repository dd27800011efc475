"""When each pending job will start, or why that cannot be told."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from dashboard.diagnosis.diagnose import CANNOT_TELL, SHOULD_FIT, Verdict
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.verdict import Blockers, Cause, Outlook, Unchecked
from dashboard.history.errors import HistoryError
from dashboard.history.finding import OpenHistory
from dashboard.history.runs import like_runs
from dashboard.model.sentence import Part, Sentence, lowered, say
from dashboard.model.words import clock_time, duration, listed, plural
from dashboard.queries.lookup import one_job
from dashboard.queries.scope import Scope
from dashboard.queries.start_view import Basis, StartView
from dashboard.whatif.counterparts import counterpart
from dashboard.whatif.forecast.limits import Bound, declared_limits
from dashboard.whatif.forecast.starts import (
    ByLimits,
    Expires,
    Forecast,
    Guessed,
    Held,
    OnPresentNodes,
    OutOfReach,
    Roughly,
)

if TYPE_CHECKING:
    from dashboard.history.store.reader import History

_MOST_NAMED, _LONGEST_LINE = 3, 5
_UNCHANGED = "that no job is submitted, and that no setting or node changes"
_BY_LIMITS = f"A forecast assumes that each job runs to its time limit, or for ever if it has none, {_UNCHANGED}."
_BY_HISTORY = (
    f"A guess assumes that each job runs to its time limit, or as long as like jobs did if it has none, {_UNCHANGED}."
)
_STUCK = StartView(None, None, "It does not start unless something is changed.")
_CANNOT_TELL = "Cannot tell when it starts: "
_AT_ONCE = "Nothing is in its way, so it should start at any moment."


def job_start(report: Report, scope: Scope, history: OpenHistory, name: str) -> StartView | None:
    """None for a job that is not pending. Where history is off, the declared limits have to do."""
    verdict = report.verdict_of.get(one_job(report, scope, name))
    if verdict is None:
        return None
    try:
        return start_views(report, history(), [verdict])[verdict.job]
    except HistoryError:
        return start_views(report, None, [verdict])[verdict.job]


def may_replay(report: Report, scope: Scope, history: OpenHistory) -> bool:
    """Whether a forecast may have limits or earlier runs to go by, and so take seconds. It reads no history."""
    with suppress(HistoryError):
        history()
        return True
    return bool(declared_limits(report.index))


def start_views(report: Report, history: "History | None", verdicts: Sequence[Verdict]) -> dict[Job, StartView]:
    """Raises HistoryError."""
    index, runs = report.index, {}
    wanted = [verdict.job for verdict in verdicts if verdict.outlook is not Outlook.STUCK]
    if history and wanted:
        limited = declared_limits(index)
        live = (job for job, progress in index.progress.items() if progress is not Progress.ENDED)
        runs = like_runs(history, report.snapshot, (job for job in live if job not in limited))
    words = _Words(Forecast(report, wanted, runs), has_history=history is not None, is_list=len(wanted) > 1)
    return {v.job: _STUCK if v.outlook is Outlook.STUCK else words.view(v) for v in verdicts}


class _Words:
    def __init__(self, forecast: Forecast, has_history: bool, is_list: bool) -> None:
        self.forecast, self.report, self.now = forecast, forecast.report, forecast.report.snapshot.now
        self.has_history, self.is_list = has_history, is_list
        self._said: dict[tuple[object, ...], Part] = {}
        self._assumes = _BY_HISTORY if forecast.has_guesses else _BY_LIMITS

    def view(self, verdict: Verdict) -> StartView:
        match self.forecast.prospect(verdict.job):
            case ByLimits(at, None) if at == self.now:
                return StartView(at, Basis.LIMITS, _AT_ONCE, assumes=_BY_LIMITS)
            case ByLimits(at, after):
                why: Part = ""
                if after:
                    how = f"reaches its {after.bound.value}"
                    if after.bound is Bound.GRACE_PERIOD:
                        how = "has stopped" + (", if that takes its whole grace period" if at > self.now else "")
                    why = say(", when ", after.job.mention, f" {how}")
                return StartView(at, Basis.LIMITS, say(f"Expected {self._when(at)}", why, "."), assumes=_BY_LIMITS)
            case Roughly(earliest, latest):
                summary = (
                    f"Expected in about {duration(earliest - self.now)} to {duration(latest - self.now)}, "
                    f"by {clock_time(latest, self.now)}. On a cluster of this size the forecast takes the ends of "
                    "many jobs together, which favours large jobs."
                )
                return StartView(latest, Basis.LIMITS, summary, earliest, latest, _BY_LIMITS)
            case Guessed() as guess:
                return StartView(guess.at, Basis.HISTORY, self._guess(guess), guess.earliest, guess.latest, _BY_HISTORY)
            case OnPresentNodes(at, is_guess):
                summary = (
                    f"{_CANNOT_TELL}an autoscaler may add nodes first. "
                    f"On the present nodes it is {'guessed' if is_guess else 'expected'} to start {self._when(at)}."
                )
                return StartView(None, None, summary, assumes=_BY_HISTORY if is_guess else _BY_LIMITS)
            case Expires(end):
                summary = f"It is not expected to start: it reaches its own {end.bound.value} {self._when(end.at)}."
                return StartView(None, None, summary, assumes=self._assumes)
            case OutOfReach(until):
                return self._out_of_reach(until)
            case Held(by, gets_quota):
                first = f"It is expected to get its quota {self._when(gets_quota)}. " if gets_quota else ""
                assumes = self._assumes if gets_quota else None
                return StartView(None, None, say(first, self._held(verdict, by)), assumes=assumes)

    def _when(self, at: datetime) -> str:
        return f"at {clock_time(at, self.now)}, in {duration(at - self.now)}" if at > self.now else "at any moment"

    def _guess(self, guess: Guessed) -> Sentence:
        soonest, latest = (duration((at or guess.at) - self.now) for at in (guess.earliest, guess.latest))
        if guess.latest is None:
            span = f"in {soonest} or later, most likely"
        else:
            span = f"in {soonest} to {latest}, most likely" if soonest != latest else "probably"
        names = [job.mention for job in guess.like]
        like = say(" like ", listed(names, _MOST_NAMED)) if names else ""
        source = f"This is a guess from {plural(guess.runs, 'earlier run')} of jobs"
        return say(f"Expected {span} {self._when(guess.at)}. {source}", like, ".")

    def _out_of_reach(self, until: datetime) -> StartView:
        further = " Ask for this job alone to look further." if self.is_list else ""
        if until - self.now < timedelta(seconds=1):
            too_large = f"The cluster is too large to forecast {'every job at once' if self.is_list else 'this job'}."
            return StartView(None, None, too_large + further)
        summary = (
            f"Not expected in the next {duration(until - self.now)}, "
            f"which is as far as the forecast looked on a cluster of this size.{further}"
        )
        return StartView(None, None, summary, assumes=self._assumes)

    def _held(self, verdict: Verdict, by: Cause | Unchecked | None) -> Part:
        """Names the holders with no end in sight, which may be those that a job ahead of it waits for."""
        if by is None or isinstance(by, Unchecked):
            return say(_CANNOT_TELL, by.reason if by else "the replay does not start it", ".")
        if by.type is SHOULD_FIT:
            return _AT_ONCE
        if by.type is CANNOT_TELL:
            return f"{_CANNOT_TELL}its cause is not known."
        waiter: Part = ""
        for _ in range(_LONGEST_LINE):
            ahead = self._waiting_ahead(by)
            if ahead is None:
                break
            waiter = waiter or say("it is behind ", ahead.mention, ", which")
            then = self.forecast.prospect(ahead)
            if not (isinstance(then, Held) and isinstance(then.by, Cause)):
                return say(_CANNOT_TELL, "it is behind ", ahead.mention, ", whose start is not known.")
            by = then.by
        unnamed = f"something that has no known end ({lowered(by.type.title)})"
        awaited = self._endless(by.blockers) if by.blockers.largest else unnamed
        return say(_CANNOT_TELL, waiter or "it", " waits for ", awaited, ".")

    def _waiting_ahead(self, cause: Cause) -> Job | None:
        """The pending job that it waits for, if that holds nothing."""
        first = cause.blockers.largest[:1]
        ahead = counterpart(self.report.index, first[0].job) if first and not first[0].holds else None
        return ahead if ahead in self.report.verdict_of else None

    def _endless(self, blockers: Blockers) -> Part:
        """Many jobs wait for the same holders."""
        key = blockers.count, *[each.job for each in blockers.largest]
        return self._said.get(key) or self._said.setdefault(key, self._name_endless(blockers))

    def _name_endless(self, blockers: Blockers) -> Part:
        known = [counterpart(self.report.index, each.job) or each.job for each in blockers.largest]
        unlimited = [job for job in known if not self.forecast.has_an_end(job)]
        outran = [job for job in unlimited if self.forecast.has_outrun(job)]
        if named := [job for job in unlimited if job not in outran]:
            lacks = "no time limit and no earlier runs to go by" if self.has_history else "no time limit"
            one, many = f"has {lacks}", f"have {lacks}"
        elif named := outran:
            one, many = (f"{has} no time limit and {has} outlasted all like jobs" for has in ("has", "have"))
        else:
            named, one, many = known, "has yet to start its time limit", "have yet to start their time limits"
        names, lack = listed([job.mention for job in named], _MOST_NAMED), many if named[1:] else one
        if len(named) == blockers.count:
            return say(names, f", which {lack}")
        least = "at least " if blockers.count > len(known) else ""
        return say(f"{blockers.count:,} jobs, of which {least}{len(named)} {lack}: ", names)
