"""The menu, the search box and the status bar."""

import re

from playwright.sync_api import expect

from tests.support.browser import drawn, follow, served_as_live, visit
from tests.support.recordings import FAULTS, dump_path


def test_the_bar_stops_saying_live_when_queuelens_stops(tab):
    with served_as_live({"east": dump_path("volcano/tutorial-queue-never-made")}) as url:
        visit(tab, url)
        expect(tab.get_by_text("up to date")).to_be_visible()
        expect(tab.get_by_text("Disconnected")).to_be_hidden()
        expect(tab.get_by_text("Not updating")).to_be_hidden()
        # A server that hangs keeps its connection, and then nothing restarts this animation.
        finish = "e => { e.getAnimations()[0].finish(); return getComputedStyle(e).visibility }"
        assert tab.locator(".ql-silent").evaluate(finish) == "visible"
        expect(tab.get_by_text("Not updating")).to_be_hidden()
    expect(tab.get_by_text("Disconnected")).to_be_visible()
    expect(tab.get_by_text("up to date")).to_be_hidden()


def menu(tab, title):
    tab.get_by_role("navigation", name="Pages", exact=True).get_by_role("link", name=title).click()


def test_the_menu_opens_a_page_without_an_old_filter(demo, tab):
    visit(tab, demo)
    tab.get_by_role("link", name=re.compile(r"^\d+ pending$")).first.click()
    expect(tab.get_by_text(re.compile(r"\d+ of 18 pending jobs"))).to_be_visible()
    tab.go_back()
    expect(tab.get_by_text("Pending jobs by root cause")).to_be_visible()
    menu(tab, "Jobs")
    expect(tab.get_by_text("18 pending jobs", exact=True)).to_be_visible()
    assert tab.url == f"{demo}/jobs"


def test_the_menu_leads_back_to_the_stacked_changes(demo, tab):
    visit(tab, f"{demo}/job?ref=fold-benchmark")
    tab.get_by_role("link", name="Try in What-if").first.click()
    expect(tab.locator("h1")).to_have_text("What-if")
    expect(tab.get_by_text("fold-benchmark").first).to_be_visible()
    drawn(tab)
    menu(tab, "Quotas")
    expect(tab.locator("h1")).to_have_text("Quotas")
    menu(tab, "What-if")
    expect(tab.locator("h1")).to_have_text("What-if")
    expect(tab.get_by_text("fold-benchmark").first).to_be_visible()


def test_a_pasted_pod_name_leads_to_its_job_from_any_page(demo, tab):
    visit(tab, f"{demo}/findings")
    tab.get_by_placeholder("Find anything by name").fill("pod/Crash-fem-zmcqn ")
    tab.keyboard.press("Enter")
    tab.get_by_role("link", name="simulation/crash-fem").click()
    expect(tab.locator("h1")).to_have_text("simulation/crash-fem")


def test_a_search_on_a_later_page_and_its_order_reopen_from_the_address(serve, tab):
    url = serve("--from", FAULTS / "148-pending-jobs.json.gz")
    names = tab.locator('td[data-column="job"] > div:first-child')
    visit(tab, f"{url}/jobs")
    tab.get_by_label("Page 2").click()
    expect(tab.get_by_text("51 to 100 of 148")).to_be_visible()
    wanted = names.first.inner_text()[:-1]
    tab.get_by_placeholder("Job, pod or words").press_sequentially(wanted, delay=30)
    expect(tab).to_have_url(f"{url}/jobs?q={wanted}")
    tab.locator("thead").get_by_role("link", name="Age").click()
    expect(tab.locator('th[aria-sort="descending"]')).to_have_text("Age")
    drawn(tab)
    shown = names.all_inner_texts()
    assert shown and all(wanted in name for name in shown)
    visit(tab, tab.url)
    expect(names).to_have_text(shown)


def test_a_link_keeps_a_parameter_that_the_last_page_filters_by(demo, tab):
    visit(tab, f"{demo}/jobs?state=running&q=feed-ranker")
    tab.get_by_role("link", name="h100-01").click()
    expect(tab.locator("h1")).to_contain_text("h100-01")
    tab.go_back()
    expect(tab.get_by_text("1 of 41 running jobs")).to_be_visible()
    follow(tab, "/findings?q=launcher")
    expect(tab.get_by_placeholder("Object or words")).to_have_value("launcher")
