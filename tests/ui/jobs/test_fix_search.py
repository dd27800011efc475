"""A slow search for fixes holds nothing else up."""

import threading
from concurrent.futures import wait

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.queries import fixes
from dashboard.ui.jobs import fix_search
from dashboard.ui.viewer import Viewer
from dashboard.whatif.fixes.fix import Fix
from tests.support.build import listing, node, pod
from tests.support.cluster_server import eventually
from tests.support.pages import run_page, text_of


@pytest.fixture
def release(monkeypatch):
    """Lets one search end, and redraws the page."""
    allowed = threading.Semaphore(0)

    def slow(report, job, budget):
        allowed.acquire(timeout=120)
        return (Fix(f"Mend {job.name} among {len(report.verdicts)}."),)

    def release_one(app):
        allowed.release()
        wait([app.session_state["fix search"].result], 120)
        return text_of(app.run())

    monkeypatch.setattr(fixes, "fixes_for", slow)
    monkeypatch.setattr(fix_search, "_REST_PER_BUSY_SECOND", 0)
    return release_one


def cluster(*names):
    return analyse(listing(node("n", cpu=1), *(pod(name, cpu=2) for name in names)))


def test_the_verdict_is_drawn_first_and_earlier_fixes_stay_until_newer_are_found(release):
    app = run_page("job", cluster("a"), await_fixes=False, ref="a")
    assert "Checking fixes" in text_of(app)
    assert "Stuck" in text_of(app)
    assert "Mend a among 1." in release(app)

    app.session_state["viewer"] = Viewer(cluster("a", "b"))
    assert "for the data of 2026-01-01 12:00:00 UTC Mend a among 1." in text_of(app.run())
    assert "shown, never applied Mend a among 2." in release(app)


def test_the_summary_can_be_opened_while_fixes_are_being_checked(release):
    app = run_page("job", cluster("a"), await_fixes=False, ref="a")
    assert not app.code
    app.session_state["summary"] = True
    assert "team/a" in app.run().code[0].value
    release(app)


def test_another_jobs_fixes_are_never_shown(release):
    app = run_page("job", cluster("a", "b"), await_fixes=False, ref="a")
    release(app)
    app.query_params["ref"] = "b"
    assert "Mend" not in text_of(app.run())
    assert "Mend b" in release(app)


def test_searches_take_turns_and_one_that_its_viewer_has_left_is_dropped(release):
    report = cluster("a", "b", "c")
    first = run_page("job", report, await_fixes=False, ref="a")
    eventually(first.session_state["fix search"].result.running)
    second = run_page("job", report, await_fixes=False, ref="b")
    left = second.session_state["fix search"]
    second.query_params["ref"] = "c"
    second.run()
    assert left.result.cancelled()
    assert "Mend a" in release(first)
    assert "Mend c" in release(second)
