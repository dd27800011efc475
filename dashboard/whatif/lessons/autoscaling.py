"""The lesson on node pools that grow on demand."""

from dashboard.diagnosis.nodefit.autoscalers.pools import pools
from dashboard.diagnosis.report import Report
from dashboard.model.autoscaling import NODE_POOL_LABEL, NodePool
from dashboard.model.core import Node
from dashboard.model.words import plural
from dashboard.whatif.lessons.builders import (
    GPU,
    GPUS,
    cluster_queue,
    kueue_cluster,
    record,
    running,
    small_jobs,
    submit,
    why_pending,
)
from dashboard.whatif.lessons.exercise import Dial, Exercise, Result

_JOBS = 24
_INSTANCE_TYPE = "node.kubernetes.io/instance-type"


def _cluster(quota: int, limit: int, size: int, nodes: int) -> Report:
    room = {"cpu": 64, "pods": 110, GPU: size}
    meta = {"labels": {NODE_POOL_LABEL: "gpu", _INSTANCE_TYPE: "large"}}
    fleet = [record(Node, "v1", f"gpu-{n}", meta, status={"allocatable": room}) for n in range(1, nodes + 1)]
    template = {"spec": {"requirements": [{"key": _INSTANCE_TYPE, "operator": "In", "values": ["large"]}]}}
    spec = {"template": template, "limits": {GPU: limit}}
    pool = record(NodePool, "v1", "gpu", spec=spec, status={"resources": {GPU: nodes * size}})
    return kueue_cluster(cluster_queue("team", GPUS, quota), pool, *fleet)


def _grow(quota: int, limit: int, size: int) -> Result:
    """Launches what Karpenter would: whole machines for the admitted pods, as far as the limit allows."""
    (pool,) = pools(_cluster(quota, limit, size, 1).index)
    nodes = min(1 + (pool.room_for(pool.machines[0]) or 0), -(-min(quota, _JOBS) // size))
    report = submit(_cluster(quota, limit, size, nodes), small_jobs("team", _JOBS, GPUS))
    started = running(report, "team")
    further = [cause.summary for verdict in report.verdicts[:1] for cause in verdict.also]
    why = [*why_pending(report, "team"), *further, *(finding.summary for finding in report.findings.found)]
    return Result(report, started, f"The pool has {plural(nodes, 'node')}, and {started} jobs run", why)


AUTOSCALING = Exercise(
    title="Pools grow by whole machines",
    teaser="An autoscaled pool has a limit of its own, and Kueue does not know it.",
    given=(
        "The queue team has a nominal quota of 24 GPUs.",
        "A NodePool has one idle node of 8 GPUs, makes more of that size, and has a limit of 20 GPUs.",
        f"team submits {_JOBS} jobs of 1 GPU.",
    ),
    question="How many of them run once the pool has grown?",
    choices=(8, 16, 20, 24),
    dials=(
        Dial("quota", "GPU quota of team", range(4, 25, 4), 24),
        Dial("limit", "GPU limit of the NodePool", range(8, 33, 4), 20),
        Dial("size", "GPUs in a machine", (2, 4, 8), 8),
    ),
    play=_grow,
    rule="Quota decides which pods exist, and the autoscaler adds nodes only for pods that exist. It adds a machine "
    "only if the whole of it fits under the pool's limit. Quota above today's nodes is normal; quota above what the "
    "pool may grow to admits jobs that cannot start.",
    then_try="Raise the limit until every job runs. Then put it back, and try smaller machines instead.",
)
