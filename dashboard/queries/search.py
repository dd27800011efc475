"""Finds any job, pod, queue, cohort, flavor, node or namespace by the name that someone pasted."""

from collections.abc import Iterator, Mapping
from itertools import chain

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.lookup import NameMatch, Pasted, find_jobs, match_names
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue.state import tree_of
from dashboard.model.core import Namespace, Node
from dashboard.model.kueue import ClusterQueue, Cohort, LocalQueue, ResourceFlavor
from dashboard.model.meta import Object, make_ref
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.spelling import did_you_mean
from dashboard.model.volcano import VolcanoQueue
from dashboard.queries.answer import Answer, View, header
from dashboard.queries.jobs import JobRow, job_row
from dashboard.queries.scope import Scope

MOST_MATCHES = 50
_Named = tuple[type[Object], str, str]
"""A kind, a namespace and a name."""


class Match(View, frozen=True):
    ref: str
    """For a job, a name that no other job has."""
    kind: str
    title: str
    job: JobRow | None = None
    through: str | None = None
    """The object of the job that has the name, where the job's own name does not."""


class SearchAnswer(Answer, frozen=True):
    matches: tuple[Match, ...]
    """The first few of `count`. Whole names come before those that only contain the text."""
    count: int
    suggestion: str
    """Where nothing matches, a sentence with a near name, after a space."""


def search(report: Report, scope: Scope, text: str, *, jobs_only: bool = False) -> SearchAnswer:
    index, pasted = report.index, Pasted.of(text)
    found: dict[str | Job, NameMatch | None] = {}
    for whole in (True, False) if pasted.name else ():
        for ref in () if jobs_only else refs_named(report, scope, text, whole=whole):
            found.setdefault(ref)
        for match in match_names(index, pasted, whole=whole):
            if scope.sees(match.job.namespace):
                found.setdefault(match.job, match)
    matches = [
        _job_match(report, match) if match else _object_match(*_objects(index)[str(key)])
        for key, match in list(found.items())[:MOST_MATCHES]
    ]
    known = chain(
        () if jobs_only else refs_of(report, scope), (job.title for job in index.pending if scope.sees(job.namespace))
    )
    return SearchAnswer(
        **header(report.snapshot, report.unseen),
        matches=tuple(matches),
        count=len(found),
        suggestion=did_you_mean(pasted.name, known) if pasted.name and not found else "",
    )


def refs_of(report: Report, scope: Scope) -> list[str]:
    """Of all that can be searched for, but for jobs."""
    return [ref for ref, named in _objects(report.index).items() if _sees(scope, named)]


def refs_named(report: Report, scope: Scope, text: str, *, whole: bool = True) -> list[str]:
    """Those of `refs_of` that have the pasted name, as a whole or as a part of their own."""
    pasted = Pasted.of(text)
    return [
        ref
        for ref, (kind, namespace, name) in _objects(report.index).items()
        if (pasted.name == name.lower() if whole else pasted.name in name.lower())
        and pasted.allows(kind.KIND, kind.GROUP, namespace)
        and _sees(scope, (kind, namespace, name))
    ]


def exists(report: Report, scope: Scope, ref: str) -> bool:
    """Whether `search` knows the object, so that a page can show it."""
    if named := _objects(report.index).get(ref):
        return _sees(scope, named)
    return ref.count("/") > 1 and any(scope.sees(job.namespace) for job in find_jobs(report.index, ref))


def _sees(scope: Scope, named: _Named) -> bool:
    kind, namespace, name = named
    return scope.sees(name if kind is Namespace else namespace)


@per_index
def _objects(index: Index) -> Mapping[str, _Named]:
    return {make_ref(kind.KIND, namespace, name): (kind, namespace, name) for kind, namespace, name in _names(index)}


def _names(index: Index) -> Iterator[_Named]:
    """A cohort, a namespace or a node may be known only from the objects that belong to it."""
    snapshot = index.snapshot
    for kind in (ClusterQueue, VolcanoQueue, LocalQueue, ResourceFlavor, Namespace, Node):
        yield from ((kind, obj.namespace, obj.name) for obj in snapshot.all(kind))
    yield from ((Cohort, "", member.name) for member in tree_of(index).members if member.queue is None)
    yield from ((Namespace, "", name) for name in (*index.namespaces, *snapshot.by_namespace(LocalQueue)))
    yield from ((Node, "", topology.name) for topology in snapshot.all(NodeResourceTopology))


def _object_match(kind: type[Object], namespace: str, name: str) -> Match:
    label = "Volcano Queue" if kind is VolcanoQueue else kind.KIND
    return Match(make_ref(kind.KIND, namespace, name), label, f"{namespace}/{name}" if namespace else name)


def _job_match(report: Report, match: NameMatch) -> Match:
    job = match.job
    ref = job.ref if find_jobs(report.index, job.ref) == [job] else str(job.id)
    through = None if match.name == job.name.lower() else f"{match.kind} {match.name}"
    return Match(ref, job.refs[0].partition("/")[0], job.title, job_row(report, job), through)
