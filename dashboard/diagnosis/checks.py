"""A scheduler's checks run in that scheduler's own order. The first that applies is the cause."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from dashboard.diagnosis.verdict import Outcome, Unchecked
from dashboard.model.meta import Object
from dashboard.model.snapshot import Snapshot, State
from dashboard.model.words import listed

Case = TypeVar("Case")
Check = Callable[[Case], Iterable[Outcome]]
"""Yields nothing if the job passes. It must not assume that earlier checks passed: they may be only assumed fixed."""

_WHY_UNREAD = {
    State.READ: "were not all readable",
    State.PARTIAL: "were only partly read",
    State.FORBIDDEN: "may not be read with these credentials",
    State.LOADING: "are still loading",
    State.UNAVAILABLE: "could not be read from the API server",
    State.NOT_IN_INPUT: "are not in the input",
}


def run_checks(checks: Iterable[Check[Case]], case: Case) -> Iterator[Outcome]:
    """Lazy, so that a caller who wants only the cause pays for no later check."""
    for check in checks:
        for outcome in check(case):
            yield outcome
            if outcome.final:
                return


def unseen_jobs(snapshot: Snapshot, kinds: Iterable[type[Object]]) -> tuple[Unchecked, ...]:
    """Says which of these kinds of job are not wholly at hand, in one clause for each reason."""
    by_reason: dict[str, list[type[Object]]] = {}
    for kind in kinds:
        if not snapshot.complete(kind):
            by_reason.setdefault(_WHY_UNREAD[snapshot.coverage(kind).state], []).append(kind)
    return tuple(
        Unchecked(f"jobs may be missing, because {listed(names, most=len(names))} {why}", tuple(lacking))
        for why, lacking in by_reason.items()
        for names in [list(dict.fromkeys(f"{kind.KIND}s" for kind in lacking))]
    )


def unread(
    snapshot: Snapshot, check: str, *kinds: type[Object], namespace: str | None = None, final: bool = False
) -> Unchecked | None:
    """Says which of `kinds` are not wholly at hand for `check` (`node fit`); None if all are."""
    lacking = tuple(kind for kind in kinds if not snapshot.complete(kind, namespace))
    if not lacking:
        return None
    names = listed([f"{kind.KIND} objects" for kind in lacking], most=len(lacking))
    doing = check if check.partition(" ")[0].endswith("ing") else f"checking {check}"
    return Unchecked(f"{doing} needs {names}, which {_WHY_UNREAD[snapshot.coverage(lacking[0]).state]}", lacking, final)
