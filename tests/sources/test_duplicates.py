"""Two objects of one name in the input."""

import json

import pytest

from dashboard.model.owners import BatchJob
from dashboard.sources.errors import SourceError
from dashboard.sources.files import read_files, read_manifests
from tests.support.cli import run_json, saved


def job(parallelism, **metadata):
    metadata = {"name": "train", "namespace": "team", **metadata}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"parallelism": parallelism}}


def live(parallelism, version, uid="a", day=1):
    return job(parallelism, uid=uid, resourceVersion=str(version), creationTimestamp=f"2026-01-0{day}T00:00:00Z")


def kube_system(uid):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "kube-system", "uid": uid}}


@pytest.fixture
def files(tmp_path):
    return lambda *objects: [str(saved(tmp_path, obj, name=f"{place}.json")) for place, obj in enumerate(objects)]


@pytest.mark.parametrize(
    "copies",
    [
        pytest.param([live(2, 10), live(1, 9)], id="the older last"),
        pytest.param([live(1, 9), live(2, 10)], id="the newer last"),
        pytest.param([live(2, 10, "b", day=2), live(1, 9)], id="made again"),
        pytest.param([live(1, 9), job(2)], id="a manifest over a dump"),
        pytest.param([job(2), job(2)], id="equal manifests"),
    ],
)
def test_the_newer_copy_is_taken_without_a_finding(files, copies):
    paths = files(*copies)

    assert [found.spec.parallelism for found in read_files(paths).all(BatchJob)] == [2]
    assert [manifest.record.spec.parallelism for manifest in read_manifests(paths)] == [2]
    assert run_json("check", *(f"--from={path}" for path in paths))["findings"] == []


def test_two_manifests_that_differ_are_a_finding_that_names_both_files(files):
    first, second, team = files(job(1), job(2), {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "team"}})

    (finding,) = run_json("check", "--from", first, "--from", second)["findings"]
    tried = run_json("whatif", "-f", first, "-f", second, "-f", team, "--demo")["findings"]

    assert (finding["code"], finding["severity"]) == ("config/conflicting-manifests", "warning")
    assert f"in {first} and in {second}" in finding["summary"]
    assert finding["summary"] in json.dumps(tried)


@pytest.mark.parametrize(
    "copies",
    [
        pytest.param([kube_system("a"), kube_system("b")], id="kube-system"),
        pytest.param([live(1, 900), live(1, 5, "b", day=2)], id="younger, with a lower resourceVersion"),
    ],
)
def test_dumps_of_two_clusters_are_refused_by_name(files, copies):
    with pytest.raises(SourceError, match=r"two different clusters: .* in .*0\.json and in .*1\.json"):
        read_files(files(*copies))
