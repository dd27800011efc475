from collections.abc import Iterator

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.verdict import Outcome, Unchecked


def ladder(index: Index, job: Job) -> Iterator[Outcome]:
    yield Unchecked("this scheduler's checks are not written yet")
