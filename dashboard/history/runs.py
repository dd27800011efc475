"""How long jobs like a given one have run."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING

from dashboard.diagnosis.job import Job
from dashboard.history.subjects import SERVICE_KINDS, family_of, shape_of, subject_of
from dashboard.model.snapshot import Snapshot

if TYPE_CHECKING:
    from dashboard.history.store.reader import History

MOST_RUNS = 50


def like_runs(history: "History", snapshot: Snapshot, jobs: Iterable[Job]) -> dict[Job, Sequence[timedelta]]:
    """Returns the lengths of the last runs that ended by themselves, shortest first. Raises HistoryError.

    A like job has the same kind and namespace, and the same name but for numbers and hashes. If some of those also
    had the same number and size of pods, only they count. A job with no such runs is left out.
    """
    families = defaultdict(list)
    for job in jobs:
        if (subject := subject_of(snapshot, job)) and subject.ref.partition("/")[0] not in SERVICE_KINDS:
            families[family_of(subject.ref)].append(job)
    found: dict[Job, Sequence[timedelta]] = {}
    for family, runs in history.finished_runs(list(families), MOST_RUNS).items():
        by_shape, every = defaultdict(list), []
        for length, shape in sorted(runs):
            by_shape[shape].append(length)
            every.append(length)
        found |= {job: by_shape.get(shape_of(job), every) for job in families[family] if runs}
    return found
