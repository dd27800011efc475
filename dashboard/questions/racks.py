from typing import Annotated

from dashboard.queries.racks import RacksAnswer, racks
from dashboard.questions.question import Parameter, Question, Source


class Racks(Question[RacksAnswer], frozen=True):
    """Show the free room in each block and rack of Kueue's topologies.

    For a pending JOB, also how near each comes to holding its pods.
    """

    job: Annotated[str | None, Parameter("A pending job, as NAME or NAMESPACE/NAME.", positional=True)] = None

    def put(self, source: Source) -> RacksAnswer:
        return source.ask(racks, self.job or "")
