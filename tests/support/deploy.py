"""A real API server on which every kind is installed, for what deploy/ holds."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

from dashboard.model.kinds import KINDS, resource_name
from tests.support.cluster import Cluster
from tests.support.cluster_server import ADMIN_TOKEN, ControlPlane
from tests.support.programs import program

DEPLOY = Path(__file__).parents[2] / "deploy"
ALPHA = {"devicetaintrules.resource.k8s.io", "podgroups.scheduling.k8s.io", "workloads.scheduling.k8s.io"}
"""A CRD in a built-in group is discovered and authorized, but never served."""


def kubectl(cluster, *arguments):
    admin = ["--kubeconfig", cluster.kubeconfig("admin", ADMIN_TOKEN), "--cache-dir", cluster.server.folder / "cache"]
    done = subprocess.run(["kubectl", *admin, "--warnings-as-errors", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@contextmanager
def cluster_with_every_kind(folder):
    program("etcd", "Debian's etcd-server")
    program("kube-apiserver", "conda-forge's kubernetes-server")
    program("kubectl", "conda-forge's kubernetes-client")
    with ControlPlane(folder) as server:
        cluster = Cluster(server)
        for kind in KINDS:
            if kind.GROUP and not cluster.versions_served(kind):
                cluster.install(kind, "v1alpha9" if resource_name(kind) in ALPHA else "v1")
        yield cluster
