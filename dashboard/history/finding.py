"""Finds the history that belongs to a Snapshot. The store is loaded only if there is one."""

from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING

from dashboard.history.errors import HistoryError, NoHistory
from dashboard.history.location import Location
from dashboard.model.managers import is_setting
from dashboard.model.snapshot import Origin, Snapshot

if TYPE_CHECKING:
    from dashboard.history.store.database import Database
    from dashboard.history.store.reader import History

OpenHistory = Callable[[], "History"]
"""Raises NoHistory where there is none, and HistoryError where it cannot be read."""

SWITCHED_OFF = "History is switched off."
NOT_RECORDED = "No history of this cluster has been recorded. `queuelens serve` and `queuelens record` do that."


def no_history(reason: str = NOT_RECORDED) -> "History":
    raise NoHistory(reason)


def history_for(location: Location | None, snapshot: Snapshot) -> "History":
    """Files see history only up to their own time."""
    if location is None:
        raise NoHistory(SWITCHED_OFF)
    if snapshot.source.origin is Origin.DEMO:
        raise NoHistory("This demo is one recorded moment, which has no history. `--demo-incident` has one.")
    uid = snapshot.cluster_uid
    if location.is_default and not (uid and location.may_hold(uid)):
        raise NoHistory(NOT_RECORDED)
    from dashboard.history.recording import cluster_uid
    from dashboard.history.store.reader import history_of

    try:
        history = history_of(open_database(location), cluster_uid(snapshot))
    except NoHistory as error:
        raise HistoryError(str(error)) from error  # it was asked for by name, so its absence is worth a word
    if snapshot.source.origin is Origin.CLUSTER:
        return history
    if snapshot.source.past:
        return history.up_to(snapshot.now)
    # A dump's time is that of its newest timestamp, and those have whole seconds.
    settings = (obj for kind, objects in snapshot.objects.items() if is_setting(kind) for obj in objects.values())
    written = [manager.time for obj in settings for manager in obj.managers if manager.time]
    return history.up_to(max([snapshot.now, *written]) + timedelta(seconds=1))


def open_database(location: Location) -> "Database":
    """Opens it for reading, so it is never created."""
    from dashboard.history.store.database import Database

    return Database(location, create=False)
