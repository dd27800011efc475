"""Opening a dump, and saving a snapshot."""

import gzip
import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from dashboard.diagnosis.report import analyse
from dashboard.sources.files import read_files
from tests.support.browser import new_tab, served, visit
from tests.support.build import pod
from tests.support.recordings import dump_path


def paste(tab, text):
    tab.get_by_label("Or paste JSON or YAML").fill(text)
    tab.get_by_role("button", name="Read it").click()


def test_an_upload_is_for_that_viewer_alone_and_lasts_until_closed(demo, tab):
    visit(tab, demo)
    tab.get_by_role("button", name="Open a dump").click()
    tab.locator('input[type="file"]').set_input_files(dump_path("volcano/tutorial-queue-never-made"))
    expect(tab.get_by_role("button", name="Remove cluster.json.gz")).to_be_visible()
    tab.get_by_role("button", name="Read it").click()
    expect(tab.get_by_text("1 job is stuck")).to_be_visible()
    tab.get_by_role("link", name="1 stuck").click()
    expect(tab.get_by_text("1 pending job")).to_be_visible()
    expect(tab.get_by_text("Your dump")).to_be_visible()

    visit(tab, tab.url)
    expect(tab.get_by_text("1 pending job")).to_be_visible()
    job_address = tab.locator('td[data-column="job"] a').first.evaluate("link => link.href")
    new = tab.context.new_page()
    visit(new, job_address)
    expect(new.get_by_text("Your dump")).to_be_visible()
    expect(new.get_by_role("status").filter(has_text="Stuck")).to_contain_text("does not exist")
    with new_tab(tab.context.browser) as stranger:
        visit(stranger, job_address)
        expect(stranger.locator("h1")).to_have_text("This dump is closed")

    other_viewer = tab.context.new_page()
    visit(other_viewer, f"{demo}/jobs")
    expect(other_viewer.get_by_text("18 pending jobs")).to_be_visible()

    tab.get_by_role("button", name="Close the dump").click()
    expect(tab.get_by_text("Demo data")).to_be_visible()
    assert "dump" not in tab.url
    visit(tab, job_address)
    expect(tab.locator("h1")).to_have_text("This dump is closed")
    tab.get_by_role("link", name="Go to this server's own data").click()
    expect(tab.get_by_text("Demo data")).to_be_visible()


def test_all_uploads_share_one_budget(tab):
    def open_one(viewer):
        visit(viewer, f"{url}/jobs")
        viewer.get_by_role("button", name="Open a dump").click()
        paste(viewer, json.dumps(pod("pasted", cpu=1)))

    # The smallest dump is charged 4 MiB, so there is room for one.
    with served("--demo", env={"QUEUELENS_UPLOAD_MEMORY": "7Mi"}) as url:
        with new_tab(tab.context.browser) as first:
            open_one(first)
            expect(first.get_by_text("Your dump")).to_be_visible()
            open_one(tab)
            expect(tab.get_by_text("of the 7 MiB that all share")).to_be_visible()
            with tab.expect_response("**/upload_file/**") as sent:
                file = {"name": "big.json", "mimeType": "application/json", "buffer": b" " * 2**21}
                tab.locator('input[type="file"]').set_input_files(file)
            assert sent.value.status == 413

            first.get_by_role("button", name="Close the dump").click()
            expect(first.get_by_text("Demo data")).to_be_visible()
            open_one(first)
            expect(first.get_by_text("Your dump")).to_be_visible()
        # Its viewer has left without closing it.
        open_one(tab)
        expect(tab.get_by_text("Your dump")).to_be_visible()


def test_a_bad_paste_is_explained_and_kept_for_mending(demo, tab):
    visit(tab, f"{demo}/jobs")
    tab.get_by_role("button", name="Open a dump").click()
    paste(tab, '{"kind": "Pod", ')
    expect(tab.get_by_text("Cannot read pasted text")).to_be_visible()
    expect(tab.get_by_label("Or paste JSON or YAML")).to_have_value('{"kind": "Pod", ')
    paste(tab, json.dumps(pod("pasted", cpu=1)))
    expect(tab.get_by_role("link", name="pasted", exact=True)).to_be_visible()


@pytest.mark.parametrize("redacted", [False, True])
def test_a_saved_snapshot_holds_the_same_jobs(demo, tab, tmp_path, redacted):
    visit(tab, demo)
    tab.get_by_role("button", name="Save snapshot").click()
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Download with names replaced" if redacted else "Download as it is").click()
    path = tmp_path / download.value.suggested_filename
    download.value.save_as(path)
    assert len(analyse(read_files([str(path)])).verdicts) == 18
    assert (b"tokenize-corpus" in gzip.decompress(path.read_bytes())) is not redacted


@pytest.mark.parametrize("button", ["Download as it is", "CSV"])
def test_a_download_has_no_address_that_another_browser_could_open(demo, tab, button):
    visit(tab, f"{demo}/jobs")
    if button != "CSV":
        tab.get_by_role("button", name="Save snapshot").click()
    for _ in range(2):
        with tab.expect_download() as download:
            tab.get_by_role("button", name=button).click()
        assert download.value.url.startswith("blob:")


def test_no_page_serves_a_file_at_a_public_address():
    root = Path(__file__).parents[2]
    sources = (path for folder in ("dashboard", "pages") for path in (root / folder).rglob("*.py"))

    assert [path.name for path in sources if re.search(r"[^`]st\.download_button", path.read_text("utf-8"))] == []
