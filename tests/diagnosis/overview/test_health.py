import pytest

from dashboard.diagnosis.overview.health import scheduler_health
from dashboard.diagnosis.report import analyse
from tests.support.build import api_server_lease, lease, listing, pod
from tests.support.recordings import recorded_report


def ups(report):
    return {health.name: health.up for health in scheduler_health(report)}


def test_the_showcase_has_four_live_schedulers():
    names = ("kueue", "volcano", "scheduler-plugins-scheduler", "default-scheduler")
    assert ups(recorded_report("mixed/showcase")) == dict.fromkeys(names, True)


@pytest.mark.parametrize(
    ("case", "name"), [("kueue/controller-down", "kueue"), ("volcano/tutorial-older-scheduler", "volcano")]
)
def test_a_failing_scheduler_comes_first(case, name):
    first, *_ = scheduler_health(recorded_report(case))
    assert (first.name, first.up) == (name, False)


@pytest.mark.parametrize(("renewed", "up"), [(15, True), (16, False)])
def test_a_lease_is_judged_with_no_job_pending(renewed, up):
    assert ups(analyse(listing(lease("kube-scheduler", renewed), api_server_lease()))) == {"default-scheduler": up}


def test_no_lease_proves_nothing():
    assert ups(analyse(listing(pod("new", cpu=1)))) == {"default-scheduler": None}


def test_a_mistyped_scheduler_name_is_no_outage():
    report = analyse(listing(pod("typo", cpu=1, spec={"schedulerName": "volcnao"}, meta={"age": 600})))
    assert [verdict.cause.code for verdict in report.verdicts] == ["gang/scheduler-absent"]
    assert ups(report) == {"volcnao": None}
