"""`queuelens headroom`: how many more pods of one shape a queue could start now."""

import click

from dashboard.cli.options import SourceChoice, output_option, source_options
from dashboard.model.words import listed
from dashboard.queries.answer import to_json
from dashboard.queries.headroom import HeadroomAnswer, headroom


@click.command("headroom")
@click.argument("queue")
@click.argument("shape")
@source_options
@output_option
def command(queue: str, shape: str, source: SourceChoice, output: str) -> None:
    """Count the pods that a new job could start now.

    QUEUE is a ClusterQueue or a Volcano Queue. SHAPE is one pod's requests: cpu=8,memory=32Gi,gpu=1.
    """
    answer = source.ask(headroom, queue, shape)
    if output == "json":
        print(to_json(answer))
    else:
        _print_text(answer)


def _print_text(answer: HeadroomAnswer) -> None:
    from dashboard.cli.terminal import Terminal

    out, room = Terminal(), answer.headroom
    out.header(answer)
    out.say((f"{room.queue} can start {answer.count} now, limited by {room.binds}.", "bold"))
    flavors = f" (flavor {listed(room.flavors)})" if room.flavors else ""
    for name, pods in (("quota", room.by_quota), ("nodes", room.by_nodes), ("zones", room.by_zones)):
        if pods is not None:
            out.say(f"by {name}: {pods:,}{flavors * (name == 'quota')}", indent=2)
    out.footer(answer, room.notes)
