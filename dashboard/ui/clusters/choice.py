"""Ties a session to the cluster that its address names."""

import streamlit as st

from dashboard.service import Clusters, NoSuchCluster
from dashboard.ui.links import link
from dashboard.ui.markup import Html, show, tag
from dashboard.ui.viewer import viewer
from dashboard.ui.widgets import heading, nothing


def follow_cluster(clusters: Clusters) -> NoSuchCluster | None:
    """Returns why the address names none of the clusters, if that is so.

    A browser loads the page afresh for another cluster (`links.js`), which begins a new session. Should one session
    change its cluster all the same, it keeps nothing: no pause, dump, fix search or what-if stack.
    """
    name, refusal = "", None
    try:
        name = clusters.choose(st.query_params.get("cluster"))
    except NoSuchCluster as error:
        refusal = error
    if viewer().clusters and viewer().cluster != name:
        st.session_state.clear()
    viewer().clusters, viewer().cluster = clusters, name
    return refusal


def no_such_cluster(refusal: NoSuchCluster, page: str) -> None:
    clusters = viewer().clusters
    onward = [tag("div", same_view(name, page, f"Open this page in {name or 'that cluster'}")) for name in clusters]
    show(heading("No such cluster", level=1), nothing("The address names another cluster", str(refusal), *onward))


def same_view(cluster: str, page: str, label: str) -> Html:
    """A link to what the address asks for, in this cluster."""
    params = {key: st.query_params.get_all(key) for key in st.query_params}
    return link(label, page, **params | {"cluster": cluster})
