"""Gives each run of a page its viewer's Scope, and takes the page away when the login ends or a right is withdrawn."""

import streamlit as st

from dashboard.access.door import Door
from dashboard.access.errors import NotSignedIn, Refusal, RightsUnknown
from dashboard.access.visit import Visit
from dashboard.queries.scope import Scope
from dashboard.ui.markup import show
from dashboard.ui.viewer import NO_RIGHTS, Viewer, viewer
from dashboard.ui.widgets import heading, nothing

_POLL_SECONDS = 2
_PATIENCE_SECONDS = 5


def follow_login(door: Door, has_cluster: bool) -> Refusal | None:
    """Returns why this viewer is shown nothing of the cluster, if that is so."""
    me, visit = viewer(), Visit(door, dict(st.context.cookies))
    found = visit.scope_in(me.cluster, _PATIENCE_SECONDS) if has_cluster else visit.refusal or NO_RIGHTS
    scope = found if isinstance(found, Scope) else NO_RIGHTS
    if me.visit and (me.visit.person != visit.person or me.scope & scope != me.scope):
        # Whatever the session has kept was found for another person, or with rights that are gone.
        st.session_state.clear()
        me = st.session_state["viewer"] = Viewer(clusters=me.clusters, cluster=me.cluster, scope=scope)
    me.visit, me.scope = visit, scope
    if door.settings.login:
        st.fragment(_watch, run_every=_POLL_SECONDS)()
    return None if isinstance(found, Scope) else found


def _watch() -> None:
    viewer().confirm_rights()


def refused_page(refusal: Refusal) -> None:
    if isinstance(refusal, NotSignedIn):
        show(heading("Signed out", level=1), nothing("Your login has ended", "Reload this page to sign in again."))
    elif isinstance(refusal, RightsUnknown):
        show(heading("Your rights are not known", level=1), nothing("This page opens by itself", str(refusal)))
    else:
        show(heading("No access", level=1), nothing("There is nothing here that you may see", str(refusal)))


def account_footer() -> None:
    if (visit := viewer().visit) and visit.person:
        with st.container(horizontal=True, horizontal_alignment="right", vertical_alignment="center"):
            st.text(f"Signed in as {visit.person.name}")
            st.button("Sign out", type="tertiary", on_click=st.logout)
