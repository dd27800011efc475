"""Finds a job by any name that a person might have for it."""

from collections import defaultdict
from collections.abc import Mapping

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.namespaces import NamespaceJobs, per_namespace

_KIND_ALIASES = {"po": "pod", "wl": "workload", "pg": "podgroup", "vcjob": "job", "vj": "job", "deploy": "deployment"}


def find_jobs(index: Index, name: str, namespace: str | None = None) -> list[Job]:
    """`name` is `name`, `namespace/name`, `Kind/name` or `Kind/namespace/name`, of any object of the job."""
    *qualifiers, bare = name.split("/")
    searched = (
        jobs for each, jobs in index.namespaces.items() if namespace in (None, each) and qualifiers[1:] in ([], [each])
    )
    named = (entry for jobs in searched for entry in _by_name(jobs).get(bare, ()))
    found = (job for kind, job in named if _qualifies(qualifiers, kind, job.namespace))
    return list(dict.fromkeys(found))


def _qualifies(qualifiers: list[str], kind: str, namespace: str) -> bool:
    match qualifiers:
        case []:
            return True
        case [either]:
            return either == namespace or _names_kind(either, kind)
        case [written_kind, written_namespace]:
            return written_namespace == namespace and _names_kind(written_kind, kind)
    return False


def _names_kind(written: str, kind: str) -> bool:
    """Takes what kubectl does: `job`, `jobs`, `job.batch`, `vcjob`."""
    word = written.lower().partition(".")[0]
    return kind.lower() in (word, word.removesuffix("s"), _KIND_ALIASES.get(word))


@per_namespace
def _by_name(jobs: NamespaceJobs) -> Mapping[str, list[tuple[str, Job]]]:
    names = defaultdict(list)
    for job in jobs.progress:
        names[job.name].append(("", job))
        if job.absent_owner:
            names[job.absent_owner.name].append((job.absent_owner.kind, job))
        for obj in job.objects:
            names[obj.name].append((obj.KIND, job))
    return names
