"""How long jobs like a given one have run."""

from datetime import timedelta
from typing import TYPE_CHECKING

from dashboard.diagnosis.job import Job
from dashboard.history.subjects import family_of, shape_of, subject_of
from dashboard.model.snapshot import Snapshot

if TYPE_CHECKING:
    from dashboard.history.store.reader import History

MOST_RUNS = 100


def like_runs(history: "History", snapshot: Snapshot, job: Job) -> list[timedelta]:
    """Returns the lengths of the last runs that ended by themselves, newest first. Raises HistoryError.

    A like job has the same kind and namespace, and the same name but for numbers and hashes. If some of those also
    had the same number and size of pods, only they count.
    """
    subject = subject_of(snapshot, job)
    runs = history.finished_runs(family_of(subject.ref), MOST_RUNS) if subject else []
    own = shape_of(job)
    return [length for length, shape in runs if shape == own] or [length for length, _ in runs]
