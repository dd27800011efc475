from typing import Annotated

from dashboard.queries.headroom import HeadroomAnswer, headroom
from dashboard.questions.question import Parameter, Question, Source


class Headroom(Question[HeadroomAnswer], frozen=True):
    """Count the pods that a new job could start now."""

    queue: Annotated[str, Parameter("A ClusterQueue, a LocalQueue or a Volcano Queue.", positional=True)]
    shape: Annotated[str, Parameter("One pod's requests: cpu=8,memory=32Gi,gpu=1.", positional=True)]
    flavor: Annotated[str, Parameter("Give the pod this flavor's node labels, and tolerate its taints.")] = ""
    selector: Annotated[tuple[str, ...], Parameter("The pod's node selector.", "LABEL=VALUE")] = ()
    toleration: Annotated[tuple[str, ...], Parameter("A taint that the pod tolerates.", "KEY[=VALUE][:EFFECT]")] = ()

    @property
    def replays(self) -> bool:
        return True

    def put(self, source: Source) -> HeadroomAnswer:
        return source.ask(headroom, self.queue, self.shape, self.flavor, self.selector, self.toleration)
