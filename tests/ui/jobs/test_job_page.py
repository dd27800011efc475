import re
from urllib.parse import parse_qs, urlsplit

from dashboard.whatif.link import from_token
from tests.support.build import listing, node, paste, pod
from tests.support.hostile import AS_SHOWN, NAME_AS_SHOWN, hostile_objects
from tests.support.pages import html_of, links_of, run_page, text_of
from tests.support.recordings import recorded_report


def showcase(ref):
    return run_page("job", recorded_report("mixed/showcase"), ref=ref)


def test_the_failing_step_is_marked():
    (current,) = re.findall(r'aria-current="step">(.*?)</li>', html_of(showcase("Job/simulation/crash-fem")))
    assert "Fits NUMA zones" in current


def test_a_job_links_to_what_is_in_its_way():
    assert "./job?ref=Workload/llm/job-pretrain-30b-a2c9d" in links_of(showcase("eval-harness"))


def test_a_fix_opens_in_what_if_with_its_change_filled_in():
    address = next(link for link in links_of(showcase("fold-benchmark")) if link.startswith("./whatif"))
    edit = from_token(parse_qs(urlsplit(address).query)["edit"][0])
    assert "sandbox" in " ".join(edit.describe())


def test_a_job_that_has_started_says_where_it_runs_and_on_whose_quota():
    report = recorded_report("kueue/v08-mpi-launcher-without-selector")
    (job,) = [job for job in report.index.jobs if job.workload]
    app = run_page("job", report, ref=job.ref)
    assert "It is not pending" in text_of(app)
    assert f"./queues?ref=ClusterQueue/{job.workload.status.admission.cluster_queue}" in links_of(app)
    assert {f"./nodes?node={pod.spec.node_name}" for pod in job.pods} <= set(links_of(app))


def test_a_job_that_is_gone_says_so_unless_it_may_be_unread():
    assert "It has been deleted" in text_of(run_page("job", listing(pod("other", on="n")), ref="Pod/team/p"))
    assert "may be among what was not read" in text_of(run_page("job", paste(node("n")), ref="Pod/team/p"))


def test_a_name_that_several_jobs_have_offers_each():
    app = run_page("job", listing(pod("p", "one"), pod("p", "two")), ref="p")
    assert links_of(app) == ["./job?ref=Pod/one/p", "./job?ref=Pod/two/p"]


def test_the_summary_keeps_the_clusters_text_in_code():
    summary = run_page("job", paste(*hostile_objects()), ref="Workload/team/hostile").expander[0].code[0].value
    assert NAME_AS_SHOWN in summary
    assert AS_SHOWN in summary
    outside_code = re.sub(r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)", "", summary, flags=re.DOTALL)
    assert not set(outside_code) & set("<$[=\x1b")


def test_a_finding_on_the_queue_that_refuses_it_is_shown_with_the_job():
    assert "quota counts cores, not nodes" in text_of(showcase("tokenize-corpus"))
    assert "What may lie behind it" not in text_of(showcase("crash-fem"))
