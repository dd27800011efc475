"""Requests to the API server, with raw answers. Nothing else in queuelens talks to a cluster."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import TypeVar
from urllib.parse import urlencode, urlsplit

import msgspec
from urllib3 import BaseHTTPResponse, Retry, Timeout, exceptions

from dashboard.sources.cluster.connection import Connection
from dashboard.sources.cluster.kubeconfig import Context
from dashboard.sources.cluster.timing import Timing
from dashboard.sources.errors import SourceError

T = TypeVar("T")
Query = Mapping[str, str | int]

USER_AGENT = "queuelens"
_START_BYTES = 2048
_REVIEW_SECONDS = 5
_CLOCK_TOLERANCE = timedelta(seconds=2)


class Unreachable(SourceError):
    """No whole answer came."""


class CutShort(Unreachable):
    """An answer began, and did not end."""


class CredentialsRejected(SourceError):
    """The API server answered 401."""


class Refused(SourceError):
    """The API server answered with another error."""

    def __init__(self, code: int, said: str, retry_after: float = 0) -> None:
        super().__init__(f"The API server answered {code}: {said.rstrip('.')}.")
        self.code, self.retry_after = code, retry_after


class _Retry(Retry):
    """As in client-go v0.34 `checkWait`, any server error that comes with Retry-After is tried again."""

    RETRY_AFTER_STATUS_CODES = frozenset([429, *range(500, 600)])


class _Details(msgspec.Struct, rename="camel"):
    retry_after_seconds: int = 0


class ApiStatus(msgspec.Struct):
    code: int = 500
    message: str = ""
    details: _Details = msgspec.field(default_factory=_Details)


class Stream:
    """An open watch."""

    def __init__(self, response: BaseHTTPResponse) -> None:
        self._response = response

    def __iter__(self) -> Iterator[bytes]:
        yield from self._response

    def interrupt(self) -> None:
        """From another thread. Closing the response would leave its reader blocked."""
        with suppress(OSError, ValueError, RuntimeError):  # it has just ended by itself
            self._response.shutdown()


class Api:
    """Safe to share between threads. Every failure is a SourceError."""

    def __init__(self, context: Context, timing: Timing) -> None:
        self.context, self.timing = context, timing
        self.skew = timedelta()
        """The server's clock less ours. A laptop that runs fast must not make every Lease look lapsed."""
        self._lock = threading.Lock()
        self._connection: Connection | None = None
        self._retries = _Retry(
            total=10,
            connect=0,
            read=1,  # a load balancer may drop any one connection
            other=0,
            status_forcelist=[429],
            raise_on_status=False,
            backoff_factor=timing.first_retry / 2,
            backoff_max=timing.reconnect,
            retry_after_max=math.ceil(timing.longest_retry),
        )
        self._next_sign_in = 0.0
        self._sign_in_problem = ""
        # Each retry would be logged as a warning, beside the one message that says what went wrong.
        logging.getLogger("urllib3.connectionpool").setLevel(logging.ERROR)

    def get(
        self,
        path: str,
        query: Query,
        shape: type[T],
        accept: str = "application/json",
        on_start: Callable[[bytes], None] = lambda start: None,
    ) -> T:
        """`on_start` gets the first bytes of the answer, before the rest has come."""
        headers = {"Accept": accept, "Accept-Encoding": "gzip"}

        def read() -> T:
            with self._open(path, query, headers, self.timing.answer, self._retries) as reply:
                on_start(start := reply.read(_START_BYTES))
                return msgspec.json.decode(start + reply.read(), type=shape)

        try:
            return read()
        except CutShort:  # Retry covers a streamed answer only up to its headers
            return read()

    def post(self, path: str, body: object, shape: type[T]) -> T:
        """Only for a review. That stores nothing, so it may be sent again."""
        headers = {"Accept": "application/json", "Content-Type": "application/json"}
        retries = self._retries.new(total=2, allowed_methods=["POST"], retry_after_max=1)
        with self._open(path, {}, headers, _REVIEW_SECONDS, retries, msgspec.json.encode(body)) as reply:
            return msgspec.json.decode(reply.read(), type=shape)

    @contextmanager
    def watch(self, path: str, query: Query, seconds: int) -> Iterator[Stream]:
        """It is tried once, because its caller must report each failure."""
        query = {**query, "watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": seconds}
        with self._open(path, query, {"Accept": "application/json"}, seconds + self.timing.overdue, False) as reply:
            yield Stream(reply)

    def sign_in(self, rejected: Connection | None = None) -> Connection:
        """Many threads meet the same expiry at once, and only the first runs the login plugin."""
        with self._lock:
            current = self._connection
            if current and current is not rejected and not (current.expires and current.expires <= datetime.now(UTC)):
                return current
            if time.monotonic() >= self._next_sign_in:
                try:
                    self._connection, self._sign_in_problem = self.context.sign_in(), ""
                except SourceError as error:
                    self._sign_in_problem = str(error)
                self._next_sign_in = time.monotonic() + self.timing.grace
            if self._sign_in_problem or self._connection is None:
                raise SourceError(self._sign_in_problem)
            return self._connection

    def close(self) -> None:
        if self._connection:
            self._connection.pool.clear()

    @contextmanager
    def _open(
        self,
        path: str,
        query: Query,
        headers: Mapping[str, str],
        patience: float,
        retries: Retry | bool,
        body: bytes | None = None,
    ) -> Iterator[BaseHTTPResponse]:
        connection, url = self.sign_in(), f"{path}?{urlencode(query)}"
        reply = self._send(connection, url, headers, patience, retries, body)
        if reply.status == 401:  # the kubeconfig or its plugin may have a newer credential
            reply.drain_conn()
            connection = self.sign_in(rejected=connection)
            reply = self._send(connection, url, headers, patience, retries, body)
        try:
            self._check(reply)
            yield reply
        except (exceptions.HTTPError, OSError, msgspec.DecodeError) as error:
            raise CutShort(self._cannot_reach(connection, error)) from None
        finally:
            reply.close()

    def _send(
        self,
        connection: Connection,
        url: str,
        headers: Mapping[str, str],
        patience: float,
        retries: Retry | bool,
        body: bytes | None,
    ) -> BaseHTTPResponse:
        sent = datetime.now(UTC)
        try:
            reply = connection.pool.request(
                "POST" if body else "GET",
                connection.server + url,
                body=body,
                headers=connection.headers({**headers, "User-Agent": USER_AGENT}),
                timeout=Timeout(connect=self.timing.connect, read=patience),
                retries=retries,
                redirect=False,
                preload_content=False,
            )
        except ValueError:  # its text would quote the header
            raise SourceError(f"Context {self.context.name} has a malformed server address or token.") from None
        except (exceptions.HTTPError, OSError) as error:
            cause = error.reason if isinstance(error, exceptions.MaxRetryError) else None
            raise Unreachable(self._cannot_reach(connection, cause or error)) from None
        with suppress(KeyError, ValueError, TypeError):
            theirs, received = parsedate_to_datetime(reply.headers["Date"]), datetime.now(UTC)
            agrees = sent - _CLOCK_TOLERANCE <= theirs <= received + _CLOCK_TOLERANCE
            self.skew = timedelta() if agrees else theirs - received
        return reply

    def _check(self, reply: BaseHTTPResponse) -> None:
        if reply.status in (200, 201):
            return
        if reply.status == 401:
            raise CredentialsRejected(
                f"The API server rejected the credentials of context {self.context.name}; they may have expired. "
                f"Log in again, then check with `{self.context.kubectl('version')}`."
            )
        try:
            said = msgspec.json.decode(reply.data, type=ApiStatus).message
        except msgspec.DecodeError:
            said = ""
        retry_after = reply.headers.get("Retry-After", "")
        raise Refused(
            reply.status, said or reply.reason or "no reason", int(retry_after) if retry_after.isdigit() else 0
        )

    def _cannot_reach(self, connection: Connection, error: Exception) -> str:
        server = f"{_host_and_port(connection.server)} (context {self.context.name})"
        if connection.proxy:
            server += f" through the proxy {_host_and_port(connection.proxy)}"
        if isinstance(error, exceptions.SSLError):
            return f"No secure connection to {server}: {error}. Check the kubeconfig's certificates."
        return f"Cannot reach the API server at {server}: {reason_for(error)}. Check the network, VPN and `--context`."


def _host_and_port(url: str) -> str:
    """Leaves out any user and password."""
    return urlsplit(url).netloc.rpartition("@")[2]


def reason_for(error: Exception) -> str:
    if isinstance(error, exceptions.ProxyError):
        if str(error.original_error).startswith("Tunnel connection failed"):
            return f"the proxy answered{str(error.original_error).partition(':')[2]}"
        error = error.original_error
    if isinstance(error.__cause__, OSError) and error.__cause__.strerror:
        return error.__cause__.strerror.lower()
    if isinstance(error, exceptions.NewConnectionError):
        return str(error).rpartition("new connection: ")[2]
    if isinstance(error, exceptions.TimeoutError):
        return "it did not answer in time"
    if isinstance(error, msgspec.DecodeError):
        return "its answer was cut short or is not Kubernetes' JSON"
    return "the connection broke" if isinstance(error, exceptions.ProtocolError | OSError) else type(error).__name__
