"""A tenant gets the true causes, and no page, route or export holds what was planted in another namespace.

Every recording's routes are tried for each of its namespaces. A walk through the pages takes seconds for each tenant,
so it is made for a few, unless pytest is given --every-tenant.
"""

import gzip
import json
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from urllib.parse import urlencode

import pytest

from dashboard.api.served import Served
from dashboard.cli.main import COMMANDS
from dashboard.diagnosis.report import Report, analyse
from dashboard.history.finding import OpenHistory, no_history
from dashboard.queries.scope import WHOLE_CLUSTER, Scope
from dashboard.queries.tenant.veil import Veil
from dashboard.questions.why import Why
from dashboard.sources.watch_events import read_events, snapshots_of
from dashboard.ui import shell
from tests.support.api import api_client, started
from tests.support.build import paste
from tests.support.cli import run, saved
from tests.support.history import recorded
from tests.support.markers import Markers
from tests.support.recordings import CASES, REPORTS, raw_objects, recorded_report
from tests.support.surfaces import Browser, answer_of, names_in, questions, quota_cut, routes, unpacked
from tests.support.timelines import TIMELINES, events_path

SHOWCASE, INCIDENT = "mixed/showcase", "incident-lending-limit"
EVERYTHING = "./search?q=zq"
"""Every marked name has those letters."""


@dataclass(frozen=True)
class Cluster:
    markers: Markers
    report: Report
    history: OpenHistory = no_history

    def scope(self, namespace):
        return Scope(frozenset([self.markers.renamed(namespace)])) if namespace else WHOLE_CLUSTER

    def served(self, namespace=None):
        return Served(self.report, self.history, self.scope(namespace))

    def browser(self, namespace=None):
        return Browser(self.report, self.history, self.scope(namespace))

    def names(self, namespace=None, few=False):
        namespaces = [namespace] if namespace else self.markers.namespaces
        return names_in(self.report, set(map(self.markers.renamed, namespaces)), few=few)

    def leaks(self, texts, namespace):
        """`texts` yields where each was found, and the text."""
        return {where: found[0] for where, text in texts if (found := self.markers.leaks(text, namespace))}

    def answers(self, viewer, names):
        return ((f"{c} {given}", answer_of(self.served(viewer), c, given)[1]) for c, given in questions(names))


@lru_cache(maxsize=4)
def recording(case, keeping=None):
    markers = Markers(raw_objects(case), keeping)
    return Cluster(markers, analyse(paste(*markers.planted())))


@lru_cache(maxsize=1)
def walk(case, namespace):
    return list(recording(case).browser(namespace).crawl(EVERYTHING))


@pytest.fixture(scope="module")
def timeline(tmp_path_factory):
    """Returns the cluster at a timeline's end, with its history."""

    @cache
    def planted(name):
        events = [json.loads(line) for line in gzip.decompress(events_path(name).read_bytes()).splitlines()]
        markers, path = Markers([event["object"] for event in events]), tmp_path_factory.mktemp("events") / "e.jsonl"
        lines = (json.dumps(event | {"object": obj}) for event, obj in zip(events, markers.planted(), strict=True))
        path.write_text("\n".join(lines), encoding="utf-8")
        snapshots = list(snapshots_of(read_events(str(path)), name))
        history = replace(recorded(*snapshots), horizon=snapshots[-1].now)
        return Cluster(markers, analyse(snapshots[-1]), lambda: history)

    return planted


def pytest_generate_tests(metafunc):
    every = metafunc.config.getoption("every_tenant")
    if "walked" in metafunc.fixturenames:
        metafunc.parametrize("walked", [(case, None) for case in CASES] if every else [(SHOWCASE, ["search"])], ids=str)
    if "incident" in metafunc.fixturenames:
        metafunc.parametrize("incident", [(t, None) for t in TIMELINES] if every else [(INCIDENT, ["nlp"])], ids=str)


def causes(answer, namespace):
    return [
        (job.refs, job.outlook, job.start and job.start.expected, [(c.code, c.needs) for c in (job.cause, *job.also)])
        for job in answer.jobs
        if namespace in (None, job.namespace)
    ]


@pytest.mark.parametrize("case", [*CASES, *REPORTS])
def test_each_namespace_gets_the_operators_causes_and_no_route_names_another(case):
    cluster = recording(case)
    codes = [sorted(v.cause.code for v in report.verdicts) for report in (cluster.report, recorded_report(case))]
    assert codes[0] == codes[1], "the markers have changed the case"
    whole = Why().put(cluster.served())
    for namespace in cluster.markers.namespaces:
        assert causes(Why().put(cluster.served(namespace)), None) == causes(whole, cluster.markers.renamed(namespace))
        assert cluster.leaks(cluster.answers(namespace, cluster.names(namespace, few=True)), namespace) == {}


def test_the_page_of_a_job_that_another_team_holds_up_does_not_name_that_team():
    """It takes one job for each cause."""
    held_up = {
        verdict.cause.code: (case, verdict)
        for case in CASES
        for verdict in recorded_report(case).verdicts
        if any(each.job.namespace != verdict.job.namespace for each in verdict.cause.blockers.largest)
    }
    assert len(held_up) > 10
    for code, (case, verdict) in held_up.items():
        cluster, namespace = recording(case), verdict.job.namespace
        own = (v for v in cluster.report.verdicts if v.job.namespace == cluster.markers.renamed(namespace))
        job = next(v.job for v in own if v.cause.code == code)
        text, _ = cluster.browser(namespace).open(f"./job?{urlencode({'ref': str(job.id)})}")
        assert "of another team" in text, case
        assert cluster.markers.leaks(text, namespace) == [], case


def test_no_page_or_export_names_another(walked):
    cluster = recording(walked[0])
    for namespace in walked[1] or cluster.markers.namespaces:
        assert cluster.leaks(walk(walked[0], namespace), namespace) == {}


def test_nor_does_history(timeline, incident):
    cluster = timeline(incident[0])
    for namespace in cluster.markers.namespaces:
        assert cluster.leaks(cluster.answers(namespace, cluster.names(namespace, few=True)), namespace) == {}
    for namespace in incident[1] or cluster.markers.namespaces:
        seen = dict(cluster.browser(namespace).crawl(EVERYTHING))
        assert cluster.leaks(seen.items(), namespace) == {}
        assert "<table" in seen["./changes"]


def test_each_route_is_answered_and_shows_an_operator_the_markers(timeline):
    """So a new route that these tests do not know how to call fails here, and is not passed over."""
    answered, marked = set(), set()
    for cluster in (timeline(INCIDENT), recording(SHOWCASE)):
        for command, given in questions(cluster.names(few=True) | {"name": []}):
            if command not in marked and (found := answer_of(cluster.served(), command, given))[0]:
                answered.add(command)
                marked |= {command} if cluster.markers.leaks(found[1], "") else set()
    assert answered == set(routes())
    assert marked >= {"why", "jobs", "queues", "check", "whatif", "changes"}


def test_what_is_anothers_looks_the_same_as_what_does_not_exist():
    """One tenant tries the links and names of another, which in the second cluster has other names for everything."""
    there, absent = recording(SHOWCASE), recording(SHOWCASE, keeping="llm")
    names = there.names("search", few=True) | {"namespace": [there.markers.renamed("search")]}
    assert dict(there.answers("llm", names)) == dict(absent.answers("llm", names))
    theirs = [address for address, _ in walk(SHOWCASE, "search") if there.markers.leaks(unpacked(address), "llm")]
    assert {address.partition("?")[0] for address in theirs} >= {"./job", "./jobs", "./namespace", "./queues"}
    for address in [EVERYTHING, *theirs]:
        assert there.browser("llm").open(address)[0] == absent.browser("llm").open(address)[0], address


def test_each_command_and_the_api_over_http_name_no_other(tmp_path):
    cluster = recording(SHOWCASE)
    own, objects = cluster.markers.renamed("search"), cluster.markers.planted()
    dump, cut = saved(tmp_path, *objects), tmp_path / "cut.json"
    before = saved(tmp_path, *(each for each in objects if "namespace" not in each["metadata"]), name="before.json")
    cut.write_bytes(quota_cut(cluster.report))
    (job, *_), queue = cluster.names("search")["name"], "ClusterQueue/search"
    source = ["--from", dump]
    answering = {
        "why": [source, [job, *source], ["--fixes", *source]],
        "queues": [source, [queue, *source]],
        "whatif": [["-f", cut, *source], ["-f", cut, "-o", "markdown", *source]],
        "headroom": [[queue, "gpu=1", *source]],
        "diff": [[before, dump]],
    }
    refused = {"snapshot": [tmp_path / "saved.json.gz", *source], "record": [], "doctor": []}
    for command in set(COMMANDS) - {"serve", "explain", *refused}:
        for args in answering.get(command, [source]):
            result = run(command, *args, "--as-tenant", own, status=0 if command in answering else None)
            assert cluster.markers.leaks(result.output, "search") == [], command
    for command, args in refused.items():
        assert "--as-tenant cannot be used here" in run(command, *args, "--as-tenant", own, status=2).stderr
    with api_client(started(cluster.report.snapshot), cluster.scope("search")) as api:
        bodies = {command: api.get(command).text for command in routes()}
        bodies["cut"] = api.post("whatif", content=cut.read_bytes(), headers={"Content-Type": "application/yaml"}).text
    assert own in bodies["why"]
    assert cluster.leaks(bodies.items(), "search") == {}


LEAKING_PAGES = {
    "text": "st.text(names)",
    "choice": "st.selectbox('Job', [names])",
    "chart": "st.plotly_chart({'data': [{'type': 'bar', 'x': [names], 'y': [1]}]})",
    "export": "download_button('CSV', names.encode, 'jobs.csv')",
    "link": "show(link('More', 'link', more='1')); st.query_params.get('more') and st.text(names)",
}
PREAMBLE = """
import streamlit as st
from dashboard.ui.downloads import download_button
from dashboard.ui.links import link
from dashboard.ui.markup import show
from dashboard.ui.viewer import current_report
names = " ".join(job.title for job in current_report().index.jobs)
"""


def test_a_new_page_that_goes_around_the_gate_is_caught(tmp_path, monkeypatch):
    (tmp_path / "pages").mkdir()
    for name, line in (LEAKING_PAGES | {"overview": ""}).items():
        (tmp_path / "pages" / f"{name}.py").write_text(PREAMBLE + line, encoding="utf-8")
    monkeypatch.setattr(shell, "SHIPPED", tmp_path)
    cluster = recording("priority/policy-never")
    namespace = "kube-system"
    found = cluster.leaks(cluster.browser(namespace).crawl(), namespace)
    assert set(found) == {"./text", "./choice", "./chart", "./export", "./link?more=1"}


def test_so_is_a_gate_that_lets_all_through(monkeypatch):
    monkeypatch.setattr(Veil, "over", lambda self, answer: answer)
    cluster = recording(SHOWCASE)
    assert cluster.leaks(cluster.answers("search", cluster.names("search", few=True)), "search")
