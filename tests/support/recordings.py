"""The recorded clusters and their truth files."""

import gzip
import json
from functools import cache
from pathlib import Path

import yaml

from dashboard.diagnosis.report import analyse
from dashboard.sources.files import read_files

ROOT = Path(__file__).parents[1] / "recordings"
FAULTS = ROOT.with_name("faults")
_ALL = sorted(str(path.parent.relative_to(ROOT)) for path in ROOT.rglob("truth.yaml"))
# A report was written after a public bug report or upstream's source, and no controller ran.
REPORTS = [case for case in _ALL if case.startswith("reports/")]
CASES = [case for case in _ALL if case not in REPORTS]


def dump_path(case):
    return ROOT / case / "cluster.json.gz"


def raw_objects(case):
    """A fresh copy of the dump's objects, as plain dictionaries."""
    return json.loads(gzip.decompress(dump_path(case).read_bytes()))["items"]


@cache
def truth(case):
    return yaml.load((ROOT / case / "truth.yaml").read_text(encoding="utf-8"), yaml.CSafeLoader)


@cache
def recorded_snapshot(case):
    return read_files([str(dump_path(case))])


@cache
def recorded_report(case):
    return analyse(recorded_snapshot(case))
