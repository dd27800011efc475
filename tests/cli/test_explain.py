import re
from pathlib import Path

from dashboard.diagnosis.catalogue import ENTRIES
from tests.support.cli import run, run_json

ROOT = Path(__file__).parents[2]


def test_one_code_by_its_second_half():
    text = run("explain", "quota-lent").stdout
    assert text.startswith("kueue/quota-lent: ")
    assert all(heading in text for heading in ("Meaning", "Detected", "Usual fix", "Limits"))


def test_a_family_lists_its_codes():
    assert [entry["code"] for entry in run_json("explain", "unknown")["codes"]] == [
        "unknown/should-fit",
        "unknown/cannot-tell",
    ]


def test_a_mistyped_code_gets_a_suggestion():
    assert "'node/fragmented'" in run("explain", "node/fragmentd", status=2).stderr


def test_every_entry_is_filled_in():
    for code, entry in ENTRIES.items():
        assert re.fullmatch(r"[a-z]+/[a-z]+(-[a-z]+)*", code)
        assert all((entry.title, entry.meaning, entry.detected, entry.fix, entry.limits)), code


def test_the_code_raises_exactly_the_codes_of_the_catalogue():
    families = "|".join({code.partition("/")[0] for code in ENTRIES})
    sources = [path for path in (ROOT / "dashboard").rglob("*.py") if "catalogue" not in path.parts]
    raised = {
        code for path in sources for code in re.findall(rf'"((?:{families})/[a-z-]*[a-z])"', path.read_text("utf-8"))
    }
    assert raised == set(ENTRIES)


def test_the_reference_in_docs_is_current():
    assert (ROOT / "docs/causes.md").read_text("utf-8") == run("explain", "-o", "markdown").stdout, "run `make docs`"
