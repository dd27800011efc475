"""Every recording, saved and read back, with and without its names."""

import gzip
import json
import re
from pathlib import Path

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.model.codec import to_json
from dashboard.queries.findings import check
from dashboard.queries.scope import WHOLE_CLUSTER
from dashboard.sources.files import read_bytes
from dashboard.sources.redaction import redacted_bytes
from dashboard.sources.saved import snapshot_bytes
from tests.support.cli import verdicts_as_json
from tests.support.recordings import CASES, REPORTS, raw_objects, recorded_report, recorded_snapshot

DOCUMENTED = set(re.findall(r"`([^`\n]+)`", (Path(__file__).parents[2] / "docs/snapshots.md").read_text("utf-8")))


@pytest.mark.parametrize("case", CASES)
def test_a_saved_snapshot_gives_the_same_report(case):
    original = recorded_snapshot(case)
    saved = read_bytes(snapshot_bytes(original), "saved")

    assert (saved.now, saved.source, saved.kinds) == (original.now, original.source, original.kinds)
    for kind in original.kinds:
        # An Event about a kind that is never read is not saved.
        kept = [obj for obj in original.all(kind) if kind.KIND != "Event" or obj.involved_object.kind != "Service"]
        assert to_json(list(saved.all(kind))) == to_json(kept)
    before, after = recorded_report(case), analyse(saved)
    assert verdicts_as_json(after) == verdicts_as_json(before)
    assert check(after, WHOLE_CLUSTER).findings == check(before, WHOLE_CLUSTER).findings


def causes(report):
    return [
        (entry["outlook"], [(cause["code"], len(cause["blockers"])) for cause in (entry["cause"], *entry["also"])])
        for entry in verdicts_as_json(report)
    ]


def strings(data, key=""):
    if isinstance(data, dict):
        for name, value in data.items():
            yield from strings(value, name)
    elif isinstance(data, list):
        for value in data:
            yield from strings(value, key)
    elif isinstance(data, str):
        yield key, data


@pytest.mark.parametrize("case", CASES)
def test_a_redacted_snapshot_gives_the_same_causes_and_holds_no_name(case):
    data = redacted_bytes(recorded_snapshot(case))

    assert causes(analyse(read_bytes(data, "redacted"))) == causes(recorded_report(case))

    names = {obj["metadata"]["name"] for obj in raw_objects(case)} - DOCUMENTED
    names = {name for name in names if not name.endswith(".nvidia.com")}  # device classes in a public domain
    kinds = json.loads(gzip.decompress(data))["kinds"]
    for nrt in kinds["noderesourcetopologies.topology.node.k8s.io"].get("items", ()):
        del nrt["zones"]  # they are named node-0 and so on, as some of the nodes are
    for key, text in strings(kinds):
        tokens = set(re.findall(r"\w(?:[\w.-]*\w)?", re.sub(r"\S+\.\S+/\S+|- name: \S+|batch/job", "", text)))
        assert key == "apiVersion" or not tokens & names, (key, text)


@pytest.mark.parametrize("case", REPORTS)
def test_a_redacted_bug_report_gives_the_same_causes(case):
    redacted = read_bytes(redacted_bytes(recorded_snapshot(case)), "redacted")

    assert causes(analyse(redacted)) == causes(recorded_report(case))
