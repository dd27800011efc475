import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SKIPS = {
    "in a test": "import pytest\ndef test_a(): pytest.skip('no tool')\ndef test_b(): pass",
    "of a module": "import pytest\npytest.skip('no tool', allow_module_level=True)",
}


@pytest.mark.parametrize("source", SKIPS.values(), ids=SKIPS)
@pytest.mark.parametrize("ci", ["", "true"])
def test_a_skip_is_a_failure_only_in_ci(tmp_path, source, ci):
    shutil.copy(Path(__file__).with_name("conftest.py"), tmp_path)
    (tmp_path / "test_skips.py").write_text(source)
    (tmp_path / "test_passes.py").write_text("def test_c(): pass")
    env = os.environ | {"CI": ci, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""}
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert bool(done.returncode) == bool(ci) == ("A skip is a failure in CI. Skipped: no tool" in done.stdout)
