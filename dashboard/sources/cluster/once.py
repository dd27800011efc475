"""Reads a cluster once, for a command."""

import queue
import threading
from collections.abc import Callable
from contextlib import closing

from dashboard.model.snapshot import Snapshot, State
from dashboard.sources.cluster.api import Api, Refused, Unreachable
from dashboard.sources.cluster.discovery import discover
from dashboard.sources.cluster.kubeconfig import find_context
from dashboard.sources.cluster.listing import Listing, list_target
from dashboard.sources.cluster.parts import Part, progress_of, why_nothing_was_read
from dashboard.sources.cluster.store import Store, definite_state
from dashboard.sources.cluster.targets import Target
from dashboard.sources.cluster.timing import Timing
from dashboard.sources.errors import SourceError

_AT_ONCE = 8


def read_cluster(
    kubeconfig: str | None,
    context: str | None,
    namespace: str | None = None,
    progress: Callable[[str], None] | None = None,
    timing: Timing | None = None,
) -> Snapshot:
    """`namespace` is tried, beside the context's own, for kinds that may not be listed everywhere.

    Raises SourceError if nothing can be read; a kind that fails alone is marked in the Snapshot.
    """
    with closing(Api(find_context(kubeconfig, context), timing or Timing())) as api:
        store = read_store(api, namespace, progress or (lambda text: None))
    if why := why_nothing_was_read(store.parts):
        raise SourceError(why)
    return store.snapshot()


def read_store(api: Api, namespace: str | None, tell: Callable[[str], None]) -> Store:
    """Lists every part, and those that their answers call for. The threads are daemons, so Ctrl-C ends it at once."""
    tell(f"Connecting to {api.context.name}")
    store = Store(api, namespace)
    store.serve(discover(api))
    news: queue.SimpleQueue[tuple[Part, int | Listing | Exception]] = queue.SimpleQueue()
    running: set[Part] = set()

    def run(part: Part) -> None:
        try:
            news.put((part, _list(api, part.target, lambda count: news.put((part, count)))))
        except Exception as error:  # raised again in the caller's thread
            news.put((part, error))

    while loading := [part for part in store.parts if part.state is State.LOADING]:
        for part in [part for part in loading if part not in running][: _AT_ONCE - len(running)]:
            running.add(part)
            threading.Thread(target=run, args=(part,), daemon=True).start()
        tell(progress_of(store.parts))
        part, result = news.get()
        if isinstance(result, int):
            part.loaded = result
            continue
        running.remove(part)
        if isinstance(result, Listing):
            store.listed(part, result)
        elif isinstance(result, Refused | Unreachable):
            store.failed(part, result, definite_state(result))
        else:
            raise result
    return store


def _list(api: Api, target: Target, on_page: Callable[[int], None]) -> Listing:
    try:
        return list_target(api, target, on_page)
    except Unreachable:  # once more, as a load balancer may drop any one connection
        return list_target(api, target, on_page)
