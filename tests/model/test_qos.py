import pytest

from dashboard.model.codec import from_builtins
from dashboard.model.pod import Pod
from dashboard.model.qos import pins_cpus, pod_qos
from tests.support.build import pod
from tests.support.numa import container

BOTH = {"cpu": "2", "memory": "1Gi"}


def pod_with(**spec):
    return from_builtins(Pod, pod("p", spec=spec))


@pytest.mark.parametrize(
    ("spec", "qos", "pinned"),
    [
        ({"containers": [container(cpu=2)]}, "Guaranteed", True),
        ({"containers": [{"resources": {"limits": BOTH}}]}, "Guaranteed", True),
        ({"containers": [container(cpu="2500m")]}, "Guaranteed", False),
        ({"containers": [container(cpu="500m")], "initContainers": [container(cpu=2)]}, "Guaranteed", False),
        ({"containers": [{}], "resources": {"limits": BOTH}}, "Guaranteed", False),
        ({"containers": [container(cpu=2)], "initContainers": [{}]}, "Burstable", False),
        ({"containers": [{"resources": {"limits": BOTH, "requests": {"cpu": "1"}}}]}, "Burstable", False),
        ({"containers": [{"resources": {"limits": {"nvidia.com/gpu": "1"}}}]}, "BestEffort", False),
    ],
)
def test_class_and_whether_cpus_are_pinned(spec, qos, pinned):
    assert (pod_qos(pod_with(**spec)), pins_cpus(pod_with(**spec))) == (qos, pinned)
