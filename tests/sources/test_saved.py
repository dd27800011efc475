import gzip
import json
import os
from dataclasses import replace

import pytest

from dashboard.model.core import Lease, Node
from dashboard.model.pod import Pod
from dashboard.model.snapshot import Coverage, Malformed, Origin, Source, State
from dashboard.sources.errors import SourceError
from dashboard.sources.saved import snapshot_bytes, write_snapshot
from tests.support.build import NOW, listing, pod
from tests.support.files import JOB, read, refused, tar


def live():
    return replace(
        listing(pod("a", cpu=1)),
        source=Source(Origin.CLUSTER, "prod", {"Pod": 2}),
        kinds={
            Pod: Coverage(State.PARTIAL, frozenset({"team"}), "Only team may be listed."),
            Node: Coverage(State.FORBIDDEN),
            Lease: Coverage(State.READ, stale_since=NOW),
        },
        malformed=(Malformed(Pod, "team", "b", "Expected `int`"),),
    )


def changed(**keys):
    return json.dumps(json.loads(gzip.decompress(snapshot_bytes(live()))) | keys)


def test_time_coverage_and_malformed_objects_are_kept_not_inferred():
    original = replace(live(), now=NOW.replace(year=2030))

    saved = read(snapshot_bytes(original))

    assert (saved.now, saved.malformed) == (original.now, original.malformed)
    assert [saved.coverage(kind) for kind in original.kinds] == list(original.kinds.values())
    assert saved.source == Source(Origin.FILES, "prod", {"Pod": 2})


def test_a_saved_demo_still_says_that_it_is_one():
    demo = replace(live(), source=Source(Origin.DEMO, "showcase"))

    assert read(snapshot_bytes(demo)).source.origin is Origin.DEMO


def test_environment_values_and_arguments_are_never_saved():
    container = {"env": [{"name": "TOKEN", "value": "hunter2"}], "args": ["hunter2"], "command": ["hunter2"]}
    applied = {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}
    dump = json.dumps(pod("a", spec={"containers": [container]}, meta={"annotations": applied}))

    assert b"hunter2" not in gzip.decompress(snapshot_bytes(read(dump)))


def test_a_newer_version_is_refused_by_its_number():
    assert "format version 2, and this queuelens reads up to version 1" in refused(changed(version=2, kinds=[]))


def test_a_damaged_snapshot_is_refused():
    assert "the snapshot is damaged" in refused(changed(takenAt="noon"))


def test_a_snapshot_is_not_mixed_with_other_objects():
    assert "the only input" in refused(tar({"a.json.gz": snapshot_bytes(live()), "b.yaml": JOB.encode()}))


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    path = tmp_path / "saved.json.gz"
    path.write_text("old")

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(SourceError, match="No space left"):
        write_snapshot(snapshot_bytes(live()), path)

    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_a_kind_with_more_objects_than_one_batch_is_saved_whole():
    names = [f"p-{number:04}" for number in range(2002)]
    saved = json.loads(gzip.decompress(snapshot_bytes(listing(*map(pod, names)))))
    assert [each["metadata"]["name"] for each in saved["kinds"]["pods"]["items"]] == names
    assert "items" not in saved["kinds"]["nodes"]
