"""A session that has ended keeps neither a Report nor its files."""

from types import SimpleNamespace
from weakref import WeakKeyDictionary

from dashboard.ui import sessions
from dashboard.ui.viewer import Viewer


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
