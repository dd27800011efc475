"""The pages of a server with several clusters. `east` and `west` both have a job `team/train`."""

import re
import threading
from concurrent.futures import wait
from dataclasses import replace
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest

from dashboard.queries.scope import Scope
from dashboard.queries.search import search
from dashboard.sources.files import read_files
from dashboard.ui.viewer import Viewer
from tests.support.build import condition, listing, namespace, node, pod
from tests.support.clusters import DOWN, clusters_of, live_state, open_in_shell
from tests.support.pages import PAGES, links_of, text_of
from tests.support.recordings import FAULTS


def too_large(name, **options):
    return pod(name, cpu=64, status={"conditions": [condition("PodScheduled", "False", "Unschedulable")]}, **options)


def state(name, *objects):
    return live_state(name, listing(namespace("team"), node(f"{name}-node", cpu=4), *objects))


EAST = state("east", too_large("train"))
WEST = state("west", too_large("train"), too_large("train-too"))
BOTH = clusters_of(east=EAST, west=WEST)


def clusters_linked(app):
    return [parse_qs(urlsplit(href).query).get("cluster", [""])[0] for href in links_of(app)]


@pytest.mark.parametrize("page", ["overview", "clusters"])
def test_the_fleet_page_has_the_worst_first(page):
    stale = replace(state("old"), stale=True, age=timedelta(minutes=7), problems=("It went away.",))
    text = text_of(open_in_shell(clusters_of(calm=state("calm"), east=EAST, west=WEST, old=stale, gone=DOWN), page))
    rows = [
        "gone ✕ No data Cannot reach the API server. – – –",
        "old ▲ Stale The data is 7 min old . It went away.",
        "west ✕ Stuck 2 jobs are stuck 2 2 0",
        "east ✕ Stuck 1 job is stuck 1 1 0",
        "calm ✓ Healthy No job is pending 0 0 0",
    ]
    places = [text.find(row) for row in rows]
    assert min(places) > 0, text
    assert places == sorted(places)


def test_jobs_that_were_not_read_are_not_counted_as_none():
    unread = live_state("blind", read_files([str(FAULTS / "many-queues-two-flavors.json.gz")]))
    clusters = clusters_of(east=EAST, blind=unread)
    assert "not every job could be read – – –" in text_of(open_in_shell(clusters, "clusters"))
    said = "jobs may be missing, because Pods, Jobs, Workloads and PodGroups are not in the input."
    assert said in text_of(open_in_shell(clusters, "search", q="train"))


@pytest.mark.parametrize("page", sorted(set(PAGES) - {"clusters"}))
def test_each_link_of_each_page_names_its_cluster(page):
    app = open_in_shell(BOTH, page, cluster="west", **({"ref": "Pod/team/train"} if page == "job" else {}))
    assert set(clusters_linked(app)) == {"west"}
    assert not re.search(r"\beast\b", text_of(app))


@pytest.mark.parametrize("clusters", [BOTH, clusters_of(east=EAST)], ids=["several", "one"])
@pytest.mark.parametrize("page", ["jobs", "search", "clusters"])
def test_an_unknown_cluster_is_an_error_with_no_data(clusters, page):
    text = text_of(open_in_shell(clusters, page, cluster="north", q="rain"))
    assert "This server has no cluster named north. It shows east" in text
    assert "train" not in text
    assert "stuck" not in text


def test_an_address_that_names_no_cluster_asks_which():
    app = open_in_shell(BOTH, "job", ref="Pod/team/train")
    assert "Which cluster?" in text_of(app)
    assert {f"./job?cluster={name}&ref=Pod/team/train" for name in BOTH} <= set(links_of(app))


@pytest.mark.parametrize("own", ["", "east", "gone"])
def test_search_finds_a_job_in_any_cluster_and_says_where_it_could_not_look(own):
    app = open_in_shell(clusters_of(east=EAST, gone=DOWN, west=WEST), "search", cluster=own, q="train")
    assert "3 matches for train" in text_of(app)
    assert "gone not searched ✕ No data Cannot reach the API server." in text_of(app)
    assert [href for href in links_of(app) if href.startswith("./job?")] == [
        "./job?cluster=east&ref=Pod/team/train",
        "./job?cluster=west&ref=Pod/team/train",
        "./job?cluster=west&ref=Pod/team/train-too",
    ]


def test_a_node_that_only_another_cluster_has_is_a_link_into_that_one():
    app = open_in_shell(BOTH, "search", cluster="east", q="west-node")
    assert "./nodes?cluster=west&node=west-node" in links_of(app)
    assert "Nothing has that name in east." in text_of(app)


@pytest.mark.parametrize("in_west", [None, Scope(frozenset(["other"]))])
def test_each_cluster_is_asked_within_the_scope_that_the_viewer_has_there(monkeypatch, in_west):
    monkeypatch.setattr(Viewer, "scope_in", lambda _, name: {"east": Scope(frozenset(["team"])), "west": in_west}[name])
    found = open_in_shell(BOTH, "search", q="train")
    assert [href for href in links_of(found) if "job?" in href] == ["./job?cluster=east&ref=Pod/team/train"]
    fleet = open_in_shell(BOTH, "clusters")
    assert not [href for href in links_of(fleet) if "cluster=west&" in href]
    assert "./jobs?cluster=east&outlook=stuck" in links_of(fleet)


def test_a_slow_cluster_is_shown_once_it_answers(monkeypatch):
    released = threading.Event()

    def slow(report, scope, text):
        assert report is EAST.report or released.wait(120)
        return search(report, scope, text)

    monkeypatch.setattr("dashboard.ui.clusters.search.search", slow)
    app = open_in_shell(BOTH, "search", q="train")
    assert "west not searched ? Loading" in text_of(app)
    released.set()
    wait([each.result for each in app.session_state["inquiries of slow"].values()])
    assert "3 matches for train" in text_of(app.run())


def test_a_session_that_changes_its_cluster_keeps_nothing():
    app = open_in_shell(BOTH, "jobs", cluster="east")
    app.toggle(key="paused").set_value(True).run()
    app.session_state["viewer"].kept["whatif"] = {"change": ["of-east"]}
    assert "./whatif?cluster=east&change=of-east" in links_of(app.run())
    app.query_params["cluster"] = "west"
    assert "Live west" in text_of(app.run())
    assert "2 pending jobs" in text_of(app)
    assert "./whatif?cluster=west" in links_of(app)
