"""GET requests to the API server, with raw answers. Nothing else in queuelens talks to a cluster."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar
from urllib.parse import urlencode, urlsplit

import msgspec

from dashboard.sources.cluster.kubeconfig import Context
from dashboard.sources.cluster.timing import Timing
from dashboard.sources.errors import SourceError

T = TypeVar("T")
Query = Mapping[str, str | int]

USER_AGENT = "queuelens"
_THROTTLED_TRIES = 4
_START_BYTES = 2048
_CLOCK_TOLERANCE = timedelta(seconds=2)


class Unreachable(SourceError):
    """No whole answer came."""


class Refused(SourceError):
    """The API server answered with an error."""

    def __init__(self, code: int, said: str, retry_after: float = 0) -> None:
        super().__init__(f"The API server answered {code}: {said.rstrip('.')}.")
        self.code, self.retry_after = code, retry_after


class _Details(msgspec.Struct, rename="camel"):
    retry_after_seconds: int = 0


class ApiStatus(msgspec.Struct):
    code: int = 500
    message: str = ""
    details: _Details = msgspec.field(default_factory=_Details)


class Stream:
    """An open watch."""

    def __init__(self, response: Any) -> None:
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
        self._client: Any = None
        self._expires: datetime | None = None
        self._next_sign_in = 0.0
        self._sign_in_problem = ""

    def get(
        self,
        path: str,
        query: Query,
        shape: type[T],
        accept: str = "application/json",
        on_start: Callable[[bytes], None] = lambda start: None,
    ) -> T:
        """`on_start` gets the first bytes of the answer, before the rest has come."""
        tries = 0
        while True:
            try:
                with self._open(
                    path, query, {"Accept": accept, "Accept-Encoding": "gzip"}, self.timing.answer
                ) as reply:
                    on_start(start := reply.read(_START_BYTES))
                    return msgspec.json.decode(start + reply.read(), type=shape)
            except Refused as refusal:
                tries += 1
                if refusal.code != 429 or tries == _THROTTLED_TRIES or refusal.retry_after > self.timing.longest_retry:
                    raise
                time.sleep(refusal.retry_after or self.timing.first_retry)

    @contextmanager
    def watch(self, path: str, query: Query, seconds: int) -> Iterator[Stream]:
        query = {**query, "watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": seconds}
        with self._open(path, query, {"Accept": "application/json"}, seconds + self.timing.overdue) as reply:
            yield Stream(reply)

    def close(self) -> None:
        if self._client:
            self._client.close()

    @contextmanager
    def _open(self, path: str, query: Query, headers: Mapping[str, str], patience: float) -> Iterator[Any]:
        from urllib3.exceptions import HTTPError

        client = self._signed_in()
        try:
            reply = self._send(client, f"{path}?{urlencode(query)}", headers, patience)
            if reply.status == 401:  # the client itself rereads neither a token file nor a plugin with no expiry
                reply.drain_conn()
                client = self._signed_in(rejected=client)
                reply = self._send(client, f"{path}?{urlencode(query)}", headers, patience)
            try:
                self._check(reply)
                yield reply
            finally:
                reply.close()
        except (HTTPError, OSError, msgspec.DecodeError) as error:
            raise self._unreachable(client, error) from None

    def _send(self, client: Any, url: str, headers: Mapping[str, str], patience: float) -> Any:
        from kubernetes.client.exceptions import ApiException

        sent, configuration = datetime.now(UTC), client.configuration
        headers = {**headers, "User-Agent": USER_AGENT}
        try:
            if token := configuration.get_api_key_with_prefix("BearerToken"):
                headers["Authorization"] = token.strip()  # a token file usually ends in a newline
            timeout = (self.timing.connect, patience)
            reply = client.call_api("GET", configuration.host + url, headers, _request_timeout=timeout).response
        except ApiException as error:  # how the client reports a TLS failure
            raise Unreachable(
                f"No secure connection to {self._server(client)}: {' '.join(str(error.reason).split()[1:])}. "
                "Check the kubeconfig's certificates."
            ) from None
        except ValueError:  # its text would quote the header
            raise SourceError(f"Context {self.context.name} has a malformed server address or token.") from None
        with suppress(KeyError, ValueError, TypeError):
            theirs, received = parsedate_to_datetime(reply.headers["Date"]), datetime.now(UTC)
            agrees = sent - _CLOCK_TOLERANCE <= theirs <= received + _CLOCK_TOLERANCE
            self.skew = timedelta() if agrees else theirs - received
        return reply

    def _check(self, reply: Any) -> None:
        if reply.status == 200:
            return
        if reply.status == 401:
            raise SourceError(
                f"The API server rejected the credentials of context {self.context.name}; they may have expired. "
                "Log in again, then check with `kubectl version`."
            )
        try:
            said = msgspec.json.decode(reply.data, type=ApiStatus).message
        except msgspec.DecodeError:
            said = ""
        retry_after = reply.headers.get("Retry-After", "")
        raise Refused(
            reply.status, said or reply.reason or "no reason", int(retry_after) if retry_after.isdigit() else 0
        )

    def _signed_in(self, rejected: Any = None) -> Any:
        """Many threads meet the same expiry at once, and only the first runs the login plugin."""
        with self._lock:
            expired = self._expires is not None and self._expires <= datetime.now(UTC)
            if self._client is not None and self._client is not rejected and not expired:
                return self._client
            if time.monotonic() >= self._next_sign_in:
                self._sign_in()
            if self._sign_in_problem:
                raise SourceError(self._sign_in_problem)
            return self._client

    def _sign_in(self) -> None:
        from kubernetes.client import ApiClient

        try:
            credentials = self.context.sign_in()
        except SourceError as error:
            self._sign_in_problem = str(error)
        else:
            credentials.configuration.retries = False
            credentials.configuration.connection_pool_maxsize = 100  # a connection for each watch
            self._client, self._expires = ApiClient(credentials.configuration), credentials.expires
            self._sign_in_problem = ""
        self._next_sign_in = time.monotonic() + self.timing.grace

    def _server(self, client: Any) -> str:
        return f"{urlsplit(client.configuration.host).netloc.rpartition('@')[2]} (context {self.context.name})"

    def _unreachable(self, client: Any, error: Exception) -> Unreachable:
        from urllib3.exceptions import ProtocolError, TimeoutError

        if isinstance(error.__cause__, OSError) and error.__cause__.strerror:
            why = error.__cause__.strerror.lower()
        elif isinstance(error, TimeoutError):
            why = "it did not answer in time"
        elif isinstance(error, msgspec.DecodeError):
            why = "its answer was cut short or is not Kubernetes' JSON"
        else:
            why = "the connection broke" if isinstance(error, ProtocolError | OSError) else type(error).__name__
        return Unreachable(
            f"Cannot reach the API server at {self._server(client)}: {why}. Check the network, VPN and `--context`."
        )
