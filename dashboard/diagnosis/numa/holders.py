"""The jobs whose exclusive allocations fill the zones."""

from collections import Counter
from collections.abc import Mapping

from dashboard.diagnosis.blockers import largest_blockers
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.nodes import stays
from dashboard.diagnosis.numa.topologies import pinned_on
from dashboard.diagnosis.verdict import Blockers


def zone_holders(index: Index, nodes: frozenset[str], resource: str, besides: Job) -> Blockers:
    return _largest(index, nodes, resource, besides if besides in _held(index, nodes, resource) else None)


@per_index
def _largest(index: Index, nodes: frozenset[str], resource: str, besides: Job | None) -> Blockers:
    return largest_blockers(index, resource, _held(index, nodes, resource), besides)


@per_index
def _held(index: Index, nodes: frozenset[str], resource: str) -> Mapping[Job, int]:
    held: Counter[Job] = Counter()
    for node in nodes:
        for pod, pinned in pinned_on(index, node):
            if resource in pinned and not stays(pod):
                held[index.job_of(pod)] += pinned[resource]
    return held
