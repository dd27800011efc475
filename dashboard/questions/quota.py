from typing import Annotated

from dashboard.queries.quota import QuotaAnswer, quota
from dashboard.questions.question import Namespace, Parameter, Question, Source


class Quota(Question[QuotaAnswer], frozen=True):
    """Show what each queue can get, and who is borrowing.

    Naming a queue shows the quota that binds it, and how each number comes about.
    """

    PAGED = "quotas"

    queue: Annotated[
        str | None,
        Parameter("A ClusterQueue, a LocalQueue (namespace/name), a Cohort or a Volcano Queue.", positional=True),
    ] = None
    flavor: Annotated[str, Parameter("Show only this flavor.")] = ""
    resource: Annotated[str, Parameter("Show only this resource. gpu stands for any kind of GPU.")] = ""
    namespace: Namespace = None

    def put(self, source: Source) -> QuotaAnswer:
        return source.ask(quota, self.queue or "", self.flavor, self.resource, namespace=self.namespace)
