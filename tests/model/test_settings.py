import subprocess
import sys

import pytest
import yaml

from dashboard.model.core import ConfigMap
from dashboard.model.settings import KubeSchedulerConfiguration, KueueConfiguration, VolcanoConfiguration
from dashboard.model.settings_text import is_whole

VOLCANO = 'actions: "enqueue, allocate"\ntiers:\n- plugins:\n  - name: gang\n'
KUEUE = "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\nfairSharing: {}\n"
KUBE = "kind: KubeSchedulerConfiguration\nprofiles:\n- schedulerName: numa\n"


@pytest.mark.parametrize(
    ("text", "file"),
    [(VOLCANO, VolcanoConfiguration), (KUEUE, KueueConfiguration), (KUBE, KubeSchedulerConfiguration)],
)
def test_a_file_is_found_under_any_key_and_nothing_else_is_kept(text, file):
    config_map = ConfigMap(data={"app.env": "PASSWORD=hunter2", "config.yaml": text})

    assert config_map.data == {"config.yaml": text}
    assert config_map.key_of(file) == "config.yaml"


def test_another_operators_file_under_kueues_key_is_not_kueues():
    jobset = "apiVersion: config.jobset.x-k8s.io/v1alpha1\nkind: Configuration\n"

    assert ConfigMap(data={"controller_manager_config.yaml": jobset}).data == {}


def test_of_two_files_of_one_kind_the_stock_key_wins():
    data = {"volcano-scheduler-ci.conf": VOLCANO, "volcano-scheduler.conf": VOLCANO}

    assert list(ConfigMap(data=data).data) == ["volcano-scheduler.conf"]


@pytest.mark.parametrize(
    "text",
    [
        VOLCANO + "metrics: {elasticsearch.password: hunter2}",
        VOLCANO + "    arguments: {extender.urlPrefix: 'https://u:hunter2@host'}",
        VOLCANO + "# the password is hunter2",
        "tiers: hunter2\n" + VOLCANO,
        VOLCANO + "metrics: [hunter2",
        VOLCANO + "password: !!int hunter2",
        "actions: allocate\ntiers: hunter2",
        KUEUE + "clientConnection: {token: hunter2}",
        KUBE + "  pluginConfig: [{name: Load, args: {metricProvider: {token: hunter2}}}]",
        KUBE + "extenders: [{tlsConfig: {keyData: hunter2}}]",
    ],
)
def test_what_no_rule_reads_is_dropped_and_reading_it_again_changes_nothing(text):
    config_map = ConfigMap(data={"config": text})

    assert "hunter2" not in config_map.data["config"]
    assert not is_whole(config_map.data["config"])
    assert ConfigMap(data=dict(config_map.data)) == config_map


def test_what_rules_read_stays_as_it_was_written():
    extender = {"filterVerb": "filter", "managedResources": [{"name": "a.io/vgpu", "ignoredByScheduler": True}]}
    text = yaml.safe_dump({"kind": "KubeSchedulerConfiguration", "extenders": [extender | {"urlPrefix": "http://x"}]})

    kept = yaml.safe_load(ConfigMap(data={"config": text}).data["config"])

    assert kept == {"kind": "KubeSchedulerConfiguration", "extenders": [extender]}


@pytest.mark.parametrize(("text", "problem"), [("actions: [", "not valid YAML"), ("actions: []", "Expected `str`")])
def test_a_file_that_is_not_valid_still_says_why(text, problem):
    with pytest.raises(ValueError, match=problem):
        ConfigMap(data={"volcano-scheduler.conf": text}).settings(VolcanoConfiguration)


def test_settings_can_be_read_on_threads_that_come_and_go():
    program = """
import threading, time
from dashboard.model.core import ConfigMap
for number in range(30):
    thread = threading.Thread(target=ConfigMap, kwargs={"data": {"config": f"actions: allocate\\nother: {number}"}})
    thread.start(), thread.join(), time.sleep(0.005)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
