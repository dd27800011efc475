import re

import pytest

from dashboard.sources.files import read_files
from tests.support.build import listing, obj, pod_spec
from tests.support.pages import html_of, links_of, run_page, text_of
from tests.support.recordings import FAULTS, recorded_report

KUEUE = "kueue.x-k8s.io/v1beta2"


def test_one_stopped_queue_is_one_line_however_many_jobs_it_holds():
    spec = {"queueName": "main", "podSets": [{"template": {"spec": pod_spec()}}]}
    snapshot = listing(
        obj(KUEUE, "ClusterQueue", "held", spec={"stopPolicy": "Hold", "namespaceSelector": {}}),
        obj(KUEUE, "LocalQueue", "main", "team", spec={"clusterQueue": "held"}),
        *(obj(KUEUE, "Workload", f"w{i}", "team", spec=spec) for i in range(200)),
    )
    app = run_page("overview", snapshot)
    assert "200 jobs are stuck They are held on purpose" in text_of(app)
    assert len({link for link in links_of(app) if link.startswith("./job?")}) == 4
    assert "./jobs?cause=kueue/queue-stopped&root=ClusterQueue/held&outlook=stuck" in links_of(app)
    assert "Jobs 200 pending jobs" in text_of(run_page("jobs", snapshot, root="ClusterQueue/held"))


def test_a_dead_scheduler_is_the_headline():
    assert "Broken: kueue is failing" in text_of(run_page("overview", recorded_report("kueue/controller-down")))


def test_a_preemption_names_who_caused_it():
    assert "team-a/sweep-1 was preempted by team-a/" in text_of(
        run_page("overview", recorded_report("kueue/awaiting-preemption"))
    )


@pytest.mark.parametrize(
    ("case", "answer"),
    [
        ("quota/additive-0.11.4", "4 of the Cohort itself + 2 of team-a-cq + 2 of team-b-cq = 8 CPUs"),
        ("quota/node-count-quota-1024", "equals its node count, but quota counts cores"),
        ("kueue/v08-mpi-launcher-without-selector", "bug in mpi-operator"),
        ("numa/two-pods-on-zone-zero", "kubelet"),
        ("volcano/tutorial-older-scheduler", "older"),
        ("volcano/tutorial-queue-never-made", "does not exist"),
    ],
)
def test_an_incidents_answer_is_on_the_first_page(case, answer):
    assert answer in text_of(run_page("overview", recorded_report(case)))


def test_a_broken_cluster_is_not_also_called_only_busy():
    shown = text_of(run_page("overview", read_files([str(FAULTS / "one-scheduler-down-others-busy.json.gz")])))
    assert re.search(r"Broken: \S+ is failing \d+ jobs? (is|are) waiting\.", shown)
    assert "not broken" not in shown


def test_a_name_in_a_sentence_is_a_link_only_if_its_object_exists():
    shown = html_of(run_page("overview", recorded_report("mixed/showcase")))
    assert 'flavor</abbr> <a class="ql-link" href="./flavors?flavor=h100">h100</a>, but' in shown
    assert ">LocalQueue/ranking/trainig</span>" in shown


def test_a_ref_or_a_node_in_a_sentence_is_a_link():
    report = recorded_report("mixed/showcase")
    assert '">ClusterQueue/llm</a> to Any' in html_of(run_page("job", report, ref="pretrain-30b"))
    assert 'Node <a class="ql-link" href="./nodes?node=n2-standard-32-08">' in html_of(run_page("findings", report))
