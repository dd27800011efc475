"""An open page follows a real API server, and leaves alone what its viewer is doing."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from dashboard.model.core import Node
from dashboard.ui.whatif.address import written
from dashboard.whatif.stack.changes import Drain
from tests.support.browser import follow, visit
from tests.support.build import condition, namespace, node, pod
from tests.support.cluster import rules_without
from tests.support.kueue import cluster_queue, flavor


def too_large(name):
    return pod(name, cpu=64, status={"conditions": [condition("PodScheduled", "False", "Unschedulable")]})


@pytest.fixture
def url(cluster, serve):
    cluster.restore([namespace("team"), node("n1", cpu=4), too_large("m-middle"), too_large("z-last")])
    return serve("--kubeconfig", cluster.account().kubeconfig)


def test_the_same_job_stays_selected_while_jobs_come_and_go_above_it(cluster, url, tab):
    rows, selected = tab.locator("tbody tr:has(.ql-select)"), tab.locator('tr:has([aria-expanded="true"])')
    visit(tab, f"{url}/jobs?order=Name")
    rows.filter(has_text="z-last").locator("td").last.click()
    expect(selected).to_contain_text("z-last")

    cluster.restore([too_large("a-first"), too_large("b-second")])
    expect(rows).to_contain_text(["a-first", "b-second", "m-middle", "z-last"])
    expect(selected).to_contain_text("z-last")

    cluster.delete(too_large("m-middle"))
    expect(rows).to_have_count(3)
    expect(selected).to_contain_text("z-last")

    cluster.delete(too_large("z-last"))
    expect(tab.get_by_text("It is gone from the data")).to_be_visible()
    expect(selected).to_have_count(0)


def test_a_refresh_does_not_eat_typing(cluster, url, tab):
    visit(tab, f"{url}/jobs")
    half_typed = tab.get_by_role("combobox", name="Namespace")
    half_typed.press_sequentially("te")
    cluster.restore([too_large("a-first")])
    expect(tab.get_by_text("3 pending jobs")).to_be_visible()
    expect(half_typed).to_have_value("te")
    expect(half_typed).to_be_focused()


def test_a_pause_holds_the_page_across_links_until_it_ends(cluster, url, tab):
    visit(tab, f"{url}/jobs")
    tab.get_by_text("Pause", exact=True).click()
    expect(tab.get_by_text("Paused")).to_be_visible()
    cluster.delete(too_large("z-last"))
    other_viewer = tab.context.new_page()
    visit(other_viewer, f"{url}/jobs")
    expect(other_viewer.get_by_text("1 pending job")).to_be_visible()

    tab.get_by_role("link", name="z-last", exact=True).click()
    expect(tab.locator("h1")).to_have_text("team/z-last")
    tab.get_by_text("Pause", exact=True).click()
    expect(tab.locator("h1")).to_have_text("No such job")


def test_a_changed_quota_reaches_the_open_page(cluster, serve, tab):
    objects = cluster.load("quota/additive-full-0.19.2")
    (cohort,) = [o for o in objects if o["kind"] == "Cohort"]
    visit(tab, serve("--kubeconfig", cluster.account().kubeconfig) + "/findings")
    tab.evaluate("window.neverReloaded = true")
    expect(tab.get_by_text("4 of the Cohort itself").first).to_be_visible()
    cohort["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]["nominalQuota"] = "0"
    cluster.patch(cohort, {"spec": cohort["spec"]})
    expect(tab.get_by_text("4 of the Cohort itself")).to_have_count(0)
    assert tab.evaluate("window.neverReloaded")


def test_quotas_nodes_and_what_if_get_new_figures_and_keep_what_was_chosen(cluster, serve, tab):
    queue = cluster_queue("research", 4)
    cluster.restore([namespace("team"), flavor(), queue, node("n1", cpu=4), node("other", cpu=4), too_large("big")])
    url = serve("--kubeconfig", cluster.account().kubeconfig)

    visit(tab, f"{url}/quotas?queue=research&number=ceiling")
    tab.evaluate("window.neverReloaded = true")
    opened = tab.locator(".ql-reason[aria-current]")
    expect(opened).to_contain_text(re.compile("Ceiling.*= 4 "))
    cluster.patch(queue, {"spec": cluster_queue("research", 7)["spec"]})
    expect(opened).to_contain_text(re.compile("Ceiling.*= 7 "))

    follow(tab, "/nodes?sort=-node")
    search, nodes = tab.locator(".st-key-q input"), tab.locator('td[data-column="node"] a')
    search.fill("n1")
    expect(nodes).to_have_text(["n1"])
    cluster.restore([node("n10", cpu=4)])
    expect(nodes).to_have_text(["n10", "n1"])
    expect(search).to_be_focused()

    follow(tab, "/whatif?" + urlencode({"kind": "Manifests", "change": written([Drain(("other",))])}, doseq=True))
    tab.get_by_label("A new job").press_sequentially("kind: Jo")
    expect(tab.locator(".ql-banner")).to_contain_text("No job")
    cluster.restore([pod("small", cpu=1, on="other")])
    expect(tab.locator(".ql-banner")).to_contain_text("team/small")
    tab.keyboard.type("b")
    expect(tab.get_by_label("A new job")).to_have_value("kind: Job")
    assert tab.evaluate("window.neverReloaded")


@pytest.mark.parametrize(
    ("rights", "said"),
    [({"rules": rules_without(Node)}, r"Forbidden\s*Nodes"), ({"namespace": "team"}, r"Partial\s*Pods")],
    ids=["no Nodes", "one namespace"],
)
def test_the_page_says_what_it_could_not_read_and_gives_no_verdict_that_needs_it(cluster, serve, tab, rights, said):
    cluster.restore([namespace("team"), node("n1", cpu=4), too_large("big")])
    visit(tab, serve("--kubeconfig", cluster.account(**rights).kubeconfig) + "/job?ref=Pod/team/big")
    expect(tab.locator(".st-key-status")).to_contain_text(re.compile(said))
    expect(tab.get_by_role("status").filter(has_text="Cannot tell")).to_contain_text("Node")
