"""A fix's link becomes editable changes that do what the fix does."""

import pytest

from dashboard.model.core import Node
from dashboard.model.kueue import ClusterQueue
from dashboard.whatif.edits import add_nodes, finish_job, set_field, set_quota
from dashboard.whatif.fixes.search import fixes_for
from dashboard.whatif.link import to_token
from dashboard.whatif.stack.changes import AddNodes, Finish, Linked, SetQuota
from dashboard.whatif.stack.draft import draft_of
from dashboard.whatif.stack.from_link import changes_in_link
from tests.support.build import GPU
from tests.support.pages import run_page, text_of
from tests.support.recordings import recorded_report


def test_a_chain_is_taken_apart():
    report = recorded_report("kueue/lent-no-reclaim")
    snapshot, job = report.snapshot, next(job for job in report.index.jobs if job.name == "train-1")
    policy = set_field(snapshot.get(ClusterQueue, "team-b"), "/spec/queueingStrategy", "StrictFIFO")
    edit = (
        set_quota(snapshot, snapshot.get(ClusterQueue, "team-a"), "a100", GPU, "nominalQuota", "8")
        + add_nodes(snapshot, snapshot.get(Node, "a100-1"), 2)
        + finish_job(job)
        + policy
    )
    assert changes_in_link(report, to_token(edit)) == [
        SetQuota("ClusterQueue/team-a", "a100", GPU, "nominalQuota", "8"),
        AddNodes("a100-1", "2"),
        Finish(job.ref),
        Linked(to_token(policy)),
    ]


@pytest.mark.parametrize(
    "case",
    [
        "kueue/admitted-quota-above-capacity",
        "kueue/cluster-queue-missing",
        "kueue/flavor-taint",
        "kueue/not-covered-then-too-big",
        "kueue/stopped-and-too-big",
        "volcano/capability-then-taint",
        "volcano/share-used-up",
    ],
)
def test_every_checked_fix_opens_and_starts_its_job(case):
    report = recorded_report(case)
    job = report.verdicts[0].job
    fixes = [fix for fix in fixes_for(report, job) if fix.checked]
    assert fixes
    for fix in fixes:
        token = to_token(fix.edit)
        assert (
            draft_of(report, changes_in_link(report, token)).snapshot.objects == fix.edit.apply(report.snapshot).objects
        )
        text = text_of(run_page("whatif", report, edit=token))
        assert job.title in text.partition(" Starts ")[2].rpartition("✓ Starts")[0]
        assert f"{job.title} would be evicted" not in text
