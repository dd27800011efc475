"""Replaces the names in strings. Pseudonyms depend on all the names, so each string is first only noted."""

import re
from collections.abc import Callable

from dashboard.sources.pseudonyms import pseudonyms
from dashboard.sources.vocabulary import PROSE, is_public

_TOKEN = re.compile(r"\w(?:[\w./-]*\w)?")
# Where a message puts a name, even that of an object which is gone or of a kind that is not read.
_SET_OFF = r""""[^"\s]+"|(?<!\w)'[^'\s]+'|[<\[](?!nil>)[\w ,./-]+[>\]]|\{[\w./-]+: [\w.-]*\}|(?<=\(s\): )[\w ,.-]+"""
_INTRODUCED = r"(?:(?<=[rl]Queue )|(?<=in flavor ))(?!is |selector|doesn't)[a-z][\w./-]*"
_IN_MESSAGE = re.compile(f"(?P<named>{_SET_OFF}|{_INTRODUCED})|{_TOKEN.pattern}")
_QUOTA_PREFIX = re.compile(r"(?:requests|limits)\.(?=.)")
_FIELD_PATH = re.compile(r"(?:spec|status|template)(?:\.[A-Za-z]+)+")
_WORD = re.compile(r"[A-Za-z]+")


class Renamer:
    """Pass every string through `value` or `message`, call `settle`, then pass them through again for the result."""

    def __init__(self) -> None:
        self.tokens: set[str] = set()
        """Every key, resource and name that was seen outside messages, as written."""
        self._names: set[str] = set()
        self._pseudonyms: dict[str, str] | None = None
        self._values: dict[str, str] = {}
        self._messages: dict[str, str] = {}

    def value(self, text: str) -> str:
        """A name, a label's key or value, a resource, an image: all of it is replaced, but for what is public."""
        return _remembered(self._values, text, lambda: _TOKEN.sub(lambda found: self._token(found[0]), text))

    def message(self, text: str) -> str:
        """Plain words stay, unless they are known as names or stand where one would. All else might name something."""
        if self._pseudonyms is None:
            return self._messages.setdefault(text, text)
        return _remembered(self._messages, text, lambda: _IN_MESSAGE.sub(self._in_message, text))

    def settle(self) -> None:
        tokens = set(self.tokens)
        for message in self._messages:
            _IN_MESSAGE.sub(self._in_message, message)
        self.tokens = tokens
        kept = {token.partition("/")[0] for token in tokens if is_public(token) and not token[0].isdigit()}
        self._pseudonyms = pseudonyms(self._names, (kept - self._names) | {"default"})
        self._values, self._messages = {}, {}

    def _in_message(self, found: re.Match[str]) -> str:
        text = found[0]
        if found["named"]:
            return self.value(text)
        is_prose = text.lower() in PROSE or (_WORD.fullmatch(text) and text not in self._names)
        return text if is_prose or _FIELD_PATH.fullmatch(text) else self.value(text)

    def _token(self, token: str) -> str:
        if self._pseudonyms is None:
            self.tokens.add(token)
        if prefix := _QUOTA_PREFIX.match(token):
            return prefix[0] + self._token(token[prefix.end() :])
        if is_public(token):
            return token
        *path, last = token.split("/")
        is_gpu = bool(path) and last == "gpu" and "." in path[0]
        return "/".join([*map(self._name, path), last if is_gpu else self._name(last)])

    def _name(self, name: str) -> str:
        if not name or is_public(name):
            return name
        if self._pseudonyms is None:
            self._names.add(name)
            return name
        return self._pseudonyms[name]


def _remembered(results: dict[str, str], text: str, compute: Callable[[], str]) -> str:
    if text not in results:
        results[text] = compute()
    return results[text]
