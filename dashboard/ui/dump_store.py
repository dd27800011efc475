"""Keeps each viewer's dump through a reload, a lost connection or a new tab, all of which start a new session.

The address names the dump, so that the server's own cluster never takes its place unnoticed. Only the browser that
opened it has the other half of its key, in a cookie, so a link that is passed on gives nothing away.
"""

import re
import secrets
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from threading import RLock

import streamlit as st

from dashboard.queries.engine import Report
from dashboard.service.collector import collect_all
from dashboard.service.uploads import Weighed, budget
from dashboard.ui.sessions import viewers
from dashboard.ui.viewer import Viewer, viewer

KEPT_MINUTES = 15
_COOKIE = "queuelens_browser"

_Key = tuple[str, str, str]
"""The browser, the person and the dump's id."""


@dataclass(slots=True)
class _Dump:
    report: Report
    size: int
    seen_at: float = field(default_factory=time.monotonic)


_dumps: dict[_Key, _Dump] = {}
_lock = RLock()


def open_upload(me: Viewer, weighed: Weighed) -> None:
    """Raises NoRoom."""
    make_room(weighed.size)
    keep(me, weighed.opened(budget()), weighed.size)


def keep(me: Viewer, report: Report, size: int = 0) -> None:
    """A recording that ships with queuelens has no size, as all share it."""
    with _lock:
        me.dump, me.dump_id = report, secrets.token_hex(4)
        _dumps[_key(me.dump_id)] = _Dump(report, size)
    st.query_params["dump"] = me.dump_id


def follow_address(me: Viewer) -> bool:
    """Brings the viewer's dump and the address into step. False if the address names a dump that is closed."""
    named = st.query_params.get("dump", "")
    if named and (named != me.dump_id or me.dump is None):
        with _lock:
            found = _dumps.get(_key(named))
            me.dump, me.dump_id, me.shown = (found.report, named, None) if found else (None, "", None)
        return found is not None
    if me.dump is None:
        me.dump_id = ""
    elif not named:
        st.query_params["dump"] = me.dump_id
    return True


def room_bytes() -> int:
    """What an upload can have, if the dumps that nobody has open give way."""
    return budget().free_bytes + sum(_unwatched().values())


def make_room(size: int) -> None:
    """Dumps that nobody has open give way, the longest unseen first, if that is enough. Raises NoRoom."""
    unwatched = _unwatched()
    budget().require(size, budget().free_bytes + sum(unwatched.values()))
    short, closing = size - budget().free_bytes, []
    for key, held in unwatched.items():
        if short > 0 and held:
            closing.append(key)
            short -= held
    _close(closing)


def close_forgotten() -> None:
    _close(_unwatched(KEPT_MINUTES * 60))


def cookie_script() -> str:
    """Empty unless this session holds a dump."""
    browser = st.session_state.get(_COOKIE)
    return f'document.cookie = "{_COOKIE}={browser}; path=/; SameSite=Lax";' if browser else ""


def close(me: Viewer) -> None:
    _close([_key(me.dump_id)])
    me.dump = me.shown = None
    me.dump_id = ""
    st.query_params.pop("dump", None)


def _unwatched(seconds: float = 0) -> dict[_Key, int]:
    """The size of each dump that nobody has had open for so long, the longest unseen first."""
    with _lock:
        watched, now = {me.dump_id for me, is_connected in viewers().items() if is_connected}, time.monotonic()
        for (_, _, dump_id), dump in _dumps.items():
            if dump_id in watched:
                dump.seen_at = now
        oldest_first = sorted(_dumps.items(), key=lambda entry: entry[1].seen_at)
    return {key: dump.size for key, dump in oldest_first if key[2] not in watched and now - dump.seen_at >= seconds}


def _close(keys: Collection[_Key]) -> None:
    """In every tab, or the memory would stay taken."""
    with _lock:
        sizes = {key[2]: _dumps.pop(key).size for key in keys if key in _dumps}
        for me in viewers():
            if me.dump_id in sizes:
                me.dump = me.shown = None
    if any(sizes.values()):
        collect_all()


def _key(dump_id: str) -> _Key:
    sent = str(st.context.cookies.get(_COOKIE, ""))
    browser = st.session_state.setdefault(
        _COOKIE, sent if re.fullmatch("[0-9a-f]{32}", sent) else secrets.token_hex(16)
    )
    person = visit.person if (visit := viewer().visit) else None
    return browser, person.id if person else "", dump_id
