"""`queuelens headroom`: how many more pods of one shape a queue could start now."""

import click

from dashboard.cli.options import SourceChoice, output_option, source_options
from dashboard.model.words import listed
from dashboard.queries.answer import to_json
from dashboard.queries.headroom import HeadroomAnswer, headroom


@click.command("headroom")
@click.argument("queue")
@click.argument("shape")
@click.option("--flavor", default="", help="Give the pod this flavor's node labels, and tolerate its taints.")
@click.option("--selector", metavar="LABEL=VALUE", multiple=True, help="The pod's node selector.")
@click.option("--toleration", metavar="KEY[=VALUE][:EFFECT]", multiple=True, help="A taint that the pod tolerates.")
@source_options
@output_option
def command(
    queue: str,
    shape: str,
    flavor: str,
    selector: tuple[str, ...],
    toleration: tuple[str, ...],
    source: SourceChoice,
    output: str,
) -> None:
    """Count the pods that a new job could start now.

    QUEUE is a ClusterQueue, a LocalQueue or a Volcano Queue. SHAPE is one pod's requests: cpu=8,memory=32Gi,gpu=1.
    """
    answer = source.ask(headroom, queue, shape, flavor, selector, toleration)
    if output == "json":
        print(to_json(answer))
    else:
        print_headroom(answer)


def print_headroom(answer: HeadroomAnswer) -> None:
    from dashboard.cli.terminal import Terminal

    out, room = Terminal(), answer.headroom
    out.header(answer)
    out.say((f"{room.queue} can start {answer.count} now, limited by {room.limit}.", "bold"))
    flavors = f" (flavor {listed(room.flavors)})" if room.flavors else ""
    for name, pods in (("quota", room.by_quota), ("nodes", room.by_nodes), ("NUMA zones", room.by_zones)):
        if pods is not None:
            out.say(f"by {name}: {pods:,}{flavors * (name == 'quota')}", indent=2)
    out.footer(answer, room.notes)
