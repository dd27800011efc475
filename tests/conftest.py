"""Fixtures for the whole suite, and the rule that CI skips nothing."""

import gc
import os
import shutil
from contextlib import ExitStack
from functools import cache

import pytest


def pytest_addoption(parser):
    parser.addoption("--every-tenant", action="store_true", help="Walk the pages as each tenant of each recording.")


def pytest_sessionfinish():
    """Pytest collects garbage five times on its way out, which takes seconds with every cached recording to walk."""
    gc.freeze()


def _refuse_skip(report):
    """CI installs every tool, so a skip there means that a test silently did not run."""
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"A skip is a failure in CI. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _refuse_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _refuse_skip((yield))


@pytest.fixture(scope="session", autouse=True)
def _no_history_of_the_user(tmp_path_factory):
    """No test, and no program that one starts, reads or writes the user's history. Tests of history name their own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.setenv("QUEUELENS_HISTORY", "off")
        yield


@pytest.fixture(scope="module", autouse=True)
def _earlier_modules_are_not_collected():
    """The service collects garbage after each pass, which takes seconds with every cached recording to walk."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture(scope="module")
def chromium():
    """Per module, because Playwright holds the thread's event loop for as long as it runs."""
    from playwright.sync_api import expect, sync_playwright

    from tests.support.browser import PATIENCE_MS, launch

    path = shutil.which("chromium-headless-shell") or shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield launch(playwright, path)


@pytest.fixture
def tab(chromium):
    """A 1280×720 Playwright page. The test fails if it throws a script error or asks for anything off loopback."""
    from tests.support.browser import new_tab

    with new_tab(chromium) as page:
        yield page


@pytest.fixture
def serve(chromium):
    """`serve("--from", path)` starts the real command and returns its address."""
    from tests.support.browser import served

    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(served(*args, **options))


@pytest.fixture(scope="session")
def _demo_server():
    from tests.support.browser import served

    with ExitStack() as stack:
        yield cache(lambda: stack.enter_context(served("--demo")))


@pytest.fixture
def demo(chromium, _demo_server):
    """The address of one shared `queuelens serve --demo`, started only where there is a browser."""
    return _demo_server()
