"""Addresses of views. Each reopens its view from a cold start, and `url` builds every one of them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import NamedTuple
from urllib.parse import urlencode

import streamlit as st

from dashboard.model.groups import Group
from dashboard.model.kinds import KINDS
from dashboard.model.kueue import Workload
from dashboard.model.owners import Owner, Replicated
from dashboard.model.pod import Pod
from dashboard.queries import gate
from dashboard.queries.engine import Report
from dashboard.queries.scope import Scope
from dashboard.queries.search import exists
from dashboard.ui.viewer import current_scope, viewer

_SHOWN_ON = {
    "ResourceFlavor": ("flavors", "flavor"),
    "Cohort": ("quotas", "cohort"),
    "Namespace": ("namespace", "name"),
    "Node": ("nodes", "node"),
    "NodeResourceTopology": ("nodes", "node"),
}
_JOB_KINDS = {k.KIND for k in KINDS if issubclass(k, Owner | Group | Workload | Pod) and not issubclass(k, Replicated)}


class _Linked(NamedTuple):
    """The cluster into which links lead. With no Report, a name is no link."""

    cluster: str
    report: Report | None
    scope: Scope


_LINKED: ContextVar[_Linked | None] = ContextVar("linked cluster", default=None)


def url(page: str, /, **params: str | Sequence[str]) -> str:
    """Relative, so that it also works behind a proxy's prefix. Empty parameters are left out.

    It names this viewer's cluster, unless it is given another. A dump or a past moment stays behind then.
    """
    me, linked = viewer(), _LINKED.get()
    params = {"cluster": linked.cluster if linked else me.cluster, **params}
    if params["cluster"] in (me.cluster, [me.cluster]):
        params = {**me.travel, **params, "dump": me.dump_id}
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
    linked = _LINKED.get()
    report, scope = (linked.report, linked.scope) if linked else (viewer().shown, current_scope())
    if linked and report is None:
        return None
    if report and not gate.ask(exists, report, scope, f"Node/{name}" if kind == "NodeResourceTopology" else ref):
        return None
    if kind in _SHOWN_ON:
        page, key = _SHOWN_ON[kind]
        return url(page, **{key: name})
    if kind in ("ClusterQueue", "LocalQueue", "Queue"):
        return url("queues", ref=ref)
    return url("job", ref=ref) if kind in _JOB_KINDS else None


def another_cluster() -> AbstractContextManager[None]:
    """In a lesson or a recording a name is no link, as it would lead to a namesake in the viewer's cluster."""
    return links_into(viewer().cluster, None, viewer().scope)


@contextmanager
def links_into(cluster: str, report: Report | None, scope: Scope) -> Iterator[None]:
    """What is drawn within comes from this cluster's Report, so that is where its names lead."""
    token = _LINKED.set(_Linked(cluster, report, scope))
    try:
        yield
    finally:
        _LINKED.reset(token)
