"""What-if and fixes against what real Kueue did after the same change, as recorded in tests/outcomes."""

from functools import cache
from pathlib import Path

import pytest
import yaml

from dashboard.diagnosis.report import analyse
from dashboard.model.kueue import ClusterQueue
from dashboard.model.quantity import parse_quantity
from dashboard.sources.files import read_files, read_manifests
from dashboard.whatif.compare import what_if
from dashboard.whatif.edit import create
from dashboard.whatif.fixes.search import fixes_for
from dashboard.whatif.manifests import apply_manifests

ROOT = Path(__file__).parents[1] / "outcomes" / "kueue"
REAL = {
    path.parent.name: yaml.load(path.read_text(encoding="utf-8"), yaml.CSafeLoader)
    for path in sorted(ROOT.glob("*/outcome.yaml"))
}
# A manifest of a Job or Workload resubmits it, which the recorded patch did not.
BY_MANIFEST = [
    name
    for name, real in REAL.items()
    if not any(patch["kind"] in ("Workload", "Job") for patch in real.get("fix", {}).get("patches", ()))
]
RACES = ["fair-119-2", "fair-205-9"]
"""In these, Kueue admitted a job between the moments at which two victims of one preemption released their quota."""


@cache
def report_of(name):
    return analyse(read_files([str(ROOT / name / "cluster.json.gz")]))


def records(path):
    return [manifest.record for manifest in read_manifests([str(path)])] if path.exists() else []


def changed(name):
    report = report_of(name)
    edit = apply_manifests(report, records(ROOT / name / "change.yaml"), records(ROOT / name / "base.yaml"))
    return what_if(report, edit)


def owners(jobs, real):
    return sorted({job.refs[0] for job in jobs} - set(real.get("deleted", ())))


@pytest.mark.parametrize("name", REAL)
def test_nothing_is_about_to_start_in_a_settled_cluster(name):
    report = report_of(name)
    for verdict in report.verdicts:
        assert verdict.cause.code not in ("unknown/should-fit", "kueue/not-retried", "kueue/awaiting-preemption")
        assert not any("Kueue should do" in note for note in verdict.cause.notes)
    result = what_if(report, create(report.snapshot.all(ClusterQueue)))
    assert (result.starts, result.admits, result.evicts, result.jobs) == ((), (), (), ())


@pytest.mark.parametrize("name", [name for name in BY_MANIFEST if name not in RACES])
def test_a_change_ends_as_it_did_under_kueue(name):
    real, result = REAL[name], changed(name)
    assert {
        "admitted": owners(result.starts + result.admits, real),
        "evicted": owners(result.evicts + result.never_ran, real),
        "pending": owners((verdict.job for verdict in result.after.verdicts), real),
    } == {key: sorted(real[key]) for key in ("admitted", "evicted", "pending")}
    used = {f"{row.cluster_queue}/{row.flavor}/{row.resource}": row.used for row in result.after.kueue.queues}
    expected = {cell: parse_quantity(amount).units(cell.split("/", 2)[2]) for cell, amount in real["used"].items()}
    assert {cell: amount for cell, amount in used.items() if amount} == expected


@pytest.mark.parametrize("name", RACES)
def test_a_race_ends_as_it_did_under_kueue_or_is_said_to_be_one(name):
    real, result = REAL[name], changed(name)
    timed = " ".join(check.reason for check in result.unchecked if "the order in which Kueue acts" in check.reason)
    wrong = set(owners((verdict.job for verdict in result.after.verdicts), real)) ^ set(real["pending"])
    assert all(f"{ref.removeprefix('Job/')} " in timed for ref in wrong)


def test_the_fixes_that_are_offered_as_checked_did_what_they_say():
    applied = {name: real for name, real in REAL.items() if "fix" in real and real["deterministic"]}
    said = {}
    for name, real in applied.items():
        report = report_of(name)
        (job,) = [verdict.job for verdict in report.verdicts if real["fix"]["job"] in verdict.job.refs]
        patches = [patch["jsonPatch"] for patch in real["fix"]["patches"]]
        for fix in fixes_for(report, job):
            if fix.checked and [list(patch.json_patch) for patch in fix.patches] == patches:
                said[name] = owners(fix.starts, real), owners(fix.evicts, real)
    assert said == {name: (REAL[name]["admitted"], REAL[name]["evicted"]) for name in said}
    assert len(said) >= len(applied) // 2, "too few of the recorded fixes are still offered for this to show anything"
