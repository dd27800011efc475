"""A manager's job, on a server that shows its workers too."""

from dashboard.sources.files import read_files
from tests.support.clusters import DOWN, clusters_of, live_state, open_in_shell
from tests.support.pages import links_of, text_of
from tests.support.recordings import ROOT, recorded_snapshot

CASE = "multikueue/namespace-and-queue-missing-on-workers"


def worker(name):
    return live_state(name, read_files([str(ROOT / CASE / "workers" / f"{name}.json.gz")]))


def job_page(**others):
    clusters = clusters_of(manager=live_state("manager", recorded_snapshot(CASE)), **others)
    return open_in_shell(clusters, "job", cluster="manager", ref="Job/team-a/first-run")


def test_each_worker_gives_its_cause_and_leads_to_the_job_there():
    app = job_page(east=worker("east"), west=worker("west"))
    assert "multikueue/namespace-missing" in text_of(app)
    assert "kueue/local-queue-missing" in text_of(app)
    assert any("cluster=west" in href and "job-first-run-c74f0" in href for href in links_of(app))


def test_a_cluster_that_is_down_or_is_no_worker_gets_no_card():
    assert "On its workers" not in text_of(job_page(east=DOWN, staging=worker("west")))
