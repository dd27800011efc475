"""Names and messages appear as typed, and do nothing."""

import csv
from urllib.parse import quote

from playwright.sync_api import expect

from tests.support.browser import follow, visit
from tests.support.cli import saved
from tests.support.hostile import AS_SHOWN, NAME, NAME_AS_SHOWN, hostile_objects
from tests.support.pages import PAGES

LIVE = 'img[src="x"], img[src*="evil"], a[href^="https://evil"], a[href^="evil"], .katex, strong:text-is("y")'


def test_in_pages_charts_the_csv_and_the_summary(tab, serve, tmp_path):
    url = serve("--from", saved(tmp_path, *hostile_objects(), name="**y** <b>x<b>.json"))
    visit(tab, url)
    for page in PAGES:
        follow(tab, f"/{page.removeprefix('overview')}")
        expect(tab.locator(LIVE)).to_have_count(0)
        expect(tab.get_by_text("**y** <b>x<b>.json")).to_be_visible()

    visit(tab, url)
    expect(tab.locator(".ytick text")).to_have_text([NAME_AS_SHOWN])
    tab.get_by_role("link", name=f"team/{NAME_AS_SHOWN}").first.click()
    expect(tab.locator("h1")).to_have_text(f"team/{NAME_AS_SHOWN}")
    expect(tab.locator(".ql-quote")).to_have_text(AS_SHOWN)
    tab.get_by_text("Summary for the incident channel").click()
    expect(tab.locator(".st-key-summary code")).to_contain_text(f"`` team/{NAME_AS_SHOWN} ``")
    expect(tab.locator(LIVE)).to_have_count(0)

    visit(tab, f"{url}/job?ref={quote(NAME + '?')}")
    expect(tab.get_by_text(f"{NAME_AS_SHOWN}? is not in the data")).to_be_visible()

    visit(tab, f"{url}/jobs")
    with tab.expect_download() as download:
        tab.get_by_role("button", name="CSV").click()
    (row,) = csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines())
    assert (row["job"], row["queue"]) == (f"'{NAME_AS_SHOWN}", f"'{AS_SHOWN}")
