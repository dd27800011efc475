import gzip
import json

import pytest

from dashboard.model.codec import from_builtins, from_json, to_builtins
from dashboard.model.core import Node
from dashboard.model.pod import Pod
from dashboard.sources.files import read_bytes
from dashboard.sources.redaction import redacted_bytes
from dashboard.sources.saved import snapshot_bytes
from tests.support.build import node, obj

ENTRIES = [
    {
        "manager": "alice-laptop",
        "time": "2026-01-01T11:00:00Z",
        "fieldsV1": {"f:metadata": {"f:labels": {"f:secret-project": {}}}, "f:spec": {".": {}, "f:taints": {}}},
    },
    {
        "manager": "kubelet",
        "subresource": "status",
        "time": "2026-01-01T11:59:00Z",
        "fieldsV1": {"f:status": {"f:allocatable": {"f:cpu": {}}, "f:conditions": {}}},
    },
    {"manager": "annotator", "fieldsV1": {"f:metadata": {"f:annotations": {"f:token": {}}}}},
]


def managed(document, entries=ENTRIES):
    document["metadata"]["managedFields"] = entries
    return document


@pytest.mark.parametrize("decode", [from_builtins, lambda kind, data: from_json(kind, json.dumps(data).encode())])
def test_only_names_times_and_two_levels_of_paths_are_kept(decode):
    managers = decode(Node, managed(node("n"))).managers

    assert [(each.name, each.fields, each.time and each.time.hour) for each in managers] == [
        ("alice-laptop", ("metadata.labels", "spec.taints"), 11),
        ("kubelet", ("status.allocatable",), None),
    ]
    assert decode(Pod, managed(obj("v1", "Pod", "p", "team"))).managers == ()
    assert decode(Node, managed(node("n"), [{"manager": 7, "fieldsV1": []}])).managers == ()


def test_a_snapshot_keeps_them_but_neither_a_redacted_one_nor_a_manifest_does():
    snapshot = read_bytes(json.dumps(managed(node("n"))).encode(), "dump")

    assert read_bytes(snapshot_bytes(snapshot), "saved").get(Node, "n").managers[0].name == "alice-laptop"
    assert b"alice" not in gzip.decompress(redacted_bytes(snapshot))
    assert "alice" not in str(to_builtins(snapshot.get(Node, "n")))
