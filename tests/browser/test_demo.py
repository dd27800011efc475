"""The demo, in a real browser."""

import csv
import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import drawn, get, new_tab, visit

TOO_LARGE = "Workload/data-eng/job-tokenize-corpus-e8398"


def job_names(tab):
    return tab.locator('td[data-column="job"] > div:first-child')


def test_the_probes_answer(demo):
    assert (get(f"{demo}/healthz"), get(f"{demo}/readyz")) == ("ok\n", "ready\n")


@pytest.mark.parametrize(("theme", "background"), [("light", "rgb(255, 255, 255)"), ("dark", "rgb(16, 20, 27)")])
def test_our_theme_is_served_and_the_source_stays_in_sight(demo, chromium, theme, background):
    with new_tab(chromium, theme) as tab:
        visit(tab, f"{demo}/jobs")
        expect(tab.get_by_test_id("stApp")).to_have_css("background-color", background)
        expect(tab.locator(".st-key-status")).to_have_css("background-color", background)
        job_names(tab).last.scroll_into_view_if_needed()
        expect(tab.locator("h1")).not_to_be_in_viewport()
        expect(tab.get_by_text("Demo data")).to_be_in_viewport()


def test_a_stuck_jobs_fix_is_one_click_from_the_overview(demo, tab):
    visit(tab, demo)
    tab.get_by_role("link", name="ranking/coldstart-eval").first.click()
    expect(tab.locator("h1")).to_have_text("ranking/coldstart-eval")
    expect(tab.get_by_test_id("stCode").filter(has_text="kubectl").first).to_contain_text("training")
    tab.go_back()
    expect(tab.get_by_text("Pending jobs by root cause")).to_be_visible()


def test_filters_and_the_selection_reopen_from_the_address(demo, tab):
    visit(tab, f"{demo}/jobs")
    tab.get_by_role("combobox", name="Namespace").fill("data-eng")
    tab.get_by_role("option", name="data-eng").click()
    tab.keyboard.press("Escape")
    tab.get_by_placeholder("Job, pod or words").fill("tokenize")
    expect(job_names(tab)).to_have_text(["tokenize-corpus"])
    tab.get_by_label("Select data-eng/tokenize-corpus").click()
    expect(tab.locator('tr:has([aria-expanded="true"])')).to_have_count(1)

    visit(tab, tab.url)
    expect(job_names(tab)).to_have_text(["tokenize-corpus"])
    expect(tab.locator('tr:has([aria-expanded="true"])')).to_contain_text("maximum capacity (8)")
    assert "namespace=data-eng" in tab.url


def test_a_link_sets_its_own_filters_and_no_earlier_ones(demo, tab):
    visit(tab, f"{demo}/jobs?namespace=llm")
    tab.get_by_role("link", name="Overview").click()
    tab.get_by_role("link", name=re.compile(r"^\d+ stuck$")).click()
    expect(job_names(tab).filter(has_text="tokenize-corpus")).to_have_count(1)
    drawn(tab)
    expect(job_names(tab).filter(has_text="pretrain-30b")).to_have_count(0)


def test_the_csv_holds_what_the_filters_leave(demo, tab):
    visit(tab, f"{demo}/jobs?q=tokenize-corpus")
    with tab.expect_download() as download:
        tab.get_by_role("button", name="CSV").click()
    rows = csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines())
    assert [(row["ref"], row["cause"], row["outlook"]) for row in rows] == [
        (TOO_LARGE, "kueue/exceeds-max-quota", "stuck")
    ]
