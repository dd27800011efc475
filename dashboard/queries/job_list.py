"""The answer of `queuelens jobs`, which refuses a filter that names nothing: an empty list would be believed."""

from collections.abc import Collection

from dashboard.diagnosis.report import Report
from dashboard.queries.errors import not_found
from dashboard.queries.jobs import JobsAnswer, JobState, facet_values, jobs
from dashboard.queries.scope import Scope
from dashboard.queries.search import refs_named, refs_of

_KINDS = {"queue": ("ClusterQueue", "LocalQueue", "Queue"), "node": ("Node",), "flavor": ("ResourceFlavor",)}


def list_jobs(
    report: Report,
    scope: Scope,
    states: Collection[JobState] = (),
    queues: Collection[str] = (),
    nodes: Collection[str] = (),
    flavors: Collection[str] = (),
    *,
    namespace: str | None = None,
) -> JobsAnswer:
    given = {"queue": queues, "node": nodes, "flavor": flavors}
    filters = {
        facet: [value for name in names for value in _values(report, scope, facet, name)]
        for facet, names in given.items()
    }
    return jobs(report, scope, states, filters, namespace=namespace)


def _values(report: Report, scope: Scope, facet: str, name: str) -> list[str]:
    """A job can name a queue, node or flavor that is gone or was not read, so those names count too."""
    refs = [ref for ref in refs_named(report, scope, name) if ref.partition("/")[0] in _KINDS[facet]]
    if refs:
        return [ref if facet == "queue" else ref.partition("/")[2] for ref in refs]
    if name in facet_values(report, scope, (), facet):
        return [name]
    raise not_found(facet, name, (ref for ref in refs_of(report, scope) if ref.partition("/")[0] in _KINDS[facet]))
