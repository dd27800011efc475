"""Which cluster a printed line runs against, and what a line may write to a ConfigMap."""

import json
import shlex
from dataclasses import replace

import pytest
import yaml

from dashboard.diagnosis.report import analyse
from dashboard.model.snapshot import Origin, Source
from dashboard.sources.files import read_bytes
from dashboard.sources.saved import snapshot_bytes
from dashboard.whatif.fixes import fixes_for
from tests.support.cli import run, run_json
from tests.support.recordings import dump_path, raw_objects, recorded_snapshot

LIVE = Source(Origin.CLUSTER, "prod eu", context="prod eu", kubeconfig="/etc/fleet")


def fixes(snapshot):
    report = analyse(snapshot)
    return [fix for verdict in report.verdicts for fix in fixes_for(report, verdict.job) if fix.commands]


def read_from(source, case="volcano/capability-in-use"):
    return replace(recorded_snapshot(case), source=source)


@pytest.mark.parametrize(
    ("case", "verb"),
    [
        ("kueue/borrowing-limit", "patch"),
        ("kueue/local-queue-typo", "create"),
        ("volcano/capability-in-use", "delete"),
        ("numa/cache-reserves-every-zone", "edit"),
    ],
)
def test_every_line_names_the_context_that_was_read(case, verb):
    lines = [shlex.split(line, comments=True) for fix in fixes(read_from(LIVE, case)) for line in fix.script]

    assert any(verb in words for words in lines)
    assert all({"--context=prod eu", "--kubeconfig=/etc/fleet"} <= set(words) for words in lines if words)


def test_a_snapshot_remembers_the_context_but_not_where_the_kubeconfig_lay():
    note, line = fixes(read_bytes(snapshot_bytes(read_from(LIVE)), "saved"))[0].script

    assert note == "# For the cluster that was context 'prod eu' in this snapshot."
    assert "--context=prod eu" in shlex.split(line)
    assert "--kubeconfig" not in line


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (Source(Origin.CLUSTER, "in-cluster"), "# For the cluster in which queuelens runs."),
        (Source(Origin.DEMO, "showcase"), "# For the demo cluster."),
        (Source(Origin.FILES, "a\nreboot; $(b)"), "# For the cluster that was read from 'a reboot; $(b)'."),
    ],
)
def test_without_a_context_a_comment_says_which_cluster(source, words):
    note, line = fixes(read_from(source))[0].script

    assert note.startswith(words)
    assert "--context" not in line


def test_text_and_json_both_say_which_cluster():
    arguments = ("why", "train-2", "--from", dump_path("kueue/borrowing-limit"))

    assert "# For the cluster that was read from" in run(*arguments).output
    assert run_json(*arguments)["jobs"][0]["fixes"][0]["notes"][-1].startswith("For the cluster that was read from")


def overcommit_fix(more_settings):
    objects = raw_objects("volcano/overcommit-held-by-inqueue")
    (config_map,) = (obj for obj in objects if obj["metadata"]["name"] == "volcano-scheduler-configmap")
    config_map["data"]["volcano-scheduler.conf"] += more_settings
    snapshot = read_bytes(json.dumps({"kind": "List", "items": objects}).encode(), "dump")
    return next(fix for fix in fixes(snapshot) if "overcommit-factor" in fix.summary), config_map


def test_settings_that_were_trimmed_get_a_diff_and_never_a_patch():
    fix, _ = overcommit_fix("\nmetrics: {elasticsearch.password: hunter2}\n")

    assert (fix.checked, fix.patches, fix.manifests) == (True, (), ())
    assert fix.commands == ("kubectl edit configmaps/volcano-scheduler-configmap --namespace=volcano-system",)
    assert [line[1:].split(":")[0].strip() for line in fix.diff.splitlines() if line[0] in "+-"] == [
        "arguments",
        "overcommit-factor",
    ]
    assert "hunter2" not in fix.diff


def test_settings_that_were_kept_whole_get_a_patch_that_tests_the_whole_text():
    fix, config_map = overcommit_fix("")

    test, write = (operation["value"] for operation in json.loads(shlex.split(fix.commands[0])[-1]))
    assert test == config_map["data"]["volcano-scheduler.conf"]
    assert yaml.safe_load(write)["actions"] == yaml.safe_load(test)["actions"]
