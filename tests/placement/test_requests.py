import pytest

from dashboard.model.codec import from_builtins
from dashboard.model.core import LimitRange, RuntimeClass
from dashboard.model.pod import Pod
from dashboard.placement.requests import pod_requests, spec_requests, with_defaults
from tests.support.build import GPU, condition, obj, pod


def container(cpu, sidecar=False):
    return {"name": f"c{cpu}", "resources": {"requests": {"cpu": cpu}}, "restartPolicy": "Always" if sidecar else ""}


def decoded(spec=None, **rest):
    return from_builtins(Pod, pod("p", spec=spec, **rest))


@pytest.mark.parametrize(
    ("spec", "millicores"),
    [
        pytest.param({"containers": [container(1), container(2)]}, 3000, id="containers add up"),
        pytest.param({"initContainers": [container(5), container(3)]}, 5000, id="the largest init container"),
        pytest.param({"initContainers": [container(1)]}, 2000, id="a small init container is free"),
        pytest.param({"initContainers": [container(1, True)]}, 3000, id="a sidecar adds"),
        pytest.param({"initContainers": [container(1, True), container(5)]}, 6000, id="init after a sidecar"),
        pytest.param({"initContainers": [container(5), container(1, True)]}, 5000, id="init before a sidecar"),
        pytest.param({"resources": {"requests": {"cpu": 8}}, "overhead": {"cpu": "250m"}}, 8250, id="pod level"),
        pytest.param({"containers": [container("500u"), container("400u")]}, 1, id="rounded once"),
    ],
)
def test_cpu_of_a_pod_whose_container_asks_for_two(spec, millicores):
    assert pod_requests(decoded(spec, cpu=2)) == {"cpu": millicores}


def test_pod_level_resources_do_not_cover_devices_and_zeros_are_left_out():
    spec = {"resources": {"requests": {GPU: 8}}}
    assert pod_requests(decoded(spec, gpu=1, memory=0)) == {GPU: 1}


@pytest.mark.parametrize(
    ("asked", "given", "reason", "held"), [(2, 4, "", 4000), (8, 4, "Deferred", 8000), (8, 4, "Infeasible", 4000)]
)
def test_a_pod_being_resized_holds_the_larger_size_unless_that_is_infeasible(asked, given, reason, held):
    status = {
        "containerStatuses": [{"name": "main", "resources": {"requests": {"cpu": given}}}],
        "conditions": [condition("PodResizePending", reason=reason)] if reason else [],
    }
    assert pod_requests(decoded(cpu=asked, on="a", status=status)) == {"cpu": held}


@pytest.mark.parametrize(("limits_first", "millicores"), [(True, 4100), (False, 1100)])
def test_a_template_takes_limits_defaults_and_overhead(limits_first, millicores):
    limits = {"limits": [{"type": "Container", "defaultRequest": {"cpu": 1}, "default": {"memory": "1Ki"}}]}
    limit_range = from_builtins(LimitRange, obj("v1", "LimitRange", "l", "team", spec=limits))
    runtime = obj("node.k8s.io/v1", "RuntimeClass", "kata", overhead={"podFixed": {"cpu": "100m"}})
    spec = decoded({"containers": [{"resources": {"limits": {"cpu": 4}}}]}).spec
    defaulted = with_defaults(spec, [limit_range], from_builtins(RuntimeClass, runtime), limits_first=limits_first)
    assert spec_requests(defaulted) == {"cpu": millicores, "memory": 1024}


@pytest.mark.parametrize(("asked", "millicores"), [({}, 8000), ({"cpu": 2}, 2000)])
def test_a_pod_level_limit_is_the_request_unless_a_container_has_one(asked, millicores):
    assert spec_requests(with_defaults(decoded({"resources": {"limits": {"cpu": 8}}}, **asked).spec)) == {
        "cpu": millicores
    }


@pytest.mark.parametrize(("reason", "millicores"), [("Infeasible", 2000), ("Deferred", 64000)])
def test_a_resize_of_pod_level_resources_counts_unless_it_is_infeasible(reason, millicores):
    given = {"resources": {"requests": {"cpu": "2"}}, "allocatedResources": {"cpu": "2"}}
    status = given | {"conditions": [condition("PodResizePending", reason=reason)]}
    resized = pod("a", on="n1", spec={"resources": {"requests": {"cpu": "64"}}}, status=status)
    assert pod_requests(from_builtins(Pod, resized)) == {"cpu": millicores}
