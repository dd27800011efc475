"""What viewers' dumps cost the server."""

import shutil
import time
from collections.abc import Iterator

from playwright.sync_api import Page, sync_playwright

from benchmarks.bench import QUEUELENS, Bench
from benchmarks.figure import Figure
from benchmarks.site import dashboard
from tests.support.browser import launch, visit

_BUDGET_MIB, _VIEWERS = 1024, 5
_PATIENCE_MS = 180_000


def uploads(bench: Bench) -> Iterator[Figure]:
    """Five viewers each upload a snapshot of a large cluster, against the budget of a 4 GiB container."""
    saved = bench.folder / "upload.json.gz"
    bench.run([QUEUELENS, "snapshot", "--from", bench.dump("large").path, saved])
    settings = {"QUEUELENS_UPLOAD_MEMORY": f"{_BUDGET_MIB}Mi", "QUEUELENS_WORKER_MEMORY": "1Gi"}
    with dashboard(bench, "--demo", **settings) as server, sync_playwright() as playwright:
        browser = launch(playwright, shutil.which("chromium"))
        tabs = [browser.new_page() for _ in range(_VIEWERS)]
        for tab in tabs:
            visit(tab, server.url)
        before = server.memory_mib()
        outcomes = {tab: _upload(tab, str(saved)) for tab in tabs}
        opened = [tab for tab, (is_open, _) in outcomes.items() if is_open]
        yield Figure("held by all", server.memory_mib() - before, "MiB", _BUDGET_MIB, f"{len(opened)} were opened")
        for name, wanted in (("opening", True), ("refusal", False)):
            if waits := [seconds for is_open, seconds in outcomes.values() if is_open is wanted]:
                yield Figure(f"the slowest {name}", max(waits), "s")
        for tab in opened:
            tab.get_by_role("button", name="Close the dump").click()
            tab.get_by_text("Demo data").wait_for()
        yield Figure("held once all are closed", server.memory_mib() - before, "MiB", _BUDGET_MIB / 4)


def _upload(tab: Page, path: str) -> tuple[bool, float]:
    """Returns whether the dump was opened, and the seconds until its first page or its refusal."""
    tab.get_by_role("button", name="Open a dump").click()
    tab.locator('input[type="file"]').set_input_files(path)
    tab.get_by_role("button", name="Remove upload.json.gz").wait_for()
    started, opened = time.perf_counter(), tab.get_by_text("Your dump")
    tab.get_by_role("button", name="Read it").click()
    opened.or_(tab.get_by_text("that all share, and")).wait_for(timeout=_PATIENCE_MS)
    tab.locator('[data-test-script-state="notRunning"]').wait_for(timeout=_PATIENCE_MS)
    return opened.is_visible(), time.perf_counter() - started
