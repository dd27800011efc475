import pytest

from tests.support.deploy import DEPLOY, cluster_with_every_kind, kubectl


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with cluster_with_every_kind(tmp_path_factory.mktemp("control-plane")) as cluster:
        kubectl(cluster, "apply", "--kustomize", DEPLOY)
        yield cluster
