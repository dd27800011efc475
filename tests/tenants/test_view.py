"""What a tenant is shown in place of other teams' jobs, and which fixes are its own."""

import json
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.history.errors import HistoryError
from dashboard.history.finding import no_history
from dashboard.history.location import Location
from dashboard.history.store.database import Database
from dashboard.history.store.reader import Cluster, History
from dashboard.history.store.tables import moments
from dashboard.model.pod import Pod
from dashboard.model.sentence import Mention, say
from dashboard.model.snapshot import Malformed
from dashboard.queries.errors import NotFound
from dashboard.queries.gate import ask, discreet_history
from dashboard.queries.jobs import jobs
from dashboard.queries.queues import queues
from dashboard.queries.scope import WHOLE_CLUSTER, Scope
from dashboard.queries.why import why
from dashboard.service import ServiceState
from dashboard.ui.tenant import problems_for
from tests.support.api import api_client, started
from tests.support.build import namespace, paste
from tests.support.cli import run, run_json, saved
from tests.support.kueue import cluster_queue, flavor, holder, local_queue, workload
from tests.support.surfaces import Browser

TEAM = Scope(frozenset(["team"]))


def rivals(obj):
    return json.loads(json.dumps(obj).replace('"team"', '"rivals"').replace("-team-", "-rivals-"))


def objects(cpu=4, queue="shared"):
    """Of 10 CPUs, two jobs of `rivals` hold 5 and 3, and one of `team` holds 1. None has pods."""
    return [
        *(namespace(name, age=0) for name in ("kube-system", "team", "rivals")),
        flavor(),
        cluster_queue("shared", 10),
        local_queue("shared"),
        rivals(local_queue("shared")),
        rivals(holder("moonshot", "shared", 5)),
        rivals(holder("skunkworks", "shared", 3)),
        holder("notebook", "shared", 1),
        workload("wanted", queue, cpu),
    ]


@pytest.fixture(scope="module")
def report():
    return analyse(paste(*objects()))


def page(report, address):
    return Browser(report, no_history, TEAM).open(address)[0]


def test_other_teams_jobs_are_amounts(report):
    (job,) = ask(why, report, TEAM).jobs
    assert (job.cause.blockers, job.cause.blocker_count) == (("Workload/team/notebook",), 3)
    assert job.cause.others.summary == "2 jobs of another team hold 8 CPUs. 2 of them run nothing."
    text = page(report, "./job?ref=Workload/team/wanted")
    assert "2 jobs of another team hold 8 CPUs." in text
    assert "none of them larger" not in text
    assert "Its figures include 2 jobs of another team: 2 " in page(report, "./queues?ref=ClusterQueue/shared")


def test_a_tenant_lands_on_its_own_jobs_and_queues(report):
    text = page(report, "./overview")
    assert all(each in text for each in ("Your namespaces", "Your queues", "team/shared", "team/wanted", "notebook"))
    assert "Save snapshot" not in text
    assert {queue.ref for queue in ask(queues, report, TEAM).queues} == {
        "ClusterQueue/shared",
        "LocalQueue/team/shared",
    }


def test_a_change_of_quota_is_a_request_that_can_be_pasted():
    (job,) = ask(why, analyse(paste(*objects(cpu=12))), TEAM, "wanted").jobs
    fix = next(fix for fix in job.fixes if "nominalQuota" in fix.summary)
    assert fix.message.startswith("Our job team/wanted has been pending in queue shared since ")
    assert f"Could you do this? {fix.summary}" in fix.message
    assert "\nkubectl patch clusterqueues." in fix.message


def test_its_own_fixes_come_first():
    (job,) = ask(why, analyse(paste(*objects(cpu=1, queue="sharde"))), TEAM, "wanted").jobs
    own, *rest = job.fixes
    assert "shared" in own.summary
    assert not own.request
    assert all(fix.request for fix in rest)


def test_anothers_job_is_not_found_and_not_suggested(report):
    for name in ("moonshot", "moonshoot"):
        with pytest.raises(NotFound) as raised:
            ask(why, report, TEAM, name)
        assert "mean" not in str(raised.value)


def test_a_what_if_counts_its_harm_to_others_and_cannot_change_their_objects(tmp_path):
    source = ["--from", saved(tmp_path, *objects()), "--as-tenant", "team"]
    drain = saved(tmp_path, cluster_queue("shared", 10, stopPolicy="HoldAndDrain"), name="drain.json")
    assert run_json("whatif", "-f", drain, *source)["others"]["evicted"] == 2
    theirs = saved(tmp_path, rivals(local_queue("shared", stopPolicy="Hold")), name="theirs.json")
    assert "is not in one of your namespaces" in run("whatif", "-f", theirs, *source, status=2).stderr


def test_the_status_bar_quotes_nothing_of_others(report):
    broken = (Malformed(Pod, "rivals", "moonshot-0", "bad"), Malformed(Pod, "team", "notebook-0", "bad"))
    text = page(analyse(replace(report.snapshot, malformed=broken)), "./overview")
    assert "notebook-0" in text
    assert "moonshot" not in text
    state = ServiceState(report, 1, True, timedelta(), False, ("Cannot decode rivals/moonshot-0.",), "")
    assert "moonshot" not in "".join(problems_for(TEAM, state))


def test_nor_does_a_fault_of_history(report):
    def broken():
        raise HistoryError("Cannot use the history in db.internal: the key (moonshot) exists.")

    assert "moonshot" in Browser(report, broken, WHOLE_CLUSTER).open("./changes")[0]
    texts = [Browser(report, broken, TEAM).open(address)[0] for address in ("./changes", "./usage", "./jobs?at=1h")]
    with api_client(started(report.snapshot, history=broken), TEAM) as api:
        texts += [api.get(path).text for path in ("changes", "why")]
    assert all("tell the platform team" in text and "moonshot" not in text for text in texts)


def test_nor_does_a_query_that_the_database_fails(tmp_path):
    path = tmp_path / "moonshot.db"
    with closing(Database(Location(path=path), create=True)) as database:
        history = History(database, Cluster(1, "uid", "name", datetime(2026, 1, 1, tzinfo=UTC)))
        with database.writing() as connection:
            moments.drop(connection)
        with pytest.raises(HistoryError, match="moonshot"):
            discreet_history(WHOLE_CLUSTER, lambda: history)().moment_times()
        with pytest.raises(HistoryError, match=r"^queuelens cannot use its history\."):
            discreet_history(TEAM, lambda: history)().moment_times()


JOB, POD = Mention("Workload/rivals/moonshot", "rivals/moonshot"), Mention("Pod/kueue-system/manager-0", "manager-0")


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        (say("It waits for ", JOB, " and ", JOB, "."), "It waits for 2 jobs of another team."),
        (say("Job ", JOB, " is first."), "A job of another team is first."),
        (say("It is down (pod ", POD, " fails)."), "It is down (a pod of the platform fails)."),
        ("Preempted by rivals/moonshot on n1", "Preempted by a job of another team on n1"),
        ("It is in the namespace rivals.", "It is in another namespace."),
        ("The name skunkworks is taken.", "The name (withheld) is taken."),
        ("team/notebook is in the queue shared.", "team/notebook is in the queue shared."),
    ],
)
def test_a_query_that_forgets_the_scope_still_names_no_other(report, written, shown):
    assert ask(lambda report, scope: written, report, TEAM) == shown


def test_what_the_gate_cannot_read_or_does_not_see_is_refused(report):
    with pytest.raises(TypeError, match="cannot hold a Report"):
        ask(lambda report, scope: report, report, TEAM)
    with pytest.raises(RuntimeError, match="must be put through"):
        jobs(report, TEAM)
