import re

import pytest

from dashboard.diagnosis.report import analyse
from tests.support.build import GPU, listing, node, paste, pod
from tests.support.pages import html_of, links_of, run_page, text_of
from tests.support.recordings import recorded_report


def names(app):
    return re.findall(r'aria-label="(?:Des|S)elect [^/]*/([^"]*)"', html_of(app))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"namespace": "llm", "order": "Name"}, ["eval-harness", "pretrain-30b", "tokenizer-ablation"]),
        ({"queue": "sandbox"}, ["fold-benchmark"]),
        ({"cause": "kueue/local-queue-missing"}, ["coldstart-eval"]),
        ({"scheduler": "volcano", "outlook": "stuck"}, ["fold-benchmark"]),
        ({"q": "DATA-ENG crawl"}, ["dedupe-crawl"]),
        ({"namespace": "long-gone"}, []),
    ],
)
def test_the_address_sets_the_filters(query, expected):
    assert names(run_page("jobs", recorded_report("mixed/showcase"), **query)) == expected


def test_a_long_list_is_paged_and_keeps_its_selection_in_sight():
    report = analyse(listing(node("n", cpu=1), *(pod(f"p{i:03}", cpu=2) for i in range(120))))
    app = run_page("jobs", report, page="3", order="Name", selected="Pod/team/p000")
    assert names(app) == [f"p{i}" for i in range(100, 120)]
    assert "?page=3&order=Name&selected=Pod/team/p100" in links_of(app)
    assert "Selected: team/p000 It is still pending" in text_of(app)


def test_a_selected_job_that_has_started_says_so():
    app = run_page("jobs", listing(pod("p", on="n")), selected="Pod/team/p")
    assert "it runs 1 pod on n" in text_of(app)


def test_an_empty_list_says_why():
    assert "No job is pending" in text_of(run_page("jobs", listing(pod("p", on="n"))))
    unread = text_of(run_page("jobs", paste(node("n"))))
    assert "No pending job was seen" in unread
    assert "not in the input" in unread


def test_a_pods_name_finds_its_job():
    assert names(run_page("jobs", recorded_report("mixed/showcase"), q="crash-fem-zmcqn")) == ["crash-fem"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"state": "running", "sort": "-requests"}, ["gpu", "big", "old"]),
        ({"state": "all", "sort": "job"}, ["big", "done", "gpu", "old", "waits"]),
        ({"state": "all", "node": "b"}, ["gpu"]),
        ({"state": "all", "resource": GPU}, ["gpu"]),
        ({"state": "all", "priority": "7"}, ["big"]),
        ({"state": "all", "older": "1 h"}, ["old"]),
        ({"state": "finished"}, ["done"]),
    ],
)
def test_jobs_in_any_state_are_sorted_and_filtered(query, expected):
    snapshot = listing(
        pod("old", on="a", cpu=2, meta={"age": 7200}),
        pod("big", on="a", cpu=10, spec={"priority": 7}),
        pod("gpu", on="b", cpu=1, gpu=1),
        pod("done", on="a", phase="Succeeded"),
        pod("waits"),
    )
    assert re.findall(r"job\?ref=Pod/team/(\w+)", html_of(run_page("jobs", snapshot, **query))) == expected
