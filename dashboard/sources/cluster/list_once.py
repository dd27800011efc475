"""Reads a cluster once, for a command."""

import queue
import threading
from collections.abc import Callable
from contextlib import closing

from dashboard.model.snapshot import Snapshot, State
from dashboard.sources.cluster.api import Api, Refused, Unreachable
from dashboard.sources.cluster.caches import Cache, progress_of, why_nothing_was_read
from dashboard.sources.cluster.discovery import discover
from dashboard.sources.cluster.kubeconfig import find_context
from dashboard.sources.cluster.listing import Listing, list_target
from dashboard.sources.cluster.store import Store, definite_state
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
    if why := why_nothing_was_read(store.caches, api.context):
        raise SourceError(why)
    return store.snapshot()


def read_store(api: Api, namespace: str | None, tell: Callable[[str], None]) -> Store:
    """Lists every cache, and those that their answers call for. The threads are daemons, so Ctrl-C ends it at once."""
    api.sign_in()  # before any progress is shown, which would draw over a login prompt
    tell(f"Connecting to {api.context.name}")
    store = Store(api, namespace)
    store.serve(discover(api))
    news: queue.SimpleQueue[tuple[Cache, int | Listing | Exception]] = queue.SimpleQueue()
    running: set[Cache] = set()

    def run(cache: Cache) -> None:
        try:
            news.put((cache, list_target(api, cache.target, lambda count: news.put((cache, count)))))
        except Exception as error:  # raised again in the caller's thread
            news.put((cache, error))

    while loading := [cache for cache in store.caches if cache.state is State.LOADING]:
        for cache in [cache for cache in loading if cache not in running][: _AT_ONCE - len(running)]:
            running.add(cache)
            threading.Thread(target=run, args=(cache,), daemon=True).start()
        tell(progress_of(store.caches))
        cache, result = news.get()
        if isinstance(result, int):
            cache.loaded = result
            continue
        running.remove(cache)
        if isinstance(result, Listing):
            store.listed(cache, result)
        elif isinstance(result, Refused | Unreachable):
            store.failed(cache, result, definite_state(result))
        else:
            raise result
    return store
