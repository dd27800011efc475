"""Where a job's pods are, and whose quota it holds."""

from collections import defaultdict
from dataclasses import dataclass

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.schedulers.kueue.quotas import QueueQuota, queue_quota
from dashboard.diagnosis.schedulers.kueue.state import tree_of, usage_of
from dashboard.model.pod import Pod
from dashboard.model.quantity import Amounts, total
from dashboard.placement.requests import pod_requests


@dataclass(frozen=True, slots=True)
class OnNode:
    node: str
    pods: tuple[Pod, ...]
    requests: Amounts


@dataclass(frozen=True, slots=True)
class Charged:
    amount: int
    quota: QueueQuota
    """The whole queue's. Kueue records that a queue borrows, but not for which of its jobs."""


def placement_of(job: Job) -> list[OnNode]:
    by_node = defaultdict(list)
    for pod in job.pods:
        if pod.holds_room:
            by_node[pod.spec.node_name].append(pod)
    return [OnNode(node, tuple(pods), total(map(pod_requests, pods))) for node, pods in sorted(by_node.items())]


def quota_held(index: Index, job: Job) -> list[Charged]:
    admission = job.workload.status.admission if job.workload else None
    queue = tree_of(index).queues.get(admission.cluster_queue) if admission else None
    if queue is None:
        return []
    charges = (holding.charge for holding in usage_of(index).holdings(queue) if holding.workload is job.workload)
    return [Charged(amount, queue_quota(index, queue, pair)) for each in charges for pair, amount in each.items()]
