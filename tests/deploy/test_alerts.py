import subprocess
from pathlib import Path

from tests.support.programs import program


def test_the_rules_pass_their_unit_tests():
    command = [
        program("promtool", "Debian's prometheus"),
        "test",
        "rules",
        Path(__file__).with_name("alerts_test.yaml"),
    ]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
