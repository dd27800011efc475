"""Phrases that several of the gang's causes share."""

from collections.abc import Sequence

from dashboard.diagnosis.gang.fit import NodeFit
from dashboard.model.quantity import format_quantity
from dashboard.model.words import plural
from dashboard.placement.requests import Members


def quantities(resource: str, **amounts: int) -> dict[str, str]:
    """Facts about one resource."""
    return {"resource": resource} | {key: format_quantity(resource, amount) for key, amount in amounts.items()}


def agree(count: int, one: str, many: str) -> str:
    return one if count == 1 else many


def each_pod(fit: NodeFit, members: Members) -> str:
    """The subject of a sentence about one shape: `its pod`, `each pod`, `its launcher pod`."""
    role = f"{members.role} " if members.role and len(fit.members) > 1 else ""
    if len(fit.members) > 1 and not role:
        return "one of its pods" if members.count == 1 else f"each of {members.count:,} of its pods"
    return f"{agree(members.count, 'its', 'each')} {role}pod"


def pods_need(gang: Sequence[Members]) -> str:
    """`Its pod needs`, `Its 4 pods need`."""
    count = sum(members.count for members in gang)
    return agree(count, "Its pod needs", f"Its {count:,} pods need")


def usable_nodes(count: int) -> str:
    return f"the {agree(count, 'one node', plural(count, 'node'))} it can use"


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def autoscaler_notes(fit: NodeFit) -> tuple[str, ...]:
    event = fit.autoscaler_event
    return (f"The autoscaler says ({event.reason}): {event.message}",) if event else ()
