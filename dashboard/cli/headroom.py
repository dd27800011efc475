"""`queuelens headroom`: how many more pods of one shape a queue could start now."""

import click

from dashboard.cli.options import SourceChoice, output_option, source_options
from dashboard.cli.output import print_json
from dashboard.diagnosis.numa.shapes import parse_shape
from dashboard.diagnosis.numa.wording import shape as shape_in_words
from dashboard.diagnosis.report import analyse
from dashboard.model.core import Node
from dashboard.model.kueue import ClusterQueue
from dashboard.model.quantity import Amounts
from dashboard.model.snapshot import Snapshot
from dashboard.model.spelling import did_you_mean
from dashboard.model.volcano import VolcanoQueue
from dashboard.model.words import listed, plural
from dashboard.whatif.headroom import Headroom, headroom


@click.command("headroom")
@click.argument("queue")
@click.argument("shape")
@source_options
@output_option
def command(queue: str, shape: str, source: SourceChoice, output: str) -> None:
    """Count the pods that a new job could start now.

    QUEUE is a ClusterQueue or a Volcano Queue. SHAPE is one pod's requests: cpu=8,memory=32Gi,gpu=1.
    """
    snapshot = source.read()
    found = _named(snapshot, queue)
    try:
        requests = parse_shape(shape, _resources(snapshot, found))
    except ValueError as error:
        raise click.UsageError(str(error)) from error
    room = headroom(analyse(snapshot), found, requests)
    if output == "json":
        counts = {"byQuota": room.by_quota, "byNodes": room.by_nodes, "byZones": room.by_zones}
        answer = {"queue": found.ref, "pods": room.pods, "binds": room.binds, **counts}
        print_json(snapshot, room.unchecked, headroom=answer | {"flavors": room.flavors, "notes": room.notes})
    else:
        _print_text(snapshot, found, requests, room)


def _named(snapshot: Snapshot, name: str) -> ClusterQueue | VolcanoQueue:
    queues: list[ClusterQueue | VolcanoQueue] = [*snapshot.all(ClusterQueue), *snapshot.all(VolcanoQueue)]
    found = [queue for queue in queues if name in (queue.name, queue.ref)]
    if not found:
        raise click.UsageError(f"No queue is named {name!r}.{did_you_mean(name, (queue.name for queue in queues))}")
    if found[1:]:
        raise click.UsageError(f"Two queues are named {name!r}. Say {found[0].ref} or {found[1].ref}.")
    return found[0]


def _resources(snapshot: Snapshot, queue: ClusterQueue | VolcanoQueue) -> list[str]:
    groups = queue.spec.resource_groups if isinstance(queue, ClusterQueue) else ()
    covered = {resource for group in groups for resource in group.covered_resources}
    return sorted(covered.union(*(node.status.allocatable for node in snapshot.all(Node))) - {"pods"})


def _print_text(snapshot: Snapshot, queue: ClusterQueue | VolcanoQueue, requests: Amounts, room: Headroom) -> None:
    from dashboard.cli.terminal import Terminal

    out = Terminal()
    out.source(snapshot)
    count = f"{'at most ' * bool(room.unchecked and room.pods)}{plural(room.pods, 'more pod')}"
    out.say((f"{queue.ref} can start {count} of {shape_in_words(requests)} now, limited by {room.binds}.", "bold"))
    flavors = f" (flavor {listed(room.flavors)})" if room.flavors else ""
    for name, pods in (("quota", room.by_quota), ("nodes", room.by_nodes), ("zones", room.by_zones)):
        if pods is not None:
            out.say(f"by {name}: {pods:,}{flavors * (name == 'quota')}", indent=2)
    out.caveats(snapshot, room.unchecked, room.notes)
