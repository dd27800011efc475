"""Saving the shown Snapshot, and opening a dump for one viewer alone."""

from collections.abc import Callable
from functools import partial

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from dashboard.model.snapshot import Snapshot
from dashboard.service.uploads import LEAST_BYTES, NoRoom, budget, weigh
from dashboard.service.workers import WorkerError, pool
from dashboard.sources.errors import SourceError
from dashboard.sources.file_errors import DUMP_COMMAND
from dashboard.sources.redaction import redacted_bytes
from dashboard.sources.saved import snapshot_bytes
from dashboard.ui.apart import awaited
from dashboard.ui.downloads import download_button
from dashboard.ui.dump_store import KEPT_MINUTES, close, open_upload, room_bytes
from dashboard.ui.links import link
from dashboard.ui.markup import show, tag
from dashboard.ui.palette import ERROR
from dashboard.ui.sessions import discard
from dashboard.ui.viewer import Viewer, current_report
from dashboard.ui.widgets import badge, card, heading, nothing


def save_menu(snapshot: Snapshot) -> None:
    with st.popover("Save snapshot", type="tertiary", wrap=False):
        show(tag("p", "What is shown now, without environment values or arguments. It opens here or with --from."))
        stem = f"queuelens-{snapshot.now:%Y%m%d-%H%M%S}"
        download_button("Download as it is", partial(_saved, snapshot_bytes), f"{stem}.json.gz")
        download_button(
            "Download with names replaced",
            partial(_saved, redacted_bytes),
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
            _open(me, upload, pasted)
        st.caption(f"{room_bytes() >> 20:,} MiB are free of the {budget().most_bytes >> 20:,} that all uploads share.")
        st.caption("To make a dump:")
        st.code(DUMP_COMMAND, language="bash")


def closed_dump() -> None:
    why = (
        "A dump opens only in the browser that uploaded it. It is kept until it is closed, queuelens restarts, or "
        f"no tab has had it open for {KEPT_MINUTES} minutes. Once no tab has it open, a newer dump may take its room."
    )
    onward = link("Go to this server's own data", "overview")
    show(heading("This dump is closed", level=1), nothing("Open the file again to see it", why, onward))


def _saved(write: Callable[[Snapshot], bytes]) -> bytes:
    try:
        return awaited(pool().submit(partial(write, current_report().snapshot)))
    except WorkerError as error:
        _refusal(error)
        st.stop()


def _open(me: Viewer, upload: UploadedFile | None, pasted: str) -> None:
    data, name = (upload.getvalue(), upload.name) if upload else (pasted.encode(), "pasted text")

    def room() -> int:
        return room_bytes() + (upload.size if upload else 0)  # the file makes way for its dump

    try:
        budget().require(LEAST_BYTES, room())
        with st.spinner("Reading it"):
            weighed = awaited(pool().submit(partial(weigh, data, name, room())))
            budget().require(weighed.size, room())
            if upload:
                discard(upload)
            open_upload(me, weighed)
    except (SourceError, WorkerError, NoRoom) as error:
        _refusal(error)
    else:
        st.rerun()


def _refusal(error: Exception) -> None:
    show(card(badge(ERROR), tag("div.quote", str(error)), meaning=ERROR))
