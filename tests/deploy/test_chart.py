"""The Helm chart, rendered by helm and applied to a real API server."""

import json
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from dashboard.access.settings import Bot, Tenancy, read_access
from dashboard.service.history_state import HistoryState
from dashboard.service.metrics import render_metrics
from dashboard.sources.demo import read_demo
from tests.support.cli import run_json
from tests.support.cluster_server import eventually
from tests.support.clusters import live_state
from tests.support.deploy import DEPLOY, kubectl
from tests.support.programs import program

VALUES = Path(__file__).with_name("values.yaml")
OPTIONAL = ("tenants", "ingress", "serviceMonitor", "prometheusRule", "grafanaDashboard")
SEVERAL = ("--set=clusters.kubeconfigSecret=fleet,clusters.contexts={east,arn:aws:eks:us-west-2:1:cluster/west}",)
EVERYTHING = (*(f"--set={part}.enabled=true" for part in OPTIONAL), *SEVERAL)
BOTS = (
    '--set-json=bots.operators=[{"secret": "on-call", "key": "a"}, {"secret": "on-call", "key": "b"}]',
    '--set-json=bots.tenants=[{"user": "system:serviceaccount:llm:chat", "secret": "llm-bot", "key": "c"}]',
)


def helm(*arguments):
    command = [program("helm", "conda-forge's kubernetes-helm"), *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def rendered(*arguments):
    done = helm("template", "lens", DEPLOY, "--namespace=queuelens", "--values", VALUES, *arguments)
    assert done.returncode == 0, done.stderr
    return {obj["kind"]: obj for obj in yaml.safe_load_all(done.stdout) if obj}


def pod_spec(objects):
    return objects["Deployment"]["spec"]["template"]["spec"]


def environment(objects):
    return {each["name"]: each.get("value") for each in pod_spec(objects)["containers"][0]["env"]}


def promtool_accepts(rules, folder):
    (folder / "rules.yaml").write_text(yaml.safe_dump(rules), encoding="utf-8")
    command = [program("promtool", "Debian's prometheus"), "check", "rules", folder / "rules.yaml"]
    return subprocess.run(command, capture_output=True).returncode == 0


@pytest.mark.parametrize("arguments", [(), ("--values", VALUES, *EVERYTHING)], ids=["defaults", "everything"])
def test_it_lints(arguments):
    done = helm("lint", DEPLOY, *arguments)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("url=", "Set url"),
        ("url=http://queues.example.org", "url"),
        ("tenants.enable=true", "enable"),
        ("clusters.contexts={east}", "Set clusters.kubeconfigSecret"),
        ("clusters.kubeconfigSecret=fleet", "clusters.contexts"),
        ("bots.tenants[0].user=u,bots.tenants[0].secret=s,bots.tenants[0].key=k", "needs tenants.enabled"),
        ("replicas=2", "set history.store to postgresql"),
    ],
)
def test_a_wrong_value_is_refused_by_name(setting, complaint):
    done = helm("template", DEPLOY, "--values", VALUES, "--set", setting)
    assert done.returncode and complaint in done.stderr


def test_the_server_accepts_its_settings():
    more = "--set=login.prompt=login,login.extraAudiences={kubectl},tenants.groupsPrefix=oidc:"
    values = {"QUEUELENS_OIDC_CLIENT_SECRET": "s", "QUEUELENS_COOKIE_SECRET": "s" * 32}
    for each in pod_spec(rendered(*EVERYTHING, *BOTS, more))["containers"][0]["env"]:
        # As the kubelet does, in order. Each Secret's value is its key many times over, and a line break.
        written = each.get("value") or each["valueFrom"]["secretKeyRef"]["key"] * 32 + "\n"
        values[each["name"]] = re.sub(r"\$\((\w+)\)", lambda found: values[found[1]], written)
    access = read_access("0.0.0.0", False, values)
    assert access.login.bots == (Bot("a" * 32), Bot("b" * 32), Bot("c" * 32, "system:serviceaccount:llm:chat"))
    assert (access.login.prompt, access.login.audiences) == ("login", {"queuelens", "kubectl"})
    assert access.login.tenancy == Tenancy("email", "", "oidc:", 55)
    assert (access.origin, access.login.groups) == ("https://queues.example.org", {"sre", "ml-platform"})


def test_only_tenants_bring_the_right_to_ask_for_access_reviews():
    [shared] = (obj["rules"] for obj in yaml.safe_load_all((DEPLOY / "rbac.yaml").read_bytes()) if "rules" in obj)
    review = {"apiGroups": ["authorization.k8s.io"], "resources": ["subjectaccessreviews"], "verbs": ["create"]}
    assert rendered()["ClusterRole"]["rules"] == shared
    assert rendered("--set=tenants.enabled=true")["ClusterRole"]["rules"] == [*shared, review]


def test_postgresql_needs_no_volume_and_its_port_is_open():
    objects = rendered("--set=history.store=postgresql", "--set=replicas=2")
    assert "PersistentVolumeClaim" not in objects and "QUEUELENS_HISTORY" in environment(objects)
    assert {"port": 5432, "protocol": "TCP"} in objects["NetworkPolicy"]["spec"]["egress"][-1]["ports"]


def test_several_clusters_are_read_through_the_kubeconfig_of_a_secret():
    objects = rendered(*SEVERAL)
    (container,), volumes = pod_spec(objects)["containers"], pod_spec(objects)["volumes"]
    assert container["args"][-2:] == ["--context=east", "--context=arn:aws:eks:us-west-2:1:cluster/west"]
    (volume,) = (each["name"] for each in volumes if each.get("secret") == {"secretName": "fleet"})
    (folder,) = (each["mountPath"] for each in container["volumeMounts"] if each["name"] == volume)
    assert environment(objects)["KUBECONFIG"] == f"{folder}/kubeconfig"
    assert "KUBECONFIG" not in environment(rendered())


def test_openshift_chooses_the_user_and_can_be_asked_for_names():
    objects = rendered("--api-versions=security.openshift.io/v1")
    assert pod_spec(objects)["securityContext"].keys() == {"runAsNonRoot", "seccompProfile"}
    assert {"port": 5353, "protocol": "UDP"} in objects["NetworkPolicy"]["spec"]["egress"][0]["ports"]


def test_a_restricted_namespace_takes_it_and_its_account_lacks_nothing(cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("QUEUELENS_TENANTS", "true")
    objects = rendered(*BOTS, *EVERYTHING)
    built_in = [obj for obj in objects.values() if "coreos" not in obj["apiVersion"]]
    (tmp_path / "chart.yaml").write_text(yaml.safe_dump_all(built_in), encoding="utf-8")
    kubectl(cluster, "apply", "--filename", tmp_path / "chart.yaml")
    pod = {"metadata": {"name": "lens"}, "spec": pod_spec(objects)}
    assert cluster.server.request("POST", "/api/v1/namespaces/queuelens/pods?dryRun=All", pod).status == 201

    token = kubectl(cluster, "create", "token", "lens", "--namespace", "queuelens").strip()
    kubeconfig = cluster.kubeconfig("chart", token)
    eventually(lambda: run_json("doctor", "--kubeconfig", kubeconfig)["missingRights"] == [], "the role to take effect")


def test_promtool_accepts_the_rules_with_the_runbooks_address(tmp_path):
    objects = rendered(*EVERYTHING, "--set=prometheusRule.runbookUrl=https://git.example.org/runbooks.md")
    rules = objects["PrometheusRule"]["spec"]
    assert promtool_accepts(rules, tmp_path)
    assert rules["groups"][0]["rules"][0]["annotations"]["runbook_url"].startswith(
        "https://git.example.org/runbooks.md#"
    )


def test_the_dashboards_queries_are_valid_and_it_and_the_alerts_name_only_real_metrics(tmp_path):
    dashboard = json.loads(rendered(*EVERYTHING)["ConfigMap"]["data"]["queuelens.json"])
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    rules = [{"record": f"panel{number}", "expr": query} for number, query in enumerate(queries)]
    assert promtool_accepts({"groups": [{"name": "panels", "rules": rules}]}, tmp_path)
    state = replace(live_state("demo", read_demo()), history=HistoryState())
    real = {family.name for family in text_string_to_metric_families(render_metrics(state).decode())}
    named = set(re.findall(r"queuelens_\w+", " ".join(queries) + (DEPLOY / "alerts.yaml").read_text("utf-8")))
    assert set() < named <= real
