"""The causes that an autoscaler gives a job which lacks nodes."""

from dashboard.diagnosis.codes import CauseType, Lesson, Party, Stage
from dashboard.diagnosis.facts import Facts
from dashboard.diagnosis.verdict import Outlook

_EVENTS_ALONE = "Where only a pod's events show the autoscaler, this follows the cause on the present nodes."


class PoolFacts(Facts, frozen=True, kw_only=True):
    pool: str = ""


class NodesComing(PoolFacts, frozen=True, kw_only=True):
    nodes_coming: int | None = None


class LaunchFailure(PoolFacts, frozen=True, kw_only=True):
    reason: str


class PoolLimit(PoolFacts, frozen=True, kw_only=True):
    limit: str = ""


class NearestPool(PoolFacts, frozen=True, kw_only=True):
    taint: str = ""
    key: str = ""


class HeldBy(PoolFacts, frozen=True, kw_only=True):
    held_by: str


SCALING_UP = CauseType(
    code="autoscaler/scaling-up",
    title="Nodes are coming",
    meaning="The present nodes cannot take the job, and an autoscaler is adding nodes that suit it.",
    detected="A pool that suits the pods has NodeClaims that are launched but not initialized, or a scale-up in "
    "progress in cluster-autoscaler's status.",
    fix="Wait for the new nodes. If they take over 15 minutes, read the NodeClaims' conditions or the node group's "
    "activity in the cloud, and the device plugin's log on any node that has joined.",
    limits="The new nodes may be too few, or go to other jobs. Once NodeClaims have taken an hour, the outlook is "
    f"unknown. {_EVENTS_ALONE}",
    stage=Stage.NODES,
    outlook=Outlook.WAITING,
    party=Party.PLATFORM,
    lesson=Lesson.AUTOSCALING,
    facts=NodesComing,
)
LAUNCH_FAILING = CauseType(
    code="autoscaler/launch-failing",
    title="New nodes fail to launch",
    meaning="The autoscaler wants nodes for the job and does not get them. Most often the cloud has none to give.",
    detected="A node group that suits the pods is in back-off or unhealthy; or such a NodePool is not Ready, or its "
    "NodeClaim failed to launch, or Karpenter finds no machine on offer.",
    fix="If the cloud has no capacity, allow more zones, instance types or capacity types in the NodePool's "
    "`requirements`, add a node group in another zone, or use a reservation. Otherwise mend the cloud quota or the "
    "node class that the error names.",
    limits=f"The autoscaler keeps trying, and nothing shows when it will succeed. {_EVENTS_ALONE}",
    stage=Stage.NODES,
    outlook=Outlook.UNKNOWN,
    party=Party.PLATFORM,
    lesson=Lesson.AUTOSCALING,
    facts=LaunchFailure,
)
AT_LIMIT = CauseType(
    code="autoscaler/at-limit",
    title="Node pool is at its limit",
    meaning="The job needs more nodes, and the pools that suit it may not grow by one more whole machine.",
    detected="Each such pool has reached its `spec.limits` or its `maxSize`, or the autoscaler's newest event on the "
    "pods says so.",
    fix="Raise the NodePool's `spec.limits`, the node group's maximum size, or the autoscaler's cluster-wide limit.",
    limits="If the job only has to wait for others to end, that stays its cause, and this follows it. A machine's "
    "size is known only where the pool has one.",
    stage=Stage.NODES,
    outlook=None,
    party=Party.PLATFORM,
    lesson=Lesson.AUTOSCALING,
    facts=PoolLimit,
)
NO_POOL_FITS = CauseType(
    code="autoscaler/no-pool-fits",
    title="No node pool suits it",
    meaning="Neither a present node nor any that the autoscaler could add would take the pods.",
    detected="No pool's nodes would pass the pods' selector, required affinity and tolerations. For "
    "cluster-autoscaler, whose status gives no labels, its event on the pods must say so too.",
    fix="Change the pods' selector or tolerations to suit the nearest pool, or add a pool that suits them.",
    limits=_EVENTS_ALONE,
    stage=Stage.NODES,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    lesson=Lesson.AUTOSCALING,
    facts=NearestPool,
)
NOT_TRIGGERED = CauseType(
    code="autoscaler/not-triggered",
    title="Nothing triggers a scale-up",
    meaning="Kueue waits for nodes before it lets the pods exist, and the autoscaler waits for pods before it adds "
    "nodes.",
    detected="Topology-aware scheduling can never place the job on the present nodes, a pool of its flavor may grow "
    "and has no nodes coming, and the queue has no ProvisioningRequest check.",
    fix="Give the ClusterQueue a ProvisioningRequest admission check, keep enough nodes in the pool, or take "
    "`topologyName` off the flavor.",
    limits="Another job's pods may make the pool grow.",
    stage=Stage.QUOTA,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    lesson=Lesson.AUTOSCALING,
    facts=HeldBy,
)
