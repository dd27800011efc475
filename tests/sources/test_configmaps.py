import pytest

from dashboard.model.core import ConfigMap
from dashboard.model.owners import Deployment
from dashboard.model.pod import Pod
from dashboard.quota.volcano.settings import read_settings
from dashboard.sources.configmaps import mounted
from tests.support.build import obj, paste, pod
from tests.support.cli import run_json
from tests.support.files import DUMPS


def deployment(image, name="program"):
    spec = {"containers": [{"image": image}], "volumes": [{"configMap": {"name": "settings"}}]}
    return obj("apps/v1", "Deployment", name, "system", spec={"template": {"spec": spec}})


def asked_for(*objects):
    snapshot = paste(*objects)
    return mounted(snapshot.all(Deployment), snapshot.all(Pod))


@pytest.mark.parametrize(
    "image",
    [
        "registry.k8s.io/kueue/kueue:v0.19.2",
        "registry.redhat.io/kueue/kueue-rhel9@sha256:4f3b",
        "mirror.example:5000/volcanosh/vc-scheduler",
        "registry.k8s.io/scheduler-plugins/kube-scheduler:v0.31.8",
        "gcr.io/project/my-kube-scheduler:1.0",
        "registry.redhat.io/openshift4/noderesourcetopology-scheduler-rhel9:v4.18",
    ],
)
def test_a_schedulers_config_maps_are_asked_for(image):
    assert asked_for(deployment(image)) == {("system", "settings")}


@pytest.mark.parametrize(
    "image",
    [
        "registry.k8s.io/descheduler/descheduler:v0.31.0",
        "acme/airflow-scheduler:2.9",
        "acme/scheduler:1",
        "registry.k8s.io/kueue/kueueviz-backend:v0.19.2",
        "acme/kube-scheduler/exporter:1",
    ],
)
def test_those_of_a_program_with_a_similar_name_are_not(image):
    assert asked_for(deployment(image), pod("p")) == set()


def test_an_unknown_image_is_a_scheduler_if_a_pod_asks_for_it():
    asking = pod("p", spec={"schedulerName": "hpc"})

    assert asked_for(deployment("acme/scheduler:1", "hpc"), asking) == {("system", "settings")}


def test_kais_file_is_not_taken_for_volcanos():
    snapshot = paste(obj("v1", "ConfigMap", "scheduler-config", "kai", data={"config.yaml": "actions: allocate"}))

    assert len(snapshot.all(ConfigMap)) == 1
    assert read_settings(snapshot).config_map is None


def test_a_kube_scheduler_configuration_is_read_under_another_key():
    (job,) = run_json("why", "--from", DUMPS / "scheduler-config-under-another-key.json.gz")["jobs"]

    assert job["cause"]["code"] == "cosched/topology-overreserved"


def test_a_fix_goes_to_kueues_config_map_and_not_to_jobsets():
    (job,) = run_json("why", "bert-3", "--from", DUMPS / "jobset-configmap-first.json.gz")["jobs"]

    assert job["fixes"][0]["checked"]
    assert "ConfigMap/kueue-system/kueue-manager-config" in job["fixes"][0]["summary"]
