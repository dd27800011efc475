"""Turns the name that a person gave into the jobs that their Scope lets them see."""

from dashboard.diagnosis.job import Job
from dashboard.diagnosis.lookup import find_jobs
from dashboard.diagnosis.report import Report
from dashboard.model.words import listed
from dashboard.queries.answer import reasons
from dashboard.queries.errors import QueryError, not_found
from dashboard.queries.scope import Scope


def named_jobs(report: Report, scope: Scope, name: str, namespace: str | None = None) -> list[Job]:
    """At least one job. Raises NotFound, which suggests the same name in another namespace first."""
    anywhere = [job for job in find_jobs(report.index, name) if scope.sees(job.namespace)]
    if jobs := [job for job in anywhere if namespace in (None, job.namespace)]:
        return jobs
    known = (job.title for job in anywhere or report.index.jobs if scope.sees(job.namespace))
    raise not_found("job", name, known, reasons(report.unseen), namespace)


def one_job(report: Report, scope: Scope, name: str) -> Job:
    job, *others = named_jobs(report, scope, name)
    if others:
        raise QueryError(f"Several jobs are named {name!r}: {listed([str(each.id) for each in (job, *others)])}.")
    return job
