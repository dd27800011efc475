"""One real control plane for the tests of this folder, emptied before each test."""

from contextlib import ExitStack

import pytest

from tests.support.cluster import Cluster, write_kubeconfig
from tests.support.cluster_proxy import Proxy
from tests.support.cluster_scheduler import PROGRAMS, scheduling
from tests.support.cluster_server import ControlPlane, missing_programs
from tests.support.cluster_watch import watching
from tests.support.programs import program


@pytest.fixture(scope="package")
def control_plane(tmp_path_factory):
    if missing := missing_programs():
        pytest.skip(f"not on PATH: {', '.join(missing)}")
    with ControlPlane(tmp_path_factory.mktemp("control-plane")) as server:
        yield server


@pytest.fixture
def cluster(control_plane):
    cluster = Cluster(control_plane)
    cluster.empty()
    return cluster


@pytest.fixture
def proxy(control_plane):
    with Proxy(control_plane) as proxy:
        yield proxy


@pytest.fixture
def reader(cluster):
    """An account with the least rights that serve."""
    return cluster.account()


@pytest.fixture
def proxied(proxy, reader, tmp_path):
    """A kubeconfig with which the reader goes through the proxy."""
    return write_kubeconfig(tmp_path / "proxied", proxy.url, {"token": reader.token})


@pytest.fixture
def watch():
    """`watch(kubeconfig)` starts the service, for as long as the test runs."""
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(watching(*args, **options))


@pytest.fixture
def start_scheduler(cluster):
    """`start_scheduler()` runs the real kube-scheduler and controllers, for as long as the test runs."""
    for name in PROGRAMS:
        program(name, "conda-forge's kubernetes-server")
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(scheduling(cluster, **options))
