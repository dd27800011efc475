"""The pages that show history, on the recorded incident: argocd-controller cuts a quota from 48 to 12 at 10:44:41."""

import json
from functools import partial

import pytest

from dashboard.history.errors import HistoryError
from dashboard.ui.history.travel import incident_history, incident_report
from tests.support.pages import links_of, run_page, text_of

CUT = "argocd-controller cut the nominalQuota for cpu in flavor cpu of ClusterQueue feature-store from 48 to 12"


def page(name, /, **params):
    return run_page(name, incident_report(), **{"history": incident_history, **params})


def fail(problem):
    raise HistoryError(problem)


def test_a_jobs_page_names_the_change_proves_it_and_offers_the_undoing_first():
    app = page("job", ref="logs-tokenize-35")

    text = text_of(app)
    assert f"It has waited since {CUT} at 10:44:41 UTC. Diagnosed again with that undone, no check holds" in text
    assert text.partition(" Fixes ")[2].startswith("shown, never applied Undo the change made at 10:44:41 UTC")
    assert '"value":"48"' in app.code[0].value
    assert any(
        link.startswith("./queues?ref=ClusterQueue/feature-store&at=2026-12-29T10%3A44%3A4") for link in links_of(app)
    )


def test_the_overview_leads_with_the_suspect_that_the_jobs_share():
    assert text_of(page("overview")).startswith(f"Overview ✕ One change is behind 5 stuck jobs {CUT}")


@pytest.mark.parametrize(
    ("filters", "count"),
    [
        ({"type": "edited"}, 3),
        ({"type": ["edited", "created"]}, 4),
        ({"type": "edited", "queue": "feature-store"}, 2),
        ({"type": "cause-changed", "namespace": "feature-store"}, 5),
        ({"name": "logs-tokenize-35"}, 2),
    ],
)
def test_the_changes_page_filters_its_chart_and_its_table_alike(filters, count):
    app = page("changes", **filters)

    *lanes, _ = json.loads(app.get("plotly_chart")[0].proto.spec)["data"]
    assert sum(sum(lane["customdata"]) for lane in lanes) == count
    assert text_of(app).count("Before it") + text_of(app).count("Its past") == count


def test_the_usage_page_counts_the_jobs_that_still_wait():
    app = page("usage", queue="feature-store")

    assert "Still waiting 5" in text_of(app)
    assert len(app.get("plotly_chart")) == 3


@pytest.mark.parametrize("name", ["changes", "usage"])
def test_a_bad_time_or_a_broken_database_is_explained(name):
    assert "'soon' is not a time" in text_of(page(name, since="soon"))
    assert "its disk is full" in text_of(page(name, history=partial(fail, "its disk is full")))


def test_a_broken_database_leaves_the_job_its_verdict_and_fixes():
    text = text_of(page("job", ref="logs-tokenize-35", history=partial(fail, "Its disk is full.")))

    assert "can never get more than 12" in text
    assert "History is off. Its disk is full." in text
    assert "Raise the nominalQuota" in text


def test_the_lesson_gives_the_cut_as_its_answer():
    assert "Right: Change 3" in text_of(page("learn", lesson="what-changed", guess="3"))


@pytest.mark.parametrize(
    ("sort", "first"), [("at", "10:43:5"), ("-type", "○ Submitted"), ("type", "● Admitted"), ("nonsense", "10:45:49")]
)
def test_the_changes_sort_over_all_pages(sort, first):
    assert first in text_of(page("changes", sort=sort)).partition("What happened")[2][:25]


def test_the_changes_sort_by_their_object():
    assert (
        " robotics/"
        in text_of(page("changes", sort="-ref", namespace=["alignment", "robotics"])).partition("What happened")[2][:40]
    )


def test_the_queues_and_flavors_of_the_usage_page_are_links():
    assert {"./queues?ref=ClusterQueue/alignment", "./flavors?flavor=a100"} <= set(links_of(page("usage")))
