"""Takes all that is another tenant's out of an answer, whatever its shape. A type that it does not know is an error."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from enum import Enum
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeVar, cast, get_args

from msgspec import Struct, UnsetType, structs

from dashboard.diagnosis.report import Report
from dashboard.model.sentence import Mention, Part, Sentence, parts_of
from dashboard.queries.amount import Amount
from dashboard.queries.answer import SourceView
from dashboard.queries.cohorts import Forest
from dashboard.queries.errors import NotFound
from dashboard.queries.scope import Scope
from dashboard.queries.tenant.fixes import without_what_names_others
from dashboard.queries.tenant.phrases import Withheld, reworded
from dashboard.queries.tenant.words import WORD, Logged, Words, words_for, words_in
from dashboard.queries.verdicts import FixView
from dashboard.whatif.stack.changes import Change

T = TypeVar("T")

_NAMELESS = (type(None), UnsetType, int, float, Fraction, datetime, timedelta, Enum, Amount)
_AS_THEY_ARE: tuple[type, ...] = (*_NAMELESS, Forest, *get_args(Change))
"""A Forest has only queues and their quotas, and a Change is the asker's own."""
_REF = re.compile(r"[A-Z][A-Za-z]+(?:\.[a-z\d.-]+)?/[a-z\d-]+/[^/\s]+|Namespace/[^/\s]+")
_INTRODUCES_A_TITLE = re.compile(r"\b(?:by|[Pp]od|[Ww]orkload|[Jj]ob) $")
_INTRODUCES_A_NAMESPACE = re.compile(r'[Nn]amespace[ =:"]+$')
_TITLE = re.compile(r"[a-z][a-z\d-]*/[^/]+")
_GONE: Any = object()


class Veil:
    """It serves one question. What the asker wrote is never withheld: the gap would tell that the name exists."""

    def __init__(self, subject: object, scope: Scope, asked: Iterable[str] = ()) -> None:
        self._subject, self._scope, self._asked_texts = subject, structs.replace(scope, only=""), asked
        self._texts: dict[object, str] = {}

    def over(self, answer: T) -> T:
        """A View about another's object is dropped from its collection, along with each View that has it as a field."""
        veiled = self._value(answer)
        if veiled is _GONE:
            raise NotFound("That is not in one of your namespaces.")
        return cast("T", veiled)

    def text(self, text: str) -> str:
        """Returns the very same object if nothing in it is withheld."""
        key = parts_of(text)
        if key not in self._texts:
            parts = [each for part in key for each in self._marked(part)]
            is_whole = not any(isinstance(part, Withheld) for part in parts)
            self._texts[key] = "" if is_whole else Sentence(*reworded(parts))
        return self._texts[key] or text

    def _value(self, value: Any) -> Any:
        if isinstance(value, _AS_THEY_ARE):
            return value
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, Struct):
            return self._struct(value)
        if isinstance(value, Mapping):
            entries = ((self._item(key), self._value(each)) for key, each in value.items())
            return {key: each for key, each in entries if key is not _GONE and each is not _GONE}
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            fields = [self._value(each) for each in value]
            return _GONE if any(each is _GONE for each in fields) else type(value)(*fields)
        if isinstance(value, list | tuple | set | frozenset):
            return type(value)(each for each in map(self._item, value) if each is not _GONE)
        raise TypeError(f"An answer for a tenant cannot hold a {type(value).__name__}.")

    def _item(self, value: object) -> object:
        """In a list, what is nothing but another's name or words is left out, and not replaced."""
        veiled = self._value(value)
        if veiled is value or not isinstance(value, str):
            return veiled
        first, *rest = parts_of(value)
        return _GONE if WORD.fullmatch(value) or (isinstance(first, Mention) and not rest) else veiled

    def _struct(self, view: Struct) -> object:
        ref, namespace = getattr(view, "ref", None), getattr(view, "namespace", None)
        if (isinstance(ref, str) and not self._scope.sees_ref(ref)) or not self._scope.sees(namespace or ""):
            return _GONE
        if isinstance(view, FixView):
            view = without_what_names_others(self._scope, view, lambda value: self._value(value) != value)
        changed: dict[str, object] = {}
        for name in view.__struct_fields__:
            value = getattr(view, name)
            if (veiled := self._value(value)) is _GONE:
                return _GONE
            if veiled is not value:
                changed[name] = veiled
        if isinstance(view, SourceView):
            changed["tenant_of"] = tuple(sorted(self._scope.namespaces or ()))
        return structs.replace(view, **changed) if changed else view

    def _marked(self, part: Part) -> Iterator[Part]:
        if isinstance(part, Mention) and not self._scope.sees_ref(part.ref):
            yield Withheld(part.ref, part.text, part.quoted)
            return
        if isinstance(part, Mention) and not part.quoted:
            yield part
            return
        text, end = part.text if isinstance(part, Mention) else part, 0
        for match in WORD.finditer(text):
            if (ref := self._others_ref(match)) is not None:
                yield from filter(None, [text[end : match.start()]])
                yield Withheld(ref, "")
                end = match.end()
        yield from filter(None, [text[end:] if end else part])

    def _others_ref(self, match: re.Match[str]) -> str | None:
        """Returns as much of a ref as the word gives, if it is another's. That is nothing for a bare name."""
        word, words = match[0], self._words
        before = match.string[max(match.start() - 12, 0) : match.start()]
        if "/" not in word:
            # A queue often has the name of its team's namespace, so only the words before it tell the two apart.
            is_namespace = _INTRODUCES_A_NAMESPACE.search(before) and words.is_others_namespace(word)
            if not (is_namespace or words.is_others(word)) or word in self._asked:
                return None
            return f"Namespace/{word}" if words.is_others_namespace(word) else ""
        if word in self._asked:
            return None
        if _REF.fullmatch(word):
            return None if self._scope.sees_ref(word) or self._is_a_path(word) else word
        segments = word.split("/")
        # A scheduler's message can name a pod whose namespace has since gone, or was never read.
        is_title = _TITLE.fullmatch(word) and _INTRODUCES_A_TITLE.search(before) and not words.is_known(segments[0])
        # After a slash comes a path of cohorts, and those can be named like namespaces.
        if is_title or (words.is_others_namespace(segments[0]) and not before.endswith("/")):
            return None if words.is_known(word) else f"/{word}"
        return "" if any(words.is_others(each) and each not in self._asked for each in segments) else None

    def _is_a_path(self, word: str) -> bool:
        """`Downloads/dumps/today.json` only looks like a ref."""
        return not self._words.is_others_namespace(word.split("/")[1]) and self._words.is_known(word)

    @cached_property
    def _words(self) -> Words:
        return words_for(cast("Report | Logged", self._subject), self._scope)

    @cached_property
    def _asked(self) -> set[str]:
        texts = list(self._asked_texts)
        words = words_in([*texts, *map(str.lower, texts)])
        return words | {word.partition("/")[2] for word in words}
