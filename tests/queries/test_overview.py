from dashboard.diagnosis.report import analyse
from dashboard.diagnosis.verdict import Outlook
from dashboard.queries.overview import overview
from dashboard.queries.scope import WHOLE_CLUSTER
from tests.support.build import condition, listing, node, paste, pod
from tests.support.recordings import recorded_report

REFUSED = {"conditions": [condition("PodScheduled", "False", "Unschedulable")]}
FULL = node("n", cpu=4), pod("runs", on="n", cpu=4)
FITS_LATER = pod("later", cpu=2, status=REFUSED, meta={"age": 600})
NEVER_FITS = pod("never", cpu=5, status=REFUSED, meta={"age": 300})


def state(snapshot):
    return overview(analyse(snapshot), WHOLE_CLUSTER).headline


def test_a_full_cluster_is_only_busy():
    busy = state(listing(*FULL, FITS_LATER))
    assert (busy.outlook, busy.title) == (Outlook.WAITING, "Busy, not broken: 1 job is waiting")


def test_one_stuck_job_outranks_the_waiting():
    mixed = state(listing(*FULL, FITS_LATER, NEVER_FITS))
    assert (mixed.outlook, mixed.title) == (Outlook.STUCK, "Not just busy: 1 job is stuck")
    assert "It is usually for the submitter to fix. 1 other job can start" in mixed.detail


def test_all_is_well_only_if_every_job_was_seen():
    assert state(listing(*FULL)).outlook is None
    assert state(paste(node("n", cpu=4))).outlook is Outlook.UNKNOWN


def test_the_longest_wait_need_not_be_the_stuck_job():
    assert overview(analyse(listing(*FULL, FITS_LATER, NEVER_FITS)), WHOLE_CLUSTER).longest_wait.name == "later"


def test_jobs_refused_by_a_mistaken_quota_are_not_blamed_on_their_submitters():
    assert "platform team" in state(recorded_report("quota/node-count-quota-1024").snapshot).detail
