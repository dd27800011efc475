from typing import Annotated

from dashboard.queries.explain import ExplainAnswer, explain
from dashboard.questions.question import Parameter, Question, Source


class Explain(Question[ExplainAnswer], frozen=True):
    """Explain a cause, a finding or a term, or list them all."""

    PAGED = "codes"

    code: Annotated[
        str | None,
        Parameter(
            "A whole code (kueue/quota-lent), its second half, a family (kueue), a term (cohort) or `glossary`.",
            positional=True,
        ),
    ] = None

    def put(self, source: Source) -> ExplainAnswer:
        return explain(self.code)
