"""Addresses of views. Each reopens its view from a cold start, and `url` builds every one of them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from urllib.parse import urlencode

import streamlit as st

from dashboard.model.groups import Group
from dashboard.model.kinds import KINDS
from dashboard.model.kueue import Workload
from dashboard.model.owners import Owner, Replicated
from dashboard.model.pod import Pod
from dashboard.queries.search import exists
from dashboard.ui.viewer import ask, viewer

_SHOWN_ON = {
    "ResourceFlavor": ("flavors", "flavor"),
    "Cohort": ("quotas", "cohort"),
    "Namespace": ("namespace", "name"),
    "Node": ("nodes", "node"),
    "NodeResourceTopology": ("nodes", "node"),
}
_JOB_KINDS = {k.KIND for k in KINDS if issubclass(k, Owner | Group | Workload | Pod) and not issubclass(k, Replicated)}
_ANOTHER_CLUSTER = ContextVar("another cluster", default=False)


def url(page: str, /, **params: str | Sequence[str]) -> str:
    """Relative, so that it also works behind a proxy's prefix. Empty parameters are left out."""
    params = {**viewer().travel, **params, "dump": viewer().dump_id}
    query = urlencode({key: value for key, value in params.items() if value}, doseq=True, safe="/")
    path = "./" if page == "overview" else f"./{page}"
    return f"{path}?{query}" if query else path


def amended(change: Mapping[str, str]) -> str:
    """The address of the view that is being drawn, with these parameters changed."""
    params = {key: st.query_params.get_all(key) for key in st.query_params} | dict(change)
    return "?" + url("", **params).partition("?")[2]


def address_of(ref: str) -> str | None:
    """The address of the page that shows the object, or None where no page does or it does not exist."""
    kind, _, name = ref.partition("/")
    if _ANOTHER_CLUSTER.get():
        return None
    if viewer().shown and not ask(exists, f"Node/{name}" if kind == "NodeResourceTopology" else ref):
        return None
    if kind in _SHOWN_ON:
        page, key = _SHOWN_ON[kind]
        return url(page, **{key: name})
    if kind in ("ClusterQueue", "LocalQueue", "Queue"):
        return url("queues", ref=ref)
    return url("job", ref=ref) if kind in _JOB_KINDS else None


@contextmanager
def another_cluster() -> Iterator[None]:
    """In a lesson or a recording a name is no link, as it would lead to a namesake in the viewer's cluster."""
    token = _ANOTHER_CLUSTER.set(True)
    try:
        yield
    finally:
        _ANOTHER_CLUSTER.reset(token)
