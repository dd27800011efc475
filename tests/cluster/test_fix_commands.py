"""The printed kubectl lines, through a shell, against a real API server."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from dashboard.model.volcano import VolcanoQueue
from dashboard.sources.cluster import read_cluster
from dashboard.whatif.commands import patch_command
from dashboard.whatif.patches import json_patch
from tests.support.cli import run_json

EVERYTHING = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]
QUOTA = ("spec", "resourceGroups", 0, "flavors", 0, "resources", 0)


@pytest.fixture
def admin(cluster):
    if not shutil.which("kubectl"):
        pytest.skip("not on PATH: kubectl")
    return cluster.account(EVERYTHING).kubeconfig


@pytest.fixture
def shell(admin, tmp_path):
    def run(line):
        env = {"PATH": os.environ["PATH"], "KUBECONFIG": str(admin), "HOME": str(tmp_path)}
        return subprocess.run(["sh", "-c", line], env=env, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    return run


def commands_of(admin, job, words):
    (entry,) = run_json("why", job, "--kubeconfig", admin)["jobs"]
    return next(fix["commands"] for fix in entry["fixes"] if fix["checked"] and words in fix["summary"])


def value_at(shell, obj, path):
    found = shell(f"kubectl get {obj} -o json")
    value = json.loads(found.stdout) if found.returncode == 0 else {}
    for part in path:
        value = value[part] if isinstance(part, int) else (value or {}).get(part)
    return value


@pytest.mark.parametrize(
    ("case", "job", "words", "obj", "path", "promised"),
    [
        ("kueue/borrowing-limit", "train-2", "borrowingLimit", "clusterqueue/team-a", (*QUOTA, "borrowingLimit"), "7"),
        (
            "kueue/v011-annotation-still-works",
            "train-2",
            "nominal",
            "clusterqueue/team-a",
            (*QUOTA, "nominalQuota"),
            "15",
        ),
        (
            "kueue/namespace-label-differs",
            "train-8",
            "Label",
            "namespace/team-a",
            ("metadata", "labels", "team"),
            "vision",
        ),
        (
            "kueue/local-queue-typo",
            "train-7",
            "Create",
            "localqueue/trainig -n team-a",
            ("spec", "clusterQueue"),
            "team-a",
        ),
        (
            "volcano/capability-omits-resource",
            "train-9",
            "capability",
            "queue/team-a",
            ("spec", "capability", "rdma/hca"),
            "2",
        ),
        ("cosched/gpu-nodes-out-of-service", "train-5", "Uncordon", "node/gpu-1", ("spec", "unschedulable"), None),
        ("volcano/untolerated-taint", "train-2", "Remove the taint", "node/node-4", ("spec", "taints"), None),
        ("volcano/capability-in-use", "train-2", "Delete", "jobs.batch.volcano.sh/train-1 -n team-a", ("spec",), None),
    ],
)
def test_the_object_changes_as_promised(cluster, admin, shell, case, job, words, obj, path, promised):
    cluster.load(case)
    assert value_at(shell, obj, path) != promised
    for line in commands_of(admin, job, words):
        done = shell(line)
        assert done.returncode == 0, done.stderr
    assert value_at(shell, obj, path) == promised


@pytest.mark.parametrize(
    ("case", "job", "resource", "meanwhile"),
    [
        ("volcano/exceeds-capability", "train-7", "nvidia.com/gpu", "20"),
        ("volcano/capability-omits-resource", "train-9", "rdma/hca", "20"),
    ],
    ids=["a field that changed", "a field that was absent"],
)
def test_a_patch_is_refused_if_the_object_was_edited_in_between(cluster, admin, shell, case, job, resource, meanwhile):
    (queue,) = (o for o in cluster.load(case) if (o["kind"], o["metadata"]["name"]) == ("Queue", "team-a"))
    (line,) = commands_of(admin, job, "capability")
    cluster.patch(queue, {"spec": {"capability": {resource: meanwhile}}})
    assert shell(line).returncode == 1
    assert value_at(shell, "queue/team-a", ("spec", "capability", resource)) == meanwhile


def test_text_that_a_shell_would_read_arrives_as_it_is(cluster, admin, shell):
    cluster.load("volcano/exceeds-capability")
    snapshot = read_cluster(str(admin), None)
    queue, text = snapshot.get(VolcanoQueue, "team-a"), 'it\'s "$HOME" `true` \\n\né'
    assert shell(patch_command(snapshot.source, queue, json_patch(queue, {"/spec/parent": text}))).returncode == 0
    assert value_at(shell, "queue/team-a", ("spec", "parent")) == text


def test_a_line_reaches_the_context_that_was_read_though_another_is_current(cluster, admin, shell, monkeypatch):
    cluster.load("volcano/exceeds-capability")
    config = json.loads(Path(admin).read_text("utf-8"))
    config["users"].append({"name": "nobody", "user": {"token": "wrong"}})
    config["contexts"].append({"name": "other", "context": {"cluster": "test", "user": "nobody"}})
    Path(admin).write_text(json.dumps(config | {"current-context": "other"}), "utf-8")
    monkeypatch.setenv("KUBECONFIG", admin)

    (entry,) = run_json("why", "train-7", "--context", "test")["jobs"]

    assert shell("kubectl get queues").returncode == 1
    assert [shell(line).returncode for line in entry["fixes"][0]["commands"]] == [0]
