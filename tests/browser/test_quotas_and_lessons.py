"""The Quotas and Learn pages in a real browser."""

import re

from playwright.sync_api import expect

from tests.support.browser import drawn, visit
from tests.support.build import namespace, node
from tests.support.cli import saved
from tests.support.hostile import TEXT
from tests.support.kueue import cluster_queue, flavor

TREE = ".ql-tree"


def in_tree(tab, text):
    return tab.locator(f"{TREE} :is(th, td[data-column]) > *").filter(has_text=re.compile(f"^{re.escape(text)}$"))


def test_who_is_borrowing_in_a_cohort_is_three_clicks_from_the_overview(demo, tab):
    visit(tab, demo)
    tab.get_by_role("link", name="Quotas").click()
    expect(tab.get_by_text("vision borrows 16 GPUs on flavor h100")).to_be_in_viewport()
    tab.get_by_role("link", name="a100").first.click()
    expect(in_tree(tab, "speech")).to_be_visible()
    in_tree(tab, "research").click()
    expect(tab.get_by_text("vision (3) and speech (2)")).to_be_in_viewport()


def test_a_number_opens_its_derivation_without_a_reload_and_the_address_reopens_it(demo, tab):
    visit(tab, f"{demo}/quotas?flavor=l4")
    tab.evaluate("window.stayed = true")
    in_tree(tab, "22").click()
    reason = tab.locator(".ql-reason[aria-current]")
    expect(reason).to_contain_text("4 own + 2 from inference + 16 from Cohort product itself = 22 GPUs")
    assert tab.evaluate("window.stayed")
    visit(tab, tab.url)
    expect(reason).to_contain_text("= 22 GPUs")


def test_the_lesson_behind_a_finding_is_answered_three_clicks_from_the_overview(demo, tab):
    visit(tab, demo)
    tab.get_by_role("link", name="Findings").first.click()
    tab.locator(".ql-card", has_text="config/cohort-quota-is-additive").get_by_role("link", name="Learn why").click()
    expect(tab.locator("h1")).to_have_text("A Cohort's quota adds")
    tab.get_by_role("link", name="4", exact=True).click()
    expect(tab.get_by_text("No: it is 8")).to_be_visible()


def test_a_slider_is_in_the_address_and_a_link_resets_it(demo, tab):
    visit(tab, f"{demo}/learn?lesson=cohort-quota-adds&guess=8")
    tab.get_by_role("slider").first.press("ArrowLeft")
    expect(tab.get_by_text("team-a runs 7 of")).to_be_visible()
    expect(tab).to_have_url(re.compile("org=3"))
    visit(tab, tab.url)
    expect(tab.get_by_text("team-a runs 7 of")).to_be_visible()
    tab.get_by_role("slider").first.press("ArrowLeft")
    expect(tab.get_by_text("team-a runs 6 of")).to_be_visible()
    tab.get_by_role("link", name="Reset the sliders").click()
    expect(tab.get_by_text("team-a runs 8 of")).to_be_visible()


def test_another_queue_of_my_cohort_asks_again_and_back_returns(demo, tab):
    visit(tab, f"{demo}/learn?lesson=my-cohort&queue=vision&guess=skip")
    tab.get_by_role("combobox", name="Queue").fill("speech")
    tab.get_by_role("option", name="speech").click()
    expect(tab.get_by_text("how much could speech get?")).to_be_visible()
    expect(tab.get_by_role("slider")).to_have_count(0)
    drawn(tab)
    tab.go_back()
    expect(tab.get_by_text("vision can get")).to_be_visible()


def test_hostile_queue_names_stay_text_in_the_tree(tab, serve, tmp_path):
    names = ("<b>$x$</b> **y**", "<a href='//e'>a</a>", "%{x} &amp;")
    queues = [cluster_queue(name, 4, TEXT) for name in names]
    url = serve("--from", saved(tmp_path, namespace("kube-system"), flavor(), *queues))
    for view in ("quotas", "learn?lesson=my-cohort&guess=skip"):
        visit(tab, f"{url}/{view}")
        for name in names:
            expect(in_tree(tab, name)).to_have_count(1)
        targets = tab.locator(f"{TREE} a").evaluate_all("links => links.map(a => a.getAttribute('href'))")
        assert all(target.startswith("./quotas?") for target in targets)
        assert tab.locator(".ql-block a").evaluate_all("links => links.every(a => a.host === location.host)")
        expect(tab.locator('img[src="x"], .katex')).to_have_count(0)


def test_a_search_on_a_later_page_of_queues_or_nodes_reopens_from_the_address(tab, serve, tmp_path):
    objects = [each for n in range(30) for each in (cluster_queue(f"item-{n:02}", 1), node(f"item-{n:02}", cpu=1))]
    url = serve("--from", saved(tmp_path, namespace("kube-system"), flavor(), *objects))
    for page, rows in (("quotas", f"{TREE} tbody th"), ("nodes", 'td[data-column="node"]')):
        visit(tab, f"{url}/{page}?page=2")
        tab.locator(".st-key-q input").fill("item-07")
        expect(tab).to_have_url(re.compile(r"\?q=item-07$"))
        visit(tab, tab.url)
        expect(tab.locator(rows)).to_have_text(["item-07"])
