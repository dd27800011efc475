import subprocess
import sys

import pytest

from dashboard.cli.main import COMMANDS
from tests.support.cli import run


def test_options_may_stand_before_the_command():
    assert run("--demo", "-n", "llm", "why").stdout == run("why", "--demo", "-n", "llm").stdout


def test_with_no_command_it_serves(tmp_path):
    assert "absent.json" in run("--from", tmp_path / "absent.json", "--port", "1", status=2).stderr


def test_a_mistyped_command_gets_a_suggestion():
    assert "Did you mean 'quota'?" in run("quotas", status=2).stderr


def test_two_sources_are_refused():
    assert "Choose one source" in run("why", "--demo", "--context", "prod", status=2).stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command):
    assert f"  {command} " in run("--help").stdout
    assert "Options:" in run(command, "--help").stdout


def test_a_command_on_a_file_loads_neither_the_pages_nor_the_cluster_client():
    script = "import sys; from dashboard.cli.main import cli; cli(standalone_mode=False); print(*sys.modules)"
    printed = subprocess.run(
        [sys.executable, "-c", script, "why", "--demo"], capture_output=True, text=True, check=True
    )
    assert not {"streamlit", "pandas", "plotly", "kubernetes"} & set(printed.stdout.splitlines()[-1].split())
