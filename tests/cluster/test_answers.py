"""The commands, on a real API server that holds a recording."""

import threading
from datetime import UTC, datetime

import pytest

from dashboard.model.core import ConfigMap, Event, Lease, Node
from dashboard.model.snapshot import State
from dashboard.sources.cluster import listing, read_cluster
from dashboard.sources.cluster.api import Api
from tests.support import build
from tests.support.cli import run, run_json
from tests.support.cluster import rules_without, write_kubeconfig
from tests.support.cluster_server import eventually
from tests.support.recordings import dump_path, truth

SHOWCASE = "mixed/showcase"


def verdicts(answer):
    """Without times, which were moved."""
    return [
        (
            [job[key] for key in ("refs", "outlook", "position", "schedulerSaid")],
            [(cause["code"], cause["facts"], cause["blockers"]) for cause in (job["cause"], *job["also"])],
        )
        for job in answer["jobs"]
    ]


def causes(answer):
    return {ref: job["cause"]["code"] for job in answer["jobs"] for ref in job["refs"]}


def recorded_causes():
    return {job["ref"]: job["cause"] for job in truth(SHOWCASE)["jobs"]}


def test_a_live_cluster_gives_the_answers_of_its_dump(cluster, reader):
    cluster.load(SHOWCASE)
    live, saved = ("--kubeconfig", reader.kubeconfig), ("--from", dump_path(SHOWCASE))

    why = run_json("why", *live)

    assert verdicts(why) == verdicts(run_json("why", *saved))
    assert recorded_causes().items() <= causes(why).items()
    assert why["source"]["unknown"] == []
    assert why["source"]["objects"]["Pod"] == 84
    for command, keys in {"quota": ("quotas", "cohorts", "shares", "volcanoQueues"), "numa": ("zones",)}.items():
        from_cluster, from_file = run_json(command, *live), run_json(command, *saved)
        for key in keys:
            assert from_cluster[key] == from_file[key] != []


def test_without_nodes_no_verdict_rests_on_nodes(cluster):
    cluster.load(SHOWCASE)
    account = cluster.account(rules_without(Node))

    why = run_json("why", "--kubeconfig", account.kubeconfig)

    assert "Node" in why["source"]["unknown"]
    on_nodes = [ref for ref, code in recorded_causes().items() if code.startswith(("node/", "numa/no-zone"))]
    assert on_nodes
    assert {causes(why)[ref] for ref in on_nodes} == {"unknown/cannot-tell"}
    assert causes(why)["Workload/llm/job-pretrain-30b-a2c9d"] == "kueue/quota-lent"
    assert "Node objects, which may not be read" in run("why", "--kubeconfig", account.kubeconfig).output


@pytest.mark.parametrize("namespace", ["llm", "ranking", "simulation", "sandbox"])
def test_rights_in_one_namespace_give_its_jobs_and_no_wrong_cause(cluster, namespace):
    cluster.load(SHOWCASE)
    account = cluster.account(namespace=namespace)

    why = run_json("why", "--kubeconfig", account.kubeconfig)

    assert {job["namespace"] for job in why["jobs"]} == {namespace}
    assert "Pod" in why["source"]["unknown"]
    for job in truth(SHOWCASE)["jobs"]:
        if job["ref"].split("/")[1] == namespace:
            assert causes(why)[job["ref"]] in (job["cause"], *job.get("also", ()), "unknown/cannot-tell")


def test_n_names_the_namespace_where_the_context_does_not(cluster):
    cluster.load(SHOWCASE)
    kubeconfig = cluster.kubeconfig("no-namespace", cluster.account(namespace="llm").token)

    assert "Name your namespace with `-n`" in run("why", "--kubeconfig", kubeconfig, status=2).stderr
    assert len(run_json("why", "--kubeconfig", kubeconfig, "-n", "llm")["jobs"]) >= 3


def test_only_what_is_in_use_is_fetched(cluster, reader):
    scheduler = {
        "containers": [{"name": "manager", "image": "example.com/kueue:v0.19.2"}],
        "volumes": [{"name": "config", "configMap": {"name": "prod-manager-config"}}],
    }
    cluster.restore(
        [
            build.obj("coordination.k8s.io/v1", "Lease", "node-1", "kube-node-lease"),
            build.obj("coordination.k8s.io/v1", "Lease", "kube-scheduler", "kube-system"),
            build.obj("v1", "Event", "pulled", "team", reason="Pulled"),
            build.obj("v1", "Event", "failed", "team", reason="FailedScheduling"),
            build.obj("v1", "ConfigMap", "passwords", "batch"),
            build.obj("v1", "ConfigMap", "prod-manager-config", "batch"),
            build.obj("v1", "ConfigMap", "volcano-scheduler-configmap", "volcano-system"),
            build.obj("apps/v1", "Deployment", "prod", "batch", spec={"template": {"spec": scheduler}}),
        ]
    )

    snapshot = read_cluster(
        cluster.account([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["list"]}]).kubeconfig, None
    )

    assert [lease.name for lease in snapshot.all(Lease)] == ["kube-scheduler"]
    assert [event.name for event in snapshot.all(Event) if event.namespace == "team"] == ["failed"]
    assert [found.name for found in snapshot.all(ConfigMap)] == ["prod-manager-config", "volcano-scheduler-configmap"]
    least = read_cluster(reader.kubeconfig, None).coverage(ConfigMap)
    assert least.state is State.PARTIAL
    assert "prod-manager-config in namespace batch" in least.note


def test_lists_come_in_gzipped_pages_and_report_progress(cluster, proxy, proxied, monkeypatch):
    monkeypatch.setattr(listing, "PAGE_SIZE", 2)
    cluster.restore(build.node(f"node-{n}", cpu=1) for n in range(5))
    told = []

    snapshot = read_cluster(proxied, None, progress=told.append)

    assert len(snapshot.all(Node)) == 5
    pages = [request for request in proxy.requests if request.path == "/api/v1/nodes"]
    assert [request.headers["Accept-Encoding"] for request in pages] == ["gzip"] * 3
    assert told[0] == "Connecting to test"
    assert any("nodes" in step for step in told)


def test_the_next_page_is_asked_for_before_this_one_has_ended(cluster, reader, monkeypatch):
    monkeypatch.setattr(listing, "PAGE_SIZE", 2)
    cluster.restore(build.node(f"node-{n}", cpu=1) for n in range(3))
    real, second_asked, overlapped = Api.get, threading.Event(), []

    def get(api, path, query, *rest, **hook):
        if "continue" in query and path == "/api/v1/nodes":
            second_asked.set()
        answer = real(api, path, query, *rest, **hook)
        if "continue" not in query and path == "/api/v1/nodes":
            overlapped.append(second_asked.wait(30))
        return answer

    monkeypatch.setattr(Api, "get", get)

    assert len(read_cluster(reader.kubeconfig, None).all(Node)) == 3
    assert overlapped == [True]


def test_times_are_on_the_servers_clock(proxy, proxied):
    proxy.clock_ahead = -3600

    assert (datetime.now(UTC) - read_cluster(proxied, None).now).total_seconds() == pytest.approx(3600, abs=120)


def test_the_audit_log_shows_only_reading_under_our_name(cluster, reader, watch):
    cluster.load(SHOWCASE)
    watch(reader.kubeconfig).until_healthy()
    for command in ("why", "doctor"):
        run(command, "--kubeconfig", reader.kubeconfig)

    requests = eventually(lambda: cluster.requests_of(reader))

    assert {request["verb"] for request in requests} == {"get", "list", "watch"}
    assert {request["userAgent"] for request in requests} == {"queuelens"}
    named = [request["objectRef"] for request in requests if "objectRef" in request]
    assert all(ref.get("name") for ref in named if ref["resource"] == "configmaps")
    assert not [ref for ref in named if ref["resource"] == "secrets" or "subresource" in ref]


def test_credentials_that_the_server_rejects_are_not_shown(cluster):
    result = run("why", "--kubeconfig", cluster.kubeconfig("expired", "an-expired-token"), status=2)

    assert "rejected the credentials of context test" in result.stderr
    assert "an-expired-token" not in result.output


def test_an_anonymous_user_is_told_to_log_in(cluster):
    assert "Log in" in run("why", "--kubeconfig", cluster.kubeconfig("anonymous", ""), status=2).stderr


def test_a_certificate_that_is_not_trusted_is_named(cluster, reader, tmp_path):
    kubeconfig = write_kubeconfig(tmp_path / "config", cluster.server.url, {"token": reader.token})

    assert "certificate verify failed" in run("why", "--kubeconfig", kubeconfig, status=2).stderr
