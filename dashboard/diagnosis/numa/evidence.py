"""What speaks against calling a job stuck for want of a NUMA zone."""

from collections.abc import Iterator

from dashboard.diagnosis.evidence import is_fresh
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.nodefit.evidence import equal_pod_just_bound
from dashboard.diagnosis.nodefit.nodes import fleet, node_usage
from dashboard.diagnosis.numa.narrowing import POD_EXCEEDS_ZONE, TOPOLOGY_INCOMPLETE
from dashboard.diagnosis.numa.shortage import TOPOLOGY_STALE
from dashboard.diagnosis.verdict import Cause, Evidence
from dashboard.model.sentence import say

REPORTING_SECONDS = 60
"""The exporters' usual interval."""


def against_zone_causes(index: Index, job: Job, cause: Cause) -> Iterator[Evidence]:
    if cause.type in (POD_EXCEEDS_ZONE, TOPOLOGY_INCOMPLETE):
        for clause in equal_pod_just_bound(index, job, confirmed_by="align"):
            yield Evidence(clause, disproves=True)
    elif cause.type is TOPOLOGY_STALE and (node := cause.root.partition("/")[2]) in fleet(index).names:
        for pod in filter(None, (occupant.pod for occupant in node_usage(index).on(node))):
            scheduled = pod.status.condition("PodScheduled")
            bound = scheduled.last_transition_time if scheduled else None
            if is_fresh(index, bound, after=job.created) and not index.older_than(bound, REPORTING_SECONDS):
                clause = say(
                    "pod ", pod.mention, f" has just come to {node}, whose exporter reports about once a minute"
                )
                yield Evidence(clause, disproves=False)
