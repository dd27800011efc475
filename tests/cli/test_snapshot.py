import gzip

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


def test_a_missing_folder_is_named(dump):
    with pytest.raises(SourceError, match=r"Cannot write .*nowhere"):
        run(dump.with_name("nowhere") / "saved.json.gz", "--from", dump)
