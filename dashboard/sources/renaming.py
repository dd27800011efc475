"""Replaces the names in strings. Pseudonyms depend on all the names, so each string is first only noted."""

import re

from dashboard.sources.pseudonyms import number_pseudonyms, pseudonyms
from dashboard.sources.scheduler_words import WORDS
from dashboard.sources.vocabulary import PROSE, is_public, is_term

_LETTER = r"\w\x80-\u2025\u2027-\U0010ffff"  # any script, symbol or mark, but for the `…` that shows a cut
_TOKEN = re.compile(rf"[{_LETTER}](?:[{_LETTER}./-]*[{_LETTER}])?")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# Where a message puts a name, even that of an object which is gone or of a kind that is not read.
_QUOTED = r""""[^"\s]+"|(?<!\w)'[^'\s]+'|\{[\w./-]+: [\w.-]*\}"""
_LISTED = r"[<\[](?!nil>)[\w ,./-]+[>\]]|(?<=\(s\): )[\w ,.-]+"
_INTRODUCED = r"(?:(?<=[rl]Queue )|(?<=in flavor ))(?!is |selector|doesn't)[a-z][\w./-]*"
_IN_MESSAGE = re.compile(f"(?P<named>{_QUOTED}|{_INTRODUCED})|(?P<listed>{_LISTED})|{_TOKEN.pattern}")
_FIGURE = re.compile(r"\d{1,5}(?:\.\d{1,3}|/\d{1,5})?|\d{1,6}(?:\.\d{1,3})?(?:[KMGTPE]i?|[km])", re.ASCII)
_FIELD_PATH = re.compile(r"(?:spec|status|template)(?:\.[A-Za-z]+)+")
# A ResourceQuota's key holds the name of a resource or of a class.
_QUOTA_KEY = re.compile(r"(requests\.|limits\.)(.+)()|()(.+)(\.(?:storageclass\.storage|deviceclass\.resource)\..+)")


class Renamer:
    """Pass every string through one of the methods, call `settle`, then pass them through again for the result."""

    def __init__(self) -> None:
        self.tokens: set[str] = set()
        """Every key, resource and name that was seen outside messages, as written."""
        self._public: set[str] = set()
        self._uids: set[str] = set()
        self._names: set[str] = set()
        self._messages: set[str] = set()
        self._results: dict[str, str] | None = None

    def value(self, text: str) -> str:
        """A name, a label's key or value, a resource, an image: all of it is replaced, but for what is public."""
        if self._results is None:
            if text not in self.tokens:
                for token in _TOKEN.findall(text):
                    self._token(token)
            return text
        return self._results.get(text) or _TOKEN.sub(lambda found: self._token(found[0]), text)

    def term(self, text: str) -> str:
        """What a scheduler defines, such as a plugin or a policy. It stays if it is made of the schedulers' words."""
        return _TOKEN.sub(lambda found: found[0] if is_term(found[0]) else self.value(found[0]), text)

    def uid(self, text: str) -> str:
        """An object's uid is random, and stays wherever it is quoted. Any other UUID may identify an account."""
        if text in self._uids or _UUID.fullmatch(text):
            self._uids.add(text)
            return text
        return self.value(text)

    def message(self, text: str) -> str:
        """The schedulers' words and figures stay, unless they are known as names or stand where one would."""
        if self._results is None:
            self._messages.add(text)
            return text
        return _IN_MESSAGE.sub(self._in_message, text)

    def settle(self) -> None:
        for message in self._messages:
            _IN_MESSAGE.sub(self._in_message, message)
        names = self._names - self._uids
        numbers = {name for name in names if name.isdecimal() and name.isascii()}
        kept = {token.partition("/")[0] for token in self._public if token[0].islower()}
        self._results = (
            {token: token for token in self._public | self._uids}
            | pseudonyms(names - numbers, (kept - names) | {"default"})
            | number_pseudonyms(numbers)
        )

    def _in_message(self, found: re.Match[str]) -> str:
        text = found[0]
        if text in PROSE:
            return self.value(text) if found["named"] else text
        if found["listed"]:
            return _TOKEN.sub(lambda part: part[0] if self._is_figure(part[0]) else self.value(part[0]), text)
        is_word = text in WORDS and text not in self._names
        is_prose = is_word or self._is_figure(text) or (_FIELD_PATH.fullmatch(text) and is_term(text))
        return text if is_prose and not found["named"] else self.value(text)

    def _is_figure(self, token: str) -> bool:
        """A count or an amount. A longer number, or one that is also a label's value, may be an identifier."""
        return bool(_FIGURE.fullmatch(token)) and (len(token) < 4 or token not in self._names)

    def _token(self, token: str) -> str:
        if self._results is None:
            self.tokens.add(token)
        if "." in token and (key := _QUOTA_KEY.fullmatch(token)):
            prefix, name, suffix = (part for part in key.groups() if part is not None)
            if not suffix or is_public(suffix[1:]):
                return prefix + self._token(name) + suffix
        if "/" not in token or is_public(token):
            return self._name(token)
        *path, last = token.split("/")
        is_gpu = last == "gpu" and "." in path[0]
        return "/".join([*map(self._name, path), last if is_gpu else self._name(last)])

    def _name(self, name: str) -> str:
        if self._results is not None:
            return name and self._results[name]
        if name and name not in self._uids:
            (self._public if is_public(name) else self._names).add(name)
        return name
