"""A viewer with no browser. It speaks Streamlit's WebSocket protocol, so the server does all its usual work."""

import random
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import ClientConnection, connect

_READING_SECONDS = (5, 15)
_PATIENCE = 120


def addresses(causes: Mapping[str, str]) -> list[str]:
    """Each page. The job page, which also searches for fixes, is opened for a job of each scheduler."""
    example = {cause: title for title, cause in causes.items()}
    jobs = [example[cause] for cause in ("kueue/quota-in-use", "volcano/capability-in-use", "numa/no-zone-free")]
    return [
        *("jobs", "quotas", "quotas?queue=team-0001", "quotas?cohort=org-0", "nodes", "nodes?node=hpc-0004"),
        *("findings", "whatif", "learn", *(f"job?ref={title}" for title in jobs), ""),
    ]


class Viewer:
    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket
        self._view = ClientState()
        self._timers: dict[str, tuple[float, float]] = {}
        """Each refreshing fragment's interval, and when it is next due."""

    def open(self, address: str) -> int:
        """Returns the bytes sent to it, uncompressed, once the page is whole."""
        page, _, query = address.partition("?")
        self._view = ClientState(page_name=page, query_string=query)
        return self._run(self._view)

    def stay(self, seconds: float, stop: Event) -> None:
        """Asks for the page's timed refreshes, as a browser does."""
        until = time.monotonic() + seconds
        while self._timers:
            fragment, (interval, due) = min(self._timers.items(), key=lambda timer: timer[1][1])
            if due > until or stop.wait(due - time.monotonic()):
                break
            self._timers[fragment] = interval, time.monotonic() + interval
            view = self._view
            self._run(
                ClientState(
                    page_name=view.page_name, query_string=view.query_string, fragment_id=fragment, is_auto_rerun=True
                )
            )
        stop.wait(until - time.monotonic())

    def _run(self, state: ClientState) -> int:
        self._socket.send(BackMsg(rerun_script=state).SerializeToString())
        size, timers = 0, {}
        while True:
            frame = self._socket.recv(_PATIENCE, decode=False)
            size += len(frame)
            message = ForwardMsg.FromString(frame)
            if message.HasField("page_not_found") or message.delta.new_element.HasField("exception"):
                raise RuntimeError(f"The page {state.page_name!r} failed: {message}")
            if message.HasField("auto_rerun"):
                timer = message.auto_rerun
                timers[timer.fragment_id] = timer.interval, time.monotonic() + timer.interval
            elif message.HasField("script_finished") and message.script_finished != message.FINISHED_EARLY_FOR_RERUN:
                if message.script_finished == message.FINISHED_SUCCESSFULLY:  # the whole page, not one fragment
                    self._timers = timers
                return size


@contextmanager
def connected(url: str) -> Iterator[Viewer]:
    stream = f"{url.replace('http', 'ws', 1)}/_stcore/stream"
    with connect(
        stream, proxy=None, max_size=None, compression=None, open_timeout=_PATIENCE, ping_interval=None
    ) as socket:
        yield Viewer(socket)


@contextmanager
def browsing(url: str, causes: Mapping[str, str], viewers: int) -> Iterator[list[float]]:
    """Each viewer opens a page, reads it for a while and moves on. The list fills with the seconds that pages took."""
    stop, waits, pages = Event(), list[float](), addresses(causes)

    def browse(seed: int) -> None:
        chance = random.Random(seed)
        with connected(url) as viewer:
            stop.wait(chance.uniform(0, _READING_SECONDS[0]))
            while not stop.is_set():
                started = time.perf_counter()
                viewer.open(chance.choice(pages))
                waits.append(time.perf_counter() - started)
                viewer.stay(chance.uniform(*_READING_SECONDS), stop)

    with ThreadPoolExecutor(viewers) as pool:
        results = pool.map(browse, range(viewers))
        try:
            yield waits
        finally:
            stop.set()
        list(results)
