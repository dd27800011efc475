"""Files that earlier releases wrote. Never write one anew: add a file for each new version."""

from datetime import UTC, datetime
from pathlib import Path

from dashboard.diagnosis.report import analyse
from dashboard.sources.files import read_files
from tests.support.cli import verdicts_as_json
from tests.support.recordings import truth


def test_version_1_gives_the_causes_of_the_cluster_that_it_was_saved_from():
    snapshot = read_files([str(Path(__file__).with_name("snapshots") / "version-1.json.gz")])

    jobs = verdicts_as_json(analyse(snapshot))
    causes = {ref: job["cause"]["code"] for job in jobs for ref in job["refs"]}
    assert {job["ref"]: job["cause"] for job in truth("mixed/showcase")["jobs"]}.items() <= causes.items()
    assert snapshot.now == datetime(2026, 12, 25, 9, 56, 29, 343044, UTC)
