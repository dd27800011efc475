"""The Dockerfile, without a Docker engine: its steps are run in a new folder that stands for /opt."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml
from playwright.sync_api import expect

from tests.support.browser import follow, free_port, visit
from tests.support.programs import program
from tests.support.recordings import raw_objects
from tests.support.server import running

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "Dockerfile").read_text(encoding="utf-8").replace("\\\n", "")
STEPS = re.findall(r"^([A-Z]+) (.*)", DOCKERFILE, re.MULTILINE)
LAST = dict(STEPS)
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
"""With a Python that any user may run."""


def copy_context(folder, wanted):
    """What .dockerignore lets through, all of it or one file."""
    allowed = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(encoding="utf-8"), re.MULTILINE)
    for name in allowed if wanted == "." else [allowed[allowed.index(wanted)]]:
        (folder / name).parent.mkdir(exist_ok=True)
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, folder / name)


@pytest.fixture(scope="module")
def opt(chromium):
    """Not under tmp_path, which other users may not enter."""
    with tempfile.TemporaryDirectory() as opt:
        Path(opt).chmod(0o755)
        for instruction, text in ((instruction, text.replace("/opt", opt)) for instruction, text in STEPS):
            if instruction == "WORKDIR":
                workdir = Path(text)
                workdir.mkdir()
            elif instruction == "RUN":
                # Compiling every module of every package would take most of this test's time.
                settings = {"PATH": SYSTEM_PATH, "PIP_COMPILE": "false"}
                subprocess.run(text, shell=True, check=True, cwd=workdir, env=os.environ | settings)
            elif instruction == "COPY" and text.startswith("--from"):
                for left_behind in set(Path(opt).iterdir()) - {Path(text.split()[1])}:
                    shutil.rmtree(left_behind)
            elif instruction == "COPY":
                copy_context(workdir, text.split()[0])
        yield opt


def test_the_linter_has_nothing_to_say():
    lint = [program("dockerfile-utils", "npm's dockerfile-utils"), "lint", "--json", ROOT / "Dockerfile"]
    assert json.loads(subprocess.run(lint, capture_output=True).stdout) == []


def test_the_deployment_agrees_with_the_image():
    pod = yaml.safe_load((ROOT / "deploy/deployment.yaml").read_bytes())["spec"]["template"]["spec"]
    [container] = pod["containers"]
    # The kubelet can verify runAsNonRoot only for a user that is a number.
    assert pod["securityContext"]["runAsNonRoot"] and int(LAST["USER"].split(":")[0]) > 0
    assert container["args"] == json.loads(LAST["CMD"])
    assert container["ports"][0]["containerPort"] == int(LAST["EXPOSE"])


def test_it_serves_every_page_and_takes_an_upload_unprivileged_and_with_nothing_writable(opt, tab):
    path = LAST["ENV"].replace("/opt", opt).replace("$PATH", SYSTEM_PATH)
    # With no room for any file, even /tmp is as good as read-only.
    confined = ["sh", "-c", 'ulimit -f 0 && exec "$@"', "sh", "env", "-i", path, "HOME=/"]
    command = [*confined, *json.loads(LAST["ENTRYPOINT"]), "serve", "--demo"]
    user, group = map(int, LAST["USER"].split(":"))
    identity = {"user": user, "group": group, "extra_groups": []} if os.geteuid() == 0 else {}
    dump = json.dumps(raw_objects("volcano/tutorial-queue-never-made")).encode().ljust(3_000_000)

    with running(command, free_port(), cwd="/", **identity) as server:
        visit(tab, server.url)
        for page in sorted((ROOT / "pages").glob("*.py")):
            follow(tab, f"./{page.stem}")
        tab.get_by_role("button", name="Open a dump").click()
        upload = {"name": "dump.json", "mimeType": "application/json", "buffer": dump}
        with tab.expect_response("**/upload_file/**") as uploaded:
            tab.locator('input[type="file"]').set_input_files(upload)
        assert uploaded.value.ok
        expect(tab.get_by_role("button", name="Remove dump.json")).to_be_visible()
        tab.get_by_role("button", name="Read it").click()
        expect(tab.get_by_text("Your dump")).to_be_visible()
        server.terminate()
