"""Lists one target in pages, keeping only the trimmed records."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec

from dashboard.model.codec import from_json
from dashboard.model.meta import Object
from dashboard.model.snapshot import Key, Malformed
from dashboard.sources.cluster.api import Api, Query, Refused
from dashboard.sources.cluster.interning import shared
from dashboard.sources.cluster.paging import Head, pages
from dashboard.sources.cluster.targets import Target

PAGE_SIZE = 1000
Entry = Object | Malformed


@dataclass(frozen=True, slots=True)
class Listing:
    version: str
    resource_version: str
    entries: dict[Key, Entry]
    taken: datetime


def decode(target: Target, version: str, raw: msgspec.Raw) -> Entry:
    try:
        return from_json(target.kind, raw, target.api_version(version))
    except msgspec.ValidationError as error:
        meta = msgspec.json.decode(raw, type=Head).metadata
        return Malformed(target.kind, meta.namespace, meta.name, str(error))


def list_target(api: Api, target: Target, on_page: Callable[[int], None], *, lasting: bool = False) -> Listing:
    """Raises SourceError. A `lasting` listing takes a little longer, and much less memory.

    While a conversion webhook is down, as Kueue's is whenever Kueue is, only the stored version can be read.
    Discovery does not say which that is, so each is tried.
    """
    refusals = []
    for version in target.versions:
        try:
            return _list_version(api, target, version, on_page, lasting)
        except Refused as refusal:
            if refusal.code == 403:
                raise
            refusals.append(refusal)
    raise next((refusal for refusal in refusals if refusal.code != 404), refusals[0])


def can_list(api: Api, target: Target, version: str) -> bool:
    """Fetches at most one object. Raises SourceError if there is no answer."""
    try:
        api.get(target.path(version), {**target.query, "limit": 1}, Head)
    except Refused:
        return False
    return True


def _list_version(api: Api, target: Target, version: str, on_page: Callable[[int], None], lasting: bool) -> Listing:
    taken = datetime.now(UTC)

    def read(query: Query) -> Listing:
        entries: dict[Key, Entry] = {}
        for page in pages(api, target.path(version), query):
            for raw in page.items or ():
                entry = decode(target, version, raw)
                entries[entry.namespace, entry.name] = shared(entry) if lasting else entry
            on_page(len(entries))
        return Listing(version, page.metadata.resource_version, entries, taken)

    try:
        return read({**target.query, "limit": PAGE_SIZE})
    except Refused as refusal:
        if refusal.code != 410:
            raise
    # Paging again could expire again, so take it whole, like client-go v0.36.3 `ListPager.FullListIfExpired`.
    return read(target.query)
