"""Cuts an answer's main list into pages. All pages come from one answer, however the cluster changes meanwhile."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
import xxhash

from dashboard.api.protocol import ApiError, bad_request
from dashboard.queries.answer import to_json
from dashboard.questions.question import Parameter

KEPT_SECONDS = 300


@dataclass(frozen=True, slots=True)
class Written:
    """An answer with its JSON, which is exactly what `-o json` prints."""

    answer: Any
    body: bytes
    digest: str

    @classmethod
    def of(cls, answer: object) -> "Written":
        body = f"{to_json(answer)}\n".encode()
        return cls(answer, body, xxhash.xxh3_128_hexdigest(body))


class Paging(msgspec.Struct, frozen=True, rename={"token": "continue"}):
    limit: Annotated[int | None, Parameter("The most entries of the main list to give. Default: all.")] = None
    token: Annotated[str | None, Parameter("Where to go on. The last page's Link header has it.")] = None

    def __post_init__(self) -> None:
        if self.limit is not None and self.limit < 1:
            raise bad_request("The parameter 'limit' must be 1 or more.")
        if self.token is not None and not re.fullmatch(r"[0-9a-f]{32}\.[0-9]{1,9}", self.token):
            raise bad_request("The parameter 'continue' must be as the Link header of the last page gave it.")

    @property
    def digest(self) -> str:
        """Names the answer whose pages are being read. It is empty for the first page."""
        return (self.token or "").partition(".")[0]

    def cut(self, whole: Written, key: str) -> tuple[Written, str | None]:
        """Returns the page, and the token of the next one if there is any."""
        if self.digest not in ("", whole.digest):
            raise ApiError(410, "expired", "That answer is no longer kept. Start again from the first page.")
        entries = getattr(whole.answer, key)
        start = int(self.token.partition(".")[2]) if self.token else 0
        end = start + (self.limit or len(entries))
        if start == 0 and end >= len(entries):
            return whole, None
        page = Written.of(msgspec.structs.replace(whole.answer, **{key: entries[start:end]}))
        return page, f"{whole.digest}.{end}" if end < len(entries) else None
