from typing import Annotated

from dashboard.queries.queues import QueuesAnswer, queues
from dashboard.questions.question import Namespace, Parameter, Question, Source


class Queues(Question[QueuesAnswer], frozen=True):
    """List queues and flavors, with their state and use.

    A named queue comes with its policies, the jobs that run in it, and those that wait, in order.
    """

    PAGED = "queues"

    name: Annotated[
        str | None,
        Parameter("A ClusterQueue, a LocalQueue (namespace/name), a Volcano Queue or a flavor.", positional=True),
    ] = None
    namespace: Namespace = None

    def put(self, source: Source) -> QueuesAnswer:
        return source.ask(queues, self.name or "", namespace=self.namespace)
