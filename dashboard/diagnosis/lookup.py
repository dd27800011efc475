"""Finds a job by any name that a person might have for it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job, JobId
from dashboard.diagnosis.linking import LINKED_KINDS
from dashboard.diagnosis.namespaces import NamespaceJobs, per_namespace
from dashboard.model.kinds import KINDS

_GROUPS = {kind.GROUP for kind in KINDS if kind.GROUP}
_SHORT_NAMES = {
    "po": "pod",
    "wl": "workload",
    "pg": "podgroup",
    "vcjob": "job.batch.volcano.sh",
    "vj": "job.batch.volcano.sh",
    "deploy": "deployment",
    "rs": "replicaset",
    "sts": "statefulset",
    "cq": "clusterqueue",
    "lq": "localqueue",
    "q": "queue",
    "rf": "resourceflavor",
    "flavor": "resourceflavor",
    "no": "node",
    "ns": "namespace",
}


class Pasted(NamedTuple):
    """A name as people give it: `name`, `namespace/name`, `Kind/name` or `Kind/namespace/name`, in any letter case."""

    qualifiers: tuple[str, ...]
    name: str

    @classmethod
    def of(cls, text: str) -> "Pasted":
        # No object's name begins or ends with punctuation, so that came along from a sentence.
        *qualifiers, name = text.strip().strip("`'\",.:;").lower().split("/")
        return cls(tuple(qualifiers), name)

    def allows(self, kind: str, group: str, namespace: str) -> bool:
        """Whether what stands before the name fits such an object."""
        match self.qualifiers:
            case ():
                return True
            case (either,):
                return either == namespace.lower() or _names_kind(either, kind, group)
            case (written_kind, written_namespace):
                return written_namespace == namespace.lower() and _names_kind(written_kind, kind, group)
        return False


class NameMatch(NamedTuple):
    job: Job
    kind: str
    """Of the object that has the name. It is empty for the job's own name."""
    name: str


def find_jobs(index: Index, name: str, namespace: str | None = None) -> list[Job]:
    """The jobs that have an object of this name, or the one job whose id it is."""
    kind, _, rest = name.partition("/")
    where, _, own = rest.partition("/")
    jobs = index.namespaces.get(where) if "." in kind or "/" in own else None
    if jobs and namespace in (None, where) and (job := jobs.job_by_id.get(JobId(where, kind, own))):
        return [job]
    found = (match.job for match in match_names(index, Pasted.of(name), whole=True))
    return list(dict.fromkeys(job for job in found if namespace in (None, job.namespace)))


def match_names(index: Index, pasted: Pasted, *, whole: bool) -> Iterator[NameMatch]:
    """Every object of a job that has the pasted name, as a whole or as a part of its own."""
    # Listing every namespace's names is slow, so those that the qualifiers rule out are passed over.
    anywhere = any(pasted.allows(kind.KIND, kind.GROUP, "") for kind in LINKED_KINDS)
    for namespace, jobs in index.namespaces.items():
        is_named = pasted.qualifiers[-1:] == (namespace.lower(),)
        if anywhere or is_named or any(pasted.allows(*kind, namespace) for kind in _absent_owners_kinds(jobs)):
            names = _by_name(jobs)
            for name in [pasted.name] if whole else [name for name in names if pasted.name in name]:
                for kind, group, job in names.get(name, ()):
                    if pasted.allows(kind, group, namespace):
                        yield NameMatch(job, kind, name)


def _names_kind(written: str, kind: str, group: str) -> bool:
    """Takes what kubectl does: `job`, `jobs`, `job.batch`, `vcjob`."""
    word, _, suffix = _SHORT_NAMES.get(written, written).partition(".")
    of_another_group = suffix != group and suffix in _GROUPS
    return kind.lower() in (word, word.removesuffix("s")) and not of_another_group


@per_namespace
def _absent_owners_kinds(jobs: NamespaceJobs) -> set[tuple[str, str]]:
    return {(owner.kind, owner.group) for job in jobs.progress if (owner := job.absent_owner)}


@per_namespace
def _by_name(jobs: NamespaceJobs) -> Mapping[str, list[tuple[str, str, Job]]]:
    names = defaultdict(list)
    for job in jobs.progress:
        names[job.name.lower()].append(("", "", job))
        if owner := job.absent_owner:
            names[owner.name.lower()].append((owner.kind, owner.group, job))
        for obj in job.objects:
            names[obj.name.lower()].append((obj.KIND, obj.GROUP, job))
    return names
