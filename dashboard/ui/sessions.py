"""Streamlit's sessions as seen from outside them. It keeps those that have ended, and their files, for a long time."""

import time
from threading import Lock
from typing import cast
from weakref import WeakKeyDictionary

from streamlit import runtime
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from dashboard.queries.engine import Report
from dashboard.service.moments import MOST_OBJECTS, size_of
from dashboard.ui.viewer import Viewer

_RETURNS_WITHIN_SECONDS = 120
"""Streamlit's `server.disconnectedSessionTTL`, after which a browser gets a new session."""

_sessions: WeakKeyDictionary[Viewer, str] = WeakKeyDictionary()
"""In the order of their last whole runs."""
_left_at: WeakKeyDictionary[Viewer, float] = WeakKeyDictionary()
_lock = Lock()


def attend(me: Viewer) -> None:
    if context := get_script_run_ctx():
        with _lock:
            _sessions.pop(me, None)
            _sessions[me] = context.session_id
            _left_at.pop(me, None)


def viewers() -> dict[Viewer, bool]:
    """Returns whether each is still connected."""
    with _lock:
        sessions = dict(_sessions)
    return {me: not runtime.exists() or runtime.get_instance().is_active_session(s) for me, s in sessions.items()}


def release_the_departed() -> None:
    """Each would keep the Report that it saw last. One that comes back in time is drawn anew, and keeps its pause."""
    now = time.monotonic()
    for me in (me for me, is_connected in viewers().items() if not is_connected):
        with _lock:
            is_gone = now - _left_at.setdefault(me, now) > _RETURNS_WITHIN_SECONDS
            if is_gone or not me.was_paused:
                me.shown = me.elsewhen = None
            if is_gone:
                _files().remove_session_files(_sessions.pop(me))


def release_the_excess() -> None:
    """Pauses and past moments each hold a whole Report. Past a limit for all, those longest untouched give way.

    A past moment is opened again at its viewer's next click. A pause cannot be, so it ends.
    """
    kept: set[Report] = set()
    room = MOST_OBJECTS
    with _lock:
        for me in reversed(list(_sessions)):
            held = me.elsewhen or (me.shown if me.was_paused and me.dump is None else None)
            if held is None or held in kept:
                continue
            if (size := size_of(held)) <= room:
                kept.add(held)
                room -= size
            else:
                me.lost_its_pause = me.elsewhen is None
                me.shown = me.elsewhen = None


def unread_bytes() -> int:
    stored = list(_files().file_storage.values()) if runtime.exists() else []
    return sum(len(file.data) for files in stored for file in list(files.values()))


def discard(upload: UploadedFile) -> None:
    """Streamlit would keep the file for as long as the session."""
    if context := get_script_run_ctx():
        cast("MemoryUploadedFileManager", context.uploaded_file_mgr).remove_file(context.session_id, upload.file_id)


def _files() -> MemoryUploadedFileManager:
    return cast("MemoryUploadedFileManager", runtime.get_instance().uploaded_file_mgr)
