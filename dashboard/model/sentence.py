"""Text that remembers which objects it names, so that a page can link them and a Scope can withhold them."""

from collections.abc import Sequence

from msgspec import Struct


class Mention(Struct, frozen=True, gc=False):
    """The words that stand for one object: its name or, if `quoted`, something that was read from it."""

    ref: str
    text: str
    quoted: bool = False


Part = str | Mention

SOME_NAMESPACES = "Namespace/*"
"""The ref for quoting what tells of other tenants' namespaces, as a selector does. No tenant is shown it."""


class Sentence(str):
    """A string that keeps its Mentions. `say` and `+` preserve them; an f-string or a `str` method loses them."""

    parts: tuple[Part, ...]

    def __new__(cls, *parts: Part) -> "Sentence":
        sentence = super().__new__(cls, "".join([part if isinstance(part, str) else part.text for part in parts]))
        sentence.parts = parts
        return sentence

    def __getnewargs__(self) -> tuple[Part, ...]:  # type: ignore[override]
        return self.parts

    def __add__(self, other: str) -> "Sentence":
        return say(self, other)

    def __radd__(self, other: str) -> "Sentence":
        return say(other, self)


def parts_of(text: Part) -> tuple[Part, ...]:
    return text.parts if isinstance(text, Sentence) else (text,)


def say(*texts: Part) -> Sentence:
    """The texts one after another: `say("It waits for ", job.mention, ".")`."""
    return Sentence(*[part for text in texts for part in parts_of(text)])


def joined(separator: str, texts: Sequence[Part]) -> Sentence:
    return say(*[each for text in texts for each in (separator, text)][1:])


def lowered(text: str) -> Sentence:
    """The text with a small first letter, to go on from an earlier clause."""
    first, *rest = parts_of(text)
    return Sentence(first[:1].lower() + first[1:] if isinstance(first, str) else first, *rest)
