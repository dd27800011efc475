from typing import Annotated

from dashboard.queries.errors import QueryError
from dashboard.queries.numa import EXAMPLE, NumaAnswer, numa
from dashboard.questions.question import Namespace, Parameter, Question, Source


class Numa(Question[NumaAnswer], frozen=True):
    """Show how full each NUMA zone is, the fullest first."""

    PAGED = "zones"

    node: Annotated[str | None, Parameter("A node to show in full.", positional=True)] = None
    fit: Annotated[str | None, Parameter(f"Say where one more pod would fit, such as {EXAMPLE}.", "SHAPE")] = None
    burstable: Annotated[bool, Parameter("The pod to fit is not Guaranteed, so only devices are pinned.")] = False
    namespace: Namespace = None

    def put(self, source: Source) -> NumaAnswer:
        if self.burstable and self.fit is None:
            raise QueryError("--burstable describes the pod of --fit, which is missing.")
        return source.ask(numa, self.node or "", self.fit, burstable=self.burstable, namespace=self.namespace)
