import pytest

from tests.support.build import obj, pod
from tests.support.cli import run, run_json, saved
from tests.support.recordings import dump_path

KUEUE = "kueue.x-k8s.io/v1beta2"
DANGLING = "config/dangling-reference"


def manifests(flavor, **metadata):
    """A queue on the flavor `flavor`, beside the flavor `default-flavor`."""
    group = {
        "coveredResources": ["cpu"],
        "flavors": [{"name": flavor, "resources": [{"name": "cpu", "nominalQuota": 4}]}],
    }
    queue = obj(KUEUE, "ClusterQueue", "team", spec={"namespaceSelector": {}, "resourceGroups": [group]}, **metadata)
    return queue, obj(KUEUE, "ResourceFlavor", "default-flavor")


def test_manifests_that_were_never_applied_can_fail_a_pipeline(tmp_path):
    dump = saved(tmp_path, *manifests("default"))
    assert "ClusterQueue/team" in run("check", "--from", dump).stdout
    (finding,) = run_json("check", "--from", dump, "--fail-on", "warning", status=1)["findings"]
    assert (finding["code"], finding["ref"], finding["acknowledged"]) == (DANGLING, "ClusterQueue/team", False)


def test_sound_manifests_pass(tmp_path):
    result = run("check", "--from", saved(tmp_path, *manifests("default-flavor")), "--fail-on", "warning")
    assert "No findings." in result.stdout


@pytest.mark.parametrize(("acknowledged", "status"), [(f"config/other, {DANGLING}", 0), ("config/other", 1)])
def test_an_annotation_acknowledges_only_the_codes_that_it_names(tmp_path, acknowledged, status):
    dump = saved(tmp_path, *manifests("default", annotations={"queuelens/acknowledge": acknowledged}))
    (finding,) = run_json("check", "--from", dump, "--fail-on", "warning", status=status)["findings"]
    assert finding["acknowledged"] is (status == 0)


def test_a_notice_fails_nothing():
    answer = run_json("check", "--from", dump_path("numa/two-pods-on-zone-zero"), "--fail-on", "warning")
    assert {finding["severity"] for finding in answer["findings"]} == {"notice"}


def test_an_object_that_cannot_be_read_is_an_error(tmp_path):
    answer = run_json("check", "--from", saved(tmp_path, pod("p", memory="1GB")), "--fail-on", "error", status=1)
    assert [bad["ref"] for bad in answer["source"]["malformed"]] == ["Pod/team/p"]
