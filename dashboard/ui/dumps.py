"""Saving the shown Snapshot, and opening a dump for one viewer alone."""

import streamlit as st

from dashboard.model.snapshot import Snapshot
from dashboard.queries.engine import analyse
from dashboard.sources.errors import SourceError
from dashboard.sources.file_errors import DUMP_COMMAND
from dashboard.sources.files import read_bytes
from dashboard.sources.redaction import redacted_bytes
from dashboard.sources.saved import snapshot_bytes
from dashboard.ui.downloads import download_button
from dashboard.ui.dump_store import KEPT_HOURS, close
from dashboard.ui.links import link
from dashboard.ui.markup import show, tag
from dashboard.ui.palette import ERROR
from dashboard.ui.viewer import Viewer
from dashboard.ui.widgets import badge, card, heading, nothing


def save_menu(snapshot: Snapshot) -> None:
    with st.popover("Save snapshot", type="tertiary", wrap=False):
        show(tag("p", "What is shown now, without environment values or arguments. It opens here or with --from."))
        stem = f"queuelens-{snapshot.now:%Y%m%d-%H%M%S}"
        download_button("Download as it is", lambda: snapshot_bytes(snapshot), f"{stem}.json.gz")
        download_button(
            "Download with names replaced",
            lambda: redacted_bytes(snapshot),
            f"{stem}-redacted.json.gz",
            help="For a public bug report. It gives the same causes.",
        )


def open_menu(me: Viewer) -> None:
    if me.dump is not None:
        if st.button("Close the dump", type="tertiary", wrap=False):
            close(me)
            st.rerun()
        return
    with st.popover("Open a dump", type="tertiary", wrap=False), st.form("dump", border=False):
        upload = st.file_uploader("A snapshot, kubectl output, manifests or a support bundle. Only you will see it.")
        pasted = st.text_area("Or paste JSON or YAML")
        if st.form_submit_button("Read it", type="primary"):
            _open(me, *((upload.getvalue(), upload.name) if upload else (pasted.encode(), "pasted text")))
        st.caption("To make a dump:")
        st.code(DUMP_COMMAND, language="bash")


def closed_dump() -> None:
    why = (
        "A dump opens only in the browser that uploaded it. It is kept until it is closed, queuelens restarts, "
        f"newer dumps need its room, or nobody has looked at it for {KEPT_HOURS} hours."
    )
    onward = link("Go to this server's own data", "overview")
    show(heading("This dump is closed", level=1), nothing("Open the file again to see it", why, onward))


def _open(me: Viewer, data: bytes, name: str) -> None:
    try:
        me.dump = analyse(read_bytes(data, name))
    except SourceError as error:
        show(card(badge(ERROR), tag("div.quote", str(error)), meaning=ERROR))
    else:
        st.rerun()
