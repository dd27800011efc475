"""Says so when queuelens itself stops. A server that is gone cannot do that, so `style.css` reveals these lines."""

import time

from dashboard.ui.markup import show, tag
from dashboard.ui.palette import ERROR
from dashboard.ui.widgets import badge


def connection_notices(*, polled: bool) -> None:
    """`polled` says that a fragment draws this every few seconds."""
    offline = badge(ERROR, "Disconnected"), "queuelens cannot be reached, so this page may be out of date."
    # Drawing this afresh restarts an animation that, left to run, reveals it. A hung server keeps its connection.
    silent = badge(ERROR, "Not updating"), "queuelens has not answered for 30 s, so this page may be out of date."
    show(tag("div.row.small.offline", offline, role="alert"))
    if polled:
        show(tag("div.row.small.silent", silent, data_drawn=str(time.monotonic())))
