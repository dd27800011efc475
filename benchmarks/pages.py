"""The dashboard's pages, from the real server."""

import shutil
import time
from collections import Counter
from collections.abc import Iterator
from statistics import median, quantiles

from playwright.sync_api import Page, sync_playwright

from benchmarks.bench import Bench
from benchmarks.churn import Churn
from benchmarks.figure import Figure
from benchmarks.site import Site, dashboard, live_site
from benchmarks.viewer import addresses, browsing, connected
from tests.support.browser import drawn, launch, new_tab, visit

_VIEWING_SECONDS = 60
_JOB_LISTS = [
    f"jobs?state=all{more}"
    for more in ("", "&sort=job", "&sort=-requests", "&sort=-waited", "&queue=team-0001", "&q=team-00", "&q=0001")
]

# Follows an address as our links do. Drawn is when the run has ended, no placeholder is left and a frame is painted.
_TIME_TO_DRAW = """async address => {
  const frame = () => new Promise(requestAnimationFrame);
  const app = document.querySelector("[data-test-script-state]");
  const ran = new Promise(done => new MutationObserver(() => app.dataset.testScriptState == "notRunning" && done())
    .observe(app, {attributeFilter: ["data-test-script-state"]}));
  const started = performance.now();
  history.pushState(null, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
  await Promise.race([ran, new Promise((_, fail) => setTimeout(fail, 60000, `${address} was not drawn`))]);
  const unfinished = '[data-testid="stSkeleton"], [data-testid="stPlotlyChart"]:not(:has(.main-svg))';
  do await frame(); while (document.querySelector(unfinished) && performance.now() - started < 60000);
  await frame();
  return (performance.now() - started) / 1000;
}"""


def pages(bench: Bench) -> Iterator[Figure]:
    """Each page of a large cluster: the time from a click until Chromium has drawn it, and the bytes sent."""
    dump = bench.dump("large")
    views = addresses(dump.causes)
    with dashboard(bench, "--from", dump.path) as server:
        yield from drawing(bench, server.url, views, most_at_first=1)
        for view in views:
            with connected(server.url) as viewer:
                yield Figure(f"/{view}: sent", viewer.open(view) / 1e6, "MB", 1)


def jobs(bench: Bench) -> Iterator[Figure]:
    """The list of all jobs of a large cluster, sorted and filtered."""
    with dashboard(bench, "--from", bench.dump("large").path) as server:
        yield from drawing(bench, server.url, _JOB_LISTS, most_at_first=None)


def busy(bench: Bench) -> Iterator[Figure]:
    """The same pages of a live large cluster under churn, beside its analysis and the searches for fixes."""
    with (
        live_site(bench, "large") as site,
        dashboard(bench, "--kubeconfig", site.account.kubeconfig) as server,
        Churn(site).running() as churn,
    ):
        yield from drawing(bench, server.url, addresses(site.causes), most_at_first=1, most=0.5)
    yield churn.rate()


def viewers(bench: Bench) -> Iterator[Figure]:
    """Twenty viewers against one, on a typical cluster under churn."""
    with (
        live_site(bench, "typical") as site,
        dashboard(bench, "--kubeconfig", site.account.kubeconfig) as server,
        Churn(site).running() as churn,
    ):
        with connected(server.url) as viewer:
            for view in addresses(site.causes):
                viewer.open(view)
        (one, alone), (twenty, waits) = (_viewed(site, server.url, count) for count in (1, 20))
    yield Figure("API requests beyond one viewer's", twenty - one, "", 0, f"{twenty} against {one}")
    detail = f"median {median(waits):.2f} s of {len(waits)} pages; one viewer's is {median(alone):.2f} s"
    yield Figure("a page, at the 95th percentile", quantiles(waits, n=20)[-1], "s", 2, detail)
    yield churn.rate()


def drawing(bench: Bench, url: str, views: list[str], most_at_first: float | None, most: float = 1) -> Iterator[Figure]:
    """At a first visit the browser is still loading scripts, on the same cores as the server and the cluster."""
    with sync_playwright() as playwright, new_tab(launch(playwright, shutil.which("chromium"))) as tab:
        visit(tab, url)
        first, *later = ([_draw(tab, view) for view in views] for _ in range(bench.runs + 1))
    for view, seconds in zip(views, zip(*later, strict=True), strict=True):
        yield Figure(f"/{view}: draw", median(seconds), "s", most, f"the slowest took {max(seconds):.2f} s")
    seconds_at_first, slowest = max(zip(first, views, strict=True))
    yield Figure("the slowest first visit", seconds_at_first, "s", most_at_first, f"/{slowest}")


def _draw(tab: Page, view: str) -> float:
    seconds: float = tab.evaluate(_TIME_TO_DRAW, f"/{view}")
    drawn(tab)
    return seconds


def _viewed(site: Site, url: str, viewers: int) -> tuple[int, list[float]]:
    before = _requests(site)
    with browsing(url, site.causes, viewers) as waits:
        time.sleep(_VIEWING_SECONDS)
    return _requests(site) - before, waits


def _requests(site: Site) -> int:
    """Lists, gets and open watches, by the audit log. Discovery and a watch's renewal run on timers with jitter."""
    ours = (event for event in site.cluster.server.audit_log() if event["user"].get("username") == site.account.user)
    stages = Counter((event["verb"], event["stage"]) for event in ours if "objectRef" in event)
    received = sum(count for (_, stage), count in stages.items() if stage == "RequestReceived")
    return received - stages["watch", "ResponseComplete"]
