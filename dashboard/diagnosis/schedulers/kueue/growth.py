"""Whether something adds the nodes that a flavor's quota counts on."""

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.nodefit.autoscalers.pools import may_grow_to, pools_with
from dashboard.diagnosis.schedulers.kueue.quotas import hardware
from dashboard.model.autoscaling import ProvisioningRequestConfig
from dashboard.model.kueue import AdmissionCheck, ClusterQueue, ResourceFlavor
from dashboard.quota.kueue.activity import PROVISIONING


def can_get_its_nodes(index: Index, flavor: ResourceFlavor) -> bool:
    """Whether quota above the flavor's present nodes is as it should be, because something adds the rest."""
    rows = (row for row in hardware(index).values() if row.flavor == flavor.name)
    quota = {row.resource: row.local_quota for row in rows if row.local_quota}
    if may_grow_to(pools_with(index, flavor.spec.node_labels), quota):
        return True
    users = [queue for queue in index.snapshot.all(ClusterQueue) if flavor.name in _flavors_of(queue)]
    return bool(users) and all(_provisions(index, queue, flavor.name) for queue in users)


def _flavors_of(queue: ClusterQueue) -> list[str]:
    return [flavor.name for group in queue.spec.resource_groups for flavor in group.flavors]


def _provisions(index: Index, queue: ClusterQueue, flavor: str) -> bool:
    rules = (rule for rule in queue.admission_checks if not rule.on_flavors or flavor in rule.on_flavors)
    checks = filter(None, (index.snapshot.get(AdmissionCheck, rule.name) for rule in rules))
    named = (c.spec.parameters.name for c in checks if c.spec.controller_name == PROVISIONING and c.spec.parameters)
    configs = filter(None, (index.snapshot.get(ProvisioningRequestConfig, name) for name in named))
    return any(config.spec.adds_nodes for config in configs)
