"""A throwaway PostgreSQL server on loopback."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg
import pytest

from tests.support.browser import free_port


class Postgres:
    def __init__(self, folder, programs):
        self.port, self._folder, self._programs, self._numbers = free_port(), folder, programs, count()

    def run(self, program, *args):
        """PostgreSQL refuses to run as root."""
        user = {"user": "postgres"} if os.geteuid() == 0 else {}
        line = [self._programs / program, "--pgdata", self._folder / "data", *args]
        subprocess.run(line, cwd=self._folder, check=True, stdout=subprocess.DEVNULL, **user)

    def start(self):
        settings = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync=off -c shared_buffers=16MB"
        self.run("pg_ctl", "start", "--log", self._folder / "log", "--options", settings)

    def stop(self):
        self.run("pg_ctl", "stop", "--mode", "fast")

    def url(self, database="postgres"):
        return f"postgresql://queuelens:hunter2@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """Returns its URL."""
        name = f"history_{next(self._numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


@contextmanager
def postgres_server():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if found[-1] is None:
        pytest.skip("initdb was not found; it comes with Debian's postgresql")
    with tempfile.TemporaryDirectory(prefix="queuelens-postgres-") as folder:
        if os.geteuid() == 0:
            shutil.chown(folder, "postgres")
        server = Postgres(Path(folder), Path(found[-1]).parent)
        server.run("initdb", "--username=queuelens", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        server.start()
        try:
            yield server
        finally:
            server.stop()
