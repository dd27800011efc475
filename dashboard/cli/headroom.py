"""`queuelens headroom`: how many more pods of one shape a queue could start now."""

from dashboard.cli.asking import Respondent, question_command, source_or_server
from dashboard.cli.options import output_option
from dashboard.model.words import listed
from dashboard.queries.answer import to_json
from dashboard.queries.headroom import HeadroomAnswer
from dashboard.questions.headroom import Headroom


@question_command(Headroom)
@source_or_server
@output_option
def command(question: Headroom, respondent: Respondent, output: str) -> None:
    answer = respondent.put(question)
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
