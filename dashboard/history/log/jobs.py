"""Logs what happens to each job. Only the jobs whose objects changed are looked at."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta

import msgspec
from cachetools import LRUCache
from msgspec.structs import replace

from dashboard.diagnosis.diagnose import SHOULD_FIT, Verdict
from dashboard.diagnosis.evictions import (
    SAME_EVICTION,
    EvictionSign,
    condition_signs,
    event_sign,
    job_with_uid,
    one_for_each,
)
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.linking import LINKED_KINDS
from dashboard.diagnosis.namespaces import Namespaces
from dashboard.diagnosis.progress import Progress
from dashboard.diagnosis.report import Report
from dashboard.history.evictions import eviction
from dashboard.history.log.job_state import JobState, JobWriter
from dashboard.history.log.step import Step
from dashboard.history.records import Batch, Change, ChangeType, Phase, mention
from dashboard.history.subjects import Subject, subject_of
from dashboard.model.core import Event
from dashboard.model.meta import Object
from dashboard.model.sentence import say
from dashboard.model.snapshot import Key

SETTLING = timedelta(seconds=3)
"""Every job passes through a cause or two while controllers catch up with it. Those are not logged."""
_STARTING = timedelta(seconds=30)
"""Every check passes while a job's pods start, which is news only if it lasts."""
_LONGEST_PAUSE = timedelta(seconds=15)
"""A job with no running pod for longer than this waits again, and is not just between two waves of pods."""
_PREFIX = "job "


class JobLog:
    def __init__(self, state: Mapping[str, bytes]) -> None:
        decode = msgspec.json.Decoder(JobState).decode
        self._states = {key[len(_PREFIX) :]: decode(each) for key, each in state.items() if key.startswith(_PREFIX)}
        self._namespaces: Namespaces = {}
        self._subjects: dict[Job, Subject] = {}
        self._jobs: defaultdict[str, dict[Job, None]] = defaultdict(dict)
        self._events: Mapping[Key, Object] = {}
        self._touched: set[str] = set()
        self._paused: set[str] = set()
        self._new_causes: dict[str, Change] = {}
        self._departed: LRUCache[str, JobState] = LRUCache(5000)
        """By the uid of each object that has lately gone, since the Event that explains why may come after it."""
        self._unexplained: LRUCache[str, Change] = LRUCache(1000)

    def observe(self, report: Report, step: Step, batch: Batch) -> None:
        index = report.index
        changed = self._regroup(index)
        if step.gap:
            changed |= dict.fromkeys(self._states)
        events = self._new_signs(index)
        for ref in changed:
            self._follow(index, ref, events.pop(ref, ()), step, batch)
        for ref, signs in events.items():
            state = self._states.get(ref) or self._departed.get(signs[0].uid)
            if state:
                self._log_evictions(index, state, one_for_each((), signs), step, batch)
        self._note_causes(report.verdicts, step)
        self.settle(step, step.now, batch, at_once=bool(step.gap) or step.previous is None)

    def settle(self, step: Step, now: datetime, batch: Batch, at_once: bool = False) -> None:
        """Logs what has lasted until `now`. `step` is that of the last observation."""
        for ref, change in list(self._new_causes.items()):
            if at_once or now - change.at >= (_STARTING if change.after == SHOULD_FIT.code else SETTLING):
                state = self._states[ref]
                self._touched.add(ref)
                state.cause, state.outlook = change.after, change.reason
                batch.changes.append(self._new_causes.pop(ref))
        for ref in list(self._paused):
            paused = self._states.get(ref)
            if not (paused and paused.stopped):
                self._paused.remove(ref)
            elif now - paused.stopped > _LONGEST_PAUSE:
                JobWriter(paused, step, batch).stop()
                self._touched.add(ref)

    def save(self, batch: Batch) -> None:
        for ref in self._touched:
            batch.state[_PREFIX + ref] = msgspec.json.encode(self._states[ref]) if ref in self._states else None
        self._touched = set()

    def _regroup(self, index: Index) -> dict[str, None]:
        """Returns the refs of the subjects that lost or gained a Job. An unchanged Job is the very same object."""
        changed: dict[str, None] = {}
        earlier, self._namespaces = self._namespaces, index.namespaces
        for name in sorted(earlier.keys() | index.namespaces.keys()):
            old, new = (each[name].progress if name in each else {} for each in (earlier, index.namespaces))
            if old is new:
                continue
            for job in [job for job in old if new.get(job) is not old[job]]:
                if subject := self._subjects.pop(job, None):
                    changed[subject.ref] = None
                    del self._jobs[subject.ref][job]
                    if (state := self._states.get(subject.ref)) and state.phase is not Phase.ENDED:
                        self._note_departures(index, job, state)
            for job in [job for job in new if old.get(job) is not new[job]]:
                if subject := subject_of(index.snapshot, job):
                    self._subjects[job] = subject
                    changed[subject.ref] = self._jobs[subject.ref][job] = None
        return changed

    def _note_departures(self, index: Index, job: Job, state: JobState) -> None:
        for obj in job.pods or job.objects:
            if obj.uid and index.snapshot.get(type(obj), obj.name, job.namespace) is None:
                self._departed[obj.uid] = state

    def _new_signs(self, index: Index) -> dict[str, list[EvictionSign]]:
        """Returns the evictions that new Events tell of, by subject."""
        earlier, self._events = self._events, index.snapshot.objects.get(Event, {})
        found: dict[str, list[EvictionSign]] = {}
        for key, event in self._events.items() if earlier is not self._events else ():
            if earlier.get(key) is not event and isinstance(event, Event) and (sign := event_sign(event)):
                found.setdefault(self._ref_of(index, sign.uid), []).append(sign)
        found.pop("", None)
        return found

    def _ref_of(self, index: Index, uid: str) -> str:
        if departed := self._departed.get(uid):
            return departed.ref
        job = job_with_uid(index, uid)
        return self._subjects[job].ref if job in self._subjects else ""

    def _follow(self, index: Index, ref: str, events: Iterable[EvictionSign], step: Step, batch: Batch) -> None:
        jobs, state = list(self._jobs[ref]), self._states.get(ref)
        uid = self._subjects[jobs[-1]].uid if jobs else ""
        if state and (not jobs or (uid and state.uid not in ("", uid))):
            self._log_evictions(index, state, one_for_each((), () if jobs else events), step, batch)
            self._forget(state, step, batch)
            state = None
        if not jobs:
            del self._jobs[ref]
            return
        lead = next((job for job in jobs if job.owners), jobs[-1])
        created = min(filter(None, (job.created for job in jobs)), default=None)
        is_new, quiet = state is None, state is None and not step.is_recent(created)
        state = self._states.setdefault(ref, JobState(ref, uid))
        self._touched.add(ref)
        queue, state.queue = state.queue, index.queue_of(lead) or state.queue
        state.alias = made.ref if (made := lead.workload or lead.group) else state.alias
        writer = JobWriter(state, step, batch, quiet)
        signs = one_for_each((sign for job in jobs for sign in condition_signs(job)), events)
        if quiet:
            state.evicted = signs[-1].time if signs else None
        if is_new:
            writer.submitted((signs[-1].time if quiet and signs else None) or created)
        self._log_evictions(index, state, signs, step, batch)
        writer.follow(index, jobs)
        if quiet or queue != state.queue:
            writer.write_spell()
        if state.stopped:
            self._paused.add(ref)
        if state.cause and not any(index.progress[job] is Progress.PENDING for job in jobs):
            state.cause = state.outlook = ""

    def _forget(self, state: JobState, step: Step, batch: Batch) -> None:
        writer = JobWriter(state, step, batch)
        if any(map(step.lost_sight_of, LINKED_KINDS)):
            writer.enter(Phase.IDLE, step.previous, "unseen")
        else:
            writer.end("Deleted")
        del self._states[state.ref]
        self._touched.add(state.ref)
        self._new_causes.pop(state.ref, None)

    def _log_evictions(
        self, index: Index, state: JobState, signs: Sequence[EvictionSign], step: Step, batch: Batch
    ) -> None:
        for sign in signs:
            by = self._ref_of(index, sign.preemptor_uid)
            if state.evicted and sign.time <= state.evicted + SAME_EVICTION:
                same = abs(sign.time - state.evicted) <= SAME_EVICTION
                if by and same and (logged := self._unexplained.pop(state.ref, None)):
                    explained = eviction(state.ref, replace(sign, reason=logged.reason), by)
                    batch.amended.append(replace(logged, parts=explained.parts, by=by))
                continue
            state.evicted = sign.time
            self._touched.add(state.ref)
            if step.is_recent(sign.time):
                change = replace(
                    eviction(state.ref, sign, by), at=step.time(sign.time), queue=state.queue, gap=step.gap
                )
                batch.changes.append(change)
                self._unexplained.pop(state.ref, None)
                if not by:
                    self._unexplained[state.ref] = change

    def _note_causes(self, verdicts: Iterable[Verdict], step: Step) -> None:
        """Of several pending jobs of one subject the first counts, which is the most urgent."""
        earlier, self._new_causes = self._new_causes, {}
        seen = set()
        for verdict in verdicts:
            subject = self._subjects.get(verdict.job)
            if subject is None or subject.ref in seen:
                continue
            seen.add(subject.ref)
            state, cause = self._states[subject.ref], verdict.cause
            if state.cause == cause.code and state.outlook == verdict.outlook:
                continue
            noted = earlier.get(state.ref)
            if not (noted and (noted.after, noted.reason) == (cause.code, verdict.outlook)):
                words = {"stuck": " is stuck: ", "waiting": " waits: "}.get(verdict.outlook, " is pending: ")
                noted = Change(
                    step.now,
                    ChangeType.CAUSE_CHANGED,
                    state.ref,
                    say(mention(state.ref), words, cause.summary).parts,
                    state.queue,
                    field="cause",
                    before=state.cause or None,
                    after=cause.code,
                    reason=verdict.outlook.value,
                    gap=step.gap,
                )
            self._new_causes[state.ref] = noted
