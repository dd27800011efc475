"""Keeps each viewer's dump through a reload, a lost connection or a new tab, all of which start a new session.

The address names the dump, so that the server's own cluster never takes its place unnoticed. Only the browser that
opened it has the other half of its key, in a cookie, so a link that is passed on gives nothing away.
"""

import re
import secrets
from threading import Lock

import streamlit as st
from cachetools import TTLCache

from dashboard.queries.engine import Report
from dashboard.ui.viewer import Viewer, viewer

KEPT_HOURS = 12
_MOST_OBJECTS, _MOST_DUMPS = 300_000, 30
_COOKIE = "queuelens_browser"


def _size(report: Report) -> int:
    objects = sum(map(len, report.snapshot.objects.values()))
    return min(max(objects, _MOST_OBJECTS // _MOST_DUMPS), _MOST_OBJECTS)


_dumps: TTLCache[tuple[str, ...], Report] = TTLCache(_MOST_OBJECTS, KEPT_HOURS * 3600, getsizeof=_size)
_lock = Lock()


def follow_address(me: Viewer) -> bool:
    """Brings the viewer's dump and the address into step. False if the address names a dump that is closed."""
    named = st.query_params.get("dump", "")
    if me.dump is not None and not me.dump_id:
        me.dump_id = secrets.token_hex(4)
    elif named and named != me.dump_id:
        with _lock:
            me.dump = _dumps.get(_key(named))
        me.dump_id, me.shown = named if me.dump else "", None
        if me.dump is None:
            return False
    if me.dump is not None:
        with _lock:
            _dumps[_key(me.dump_id)] = me.dump
        if named != me.dump_id:
            st.query_params["dump"] = me.dump_id
    return True


def cookie_script() -> str:
    """Empty unless this session holds a dump."""
    browser = st.session_state.get(_COOKIE)
    return f'document.cookie = "{_COOKIE}={browser}; path=/; SameSite=Lax";' if browser else ""


def close(me: Viewer) -> None:
    with _lock:
        _dumps.pop(_key(me.dump_id), None)
    me.dump = me.shown = None
    me.dump_id = ""
    st.query_params.pop("dump", None)


def _key(dump_id: str) -> tuple[str, ...]:
    sent = str(st.context.cookies.get(_COOKIE, ""))
    browser = st.session_state.setdefault(
        _COOKIE, sent if re.fullmatch("[0-9a-f]{32}", sent) else secrets.token_hex(16)
    )
    person = visit.person if (visit := viewer().visit) else None
    return browser, person.id if person else "", dump_id
