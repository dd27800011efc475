"""Other tenants' jobs, as amounts. An operator's answers have none of this."""

from collections.abc import Iterable

from msgspec import UNSET, UnsetType

from dashboard.diagnosis.job import Job
from dashboard.diagnosis.verdict import Blockers
from dashboard.model.quantity import Amounts, total
from dashboard.model.words import human, is_gpu, listed, plural
from dashboard.queries.amount import Amount, amounts_of
from dashboard.queries.answer import View
from dashboard.queries.scope import Scope


class Others(View, frozen=True):
    count: int
    holds: dict[str, Amount]
    summary: str
    """`2 jobs of another team hold 16 GPUs.`"""


def of_others(count: int, noun: str = "job", owner: str = "another team") -> str:
    """`a job of another team`, `2 jobs of another team`. Whether they are of one team or of several is not told."""
    article = "an" if noun[0] in "AEIOU" else "a"
    return f"{f'{article} {noun}' if count == 1 else plural(count, noun)} of {owner}"


def is_others(scope: Scope, namespace: str) -> bool:
    """As against merely left out by the viewer's own choice of a namespace."""
    return scope.namespaces is not None and bool(namespace) and namespace not in scope.namespaces


def count_others(scope: Scope, jobs: Iterable[Job]) -> int:
    return sum(is_others(scope, job.namespace) for job in jobs) if scope.is_tenant else 0


def others_holding(held: list[Amounts], noun: str = "job", remark: str = "") -> Others | UnsetType:
    """`held` has one entry for each. A job that holds nothing is ahead in the line."""
    if not held:
        return UNSET
    sums = {resource: units for resource, units in total(held).items() if units}
    amounts = [human(resource, sums[resource]) for resource in sorted(sums, key=lambda each: not is_gpu(each))]
    holds, is_ahead = ("holds", "is") if len(held) == 1 else ("hold", "are")
    place = "in its way" if noun == "job" else "there too"
    who, does = of_others(len(held), noun), f"{holds} {listed(amounts)}" if amounts else f"{is_ahead} {place}"
    return Others(len(held), amounts_of(sums), f"{who[0].upper()}{who[1:]} {does}.{remark}")


def others_among(scope: Scope, blockers: Blockers) -> Others | UnsetType:
    """Of the largest few, as the rest are not known one by one."""
    if not scope.is_tenant:
        return UNSET
    theirs = [each for each in blockers.largest if is_others(scope, each.job.namespace)]
    idle = sum(each.runs_nothing and bool(each.holds) for each in theirs)
    remark = f" {'It' if len(theirs) == 1 else f'{idle} of them'} run{'s' * (idle == 1)} nothing." if idle else ""
    return others_holding([each.holds for each in theirs], remark=remark)
