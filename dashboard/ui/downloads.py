"""Hands a file to the one browser that asked for it.

`st.download_button` serves its file at an address that answers to anyone, so no page may use it.
"""

import secrets
from base64 import b64encode
from collections.abc import Callable

import streamlit as st

from dashboard.ui.viewer import viewer

# Everything that is filled in is base64 or hex. The nonce makes the browser run the script again for the same file.
_SAVE = """<script>{{ // {nonce}
const bytes = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
const link = document.createElement("a");
link.href = URL.createObjectURL(new Blob([bytes("{data}")], {{type: "application/octet-stream"}}));
link.download = new TextDecoder().decode(bytes("{name}"));
link.click();
setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}}</script>"""


@st.fragment
def download_button(label: str, content: Callable[[], bytes], file_name: str, help: str | None = None) -> None:
    """`content` is called at the click, and its result travels over this viewer's own WebSocket."""
    with st.container(gap=None, width="content"):
        if st.button(label, key=f"download {label} {file_name}", icon=":material/download:", help=help):
            viewer().confirm_rights()
            data, name = (b64encode(part).decode() for part in (content(), file_name.encode()))
            st.html(_SAVE.format(nonce=secrets.token_hex(8), data=data, name=name), unsafe_allow_javascript=True)
