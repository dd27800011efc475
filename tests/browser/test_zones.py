"""The Nodes and NUMA page in a real browser."""

from playwright.sync_api import expect

from tests.support.browser import visit


def test_the_fullest_numa_zone_is_two_clicks_from_the_overview(demo, tab):
    visit(tab, demo)
    tab.get_by_role("link", name="Nodes", exact=True).click()
    tile = tab.locator(".ql-tile", has_text="Fullest NUMA zone")
    expect(tile).to_contain_text("100%")
    tile.get_by_role("link", name="l40s-03").click()
    expect(tab.locator("h1")).to_have_text("l40s-03")
    expect(tab.locator(".ql-card", has_text="NUMA zone node-2")).to_contain_text("2 of 2 GPUs")
