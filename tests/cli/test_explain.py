import re
from pathlib import Path

from dashboard.diagnosis.catalogue import ENTRIES
from tests.support.cli import run, run_json
from tests.support.recordings import CASES, recorded_report

ROOT = Path(__file__).parents[2]


def test_one_code_by_its_second_half():
    text = run("explain", "quota-lent").stdout
    assert text.startswith("kueue/quota-lent: ")
    assert all(heading in text for heading in ("Meaning", "Detected", "Usual fix", "Limits"))


def test_a_family_lists_its_codes():
    assert [entry["code"] for entry in run_json("explain", "unknown")["codes"]] == [
        "unknown/cannot-tell",
        "unknown/should-fit",
    ]


def test_a_mistyped_code_gets_a_suggestion():
    assert "'node/fragmented'" in run("explain", "node/fragmentd", status=2).stderr


def test_every_entry_is_filled_in():
    for code, entry in ENTRIES.items():
        assert re.fullmatch(r"[a-z]+/[a-z]+(-[a-z]+)*", code)
        assert all((entry.title, entry.meaning, entry.detected, entry.fix, entry.limits)), code


def test_every_code_that_a_recording_gives_is_explained_by_the_text_that_it_carries():
    reports = map(recorded_report, CASES)
    given = {
        found.type
        for report in reports
        for found in (*report.findings.found, *(c for v in report.verdicts for c in (v.cause, *v.also)))
    }
    assert len(given) > 50
    for entry in given:
        assert ENTRIES[entry.code] is entry, f"two types share the code {entry.code}"
        assert entry.title in run("explain", entry.code).stdout


def test_the_reference_in_docs_is_current():
    assert (ROOT / "docs/causes.md").read_text("utf-8") == run("explain", "-o", "markdown").stdout, "run `make docs`"


def test_a_term_of_the_glossary_is_explained_however_it_is_spelled():
    assert run("explain", "cohort").stdout.startswith("cohort: Queues that lend each other unused quota.")
    assert run("explain", "numa-zones").stdout.startswith("NUMA zone: ")
    assert "'lendingLimit'" in run("explain", "lendinglimt", status=2).stderr
