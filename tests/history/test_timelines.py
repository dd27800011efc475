"""Minutes of real controllers. What happened in them was worked out from their events by another program."""

import gzip
import json
from collections import Counter

import pytest

from dashboard.model.quantity import parse_quantity
from tests.support.cli import run, run_json, saved
from tests.support.timelines import TIMELINES, events_path, seconds, timeline_truth

ON_BOTH = ("healthy-pods-ready", "incident-quota-cut")
CASES = [
    *((name, "sqlite") for name in TIMELINES),
    *((name, "postgresql") for name in ON_BOTH),
]


def names(job):
    return {job["ref"], *job["parts"]}


class Timeline:
    def __init__(self, name, where):
        self.file = events_path(name)
        self.truth = timeline_truth(name)
        self.events = [json.loads(line) for line in gzip.decompress(self.file.read_bytes()).splitlines()]
        self.history = ("--history", where)
        run("record", "--events", self.file, *self.history)
        self.changes = run_json("changes", *self.history)["changes"]

    def near(self, job, kind, time):
        own = (change for change in self.changes if change["type"] == kind and change["ref"] in names(job))
        return [change for change in own if abs(seconds(change["at"]) - seconds(time)) <= 2]

    def last_objects(self):
        last = {event["object"]["metadata"]["uid"]: event for event in self.events}
        return [event["object"] for event in last.values() if event["type"] != "DELETED"]


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def timeline(request, tmp_path_factory):
    name, dialect = request.param
    if dialect == "sqlite":
        return Timeline(name, tmp_path_factory.mktemp("history") / "history.db")
    return Timeline(name, request.getfixturevalue("postgres").new_database())


def test_each_jobs_first_start_its_evictions_and_its_end_are_logged_once(timeline):
    jobs = timeline.truth["jobs"]
    preemptors = {job["ref"]: names(job) for job in jobs}
    for job in jobs:
        for time in job["started"][:1]:
            assert len(timeline.near(job, "started", time)) == 1, (job["ref"], time)
        for eviction in job["evicted"]:
            (change,) = timeline.near(job, "evicted", eviction["at"])
            assert change["reason"] == eviction["why"]
            assert change["by"] in preemptors.get(eviction["by"], [None])
        if job["ended"]:
            assert [change["reason"] for change in timeline.near(job, "ended", job["ended"]["at"])] == [
                job["ended"]["how"]
            ]
    evicted = {change["ref"] for change in timeline.changes if change["type"] == "evicted"}
    assert evicted == {job["ref"] for job in jobs if job["evicted"]}


def test_the_culprit_is_logged_and_blamed_and_nothing_else_is(timeline, tmp_path):
    answer = run_json("why", "--from", saved(tmp_path, *timeline.last_objects()), *timeline.history)

    culprit = timeline.truth.get("culprit", {"refs": []})
    blamed = {(suspect["ref"], suspect["field"]) for job in answer["jobs"] for suspect in job["suspects"]}
    assert {ref for ref, _ in blamed} == set(culprit["refs"])
    if culprit["refs"]:
        assert {field for _, field in blamed} - {"health"} == {culprit["field"]}
        first = next(job["suspects"][0] for job in answer["jobs"] if job["suspects"])
        assert (first["before"], first["after"]) == (culprit["before"], culprit["after"])
        # The recorded Deployments have no managedFields.
        assert first["by"] == (None if first["ref"].startswith("Deployment/") else culprit["by"])
        assert abs(seconds(first["at"]) - seconds(culprit["at"])) <= 2


def test_resource_hours_agree_with_a_sum_over_the_events(timeline):
    answer = run_json("usage", *timeline.history)

    used = {(row["queue"], row["flavor"], row["resource"]): row["usedHours"] for row in answer["usage"]}
    assert {key: hours for key, hours in used.items() if hours} == pytest.approx(
        reserved_hours(timeline.events), rel=0.02
    )


def reserved_hours(events):
    """What each Workload's admission charged, less its reclaimable pods, for as long as it held that."""
    hours, holding = Counter(), {}
    for event in (*(e for e in events if e["object"]["kind"] == "Workload"), None):
        now = seconds((event or events[-1])["at"])
        for uid in [event["object"]["metadata"]["uid"]] if event else list(holding):
            since, charge = holding.pop(uid, (now, {}))
            hours.update({key: amount * (now - since) / 3600 for key, amount in charge.items()})
            if event and event["type"] != "DELETED":
                holding[uid] = now, charge_of(event["object"])
    return dict(+hours)


def charge_of(workload):
    status, charge = workload.get("status", {}), Counter()
    true = {each["type"] for each in status.get("conditions", ()) if each["status"] == "True"}
    if "QuotaReserved" in true and "Finished" not in true and "admission" in status:
        done = {each["name"]: each["count"] for each in status.get("reclaimablePods", ())}
        asked = {each["name"]: each["count"] for each in workload["spec"]["podSets"]}
        for pods in status["admission"]["podSetAssignments"]:
            left = min(pods["count"], asked[pods["name"]] - done.get(pods["name"], 0))
            for resource, amount in pods["resourceUsage"].items():
                key = status["admission"]["clusterQueue"], pods["flavors"][resource], resource
                charge[key] += parse_quantity(amount).nano / 1e9 * left / pods["count"]
    return charge
