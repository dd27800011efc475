"""What to do where no edit of the cluster's objects helps: the cause's own advice, or one that names the things."""

from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.nodefit.autoscalers.causes import HeldBy, LaunchFailure, NodesComing
from dashboard.diagnosis.nodefit.autoscalers.karpenter import KarpenterPool
from dashboard.diagnosis.nodefit.autoscalers.pool import Pool
from dashboard.diagnosis.nodefit.autoscalers.pools import pools
from dashboard.diagnosis.nodefit.devices.checks import PoolSlices
from dashboard.diagnosis.nodefit.devices.faults import NO_DEVICES
from dashboard.diagnosis.nodefit.preemption import Victim
from dashboard.diagnosis.schedulers.kueue.queue_checks import CheckState
from dashboard.diagnosis.verdict import Cause, Outlook
from dashboard.model.words import listed
from dashboard.whatif.fixes.fix import Fix
from dashboard.whatif.fixes.provisioning import provisioning_advice

_CHOICES = ("topology.kubernetes.io/zone", "node.kubernetes.io/instance-type", "karpenter.sh/capacity-type")


def advice_for(index: Index, verdict: Verdict) -> Fix:
    return Fix(_named(index, verdict) or verdict.cause.type.advice)


def _named(index: Index, verdict: Verdict) -> str:
    cause, facts = verdict.cause, verdict.cause.facts
    if isinstance(facts, CheckState):
        return provisioning_advice(index, verdict.job, facts.check)
    if isinstance(facts, NodesComing | LaunchFailure | HeldBy):
        pool = next((pool for pool in pools(index) if pool.name == facts.pool), None)
        return _for_a_pool(cause, pool) if pool else ""
    if isinstance(facts, PoolSlices):
        driver, _, name = facts.pool.partition("/")
        return f"Read the log of the kubelet plugin of {driver} for its pool {name}, and restart it if it is stuck."
    if isinstance(facts, Victim):
        return (
            f"Wait for the preempted pods on {facts.node} to end. If one outlasts its grace period, look at its "
            "finalizers and at that node's kubelet."
        )
    if cause.type is NO_DEVICES:
        return (
            f"Start the kubelet plugin of the driver behind the DeviceClass {facts.resource} on the nodes that have "
            "the devices, or correct that class's selectors."
        )
    return ""


def _for_a_pool(cause: Cause, pool: Pool) -> str:
    if isinstance(cause.facts, HeldBy):
        return (
            f"Give its ClusterQueue a ProvisioningRequest admission check, keep enough nodes in the {pool.title}, or "
            "take topologyName off the flavor."
        )
    if isinstance(cause.facts, LaunchFailure):
        return (
            f"If the cloud has no capacity, {_more_choice(pool)}, or use a reservation. Otherwise mend what the error "
            f"{cause.facts.reason} names."
        )
    where = "their NodeClaims' conditions" if isinstance(pool, KarpenterPool) else "the group's activity in the cloud"
    look = f"read {where}, and the device plugin's log on any that has joined."
    if cause.outlook is Outlook.WAITING:
        return f"Wait for the new nodes of the {pool.title}. If they take over 15 minutes, {look}"
    return f"Find out what holds up the new nodes of the {pool.title}: {look}"


def _more_choice(pool: Pool) -> str:
    if not isinstance(pool, KarpenterPool):
        return f"add a node group like {pool.name} in another zone"
    lists = (each for key in _CHOICES for each in pool.requirements.get(key, ()) if each.operator == "In")
    now = [f"{each.key.rpartition('/')[2]} {listed(each.values)}" for each in lists]
    return f"widen the requirements of the {pool.title}" + (f" (now {'; '.join(now)})" if now else "")
