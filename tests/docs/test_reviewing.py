"""The workflow in docs/reviewing.md, whose last step runs here against a server on the demo."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from dashboard.sources.demo import read_demo
from tests.support.api import api_app, listening, started

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def server():
    service = started(read_demo())
    with listening(api_app(service)) as url:
        yield url
    service.stop()


@pytest.mark.parametrize(
    ("change", "status", "said"),
    [("base", 0, "No job would"), ("quota-typo", 1, "below"), ("evicts", 1, "would be evicted")],
)
def test_only_a_harmful_change_fails_the_check(server, tmp_path, change, status, said):
    for folder, name in (("queues", change), ("base/queues", "base")):
        (tmp_path / folder).mkdir(parents=True)
        shutil.copy(ROOT / f"tests/faults/review-{name}.yaml", tmp_path / folder)
    (workflow,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/reviewing.md").read_text("utf-8"), re.DOTALL)
    script = yaml.safe_load(workflow)["jobs"]["review"]["steps"][-1]["run"]
    summary = tmp_path / "summary.md"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"SERVER": server, "GITHUB_STEP_SUMMARY": str(summary), "PATH": path}
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    assert said in summary.read_text("utf-8")
