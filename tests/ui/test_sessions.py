"""A session that has ended keeps neither a Report nor its files."""

from types import SimpleNamespace
from weakref import WeakKeyDictionary

from dashboard.diagnosis.report import analyse
from dashboard.ui import sessions
from dashboard.ui.viewer import Viewer
from tests.support.build import listing, node


def test_a_pause_and_the_files_last_only_while_the_browser_can_return(monkeypatch):
    report, removed, clock = object(), [], [0]
    here, left, paused = Viewer(report), Viewer(report), Viewer(report, was_paused=True)
    server = SimpleNamespace(
        is_active_session="here".__eq__, uploaded_file_mgr=SimpleNamespace(remove_session_files=removed.append)
    )
    monkeypatch.setattr(sessions, "runtime", SimpleNamespace(exists=lambda: True, get_instance=lambda: server))
    monkeypatch.setattr(sessions, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    monkeypatch.setattr(sessions, "_sessions", WeakKeyDictionary({here: "here", left: "left", paused: "paused"}))

    sessions.release_the_departed()
    assert (here.shown, left.shown, paused.shown, removed) == (report, None, report, [])
    clock[0] = 121
    sessions.release_the_departed()
    assert (here.shown, paused.shown, removed) == (report, None, ["left", "paused"])


def test_pauses_and_past_moments_hold_twenty_reports_and_the_longest_untouched_give_way(monkeypatch):
    reports = [analyse(listing(node("n"))) for _ in range(23)]
    live, past = Viewer(reports[0]), Viewer(reports[1], elsewhen=reports[1])
    clicked, untouched, *others = (Viewer(report, was_paused=True) for report in (*reports[2:], reports[-1]))
    monkeypatch.setattr(sessions, "_sessions", WeakKeyDictionary())
    monkeypatch.setattr(sessions, "get_script_run_ctx", lambda: SimpleNamespace(session_id=""))
    for me in (live, past, clicked, untouched, *others, clicked):
        sessions.attend(me)

    sessions.release_the_excess()
    assert (past.shown, past.elsewhen, past.lost_its_pause) == (None, None, False)
    assert (untouched.shown, untouched.lost_its_pause) == (None, True)
    assert all(me.shown and not me.lost_its_pause for me in (live, clicked, *others))
