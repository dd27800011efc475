"""Every page fits a phone and a laptop, on a server that shows several clusters."""

from contextlib import suppress

from playwright.sync_api import TimeoutError as BrowserTimeout
from playwright.sync_api import expect

from tests.support.browser import follow, new_tab, served_as_live, visit
from tests.support.pages import PAGES
from tests.support.recordings import FAULTS, dump_path

LONG = "gke_research-platform-prod-4821_europe-west4-a_training-a100"
DUMPS = {
    LONG: None,
    "claims": dump_path("dra/six-free-but-two-per-node"),
    "racks": dump_path("topology/slices-do-not-fit-the-racks"),
    "many-queues": FAULTS / "many-queues-two-flavors.json.gz",
}
VIEWS = {
    LONG: [
        *(f"{page}?" for page in PAGES if page not in ("job", "namespace", "search")),
        *("jobs?state=all", "job?ref=pretrain-30b", "job?ref=cfd-wing", "namespace?name=ranking", "search?q=a100"),
        *("quotas?queue=llm", "quotas?view=volcano", "queues?ref=ClusterQueue/llm", "flavors?flavor=h100"),
        *("nodes?node=hpc-01", "nodes?view=fit&fit=gpu=4", "learn?lesson=limits&guess=6"),
        'whatif?change=["queue","sandbox","capability","cpu","24"]',
        "whatif?view=headroom&of=ClusterQueue/search&shape=gpu=1",
        *("changes?demo=incident", "usage?demo=incident", "overview?demo=incident"),
    ],
    "claims": ["nodes?node=h100-1"],
    "racks": ["nodes?view=racks", "job?ref=moe-1"],
    "many-queues": ["quotas?cohort=level-0"],
}
MISFITS = """() => {
  const main = document.querySelector('[data-testid="stMain"]');
  const parts = ".ql-block, .ql-block :not(.ql-unseen), pre, button, button p, label p";
  const shown = [...main.querySelectorAll(parts)].filter(e => e.checkVisibility());
  const cut = e => e.scrollWidth > e.clientWidth + 1 && getComputedStyle(e).overflowX != "visible" && e.innerText;
  const outside = e => e.getBoundingClientRect().right > innerWidth + 1 && e.innerText;
  const tall = [...main.querySelectorAll(".st-key-status")].filter(e => e.offsetHeight > 140);
  return [...[main, ...shown].filter(e => cut(e) || outside(e)), ...tall].map(e => e.innerText.slice(0, 60));
}"""


def misfits_of(tab):
    """A chart takes a moment to follow a change of width."""
    with suppress(BrowserTimeout):
        tab.wait_for_function(f"!({MISFITS})().length", timeout=10_000)
        return []
    return tab.evaluate(MISFITS)


def test_no_page_scrolls_sideways_or_clips_its_text(chromium):
    """The themes differ only in colours, and the other tests use the light one."""
    misfits, widths = {}, [1280, 390]
    with served_as_live(DUMPS) as url, new_tab(chromium, "dark") as tab:
        for cluster, views in VIEWS.items():
            visit(tab, f"{url}/search?cluster={cluster}")
            expect(tab.locator(".ql-source")).to_contain_text(cluster)
            for view in views:
                follow(tab, f"/{view.removeprefix('overview')}&cluster={cluster}")
                for width in widths:
                    tab.set_viewport_size({"width": width, "height": 720})
                    misfits[view, width] = misfits_of(tab)
                widths.reverse()  # which saves a change of width
    assert {key: found for key, found in misfits.items() if found} == {}
