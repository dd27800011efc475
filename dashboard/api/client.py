"""Puts a Question to a running dashboard."""

import os
from typing import TypeVar
from urllib.parse import urlencode, urlsplit

import msgspec
from urllib3 import BaseHTTPResponse, Retry, Timeout, exceptions

from dashboard.api.protocol import MOST_BODY_BYTES, PREFIX, ErrorAnswer, Where
from dashboard.queries.answer import from_json
from dashboard.questions.question import Question, parameters_of
from dashboard.sources.cluster.api import reason_for
from dashboard.sources.cluster.proxies import is_loopback, proxy_from_environment
from dashboard.sources.cluster.transport import Tls, open_pool
from dashboard.sources.errors import SourceError

A = TypeVar("A")

_PATIENCE = Timeout(connect=10, read=300)
# Nothing is written by any request, so each may be sent again when the server says to.
_RETRIES = Retry(2, connect=0, read=0, other=0, allowed_methods=None, raise_on_status=False, retry_after_max=5)


class Client:
    """Every failure is a SourceError."""

    def __init__(self, url: str, token: str, where: Where) -> None:
        try:
            parts = urlsplit(url)
            is_plain = parts.port != 0 and not (parts.query or parts.fragment or "@" in parts.netloc)
        except ValueError:
            is_plain = False
        if not is_plain or parts.scheme not in ("http", "https") or not parts.hostname:
            raise SourceError("--server takes the dashboard's address, such as https://queues.example.com.")
        self._url, self._where = url.rstrip("/").removesuffix(PREFIX), where
        self._proxy = proxy_from_environment(self._url, os.environ)
        self._headers = {"Accept-Encoding": "gzip", "Content-Type": "application/json", "User-Agent": "queuelens"}
        if token:
            if parts.scheme == "http" and (self._proxy or not is_loopback(parts.hostname)):
                raise SourceError("QUEUELENS_TOKEN is not sent in clear text. Give --server an https:// address.")
            if not (token.isascii() and token.isprintable()):
                raise SourceError("QUEUELENS_TOKEN holds a character that no token has.")
            self._headers["Authorization"] = f"Bearer {token}"

    def put(self, question: Question[A]) -> A:
        reply = self._send(question)
        if reply.get_redirect_location():
            host = urlsplit(reply.headers["Location"]).netloc or "another address"
            raise SourceError(
                f"{self._url} redirects to {host}, which is not followed. Give --server the final address."
            )
        try:
            if reply.status == 200:
                return from_json(reply.data, question.answer_type())
            problem = msgspec.json.decode(reply.data, type=ErrorAnswer).error
        except ValueError as error:
            raise SourceError(
                f"{self._url} answered {reply.status}, and not as this release of queuelens does. "
                "Check the address, and the server's release."
            ) from error
        advice = " The command line sends the value of QUEUELENS_TOKEN." if problem.status == 401 else ""
        raise SourceError(problem.message + advice)

    def _send(self, question: Question[A]) -> BaseHTTPResponse:
        body, query = question.body(), urlencode(_given(question) | _given(self._where), doseq=True)
        if body and len(body) > MOST_BODY_BYTES:
            raise SourceError(f"The manifests are over a server's limit of {MOST_BODY_BYTES >> 20} MiB.")
        try:
            return open_pool(Tls(), self._proxy).request(
                "POST" if body else "GET",
                f"{self._url}{PREFIX}/{question.command()}?{query}",
                body=body,
                headers=self._headers,
                timeout=_PATIENCE,
                retries=_RETRIES,
                redirect=False,
            )
        except (exceptions.HTTPError, OSError) as error:
            cause = error.reason if isinstance(error, exceptions.MaxRetryError) and error.reason else error
            why = cause if isinstance(cause, exceptions.SSLError) else reason_for(cause)
            raise SourceError(f"Cannot reach {self._url}: {why}.") from None


def _given(group: msgspec.Struct) -> dict[str, object]:
    values = ((field, getattr(group, field.name)) for field in parameters_of(type(group)))
    return {
        field.key: str(value).lower() if field.is_flag else value for field, value in values if value != field.default
    }
