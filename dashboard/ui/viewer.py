"""Which Report one viewer is looking at: the service's newest, one held by a pause, or that of their own dump."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

import streamlit as st

from dashboard.access.visit import Visit
from dashboard.history.finding import OpenHistory, no_history
from dashboard.queries import gate
from dashboard.queries.engine import Report
from dashboard.queries.scope import WHOLE_CLUSTER, Scope
from dashboard.service import Clusters, ServiceState

if TYPE_CHECKING:
    from dashboard.history.store.reader import History

P = ParamSpec("P")
T = TypeVar("T")

PAUSE_KEY = "paused"
_REST_PER_DRAWING_SECOND, _LONGEST_REST = 10, 10
NO_RIGHTS = Scope(frozenset())


@dataclass(slots=True, weakref_slot=True, eq=False)
class Viewer:
    shown: Report | None = None
    current_at: datetime | None = None
    """When the service's Report, as shown, was last known to match its source."""
    clusters: Clusters = field(default_factory=lambda: Clusters({}))
    cluster: str = ""
    """Its name among those. A Viewer belongs to one cluster for life, or to none if the address names none."""
    dump: Report | None = None
    dump_id: str = ""
    """What every address calls the dump."""
    elsewhen: Report | None = None
    """A past moment or the recorded incident, which is shown in place of the present."""
    travel: dict[str, str] = field(default_factory=dict)
    """The parameters that ask for it, which every address keeps."""
    whole_history: OpenHistory = no_history
    kept: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    """By page, the parameters that the menu leads back to."""
    scope: Scope = WHOLE_CLUSTER
    visit: Visit | None = None
    """Whose `scope` it is. The shell renews both at each whole run."""
    drawing: bool = False
    """A whole run has begun. It finishes with its Report, or a busy cluster could restart it for ever."""
    rested_at: float = 0
    """By `time.monotonic`. Until then a new Report does not redraw the page."""
    was_paused: bool = False
    """At its last run. Unlike `paused`, any thread can read it."""
    lost_its_pause: bool = False
    """Its Report had to give way, and the status bar has yet to say so."""

    @property
    def paused(self) -> bool:
        return self.shown is not None and bool(st.session_state.get(PAUSE_KEY))

    def is_behind(self, state: ServiceState) -> bool:
        return self.follows_service and not self.paused and state.report is not self.shown

    def rest_after(self, drawing_seconds: float) -> None:
        """A busy server draws slowly, so its pages refresh less often and leave time for those that people open."""
        self.rested_at = time.monotonic() + min(drawing_seconds * _REST_PER_DRAWING_SECOND, _LONGEST_REST)

    @property
    def follows_service(self) -> bool:
        return self.dump is None and self.elsewhen is None

    def scope_in(self, cluster: str) -> Scope | None:
        """Returns None where this viewer may see nothing. Rights in one cluster say nothing of another."""
        if self.visit is None:
            return self.scope if cluster == self.cluster or not self.scope.is_tenant else None
        self.confirm_rights()
        return found if isinstance(found := self.visit.scope_in(cluster), Scope) else None

    def confirm_rights(self) -> None:
        """A fragment runs without the shell. If the rights have changed, this ends it and runs the whole page."""
        if self.visit and not self.visit.still_holds():
            st.rerun()

    def history(self) -> "History":
        """Returns the history that leads up to what is shown. Raises HistoryError."""
        return self.opener()()

    def opener(self) -> OpenHistory:
        """Returns `history` as it stands, for another thread, which this viewer's next click must not affect."""
        whole, past = self.whole_history, self.elsewhen
        return (lambda: whole().up_to(past.snapshot.now)) if past else whole

    def follow(self, state: ServiceState) -> None:
        self.was_paused = self.paused
        if own := self.elsewhen or self.dump:
            self.shown, self.current_at = own, own.snapshot.now
        elif not self.paused:
            self.shown = state.report
            self.current_at = None if state.age is None else datetime.now(UTC) - state.age


def viewer() -> Viewer:
    """A browser can empty its session at any moment, so a new Viewer has no rights until the shell gives it some."""
    found: Viewer = st.session_state.setdefault("viewer", Viewer(scope=NO_RIGHTS))
    return found


def current_report() -> Report:
    """For pages, which the shell runs only once there is a Report. It is the same for the whole run."""
    if (report := viewer().shown) is None:  # another tab has closed the dump, or this one was disconnected
        st.rerun()
    return report


def current_scope() -> Scope:
    """A viewer's own dump and the recorded incident hold nothing of this cluster's tenants, so all of them is shown."""
    me = viewer()
    me.confirm_rights()
    is_own = me.shown is not None and me.shown is (me.elsewhen if "demo" in me.travel else me.dump)
    return WHOLE_CLUSTER if is_own else me.scope


def ask(query: Callable[Concatenate[Report, Scope, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Puts a query to this viewer's Report, within this viewer's Scope."""
    return gate.ask(query, current_report(), current_scope(), *args, **kwargs)


def ask_history(query: "Callable[Concatenate[History, Scope, P], T]", /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Puts a query to the history that leads up to this viewer's Report. Raises HistoryError."""
    return gate.ask(query, viewer().history(), current_scope(), *args, **kwargs)
