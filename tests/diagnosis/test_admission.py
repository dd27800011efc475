"""A template is judged as admission will leave its pods."""

import json

import pytest

from dashboard.model.codec import from_builtins
from dashboard.model.owners import BatchJob
from dashboard.sources.files import read_files
from dashboard.sources.redaction import redacted_bytes
from tests.support.build import GPU, batch_job, index_of, listing, namespace, node, obj, pod
from tests.support.gang import taint

DEVICE = {"key": GPU, "operator": "Exists", "effect": "NoSchedule"}
TEAM = {"key": "team", "operator": "Exists"}
NODE = node("n1", cpu=8, gpu=8, taints=[taint(GPU, "present")])
SELECTOR = "scheduler.alpha.kubernetes.io/node-selector"
TOLERATIONS = "scheduler.alpha.kubernetes.io/defaultTolerations"


def sibling(name, got, ns="team", written=None, **amounts):
    """A running Job whose template has `written`, and whose pod has `got`."""
    job = batch_job(name, ns, spec=written, **amounts)
    return job, pod(f"{name}-0", ns, on="n1", spec=got, meta={"owner": job}, **amounts)


def annotated(**annotations):
    found = namespace("team")
    return found | {"metadata": found["metadata"] | {"annotations": annotations}}


def made(*objects, spec=None, **amounts):
    template = from_builtins(BatchJob, batch_job("job", spec=spec, **amounts)).spec.template
    return index_of(listing(NODE, *objects)).members_from("team", "main", template, 1)


def keys(members):
    return [toleration.key for toleration in members.spec.tolerations]


@pytest.mark.parametrize(
    ("objects", "added"),
    [
        (sibling("a", {"tolerations": [DEVICE]}, "elsewhere", gpu=1), [GPU]),
        (sibling("a", {"tolerations": [DEVICE]}, written={"tolerations": [DEVICE]}, gpu=1), []),
        (sibling("a", {}, gpu=1), []),
        ((), []),
    ],
    ids=["a pod got it", "its template had it", "a pod did not get it", "no pod"],
)
def test_the_toleration_of_a_devices_taint(objects, added):
    assert keys(made(*objects, gpu=2)) == added
    assert keys(made(*objects, cpu=2)) == []


def test_a_runtime_class_adds_its_selector_and_tolerations():
    scheduling = {"nodeSelector": {"runtime": "kata"}, "tolerations": [TEAM]}
    members = made(
        obj("node.k8s.io/v1", "RuntimeClass", "kata", scheduling=scheduling), spec={"runtimeClassName": "kata"}
    )
    assert (members.spec.node_selector, keys(members)) == ({"runtime": "kata"}, ["team"])


@pytest.mark.parametrize(
    ("got", "in_force"), [({"nodeSelector": {"a": "1", "b": "2"}, "tolerations": [TEAM]}, True), ({}, False)]
)
def test_a_namespaces_defaults_hold_unless_a_pod_lacks_them(got, in_force):
    home = annotated(**{SELECTOR: "a=1, b=2", TOLERATIONS: json.dumps([TEAM])})
    members = made(home, *sibling("a", got, cpu=1), gpu=1)
    assert (members.spec.node_selector, keys(members)) == (({"a": "1", "b": "2"}, ["team"]) if in_force else ({}, []))


def test_default_tolerations_that_are_not_json_add_nothing():
    assert keys(made(annotated(**{TOLERATIONS: "[{"}), cpu=1)) == []


def test_a_namespaces_defaults_survive_redaction(tmp_path):
    home = annotated(**{SELECTOR: "secretpool=acme", TOLERATIONS: '[{"key": "acme", "operator": "Exists"}]'})
    tainted = node("n1", cpu=1, labels={"secretpool": "acme"}, taints=[taint("acme")])
    (tmp_path / "redacted.json.gz").write_bytes(redacted_bytes(listing(home, tainted, batch_job("job", cpu=1))))
    index = index_of(read_files([str(tmp_path / "redacted.json.gz")]))
    (job,) = index.jobs
    fit = index.binder_of(job).fit(index, job)
    ((key, value),) = fit.members[0].spec.node_selector.items()
    assert fit.has_room
    assert not {key, value, *keys(fit.members[0])} & {"secretpool", "acme"}


def test_what_a_webhook_gave_every_like_pod():
    first, second = sibling("a", {"tolerations": [TEAM]}, cpu=1), sibling("b", {}, cpu=1)
    assert keys(made(*first, cpu=2)) == ["team"]
    assert keys(made(*first, *second, cpu=2)) == []


def test_an_injected_sidecar_counts_in_the_request():
    proxy = {"name": "proxy", "restartPolicy": "Always", "resources": {"requests": {"cpu": "100m"}}}
    meshed = sibling("a", {"initContainers": [proxy]}, cpu=1)
    assert made(*meshed, cpu=2).requests == {"cpu": 2100}
    assert made(*meshed, *sibling("b", {}, cpu=1), cpu=2).requests == {"cpu": 2000}
