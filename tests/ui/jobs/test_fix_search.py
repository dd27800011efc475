"""A slow search for fixes holds nothing else up."""

import multiprocessing
import os
from dataclasses import replace

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.queries import fixes
from dashboard.service.workers import Pool, pool
from dashboard.ui import apart
from dashboard.ui.viewer import Viewer
from dashboard.whatif.fixes.fix import Fix
from tests.support.build import listing, node, pod
from tests.support.cluster_server import eventually
from tests.support.pages import run_page, text_of


@pytest.fixture
def release(monkeypatch):
    """Lets the search for one job end, and redraws the page until it shows the result. There is one worker."""
    allowed = {name: multiprocessing.Semaphore(0) for name in "ab"}
    single = Pool(replace(pool().capacity, workers=1), patience=120)

    def slow(report, job, budget):
        allowed[job.name].acquire(timeout=120)
        return (Fix(f"Mend {job.name} among {len(report.verdicts)}."),)

    def release_one(app, name):
        allowed[name].release()
        eventually(lambda: f"never applied Mend {name}" in text_of(app.run()))
        return text_of(app)

    monkeypatch.setattr(fixes, "fixes_for", slow)
    monkeypatch.setattr(apart, "KEPT_SECONDS", 0)
    monkeypatch.setattr(apart, "pool", lambda: single)
    return release_one


def cluster(*names):
    return analyse(listing(node("n", cpu=1), *(pod(name, cpu=2) for name in names)))


def test_the_verdict_is_drawn_first_and_earlier_fixes_stay_until_newer_are_found(release):
    app = run_page("job", cluster("a"), await_fixes=False, ref="a")
    assert "Checking fixes" in text_of(app)
    assert "Stuck" in text_of(app)
    assert "Mend a among 1." in release(app, "a")

    app.session_state["viewer"] = Viewer(cluster("a", "b"))
    assert "for the data of 2026-01-01 12:00:00 UTC Mend a among 1." in text_of(app.run())
    assert "shown, never applied Mend a among 2." in release(app, "a")


def test_the_summary_can_be_opened_while_fixes_are_being_checked(release):
    app = run_page("job", cluster("a"), await_fixes=False, ref="a")
    assert not app.code
    app.session_state["summary"] = True
    assert "team/a" in app.run().code[0].value
    release(app, "a")


def test_another_jobs_fixes_are_never_shown(release):
    app = run_page("job", cluster("a", "b"), await_fixes=False, ref="a")
    release(app, "a")
    app.query_params["ref"] = "b"
    assert "Mend" not in text_of(app.run())
    assert "Mend b" in release(app, "b")


def test_a_search_that_its_viewer_has_left_frees_its_worker(release):
    app = run_page("job", cluster("a", "b"), await_fixes=False, ref="a")
    app.query_params["ref"] = "b"
    assert "Mend b" in release(app, "b")


def test_a_search_that_dies_says_so_beside_the_verdict(monkeypatch):
    monkeypatch.setattr(fixes, "fixes_for", lambda *_: os._exit(1))
    text = text_of(run_page("job", cluster("a"), ref="a"))
    assert "Stuck" in text
    assert "The search for fixes did not finish The worker ended without an answer." in text
