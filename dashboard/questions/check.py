from dashboard.queries.findings import CheckAnswer, check
from dashboard.questions.question import Namespace, Question, Source


class Check(Question[CheckAnswer], frozen=True):
    """Find problems in the configuration."""

    PAGED = "findings"

    namespace: Namespace = None

    def put(self, source: Source) -> CheckAnswer:
        return source.ask(check, namespace=self.namespace)
