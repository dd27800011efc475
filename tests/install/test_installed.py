"""The package as a user gets it: in a clean environment, far from the checkout."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import served, visit
from tests.support.programs import program

ROOT = Path(__file__).parents[2]
PAGES = sorted(page.stem for page in (ROOT / "pages").glob("*.py"))


def call(*command, cwd=None):
    result = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def uv(*arguments):
    return call(sys.executable, "-m", "uv", *arguments)


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """A copy, so that what is tested is the working tree and not the last commit."""
    folder = tmp_path_factory.mktemp("sources")
    for name in ("dashboard", "pages", ".streamlit"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


def wheel(sources, scratch):
    uv("build", "--out-dir", scratch, sources)
    return next(scratch.glob("*.whl"))


def git_url(sources, _):
    git = program("git", "Debian's git")
    call(git, "init", cwd=sources)
    call(git, "add", "--all", cwd=sources)
    call(
        git,
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
        "commit",
        "--no-gpg-sign",
        "-m",
        "All",
        cwd=sources,
    )
    return f"git+{sources.as_uri()}"


@pytest.mark.parametrize("requirement", [wheel, git_url])
def test_it_has_every_page_and_serves_them_themed_from_any_folder(requirement, sources, tmp_path, tab):
    environment = tmp_path / "environment"
    uv("venv", "--python", sys.executable, environment)
    pins = ROOT / "requirements.txt"
    uv("pip", "install", "--python", environment, "--constraint", pins, requirement(sources, tmp_path / "dist"))
    assert "18 pending jobs" in call(environment / "bin/kubectl-queuelens", "why", "--demo", cwd=tmp_path)
    # The image's test opens every page of an installed copy.
    (pages,) = (found.parent for found in environment.rglob("pages/findings.py"))
    assert sorted(page.stem for page in pages.glob("*.py")) == PAGES

    ink = tomllib.loads((ROOT / ".streamlit/config.toml").read_text("utf-8"))["theme"]["light"]["textColor"]
    with served("--demo", command=[environment / "bin/queuelens"]) as url:
        visit(tab, f"{url}/findings")
        expect(tab.get_by_test_id("stApp")).to_have_css("color", "rgb({}, {}, {})".format(*bytes.fromhex(ink[1:])))
        expect(tab.get_by_text("Demo", exact=False).first).to_be_visible()
