import io
import json
import re
import sys
from textwrap import indent

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.model.core import ConfigMap
from dashboard.model.kinds import KINDS, resource_name
from dashboard.model.kueue import ClusterQueue
from dashboard.model.owners import BatchJob
from dashboard.model.volcano import VolcanoJob
from dashboard.sources.errors import SourceError
from dashboard.sources.file_errors import DUMP_COMMAND
from dashboard.sources.files import read_files, read_manifests
from dashboard.sources.saved import snapshot_bytes
from tests.support.files import JOB, LIST, OBJECTS, QUEUE, read, refused, tar, trimmed, zipped


def test_several_paths_and_standard_input_are_read_together(tmp_path, monkeypatch):
    (tmp_path / "queue.yaml").write_text(QUEUE)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(JOB.encode())))

    assert trimmed(read_files([str(tmp_path / "queue.yaml"), "-"])) == OBJECTS


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SourceError, match=r"nope\.json: No such file"):
        read_files([str(tmp_path / "nope.json")])


@pytest.mark.parametrize(
    ("text", "problem"), [("", "is empty"), (" \n", "is empty"), ("No resources found\n", "no Kubernetes objects")]
)
def test_a_file_with_nothing_in_it_is_refused(text, problem):
    assert problem in refused(text)


@pytest.mark.parametrize(
    "text",
    [
        "[]",
        '{"apiVersion": "v1", "items": [], "kind": "List"}',
        '{"apiVersion": "batch/v1", "kind": "JobList", "items": null}',
        "apiVersion: v1\nitems: []\nkind: List\n",
        "apiVersion: v1\nitems: null\nkind: PodList\n",
    ],
)
def test_an_empty_list_is_an_answer(text):
    assert read(text).source.objects == {}


def test_every_object_is_counted_and_the_later_of_a_name_wins():
    other = "apiVersion: example.com/v1\nkind: AccessList\nmetadata:\n  name: a\n"
    snapshot = read(JOB + JOB.replace("3", "5") + JOB.replace("batch/v1", "batch.volcano.sh/v1alpha1") + other)

    assert snapshot.source.objects == {"Job": 3, "AccessList": 1}
    assert snapshot.get(BatchJob, "train", "team").spec.parallelism == 5
    assert len(snapshot.all(VolcanoJob)) == 1


@pytest.mark.parametrize(
    ("api_version", "kind"),
    [
        ("rabbitmq.com/v1beta1", "Queue"),
        ("scheduling.sigs.k8s.io/v1alpha1", "ElasticQuota"),
        ("events.k8s.io/v1", "Event"),
        ("longhorn.io/v1beta2", "Node"),
        ("apps.kruise.io/v1beta1", "StatefulSet"),
        ("scheduling.incubator.k8s.io/v1alpha1", "PodGroup"),
    ],
)
def test_another_projects_kind_of_the_same_name_is_only_counted(api_version, kind):
    snapshot = read(json.dumps({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}}))

    assert (snapshot.source.objects, trimmed(snapshot)) == ({kind: 1}, [])


def test_manifests_with_only_a_generate_name_are_all_kept():
    snapshot = read(JOB.replace("name: train", "generateName: train-") * 2)

    assert [job.name for job in snapshot.all(BatchJob)] == ["train-", "train-2"]


@pytest.mark.parametrize("dump", [json.dumps, yaml.dump])
@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [("12", "12 cores", "not a Kubernetes quantity"), ("v1beta2", "v2", "does not read kueue.x-k8s.io/v2")],
)
def test_a_malformed_object_is_named_and_the_rest_stand(dump, old, new, problem):
    snapshot = read(dump(LIST | {"items": [yaml.safe_load(QUEUE.replace(old, new)), OBJECTS[1]]}))

    (bad,) = snapshot.malformed
    assert (bad.ref, trimmed(snapshot)) == ("ClusterQueue/research", OBJECTS[1:])
    assert problem in bad.problem
    assert not snapshot.lacks(ClusterQueue, "research")


def test_only_the_schedulers_config_maps_are_kept():
    def config_map(name, key="volcano-scheduler.conf"):
        return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {key: "actions: enqueue"}}

    def deployment(image, mounts):
        spec = {"containers": [{"image": image}], "volumes": [{"configMap": {"name": mounts}}]}
        return {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": mounts},
            "spec": {"template": {"spec": spec}},
        }

    objects = [
        *map(config_map, ["prod-scheduler-configmap", "tuned", "backup", "web"]),
        config_map("cert-manager-config", key="password"),
        deployment("mirror.example/vc-scheduler:v1.12.0", mounts="tuned"),
        deployment("nginx", mounts="web"),
    ]
    snapshot = read(json.dumps(objects))

    assert [config.name for config in snapshot.all(ConfigMap)] == ["prod-scheduler-configmap", "tuned"]
    assert snapshot.source.objects["ConfigMap"] == 5


def test_manifests_come_with_their_documents(tmp_path):
    path = tmp_path / "all.yaml"
    path.write_text(JOB + "  backoffLimit: 2\n---\napiVersion: v1\nkind: Service\nmetadata: {name: web}\n")

    job, service = read_manifests([str(path)])

    assert (job.record.ref, job.document["spec"]) == ("Job/team/train", {"parallelism": 3, "backoffLimit": 2})
    assert (service.record, service.origin) == (None, str(path))


def test_manifests_may_be_none_but_not_malformed(tmp_path):
    assert read_manifests([str(tmp_path)]) == []
    (tmp_path / "queue.yaml").write_text(indent(QUEUE, "# "))
    assert read_manifests([str(tmp_path / "queue.yaml")]) == []
    (tmp_path / "queue.yaml").write_text(QUEUE.replace("12", "lots"))
    with pytest.raises(SourceError, match=r"ClusterQueue/research in .*queue\.yaml"):
        read_manifests([str(tmp_path)])


def test_the_dump_command_asks_for_the_kinds_that_are_read_and_no_others():
    pattern = re.compile(re.search(r"grep -xE '(.*?)'", DUMP_COMMAND)[1])
    wanted = [resource_name(kind) for kind in KINDS if kind.KIND != "Lease"]  # those are added after the rest

    assert (
        list(filter(pattern.fullmatch, [*wanted, "secrets", "pods.metrics.k8s.io", "events.events.k8s.io"])) == wanted
    )


WHOLE = [
    (QUEUE + JOB).encode(),
    yaml.dump(LIST | {"items": [*OBJECTS, OBJECTS[1]]}).encode(),
    json.dumps(LIST, indent=1).encode(),
    json.dumps(LIST).encode("utf-16"),
    tar({"a.yaml": QUEUE.encode()}, "w")[:2048],
    tar({"a.yaml": QUEUE.encode()}),
    zipped({"a.yaml": QUEUE.encode(), "b.json": json.dumps(LIST).encode()}),
    snapshot_bytes(read(QUEUE + JOB)),
]
PIECES = st.binary(max_size=3) | st.sampled_from(
    [
        piece.encode()
        for piece in (
            "\n",
            "- ",
            ": ",
            "{",
            "[",
            '"',
            "&a ",
            "*a",
            "null",
            "1e999",
            "\n---\n",
            "? ",
            "!!set ",
            "\\ud800",
        )
    ]
)


@settings(derandomize=True, deadline=None, max_examples=500, database=None)
@given(st.sampled_from(WHOLE), st.lists(st.tuples(st.floats(0, 1), st.integers(0, 30), PIECES), min_size=1, max_size=4))
def test_a_damaged_file_ends_in_an_answer_or_a_message(data, damage):
    for place, lost, piece in damage:
        at = int(place * len(data))
        data = data[:at] + piece + data[at + lost :]
    try:
        snapshot = read(data)
    except SourceError as error:
        assert re.match(r"Cannot read .*dump", str(error), re.DOTALL)
    else:
        assert trimmed(read(snapshot_bytes(snapshot))) == trimmed(snapshot)
