"""Each test that takes `where` or `database` runs on SQLite and on PostgreSQL."""

import gc
from contextlib import closing

import pytest

from tests.support.history import database_at
from tests.support.postgres import postgres_server


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def where(request, tmp_path):
    """What `--history` takes."""
    return tmp_path / "history.db" if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()


@pytest.fixture
def database(where):
    with closing(database_at(where)) as opened:
        yield opened


@pytest.fixture(autouse=True)
def _quick_collections():
    """The service collects garbage after each pass, and would walk all that earlier tests have cached."""
    gc.freeze()
