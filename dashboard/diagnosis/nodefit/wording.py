"""Phrases that several of the gang's causes share."""

from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.model.words import plural
from dashboard.placement.requests import Members

AUTOSCALER_LIMIT = "Where no autoscaler is seen, a node pool that is scaled to zero would look the same."
PREEMPTION_LIMIT = "The scheduler's choice of victims is not simulated, so a pod of high priority may start sooner."


def agree(count: int, one: str, many: str) -> str:
    return one if count == 1 else many


def each_pod(fit: NodeFit, members: Members) -> str:
    """The subject of a sentence about one shape: `its pod`, `each pod`, `its launcher pod`."""
    role = f"{members.role} " if members.role and len(fit.members) > 1 else ""
    if len(fit.members) > 1 and not role:
        return "one of its pods" if members.count == 1 else f"each of {members.count:,} of its pods"
    return f"{agree(members.count, 'its', 'each')} {role}pod"


def its_pods(fit: NodeFit) -> str:
    """All that it still needs: `its pod`, `its 4 pods`, `its 2 remaining pods`."""
    count = sum(members.count for members in fit.members)
    remaining = "remaining " if any(pod.holds_room for pod in fit.job.pods) else ""
    return agree(count, f"its {remaining}pod", f"its {count:,} {remaining}pods")


def pods_need(fit: NodeFit) -> str:
    """The start of a sentence."""
    return f"I{its_pods(fit)[1:]} {agree(sum(members.count for members in fit.members), 'needs', 'need')}"


def all_nodes(count: int) -> str:
    return {1: "the only node", 2: "both nodes"}.get(count, f"all {count:,} nodes")


def usable_nodes(count: int) -> str:
    return f"the {agree(count, 'one node', plural(count, 'node'))} it can use"


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."
