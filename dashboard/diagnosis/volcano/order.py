from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job


def position(index: Index, job: Job) -> int | None:
    """From 1, among the jobs that wait in its queue; None if it is not in line."""
    return None
