"""One viewer's stack of changes. It is kept in the URL and nowhere else, so no other viewer can see it."""

from collections.abc import Iterator, Sequence

import msgspec
import streamlit as st

from dashboard.queries.stack import link_changes
from dashboard.ui.viewer import ask
from dashboard.whatif.edit import EditError
from dashboard.whatif.link import from_token
from dashboard.whatif.stack.changes import Change, Linked, Manifests

MOST_CHANGES = 50

_DECODER: msgspec.json.Decoder[Change] = msgspec.json.Decoder(Change)


def load() -> tuple[list[Change], int]:
    """The changes in the address, and how many more it has that could not be read."""
    read = list(_read())
    changes = [change for change in read if change][:MOST_CHANGES]
    return changes, len(read) - len(changes)


def save(changes: Sequence[Change]) -> None:
    """Every change of an `edit` token is among them, so the token goes."""
    st.query_params.pop("edit", None)
    if changes:
        st.query_params["change"] = written(changes)
    else:
        st.query_params.pop("change", None)


def written(changes: Sequence[Change]) -> list[str]:
    """The values of the URL's `change`."""
    return [msgspec.json.encode(change).decode() for change in changes]


def _read() -> Iterator[Change | None]:
    for token in st.query_params.get_all("edit"):
        changes = ask(link_changes, token)
        yield from [None] if changes is None else changes
    for text in st.query_params.get_all("change"):
        try:
            change = _DECODER.decode(text)
            if isinstance(change, Linked | Manifests):
                from_token(change.token)
        except (msgspec.MsgspecError, EditError):
            yield None
        else:
            yield change
