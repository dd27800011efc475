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

Call = tuple[Any, ...]
"""A function, and its arguments after the first."""

_ABSENT: Any = object()


class Memo(dict[Hashable, Any]):
    """A `memo` that has its own way to come by a result that it lacks."""

    def work_out(self, call: Call) -> Any:
        raise NotImplementedError


def memoised(compute: Callable[Concatenate[M, P], T]) -> Callable[Concatenate[M, P], T]:
    """Computes once for each set of (hashable) arguments, and keeps the result in the first one's `memo`."""

    @wraps(compute)
    def remembered(holder: M, /, *args: P.args, **kwargs: P.kwargs) -> T:
        call: Call = (_with_keywords, compute, args, *kwargs.items()) if kwargs else (compute, *args)
        memo: Any = holder.memo
        result: T = memo.get(call, _ABSENT)
        if result is _ABSENT:
            result = memo[call] = compute(holder, *args, **kwargs) if type(memo) is dict else memo.work_out(call)
        return result

    return remembered


def _with_keywords(holder: object, compute: Callable[..., T], args: Call, *keywords: tuple[str, object]) -> T:
    return compute(holder, *args, **dict(keywords))


def remember(holder: M, lookup: Callable[[M], T], result: T) -> None:
    """Gives a memoised look-up a result that was found in a cheaper way."""
    holder.memo[(unwrap(lookup),)] = result
