"""The command that a refusal prints, run with the real kubectl."""

import os
import subprocess

from dashboard.model.kinds import KINDS
from dashboard.model.kueue import ClusterQueue
from dashboard.model.pod import Pod
from dashboard.sources.file_errors import DUMP_COMMAND
from dashboard.sources.files import read_files
from tests.support.programs import program
from tests.support.recordings import recorded_snapshot

CASE = "kueue/v08-mpi-launcher-without-selector"


def test_it_makes_a_listing_of_a_cluster_that_lacks_some_kinds(cluster, tmp_path):
    program("kubectl", "Kubernetes")
    cluster.load(CASE)
    kubeconfig = cluster.account([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["list"]}]).kubeconfig
    environment = os.environ | {"KUBECONFIG": str(kubeconfig), "KUBECACHEDIR": str(tmp_path / "cache")}

    subprocess.run(["sh", "-c", DUMP_COMMAND], cwd=tmp_path, env=environment, check=True)

    dump = read_files([str(tmp_path / "dump.json")])
    assert not all(map(cluster.versions_served, KINDS))
    for kind in (ClusterQueue, Pod):
        assert dump.complete(kind)
        assert dump.objects[kind].keys() == recorded_snapshot(CASE).objects[kind].keys()
