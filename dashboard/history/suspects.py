"""Finds the changes that made pending jobs' verdicts worse. Each is proved by undoing it and diagnosing again."""

import logging
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain

from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.verdict import Cause, Outlook
from dashboard.history.gain import Gain, gain, is_stuck
from dashboard.history.records import HEALTH, Change, ChangeType, split_ref
from dashboard.history.undo import redone, undoing
from dashboard.model.codec import from_builtins
from dashboard.model.core import Node
from dashboard.model.quantity import is_bytes
from dashboard.model.snapshot import Snapshot
from dashboard.whatif.at_once import causes_that_an_edit_can_end, outcomes_at_once
from dashboard.whatif.counterparts import counterpart
from dashboard.whatif.edit import Edit
from dashboard.whatif.replay.reach import reached_at_once
from dashboard.whatif.replay.world import advanced

log = logging.getLogger(__name__)

LOOK_BACK = {Outlook.STUCK: timedelta(days=30), Outlook.WAITING: timedelta(days=1), Outlook.UNKNOWN: timedelta(days=1)}
"""How long before a job's wait a change can lie. Some old cut or other lengthens nearly every ordinary wait."""
_BURST = timedelta(seconds=15)
"""Changes this close together may be one act, such as a taint on several nodes, and harm only together."""
_FEW = 8
_STEP = 200
"""A trial's work is 1 for each job of the cluster, and this for each job diagnosed and each change undone."""
_MOST_WORK, _FEWEST_TRIALS = 500_000, 3
"""No burst is begun past that work, which is about 2 s, or past these trials of every job if they take longer."""
_WORK_TO_FINISH = 2_500_000
"""Beyond that, for the burst in hand. It has shown a gain, and its guilty part is still to be found."""

Changes = tuple[Change, ...]
Causes = Mapping[Job, Sequence[Cause]]


@dataclass(frozen=True, slots=True)
class Suspect:
    changes: Changes
    """The oldest first. There are several where they were made together and each does some of the harm."""
    gain: Gain
    otherwise: Cause | None
    """What would hold the job without them."""


@dataclass(frozen=True, slots=True)
class Suspicion:
    suspects: Mapping[Job, Sequence[Suspect]]
    """The likeliest first."""
    untried: int
    """How many changes the bound on the work left out."""


class _OutOfWork(Exception):
    pass


def find_suspects(report: Report, verdicts: Sequence[Verdict], changes: Iterable[Change]) -> Suspicion:
    """`changes` are those of settings, up to the Report's time."""
    search = _Search(report, verdicts, sorted(changes, key=lambda change: change.at))
    found: dict[Job, list[Suspect]] = defaultdict(list)
    untried = 0
    for burst in search.bursts():
        if search.work_left <= 0:
            untried += len(burst)
            continue
        try:
            for job, suspect in search.suspects_in(burst):
                found[job].append(suspect)
        except _OutOfWork:  # to blame the whole burst would blame its harmless changes too
            untried += len(burst)
    for job, suspects in found.items():
        suspects[:] = search.that_matter(job, suspects)
        # A scheduler's fall is a symptom, so the edit that explains it comes first.
        suspects.sort(key=lambda s: (s.gain, s.changes[0].field != HEALTH, s.changes[0].at), reverse=True)
    return Suspicion(found, untried)


def earliest_suspect(verdict: Verdict, now: datetime) -> datetime:
    return max(verdict.since or now, now - timedelta(days=3650)) - LOOK_BACK[verdict.outlook]


class _Search:
    def __init__(self, report: Report, verdicts: Sequence[Verdict], changes: Sequence[Change]) -> None:
        self._report, self._snapshot = report, report.snapshot
        self._actual: Causes = {v.job: found for v in verdicts if (found := causes_that_an_edit_can_end(v))}
        self._verdicts = {v.job: v for v in verdicts if v.job in self._actual}
        self._changes, self._overwritten = _candidates(self._snapshot, changes) if self._verdicts else ([], {})
        self._tried: dict[frozenset[int], Causes] = {}
        self._usual_work = self._work(len(self._verdicts) + 1)
        self.work_left = max(_MOST_WORK, _FEWEST_TRIALS * self._usual_work)

    def bursts(self) -> list[Changes]:
        """Returns them in the order in which they are worth a trial. Nodes change all the time, so they come last."""
        bursts: list[list[Change]] = []
        latest: dict[bool, list[Change]] = {}
        for change in self._changes:
            burst = latest.get(_is_of_node(change))
            if id(change) in self._overwritten or change.field == HEALTH:
                bursts.append([change])
            elif burst and change.at - burst[-1].at <= _BURST:
                burst.append(change)
            else:
                bursts.append([change])
                latest[_is_of_node(change)] = bursts[-1]
        named = {name for verdict in self._verdicts.values() for name in _names_in(verdict)}

        def promise(burst: Sequence[Change]) -> tuple[bool, bool, datetime]:
            return any(split_ref(c.ref)[2] in named for c in burst), not _is_of_node(burst[0]), burst[-1].at

        return [tuple(burst) for burst in sorted(bursts, key=promise, reverse=True)]

    def suspects_in(self, burst: Changes) -> Iterator[tuple[Job, Suspect]]:
        parts = _parts(self._snapshot, burst)
        # One change of a burst may hide the gain from another, so each is tried alone if the bound allows it.
        try_each = 1 < len(parts) < self.work_left / self._usual_work
        for job, verdict in self._verdicts.items():
            if burst[-1].at >= earliest_suspect(verdict, self._snapshot.now):
                helpful = [part for part in parts if try_each and self._gain(job, part)]
                if self._gain(job, burst) > self._gain(job, *helpful):
                    helpful += self._needed(job, helpful, [part for part in parts if part not in helpful])
                guilty = _joined(helpful)
                if (gained := self._gain(job, guilty)) and self._did_harm(job, guilty):
                    yield job, Suspect(guilty, gained, next(iter(self._without(guilty)[job]), None))

    def that_matter(self, job: Job, suspects: list[Suspect]) -> list[Suspect]:
        """A job that would be stuck all the same was not harmed by lacking more, unless several such changes add up."""
        slight = [suspect for suspect in suspects if suspect.gain is Gain.SMALLER_SHORTAGE]
        if not (slight and is_stuck(self._actual[job])):
            return suspects
        rest, together = [s for s in suspects if s not in slight], _joined(suspect.changes for suspect in slight)
        with suppress(_OutOfWork):
            if not rest and (gained := self._gain(job, together)) > Gain.SMALLER_SHORTAGE:
                return [Suspect(together, gained, next(iter(self._without(together)[job]), None))]
        return rest

    def _needed(self, job: Job, taken: list[Changes], parts: list[Changes]) -> list[Changes]:
        """Returns those parts that, with the `taken`, gain what all do, and of which none can be left out.

        This is QuickXplain, which halves the parts and so needs few trials for a burst of hundreds.
        """
        wanted = self._gain(job, *taken, *parts)

        def least(given: list[Changes], rest: list[Changes]) -> list[Changes]:
            if self._gain(job, *given) >= wanted:
                return []
            if len(rest) == 1:
                return rest
            first, second = rest[: len(rest) // 2], rest[len(rest) // 2 :]
            of_second = least(given + first, second)
            return least(given + of_second, first) + of_second

        # Of one write to hundreds of queues, the edit of the job's own is mostly enough, and is cheap to try.
        named = _names_in(self._verdicts[job])
        own = [part for part in parts if split_ref(part[0].ref)[2] in named]
        return least(taken, own if self._gain(job, *taken, *own) >= wanted else parts)

    def _did_harm(self, job: Job, changes: Changes) -> bool:
        """An edit that a later one has overwritten is guilty only if its own value was worse than the one before."""
        if id(changes[0]) not in self._overwritten:
            return True
        again = self._overwritten[id(changes[0])]
        return bool(gain(self._without((again,)).get(job, ()), self._without(changes)[job]))

    def _gain(self, job: Job, *parts: Changes) -> Gain:
        otherwise = self._without(*parts).get(job)
        return Gain.NONE if otherwise is None else gain(self._actual[job], otherwise)

    def _without(self, *parts: Changes) -> Causes:
        key = frozenset(map(id, chain(*parts)))
        if key not in self._tried:
            if self.work_left <= -_WORK_TO_FINISH:
                raise _OutOfWork
            changes = _joined(parts)
            edit = sum((step.edit for step in undoing(self._snapshot, changes)), Edit())
            self._tried[key] = self._diagnose(edit, changes) if edit else {}
        return self._tried[key]

    def _diagnose(self, edit: Edit, changes: Changes) -> Causes:
        """Leaves out the jobs of which the trial shows nothing."""
        removes = any(change.type is ChangeType.CREATED for change in changes)
        index = advanced(self._report.index, edit)
        causes, steps = {}, len(changes)
        try:
            is_reached = reached_at_once(self._report.index, index, edit.targets)
            for job, verdict in self._verdicts.items():
                if not is_reached(verdict):
                    causes[job] = self._actual[job]
                elif (twin := counterpart(index, job)) and index.progress[twin] is Progress.PENDING:
                    steps += 1
                    found = outcomes_at_once(index, twin)
                    # Taking an object away can leave a check with nothing to read, which is no cure.
                    if not removes or all(isinstance(each, Cause) or each in verdict.unchecked for each in found):
                        causes[job] = [each for each in found if isinstance(each, Cause)]
        except Exception:  # the verdict stands without its suspects
            log.warning("Trying to undo a change to %s failed; please report this", changes[0].ref, exc_info=True)
        finally:
            index.release()
        self.work_left -= self._work(steps)
        return causes

    def _work(self, steps: int) -> int:
        return len(self._report.index.jobs) + _STEP * steps


def _names_in(verdict: Verdict) -> set[str]:
    return {verdict.queue, split_ref(verdict.cause.root)[2]} if verdict.cause.root else {verdict.queue}


def _candidates(snapshot: Snapshot, changes: Sequence[Change]) -> tuple[list[Change], dict[int, Change]]:
    """Returns the changes that may still do harm. Each edit that a later one overwrote maps to its redoing."""
    kept, overwritten = [], {}
    later: defaultdict[tuple[str, str], list[Change]] = defaultdict(list)
    new_nodes: Counter[Hashable] = Counter()
    for change in changes:
        if change.type is ChangeType.CREATED and _is_of_node(change):
            new_nodes[_hardware(snapshot, change)] += 1
    for change in reversed(changes):
        since = later[change.ref, change.field]
        if change.type is ChangeType.CREATED:
            is_spent = _is_of_node(change)
        elif change.type is ChangeType.DELETED:
            is_spent = bool(since) or (_is_of_node(change) and _was_replaced(_hardware(snapshot, change), new_nodes))
        else:
            is_spent = any(change.before in (each.before, each.after) for each in since)
            if since and not is_spent and change.field != "spec.taints":
                overwritten[id(change)] = redone(change)
        since.append(change)
        if not is_spent:
            kept.append(change)
    return kept[::-1], overwritten


def _was_replaced(hardware: Hashable, new_nodes: Counter[Hashable]) -> bool:
    """An upgrade or an autoscaler swaps nodes for equal ones, and that takes no room away."""
    new_nodes[hardware] -= 1
    return new_nodes[hardware] >= 0


def _parts(snapshot: Snapshot, burst: Changes) -> list[Changes]:
    """Returns each change by itself or, of many, those together that do the same to the same kind of object."""
    parts: defaultdict[Hashable, list[Change]] = defaultdict(list)
    for change in burst:
        many_nodes = len(burst) > _FEW and _is_of_node(change)
        parts[(change.type, change.field, change.by, _hardware(snapshot, change)) if many_nodes else id(change)].append(
            change
        )
    return [tuple(part) for part in parts.values()]


def _joined(parts: Iterable[Changes]) -> Changes:
    return tuple(sorted((change for part in parts for change in part), key=lambda c: (c.at, c.ref, c.field)))


def _is_of_node(change: Change) -> bool:
    return change.resource == Node.PLURAL


def _hardware(snapshot: Snapshot, change: Change) -> Hashable:
    """Returns a node's capacity but for memory and disk, which differ a little between equal machines."""
    node = from_builtins(Node, change.removed) if change.removed else snapshot.get(Node, split_ref(change.ref)[2])
    return node and frozenset((name, amount) for name, amount in node.status.capacity.items() if not is_bytes(name))
