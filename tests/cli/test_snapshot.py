import gzip
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from dashboard.cli.snapshot import command
from dashboard.sources.errors import SourceError
from tests.support.files import JOB, OBJECTS, QUEUE, read, trimmed


@pytest.fixture
def dump(tmp_path):
    path = tmp_path / "dump.yaml"
    path.write_text(QUEUE + JOB)
    return path


def run(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


def test_it_saves_for_its_owner_alone_and_says_what_was_not_read(dump):
    saved = dump.with_name("saved.json.gz")

    result = run(saved, "--from", dump)

    assert trimmed(read(saved.read_bytes())) == OBJECTS
    assert saved.stat().st_mode & 0o077 == 0
    assert f"Saved 2 objects to {saved}.\nNot read in full: namespaces, nodes, pods" in result.stderr


def test_it_redacts_to_standard_output(dump):
    data = run("-", "--redact", "--from", dump).stdout_bytes

    assert len(trimmed(read(data))) == 2
    assert b"research" not in gzip.decompress(data)


def test_it_does_not_overwrite_its_input(dump):
    assert run(dump, "--from", dump).exit_code == 2
    assert dump.read_text() == QUEUE + JOB


def test_it_does_not_replace_a_manifest_unless_forced(dump):
    assert "is not a queuelens snapshot" in run(dump, "--demo").stderr
    assert dump.read_text() == QUEUE + JOB

    assert run(dump, "--demo", "--force").exit_code == 0
    assert read(dump.read_bytes()).source.name == "showcase"


def test_it_does_not_replace_other_gzipped_json(tmp_path):
    path = tmp_path / "dump.json.gz"
    path.write_bytes(gzip.compress(b'{"kind": "List", "items": []}'))

    assert run(path, "--demo").exit_code == 2


def test_it_replaces_an_empty_file_and_an_earlier_snapshot(dump):
    saved = dump.with_name("saved")
    saved.touch()

    assert (run(saved, "--demo").exit_code, run(saved, "--from", dump).exit_code) == (0, 0)
    assert trimmed(read(saved.read_bytes())) == OBJECTS


@pytest.mark.parametrize("arguments", ["--from d", "--from link", "--from - < d/saved.json.gz"])
def test_it_does_not_replace_a_snapshot_that_is_among_its_inputs(tmp_path, dump, arguments):
    saved = tmp_path / "d" / "saved.json.gz"
    saved.parent.mkdir()
    run(saved, "--from", dump)
    (tmp_path / "link").hardlink_to(saved)
    before = saved.read_bytes()

    line = f'"$0" snapshot d/saved.json.gz --redact {arguments}'
    program = Path(sys.executable).with_name("queuelens")
    done = subprocess.run(["sh", "-c", line, program], cwd=tmp_path, capture_output=True, text=True)

    assert "is also an input" in done.stderr
    assert saved.read_bytes() == before


def test_a_missing_folder_is_named(dump):
    with pytest.raises(SourceError, match=r"Cannot write .*nowhere"):
        run(dump.with_name("nowhere") / "saved.json.gz", "--from", dump)
