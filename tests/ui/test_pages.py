"""Every page opens, whatever it is given."""

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.model.words import printable
from tests.support.build import batch_job, listing, paste
from tests.support.hostile import hostile_objects
from tests.support.pages import PAGES, run_page, text_of
from tests.support.recordings import CASES, raw_objects, recorded_report, truth


def open_every_page(report, pages=PAGES, await_fixes=True):
    """Returns the text of each page, and of the page of one job for each cause and state."""
    texts = {page: text_of(run_page(page, report)) for page in pages}
    one_per_cause = {verdict.cause.code: verdict.job for verdict in report.verdicts}
    one_per_state = {progress: job for job, progress in report.index.progress.items() if job not in report.verdict_of}
    for job in (*one_per_cause.values(), *one_per_state.values()):
        texts[job] = text_of(run_page("job", report, await_fixes=await_fixes, ref=str(job.id)))
        assert texts[job].startswith(" ".join(printable(job.title).split()))
    return texts


@pytest.mark.parametrize("case", CASES)
def test_the_pages_give_the_cause_that_was_put_into_a_recording(case):
    report = recorded_report(case)
    # Neighbouring recordings are alike, so they take turns at the other pages and at the search for fixes.
    turn = CASES.index(case) % 5
    texts = open_every_page(report, {"overview", "jobs", *PAGES[turn::5]}, await_fixes=not turn)
    expected = truth(case)["jobs"]
    assert f"Pending jobs {len(expected):,}" in texts["overview"]
    assert f"Jobs {len(expected):,} pending job" in texts["jobs"]
    for job in expected[:3]:
        assert job["cause"] in text_of(run_page("job", report, await_fixes=False, ref=job["ref"]))


@pytest.mark.parametrize(
    "snapshot",
    [paste, listing, lambda: paste(batch_job("alone", cpu=1)), lambda: paste(*hostile_objects())],
    ids=["an empty list", "an empty cluster", "one job", "hostile names"],
)
def test_on_next_to_nothing(snapshot):
    open_every_page(analyse(snapshot()))


def test_on_manifests_that_were_never_applied():
    written = ("ClusterQueue", "LocalQueue", "Cohort", "ResourceFlavor", "Queue", "Job")
    manifests = [
        {key: value for key, value in o.items() if key != "status"}
        | {"metadata": {key: o["metadata"][key] for key in ("name", "namespace", "labels") if key in o["metadata"]}}
        for o in raw_objects("mixed/showcase")
        if o["kind"] in written
    ]
    open_every_page(analyse(paste(*manifests)))
