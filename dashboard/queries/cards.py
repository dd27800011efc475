"""The cards of a node whose GPUs Volcano shares: what is in use on each, and by which jobs."""

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.nodefit.nodes import node_usage
from dashboard.diagnosis.schedulers.volcano.shared_cards import cards_of
from dashboard.model.pod import Pod
from dashboard.model.vgpu import assigned_shares
from dashboard.queries.answer import View
from dashboard.queries.scope import Scope
from dashboard.queries.verdicts import JobName, job_names


class CardView(View, frozen=True):
    name: str
    """Its UUID."""
    model: str
    vgpus: int
    """How many containers may use it at once."""
    vgpus_used: int
    memory: int
    """In the unit of `volcano.sh/vgpu-memory`."""
    memory_used: int
    cores_used: int
    """In percent."""
    holders: tuple[JobName, ...]


def card_views(index: Index, scope: Scope, node: str) -> tuple[CardView, ...]:
    """Empty where the node has no shared cards, or their use cannot be told."""
    usage = node_usage(index)
    state = cards_of(index, usage, node) if node in usage.fleet.nodes and index.snapshot.complete(Pod) else None
    if state is None:
        return ()
    pods = filter(None, (occupant.pod for occupant in usage.on(node)))
    held = dict.fromkeys((share.uuid, index.job_of(pod)) for pod in pods for share in assigned_shares(pod))
    return tuple(
        CardView(
            card.uuid,
            card.model,
            card.shares,
            load.shares,
            card.memory,
            load.memory,
            load.cores,
            job_names(scope, [job for uuid, job in held if uuid == card.uuid]),
        )
        for card, load in zip(state.cards, state.loads, strict=True)
    )
