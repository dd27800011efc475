"""`queuelens doctor` against real RBAC."""

import yaml

from dashboard.model.core import ConfigMap, Node
from dashboard.model.kueue import Workload
from dashboard.sources.cluster.rbac import least_rules
from tests.support import build
from tests.support.cli import run, run_json
from tests.support.cluster import rules_without


def doctor(account):
    return run_json("doctor", "--kubeconfig", account.kubeconfig)


def missing(answer):
    return {(right["resource"], right["name"]): right["verbs"] for right in answer["missingRights"]}


def test_the_least_rules_leave_nothing_missing_and_grant_no_secret(cluster, reader):
    cluster.load("mixed/showcase")

    answer = doctor(reader)

    assert (answer["missingRights"], answer["clusterRole"], answer["source"]["unknown"]) == ([], None, [])
    assert "No kind or right is missing." in run("doctor", "--kubeconfig", reader.kubeconfig).output
    for path in ("/api/v1/secrets", "/api/v1/namespaces/kueue-system/configmaps"):
        assert cluster.server.request("GET", path, token=reader.token).status == 403


def test_each_missing_verb_is_named_with_what_suffers(cluster):
    cluster.load("mixed/showcase")
    list_only = {"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]}
    watch_only = {"apiGroups": [Workload.GROUP], "resources": ["workloads"], "verbs": ["watch"]}
    account = cluster.account([*rules_without(Node, Workload), list_only, watch_only])

    answer = doctor(account)

    assert missing(answer) == {("nodes", None): ["watch"], ("workloads", None): ["list"]}
    assert {row["resource"] for row in answer["kinds"] if row["suffers"]} == {"nodes", "workloads.kueue.x-k8s.io"}
    text = run("doctor", "--kubeconfig", account.kubeconfig).output
    assert "May not watch nodes cluster-wide." in text
    assert "Affects: jobs that wait at Kueue" in text


def test_the_printed_role_cures_an_account_with_no_rights(cluster):
    cluster.load("mixed/showcase")
    account = cluster.account([])
    text = run("doctor", "--kubeconfig", account.kubeconfig).output

    cluster.grant(account, yaml.safe_load(text[text.index("apiVersion:") :])["rules"])

    assert "May not list or watch pods cluster-wide." in text
    assert "--context=test" in text.splitlines()[-1]
    assert doctor(account)["missingRights"] == []


def test_settings_under_a_helm_name_are_asked_for_by_that_name(cluster, reader):
    volumes = [{"name": "config", "configMap": {"name": "prod-scheduler-configmap"}}]
    spec = {"containers": [{"name": "main", "image": "volcanosh/vc-scheduler:v1.12.0"}], "volumes": volumes}
    cluster.restore([build.obj("apps/v1", "Deployment", "prod", "batch", spec={"template": {"spec": spec}})])

    answer = doctor(reader)

    assert missing(answer) == {("configmaps", "prod-scheduler-configmap"): ["list", "watch"]}
    assert answer["clusterRole"]["rules"] == least_rules(config_maps=["prod-scheduler-configmap"])
    cluster.grant(reader, answer["clusterRole"]["rules"])
    assert ConfigMap.KIND not in doctor(reader)["source"]["unknown"]


def test_rights_in_one_namespace_are_shown_as_partial(cluster):
    cluster.load("mixed/showcase")

    answer = doctor(cluster.account(namespace="llm"))

    pods = next(row for row in answer["kinds"] if row["resource"] == "pods")
    assert (pods["state"], pods["namespaces"]) == ("partial", ["llm"])
    assert missing(answer)["pods", None] == ["list", "watch"]


def test_only_a_program_that_pods_ask_for_is_taken_for_a_scheduler(cluster, reader):
    def deployment(name):
        volumes = [{"name": "config", "configMap": {"name": f"{name}-settings"}}]
        spec = {"containers": [{"name": "main", "image": f"example.com/{name}:1"}], "volumes": volumes}
        return build.obj("apps/v1", "Deployment", name, "batch", spec={"template": {"spec": spec}})

    asking = build.pod("p", spec={"schedulerName": "hpc-scheduler"})
    cluster.restore([*map(deployment, ("descheduler", "airflow-scheduler", "hpc-scheduler")), asking])

    assert missing(doctor(reader)) == {("configmaps", "hpc-scheduler-settings"): ["list", "watch"]}


def test_with_tenants_the_right_to_make_reviews_is_needed_too(cluster, reader):
    tenants = {"QUEUELENS_TENANTS": "true"}
    answer = run_json("doctor", "--kubeconfig", reader.kubeconfig, env=tenants)
    assert missing(answer) == {("subjectaccessreviews", None): ["create"]}
    assert "tenants, who are shown nothing" in run("doctor", "--kubeconfig", reader.kubeconfig, env=tenants).output

    cluster.grant(reader, answer["clusterRole"]["rules"])

    assert missing(run_json("doctor", "--kubeconfig", reader.kubeconfig, env=tenants)) == {}
