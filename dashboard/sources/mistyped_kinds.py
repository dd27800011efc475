"""Tells a mistyped apiVersion or kind from that of something else. Passed over, it would look like a missing object."""

import re
import unicodedata
from functools import lru_cache

from dashboard.model.kinds import KINDS, kind_of

KIND_NAMES = frozenset(kind.KIND for kind in KINDS)

_API_VERSION = re.compile(r"(?:[a-z0-9.-]+/)?v\d+(?:(?:alpha|beta)\d+)?")
_SAME_GROUP = 0.9


@lru_cache(maxsize=1024)
def mistake_in(api_version: str, kind: str) -> str | None:
    if kind in KIND_NAMES and not _API_VERSION.fullmatch(api_version):
        return f"the apiVersion of a {kind}, {api_version[:80]!r}, is mistyped"
    if kind_of(api_version, kind):
        return None
    group = api_version.rpartition("/")[0]
    letters = "".join(filter(str.isalpha, unicodedata.normalize("NFKC", kind).lower()))
    for known in KINDS:
        if letters in (known.KIND.lower(), known.PLURAL) and _resembles(group, known.GROUP):
            where = known.GROUP or "the core group"
            return f"{kind[:80]!r} of {api_version[:80]!r} looks like a mistyped {known.KIND} of {where}"
    return None


def _resembles(written: str, group: str) -> bool:
    from difflib import SequenceMatcher  # rarely needed, and commands start faster without it

    return written in ("", group) or SequenceMatcher(None, written[:80], group).ratio() >= _SAME_GROUP
