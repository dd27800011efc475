"""The shape that every Question shares, and the means to declare its parameters."""

from collections.abc import Callable
from enum import Enum
from functools import cache
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Concatenate,
    Generic,
    ParamSpec,
    Protocol,
    TypeVar,
    get_args,
    get_origin,
    get_type_hints,
)

import msgspec
from msgspec import Struct

from dashboard.queries.scope import Scope

if TYPE_CHECKING:
    from dashboard.history.store.reader import History
    from dashboard.queries.engine import Report

P = ParamSpec("P")
T = TypeVar("T")
A = TypeVar("A", covariant=True)


class Source(Protocol):
    """What a Question is put to: the cluster or files that a command names, or a server's newest Report."""

    def ask(self, query: "Callable[Concatenate[Report, Scope, P], T]", /, *args: P.args, **kwargs: P.kwargs) -> T: ...

    def ask_history(
        self, query: "Callable[Concatenate[History, Scope, P], T]", /, *args: P.args, **kwargs: P.kwargs
    ) -> T: ...

    def history(self) -> "History": ...


class Question(msgspec.Struct, Generic[A], frozen=True):
    """A field that is annotated with a `Parameter` is one. The class's docstring is the command's help."""

    PAGED: ClassVar[str] = ""
    """The answer's list that the API can give a page at a time."""

    def put(self, source: Source) -> A:
        raise NotImplementedError

    @property
    def replays(self) -> bool:
        """Whether the answer needs a replay of the schedulers, which can take seconds."""
        return False

    def body(self) -> bytes | None:
        """Returns, as JSON, the part of the question that is too large for an address."""
        return None

    @classmethod
    def command(cls) -> str:
        return cls.__name__.lower()

    @classmethod
    def answer_type(cls) -> type[A]:
        found: type[A] = get_type_hints(cls.put)["return"]
        return found


class Parameter(Struct, frozen=True):
    help: str
    metavar: str | None = None
    short: str | None = None
    """The option's short form, such as `-n`."""
    positional: bool = False


class Field(Struct, frozen=True):
    name: str
    key: str
    """Its name in an address, and as an option."""
    type: Any
    default: Any
    declared: Parameter

    @property
    def required(self) -> bool:
        return self.default is msgspec.NODEFAULT

    @property
    def repeatable(self) -> bool:
        return get_origin(self.type) is tuple

    @property
    def is_flag(self) -> bool:
        return bool in (self.type, *get_args(self.type))

    @property
    def choices(self) -> list[str]:
        """Is empty where any text will do."""
        enums = (each for each in (self.type, *get_args(self.type)) if isinstance(each, type(Enum)))
        return [member.value for each in enums for member in each]


@cache
def parameters_of(question: type[msgspec.Struct]) -> tuple[Field, ...]:
    return tuple(
        Field(field.name, field.encode_name, get_args(field.type)[0], field.default, get_args(field.type)[1])
        for field in msgspec.structs.fields(question)
        if get_origin(field.type) is Annotated
    )


Namespace = Annotated[str | None, Parameter("Show only this namespace. The whole cluster is still read.", short="-n")]
Since = Annotated[str | None, Parameter("The start of the period: RFC 3339, or an age such as 90m or 7d.", "TIME")]
Until = Annotated[str | None, Parameter("The end of the period.", "TIME")]
