"""The shell, on a service whose state the test sets."""

from dataclasses import replace
from datetime import timedelta
from itertools import chain, repeat
from types import SimpleNamespace

import pytest
from streamlit.testing.v1 import AppTest

from dashboard.diagnosis.report import analyse
from dashboard.history.finding import no_history
from dashboard.model.core import Node
from dashboard.model.pod import Pod
from dashboard.model.snapshot import Coverage, Malformed, Origin, Source, State
from dashboard.service import ServiceState
from dashboard.ui import sessions, viewer
from tests.support.build import listing, node, pod
from tests.support.pages import text_of


def live(*objects, **changes):
    snapshot = replace(listing(node("n"), *objects), source=Source(Origin.CLUSTER, "prod"), **changes)
    return ServiceState(analyse(snapshot), 1, True, timedelta(), False, (), "")


def shell(state):
    def script(service):
        from dashboard.service import Clusters
        from dashboard.ui.shell import run_shell

        run_shell(Clusters({"": service}))

    service = SimpleNamespace(history=no_history, state=lambda: state)
    app = AppTest.from_function(script, args=(service,), default_timeout=120).run()
    assert not app.exception
    return app, service


def test_before_the_first_report_it_says_what_is_wrong():
    app, _ = shell(ServiceState(None, 0, True, None, False, ("Cannot reach prod.",), "Reading pods"))
    assert "Loading Reading pods ✕ Problem Cannot reach prod." in text_of(app)
    assert "No data yet" in text_of(app)


def test_stale_data_gives_its_age():
    assert "Live prod" in text_of(shell(live())[0])
    stale = replace(live(), stale=True, age=timedelta(hours=5))
    assert "Stale prod The data is 5 h" in text_of(shell(stale)[0])


def test_what_could_not_be_read_is_named():
    state = live(kinds={Node: Coverage(State.FORBIDDEN)}, malformed=(Malformed(Pod, "team", "odd", "bad cpu"),))
    shown = text_of(shell(state)[0])
    assert "Forbidden Nodes" in shown
    assert "Unreadable Pod/team/odd" in shown


def test_a_pause_holds_the_report_until_it_ends():
    app, service = shell(live(pod("first")))
    app.toggle[0].set_value(True).run()
    later = live(pod("second"))
    service.state = lambda: later
    assert "team/first" in text_of(app.run())
    assert "Paused prod" in text_of(app)
    assert "team/second" in text_of(app.toggle[0].set_value(False).run())


def test_a_pause_that_has_to_give_way_ends_and_says_so(monkeypatch):
    app, service = shell(live(pod("first")))
    app.toggle[0].set_value(True).run()
    later = live(pod("second"))
    service.state = lambda: later
    monkeypatch.setattr(sessions, "MOST_OBJECTS", 0)
    sessions.release_the_excess()
    shown = text_of(app.run())
    assert "Live prod" in shown
    assert "team/second" in shown
    assert not app.toggle[0].value
    assert "Your pause has ended" in app.toast[0].value


def test_a_page_that_a_newer_report_has_overtaken_does_not_claim_to_be_current():
    app, service = shell(live(pod("first")))
    assert "up to date" in text_of(app)
    states = chain([service.state()], repeat(live(pod("second"))))
    service.state = lambda: next(states)
    shown = text_of(app.run())
    assert "as of 2026-01-01 12:00:00 UTC, refreshing" in shown
    assert "up to date" not in shown


@pytest.mark.parametrize(("drawing", "rest"), [(0.05, 0.5), (0.4, 4), (3, 10)])
def test_a_page_that_was_slow_to_draw_is_refreshed_less_often(monkeypatch, drawing, rest):
    monkeypatch.setattr(viewer, "time", SimpleNamespace(monotonic=lambda: 100))
    me = viewer.Viewer()
    me.rest_after(drawing)
    assert me.rested_at == 100 + rest
