"""The manual's commands run, and its links and quotations are true."""

import re
import shlex
from pathlib import Path

import pytest

from tests.support.browser import get, served
from tests.support.cli import run

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands(page, program):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    lines = [shlex.split(line, comments=True) for block in blocks for line in block.splitlines()]
    return [words[1:] for words in lines if words[0] == program]


@pytest.mark.parametrize("page", ["README.md", "docs/triage.md", "docs/history.md"])
def test_the_commands_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    listed = commands(page, "queuelens")
    assert len(listed) >= 5
    for verb, *arguments in listed:
        if verb == "serve":
            with served(*arguments) as url:
                assert get(f"{url}/readyz") == "ready\n"
        else:
            assert run(verb, *arguments).output


@pytest.mark.parametrize("page", ["README.md", "docs/contributing.md"])
def test_the_make_targets_exist(page):
    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)
    assert set() < {target for (target,) in commands(page, "make")} <= set(targets)


def test_the_walk_through_quotes_what_is_printed():
    quoted = " ".join(re.findall(r"^> (.*)", (ROOT / "docs/triage.md").read_text("utf-8"), re.MULTILINE))
    assert "16 GPUs" in quoted
    assert quoted in run("why", "pretrain-30b", "--demo").stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
