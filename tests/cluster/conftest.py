"""One real control plane for the session, emptied before each test."""

import pytest

from tests.support.cluster import Cluster
from tests.support.cluster_proxy import Proxy
from tests.support.cluster_server import ControlPlane, missing_programs


@pytest.fixture(scope="session")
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
