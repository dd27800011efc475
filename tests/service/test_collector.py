"""In a process of its own, because it sets aside all that the process holds."""

import subprocess
import sys

LINGERING = """
import weakref
from dashboard.diagnosis.report import analyse
from dashboard.service.collector import collect_after_a_pass
from tests.support.build import listing, node

snapshot, report, alive, most = listing(node("a", cpu=1)), None, weakref.WeakSet(), 0
for _ in range(40):
    replaced, report = report, analyse(snapshot, report).complete()
    report.itself = report
    alive.add(report)
    collect_after_a_pass(replaced)
    most = max(most, len(alive))
print(most)
"""


def test_reports_in_a_cycle_of_references_do_not_pile_up():
    assert int(subprocess.check_output([sys.executable, "-c", LINGERING])) < 10
