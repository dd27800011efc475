import gzip
import json
import resource
import subprocess
import sys
import zipfile

import pytest
import yaml

from dashboard.sources import archives
from dashboard.sources.errors import SourceError
from dashboard.sources.files import read_files
from tests.support.files import JOB, OBJECTS, QUEUE, read, refused, tar, trimmed, zipped

JOBS = {"kind": "JobList", "apiVersion": "batch/v1", "items": [{k: OBJECTS[1][k] for k in ("metadata", "spec")}]}
BUNDLE = {
    "bundle/cluster-resources/jobs/team.json.gz": gzip.compress(json.dumps(JOBS).encode()),
    "bundle/cluster-resources/jobs/default.json": json.dumps(JOBS | {"items": None}).encode(),
    "bundle/cluster-resources/custom-resources/clusterqueues.yaml": yaml.dump(OBJECTS[:1]).encode(),
    "bundle/cluster-resources/resources.json": b'[{"kind": "APIResourceList", "metadata": {}, "resources": []}]',
    "bundle/cluster-resources/pods-errors.json": b'["metadata is forbidden"]',
    "bundle/pods/team/train/current.log": JOB.encode(),
    "bundle/._clusterqueues.yaml": b"\0\5 apiVersion:",
    "bundle/README.md": JOB.encode(),
    "bundle/Chart.yaml": b"apiVersion: v2\nname: queues\n",
    "bundle/off.yaml": b"# apiVersion: v1\n# kind: Pod\n",
    "bundle/timestamp": b"2026-01-01 12:00:00\n",
}


@pytest.mark.parametrize(
    "pack",
    [tar, lambda members: tar(members, "w"), zipped, lambda members: zipped({"inner.tar.gz": tar(members)})],
    ids=["tar.gz", "tar", "zip", "tar.gz in zip"],
)
def test_a_bundle_gives_its_objects_and_nothing_else(pack):
    snapshot = read(pack(BUNDLE))

    assert trimmed(snapshot) == OBJECTS
    assert snapshot.source.objects == {"ClusterQueue": 1, "Job": 1}


def test_a_folder_reads_as_its_archive_does(tmp_path):
    for name, data in BUNDLE.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    (tmp_path / "loop").symlink_to(tmp_path)

    assert read_files([str(tmp_path)]).source.objects == {"ClusterQueue": 1, "Job": 1}


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(SourceError, match="no Kubernetes objects"):
        read_files([str(tmp_path)])


@pytest.mark.parametrize("broken", [JOB + "  x: [", '[{"metadata": {"name": "train"}}]'])
def test_a_broken_member_is_named(broken):
    assert refused(tar({"a.yaml": QUEUE.encode(), "b.yaml": broken.encode()})).startswith(
        "Cannot read b.yaml in dump, "
    )


TWO = {"a.yaml": QUEUE.encode(), "b.yaml": JOB.encode()}


@pytest.mark.parametrize(
    "data",
    [gzip.compress(JOB.encode())[:-9], tar(TWO)[:-4], tar(TWO, "w")[:1024], tar(TWO, "w")[:1100], zipped(TWO)[:-9]],
    ids=["gzip", "tar.gz", "tar between members", "tar in a header", "zip"],
)
def test_an_archive_that_was_cut_short_is_refused(data):
    assert "damaged or cut short" in refused(data)


def test_a_zip_method_whose_output_cannot_be_metered_is_refused():
    assert "unpack it first" in refused(zipped(TWO, zipfile.ZIP_BZIP2))


def test_the_unpacked_size_of_all_members_is_limited(monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", len(QUEUE) + len(JOB) - 1)

    assert "unpacks to more than the limit" in refused(zipped(TWO))


def laughs(first, levels):
    lines = (f"  a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]\n" for i in range(1, levels))
    return f"{JOB}  a0: &a0 {first}\n{''.join(lines)}".encode()


HOSTILE = {
    "gzip bomb": (lambda: gzip.compress(b" " * 2**24) * 1024, "250 times its size"),
    "zip bomb": (lambda: zipped({"a.json": b" " * 2**25}), "250 times its size"),
    "bomb in a log": (lambda: tar({"a.log": bytes(2**25)}), "250 times its size"),
    "layers": (lambda: tar({"a.tgz": tar({"b.tgz": tar(TWO)})}), "packed more than"),
    "deep json": (lambda: b'{"items": ' + b"[" * 10**6, "nested"),
    "deep brackets": (lambda: b"[" * 10**6, "nested"),
    "deep flow yaml": (lambda: JOB.encode() + b"  a: " + b"[" * 10**6, "nested"),
    "deep block yaml": (lambda: JOB.encode() + b"  a:\n  " + b"- " * 10**6, "nested"),
    "many aliases": (lambda: laughs("x", 12), "aliases"),
    "large aliases": (lambda: laughs("x" * 10**6, 5), "aliases"),
    "oversized": (None, "limit of 4 GiB"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")
@pytest.mark.parametrize("case", HOSTILE)
def test_a_file_past_a_limit_is_refused_under_a_memory_cap(case, tmp_path):
    make, problem = HOSTILE[case]
    path = tmp_path / "dump"
    with path.open("wb") as file:
        file.write(make()) if make else file.truncate(5 * 2**30)

    done = subprocess.run(
        [sys.executable, "-c", "from dashboard.cli.main import main; main()", "snapshot", "-", "--from", path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)),
        capture_output=True,
        text=True,
    )

    assert (done.returncode, done.stdout) == (2, "")
    assert problem in done.stderr
