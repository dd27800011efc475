"""Follows the links of every page, and looks every object up by its name."""

import html
import json
import re
from urllib.parse import parse_qs, urlsplit

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.queries.scope import WHOLE_CLUSTER
from dashboard.queries.search import search
from dashboard.sources.demo import read_demo
from dashboard.sources.files import read_files
from dashboard.ui.addresses import address_of
from tests.support.kueue import cluster_queue, kueue_cluster
from tests.support.pages import PAGES, html_of, run_page, text_of
from tests.support.recordings import FAULTS, raw_objects, recorded_report

RECORDINGS = ["mixed/admitted-then-volcano-capability", "mixed/admitted-then-no-zone"]
NAMING = ("ref", "name", "node", "queue", "cohort", "flavor", "lesson", "case")
"""The parameters that can name the object of a page. The first that an address has does."""
DEAD_ENDS = re.compile(r"No such |Which job\?|is not in the data|No \w+( or \w+)? is named|No [\w ]+ matches")
SEARCHED = ("Pod", "Job", "Workload", "PodGroup", "ClusterQueue", "LocalQueue", "Queue", "Cohort", "ResourceFlavor")


def links_on(app):
    """The address and the text of each link, those in figures included."""
    figures = json.dumps([json.loads(chart.proto.spec) for chart in app.get("plotly_chart")], ensure_ascii=False)
    found = re.findall(r"""<a [^>]*href=["']([^"']*)["'][^>]*>(.*?)</a>""", html_of(app) + figures.replace('\\"', '"'))
    return [(html.unescape(address), html.unescape(re.sub("<[^>]*>", "", text))) for address, text in found]


def crawl(report):
    """Yields each link's page, parameters, text, and the text of the page that it opens.

    Every object's page is opened. So is every other value of every parameter, though not in all combinations.
    """
    waiting, seen, opened = [(page, {}, "") for page in PAGES], set(), {}
    while waiting:
        page, params, label = waiting.pop(0)
        subject = next(((key, *params[key]) for key in NAMING if key in params), ())
        novelties = {(page, subject), *((page, key, *values) for key, values in params.items() if key != "selected")}
        address = page, json.dumps(params, sort_keys=True)
        if address not in opened and not novelties <= seen:
            seen |= novelties
            app = run_page(page, report, await_fixes=len(report.verdicts) < 5, **params)
            opened[address] = text_of(app)
            for href, text in links_on(app):
                target = urlsplit(href)
                assert not target.netloc, href
                name = (target.path.removeprefix("./") or "overview") if target.path else page
                assert name in PAGES, href
                if "demo" not in parse_qs(target.query):  # that leads to another cluster, the recorded incident
                    waiting.append((name, parse_qs(target.query), text))
        if label and address in opened:
            yield page, params, label, opened[address]


@pytest.mark.parametrize("case", ["demo", *RECORDINGS])
def test_no_link_ends_in_an_error_or_at_another_object(case):
    report = analyse(read_demo()) if case == "demo" else recorded_report(case)
    jobs_reached = set()
    for page, params, label, text in crawl(report):
        # The chip of another state keeps the filters, which may then leave nothing.
        assert not DEAD_ENDS.search(text) or (page == "jobs" and label.split()[0].istitle()), (page, params, label)
        if re.fullmatch(r"([A-Za-z]+/)?[a-z0-9][a-z0-9./-]*", label) and set(params) & set(NAMING):
            assert label.rpartition("/")[2] in text, (page, params, label)
        if page == "job":
            (job,) = {j for j in report.index.jobs if params["ref"][0] in (str(j.id), *(o.ref for o in j.objects))}
            assert text.startswith(f"{job.title} "), (params, label)
            jobs_reached.add(job)
    assert jobs_reached == set(report.index.jobs)


@pytest.mark.parametrize("case", ["mixed/showcase", *RECORDINGS])
def test_every_object_is_found_by_its_name(case):
    report = recorded_report(case)
    for raw in (raw for raw in raw_objects(case) if raw["kind"] in (*SEARCHED, "Node", "Namespace")):
        name, namespace = raw["metadata"]["name"], raw["metadata"].get("namespace")
        ref = "/".join(filter(None, (raw["kind"], namespace, name)))
        own_job = [job.title for job in report.index.jobs if ref in (obj.ref for obj in job.objects)]
        matches = search(report, WHOLE_CLUSTER, name).matches
        found = [match for match in matches if match.ref == ref or (match.job and match.title in own_job)]
        assert found and address_of(found[0].ref), ref


@pytest.mark.parametrize("pasted", ["job.batch/pretrain-30b", "PRETRAIN-30B ", "`pretrain-30b`,", "train-30"])
def test_a_name_is_found_as_people_paste_it(pasted):
    matches = search(recorded_report("mixed/showcase"), WHOLE_CLUSTER, pasted).matches
    assert [match.title for match in matches] == ["llm/pretrain-30b"]


def test_a_findings_volcano_queue_does_not_open_kueues_queue_of_that_name():
    report = analyse(read_files([str(FAULTS / "many-queues-two-flavors.json.gz")]))
    (address,) = {href for href, text in links_on(run_page("findings", report)) if text == "Queue/default"}
    target = urlsplit(address)
    assert "default Volcano" in text_of(run_page(target.path.removeprefix("./"), report, **parse_qs(target.query)))


def test_a_lessons_queue_is_no_link_to_its_namesake_in_the_viewers_cluster():
    app = run_page("learn", kueue_cluster(cluster_queue("team-a", 1)), lesson="limits", guess="6")
    assert "ClusterQueue team-a" in text_of(app)
    assert {urlsplit(href).path for href, _ in links_on(app)} == {"./learn"}
