"""The commands that the API answers, and the groups of parameters that each takes."""

from typing import Any

import msgspec

from dashboard.api.paging import Paging
from dashboard.api.protocol import Where
from dashboard.questions.changes import Changes
from dashboard.questions.check import Check
from dashboard.questions.explain import Explain
from dashboard.questions.headroom import Headroom
from dashboard.questions.jobs import Jobs
from dashboard.questions.numa import Numa
from dashboard.questions.question import Question
from dashboard.questions.queues import Queues
from dashboard.questions.quota import Quota
from dashboard.questions.racks import Racks
from dashboard.questions.usage import Usage
from dashboard.questions.whatif import WhatIf
from dashboard.questions.why import Why

_ALL: tuple[type[Question[Any]], ...] = (
    Why,
    Jobs,
    Queues,
    Quota,
    Numa,
    Racks,
    Check,
    WhatIf,
    Headroom,
    Changes,
    Usage,
    Explain,
)
QUESTIONS = {question.command(): question for question in _ALL}


def method_of(question: type[Question[Any]]) -> str:
    return "POST" if question is WhatIf else "GET"


def parameter_groups(question: type[Question[Any]]) -> list[type[msgspec.Struct]]:
    groups: list[type[msgspec.Struct]] = [question]
    if question is not Explain:
        groups.append(Where)
    if question.PAGED:
        groups.append(Paging)
    return groups
