from typing import Annotated

from dashboard.queries.job_list import list_jobs
from dashboard.queries.jobs import JobsAnswer, JobState
from dashboard.questions.question import Namespace, Parameter, Question, Source


class Jobs(Question[JobsAnswer], frozen=True):
    """List the pending, running and finished jobs. Each filter may be repeated."""

    PAGED = "jobs"

    namespace: Namespace = None
    state: Annotated[tuple[JobState, ...], Parameter("Default: all three.")] = ()
    queue: Annotated[
        tuple[str, ...], Parameter("A ClusterQueue, a Volcano Queue or NAMESPACE/LOCALQUEUE.", "NAME")
    ] = ()
    node: Annotated[tuple[str, ...], Parameter("Jobs with a pod on this node.", "NAME")] = ()
    flavor: Annotated[tuple[str, ...], Parameter("Jobs that were admitted on this flavor.", "NAME")] = ()

    def put(self, source: Source) -> JobsAnswer:
        return source.ask(list_jobs, self.state, self.queue, self.node, self.flavor, namespace=self.namespace)
