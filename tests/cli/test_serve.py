import os
import socket
import subprocess
from urllib.error import HTTPError

import pytest
import yaml

from tests.support.browser import QUEUELENS, free_port, get, served
from tests.support.cli import run


@pytest.fixture
def no_cluster(tmp_path):
    return {"HOME": str(tmp_path), "KUBECONFIG": "", "KUBERNETES_SERVICE_HOST": ""}


def test_a_missing_file_is_refused_before_the_server_starts(tmp_path):
    assert "nowhere.json" in run("serve", "--from", tmp_path / "nowhere.json", status=2).stderr


def test_with_no_cluster_the_message_names_the_other_sources(no_cluster):
    done = subprocess.run(
        [*QUEUELENS, "serve"], env=os.environ | no_cluster, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 2
    assert "--demo" in done.stderr
    assert "--from" in done.stderr


def test_a_port_in_use_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        said = run("serve", "--demo", "--port", taken.getsockname()[1], status=2).stderr
    assert "Choose another --host or --port" in said


def test_the_demo_stands_in_for_no_cluster_when_asked_and_says_so(no_cluster):
    line = [*QUEUELENS, "serve", "--demo-if-no-cluster", "--port", str(free_port())]
    with subprocess.Popen(line, env=os.environ | no_cluster, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "this is the demo" in process.stderr.readline()
            assert "queuelens is at http://127.0.0.1:" in process.stderr.readline()
        finally:
            process.kill()


def test_a_cluster_that_is_down_is_alive_but_not_ready_and_never_the_demo(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))  # ours, and refusing: bound but not listening
        config = {
            "clusters": [{"name": "c", "cluster": {"server": f"http://127.0.0.1:{deaf.getsockname()[1]}"}}],
            "contexts": [{"name": "c", "context": {"cluster": "c"}}],
            "current-context": "c",
        }
        (tmp_path / "config").write_text(yaml.dump(config))
        with served("--demo-if-no-cluster", env={"KUBECONFIG": str(tmp_path / "config")}, probe="healthz") as url:
            assert get(f"{url}/healthz") == "ok\n"
            with pytest.raises(HTTPError, match="503"):
                get(f"{url}/readyz")
