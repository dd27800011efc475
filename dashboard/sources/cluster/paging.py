"""A list's pages. The server can look up the next one while it still writes this one, and while we decode it."""

import re
import threading
from collections.abc import Iterator
from concurrent.futures import Future

import msgspec

from dashboard.sources.cluster.api import Api, Query

_EARLY_TOKEN = re.compile(rb'\{"kind":"\w+","apiVersion":"[\w./-]+","metadata":\{[^{}]*"continue":"([\w-]+)"')
"""A built-in kind's list begins like this. A custom resource's has its metadata after the items."""


class _Meta(msgspec.Struct, rename="camel"):
    name: str = ""
    namespace: str = ""
    resource_version: str = ""
    next_page: str = msgspec.field(default="", name="continue")


class Head(msgspec.Struct):
    """What can be read of any object, list or bookmark."""

    metadata: _Meta


class Page(Head):
    items: list[msgspec.Raw] | None = None


def pages(api: Api, path: str, query: Query) -> Iterator[Page]:
    """Never more than two requests at once. Raises SourceError."""
    request: _Request | None = _Request(api, path, query)
    while request:
        page, token = request.page, request.token.result()
        request = _Request(api, path, {**query, "continue": token}) if token else None
        yield page.result()


class _Request:
    def __init__(self, api: Api, path: str, query: Query) -> None:
        self.page: Future[Page] = Future()
        self.token: Future[str] = Future()
        """Of the next page, as soon as it is known. Empty if there is none."""
        threading.Thread(target=self._run, args=(api, path, query), daemon=True).start()

    def _run(self, api: Api, path: str, query: Query) -> None:
        try:
            page = api.get(path, query, Page, on_start=self._peek)
        except Exception as error:  # raised again in the reader's thread
            self.page.set_exception(error)
            self._tell("")
        else:
            self.page.set_result(page)
            self._tell(page.metadata.next_page)

    def _peek(self, start: bytes) -> None:
        if early := _EARLY_TOKEN.match(start):
            self._tell(early[1].decode())

    def _tell(self, token: str) -> None:
        if not self.token.done():
            self.token.set_result(token)
