"""The service, fed by hand."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from dashboard.diagnosis import diagnose
from dashboard.diagnosis.report import analyse
from dashboard.diagnosis.verdict import Outlook
from dashboard.model.core import Node
from dashboard.service import Pace, Service
from dashboard.sources.cluster.health import Health
from tests.support import build
from tests.support.cluster_server import eventually

NEVER_IDLE = Pace(least_apart=0, confirm_stuck=3000, least_idle=3000, most_idle=3000, after_change=3000)
NODE = build.node("small", cpu=4)
TOO_LARGE = build.pod("large", cpu=64)


def cluster(*objects, seconds=0):
    return replace(build.listing(NODE, *objects), now=build.NOW + timedelta(seconds=seconds))


def outlooks(state):
    return {verdict.job.name: verdict.outlook for verdict in state.report.verdicts}


class HandFeed:
    def __init__(self, pace, analysis):
        self.current, self.how = lambda: None, Health()
        self.stopped = False
        self.service = Service(self, pace, analysis)
        self.service.start()

    def start(self, on_change):
        self.on_change = on_change

    def stop(self):
        self.stopped = True

    def snapshot(self):
        return self.current()

    def health(self):
        return self.how

    def offer(self, snapshot):
        self.current = lambda: snapshot
        self.on_change()

    def show(self, snapshot):
        self.offer(snapshot)
        return self.until(lambda state: state.report and state.report.snapshot is snapshot)

    def until(self, condition):
        return eventually(lambda: condition(state := self.service.state()) and state, self.service.state)


@pytest.fixture
def feed():
    feeds = []
    yield lambda pace=NEVER_IDLE, analysis=analyse: feeds.append(HandFeed(pace, analysis)) or feeds[-1]
    for made in feeds:
        made.service.stop()
        assert made.stopped


def test_a_saved_snapshot_is_old_but_not_stale():
    service = Service(replace(cluster(TOO_LARGE), now=datetime.now(UTC) - timedelta(days=2)))
    assert service.state().report is None

    service.start()
    eventually(lambda: service.state().report)

    state = service.state()
    assert (state.live, state.stale, state.age.days, state.generation) == (False, False, 2, 1)
    assert outlooks(state) == {"large": Outlook.STUCK}


def test_the_feeds_trouble_is_passed_on_with_the_age_of_the_data(feed):
    live = feed()
    live.how = Health(None, ("Cannot reach it.",), "Connecting")
    loading = live.service.state()
    live.how = Health()
    fresh = live.show(cluster())
    live.how = Health(datetime.now(UTC) - timedelta(hours=3), ("Cannot reach it.",))
    stale = live.service.state()

    assert (loading.report, loading.problems, loading.progress) == (None, ("Cannot reach it.",), "Connecting")
    assert (fresh.stale, fresh.age) == (False, timedelta())
    assert (stale.stale, stale.age.seconds // 3600, stale.report) == (True, 3, fresh.report)


def test_a_newly_stuck_job_is_shown_as_stuck_once_a_later_pass_agrees(feed):
    live = feed()
    live.show(cluster())

    first = live.show(cluster(TOO_LARGE, seconds=1))
    assert outlooks(first) == {"large": Outlook.UNKNOWN}
    assert first.report.verdicts[0].cause.code == "node/pod-too-large"
    assert [verdict.outlook for verdict in first.report.verdict_of.values()] == [Outlook.UNKNOWN]
    assert outlooks(live.show(cluster(TOO_LARGE, seconds=3000))) == {"large": Outlook.UNKNOWN}
    assert outlooks(live.show(cluster(TOO_LARGE, seconds=3001))) == {"large": Outlook.STUCK}


def test_a_pass_that_disagrees_starts_the_wait_again(feed):
    live = feed()
    live.show(cluster(TOO_LARGE))
    live.show(cluster(TOO_LARGE, build.node("big", cpu=64), seconds=1))

    assert outlooks(live.show(cluster(TOO_LARGE, seconds=9000))) == {"large": Outlook.UNKNOWN}


def test_a_kind_that_has_fallen_behind_cannot_confirm_a_stuck_job(feed):
    live = feed()
    live.show(cluster())
    live.show(cluster(TOO_LARGE, seconds=1))
    later = cluster(TOO_LARGE, seconds=9000)
    behind = replace(later, kinds={**later.kinds, Node: replace(later.coverage(Node), stale_since=build.NOW)})

    assert outlooks(live.show(behind)) == {"large": Outlook.UNKNOWN}
    assert outlooks(live.show(later)) == {"large": Outlook.STUCK}


def test_the_confirming_pass_needs_no_change_to_start_it(feed):
    live = feed(replace(NEVER_IDLE, confirm_stuck=0.2))
    live.show(cluster())

    live.current = lambda: replace(cluster(TOO_LARGE), now=datetime.now(UTC))
    live.on_change()

    assert live.until(lambda state: outlooks(state) == {"large": Outlook.STUCK}).generation >= 3


def test_time_moves_on_when_nothing_changes(feed):
    live = feed(replace(NEVER_IDLE, least_idle=0.05, most_idle=0.05))
    live.show(cluster())
    later = cluster(seconds=61)

    live.current = lambda: later

    assert live.until(lambda state: state.report.snapshot is later).generation > 1


def test_an_analysis_that_raises_leaves_the_last_report_marked_stale(feed):
    def fragile(snapshot, earlier):
        if snapshot.now > build.NOW:
            raise KeyError("surprise")
        return analyse(snapshot)

    live = feed(analysis=fragile)
    good = live.show(cluster())

    live.offer(cluster(seconds=1))
    broken = live.until(lambda state: state.problems)
    cured = live.show(cluster())

    assert (broken.report, broken.stale) == (good.report, True)
    assert "KeyError: 'surprise'" in broken.problems[0]
    assert (cured.stale, cured.problems) == (False, ())


def test_a_job_whose_diagnosis_raises_is_named_and_the_rest_stand(feed, monkeypatch):
    real = diagnose.outcomes
    monkeypatch.setattr(diagnose, "outcomes", lambda index, job: [][0] if job.name == "odd" else real(index, job))

    state = feed().show(cluster(TOO_LARGE, build.pod("odd", cpu=1)))

    large, odd = state.report.verdicts
    assert (large.cause.code, odd.cause.code) == ("node/pod-too-large", "unknown/cannot-tell")
    assert "failed on Pod/team/odd (IndexError" in odd.cause.summary
