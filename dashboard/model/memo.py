"""Results that are kept with the object they were computed from, and die with it."""

from collections.abc import Callable, Hashable
from functools import wraps
from inspect import unwrap
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar


class _HasMemo(Protocol):
    memo: dict[Hashable, Any]


P = ParamSpec("P")
T = TypeVar("T")
M = TypeVar("M", bound=_HasMemo)

_ABSENT: Any = object()


def memoised(compute: Callable[Concatenate[M, P], T]) -> Callable[Concatenate[M, P], T]:
    """Computes once for each set of (hashable) arguments, and keeps the result in the first one's `memo`."""

    @wraps(compute)
    def remembered(holder: M, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = (compute, *args, *kwargs.items()) if kwargs else (compute, *args)
        result: T = holder.memo.get(key, _ABSENT)
        if result is _ABSENT:
            result = holder.memo[key] = compute(holder, *args, **kwargs)
        return result

    return remembered


def remember(holder: M, lookup: Callable[[M], T], result: T) -> None:
    """Gives a memoised look-up a result that was found in a cheaper way."""
    holder.memo[(unwrap(lookup),)] = result
