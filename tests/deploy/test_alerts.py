import re
import subprocess
from pathlib import Path

import yaml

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


def test_each_alert_links_its_own_runbook():
    root = Path(__file__).parents[2]
    (group,) = yaml.safe_load((root / "deploy/alerts.yaml").read_bytes())["groups"]
    headings = re.findall(r"^## (\w+)$", (root / "docs/runbooks.md").read_text("utf-8"), re.MULTILINE)
    links = {rule["alert"]: rule["annotations"]["runbook_url"] for rule in group["rules"]}
    assert links == {alert: f"docs/runbooks.md#{alert.lower()}" for alert in headings}
