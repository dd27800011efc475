import json

import msgspec
import pytest

from dashboard.model.codec import from_builtins, from_json, to_builtins
from dashboard.model.core import Node
from dashboard.model.meta import Named
from dashboard.model.owners import BatchJob
from dashboard.model.pod import Pod
from dashboard.model.settings_text import parse_settings


@pytest.fixture(params=["json", "builtins"])
def decode(request):
    if request.param == "json":
        return lambda kind, data: from_json(kind, json.dumps(data).encode(), "v1")
    return lambda kind, data: from_builtins(kind, data, "v1")


def test_quantities_stay_as_written_and_unused_fields_go(decode):
    status = {"capacity": {"cpu": 4, "memory": "1024Mi"}}
    node = decode(Node, {"metadata": {"name": "n", "finalizers": ["a"]}, "status": status | {"images": []}})

    assert to_builtins(node) == {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n"}, "status": status}


def test_names_are_what_the_api_server_would_make_of_them(decode):
    assert decode(Pod, {"metadata": {"generateName": "p-"}}).ref == "Pod/default/p-"
    assert decode(Node, {"metadata": {"name": "n", "namespace": "team"}}).ref == "Node/n"


def test_a_manifest_is_read_as_its_author_meant(decode):
    metadata = {"name": 7, "labels": {"gpus": 8, "spot": True, "gone": None}, "annotations": {"example.com/rate": 0.5}}
    job = decode(BatchJob, {"metadata": metadata, "spec": {"suspend": "yes", "parallelism": "3"}, "status": None})

    assert (job.name, job.labels, job.annotations) == ("7", {"gpus": "8", "spot": "true"}, {})
    assert (job.spec.suspend, job.spec.parallelism) == (True, 3)


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        ({"metadata": {}}, "no `metadata.name`"),
        ({"metadata": {"name": "n", "labels": {"cuda": 12.10}}}, r"Expected `str`.*metadata\.labels"),
        ({"metadata": {"name": "n"}, "status": {"capacity": {"cpu": {"value": 1}}}}, "Expected a quantity"),
        ({"metadata": {"name": "n"}, "status": {"capacity": {"cpu": True}}}, "not a Kubernetes quantity"),
    ],
)
def test_what_would_be_a_guess_is_refused(decode, data, problem):
    with pytest.raises(msgspec.ValidationError, match=problem):
        decode(Node, data)


def test_settings_may_be_empty_but_not_broken():
    assert (parse_settings("# none", Named), parse_settings("name: b\nname: a\nother: 1", Named)) == (
        Named(),
        Named("a"),
    )
    with pytest.raises(ValueError, match="not valid YAML"):
        parse_settings("name: [", Named)
    with pytest.raises(ValueError, match="Expected `str`"):
        parse_settings("name: []", Named)
