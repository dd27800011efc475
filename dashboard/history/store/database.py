"""Opens the database, brings its schema up to date, and turns each of its faults into one plain sentence."""

import os
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import msgspec
from sqlalchemy import Connection, Engine, QueuePool, StaticPool, create_engine, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from dashboard.history.errors import HistoryError, NoHistory
from dashboard.history.location import Location
from dashboard.history.store.tables import VERSION, VERSION_TABLE

LOCK_SECONDS = 3
_MIGRATION_LOCK = 0x716C656E73
_FAULTS = {
    "SQLITE_FULL": "its disk is full",
    "SQLITE_BUSY": "another program has locked it",
    "SQLITE_LOCKED": "another program has locked it",
    "SQLITE_CORRUPT": "it is damaged. Move it away to begin a new one",
    "SQLITE_NOTADB": "it is damaged, or is not a database. Move it away to begin a new one",
    "53100": "its disk is full",
    "55P03": "another program has locked it",
}
_DAMAGED_RECORD = (msgspec.DecodeError, zlib.error)


class Unwritable(HistoryError):
    """The file cannot be made."""


class Database:
    """Safe to share between threads. Every method raises HistoryError, and leaves a faulty database as it is."""

    def __init__(self, location: Location, *, create: bool) -> None:
        self.location = location
        # In memory there is only one connection.
        self._turn: AbstractContextManager[object] = (
            nullcontext() if location.path or location.url else threading.RLock()
        )
        if location.path:
            _prepare_file(location.path, create)
        self._engine = _postgresql(location.url) if location.url else _sqlite(location.path)
        try:
            self._upgrade(create)
        except HistoryError:
            self.close()
            raise

    @property
    def is_sqlite(self) -> bool:
        return not self.location.url

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            with self._turn, self._engine.connect() as connection:
                yield connection
        except (SQLAlchemyError, self._engine.dialect.loaded_dbapi.Error, *_DAMAGED_RECORD) as error:
            raise HistoryError(f"Cannot use the history in {self.location}: {_reason(error)}.") from error

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction."""
        with self.reading() as connection:
            if self.is_sqlite:  # the driver would begin only at the first row written, and never for a new table
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            self._check_version(connection)  # a newer replica may have migrated it
            yield connection
            connection.commit()

    def _upgrade(self, create: bool) -> None:
        with self.reading() as connection:
            version = self._check_version(connection)
            if version == VERSION:
                return
            if not version and self.is_sqlite and inspect(connection).get_table_names():
                raise HistoryError(f"Cannot use {self.location} for history: it is another program's database.")
            if not (version or create):
                raise NoHistory(f"No history has been recorded in {self.location}.")
            if self.is_sqlite:
                connection.exec_driver_sql("PRAGMA auto_vacuum = FULL")
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        from alembic import command, config

        with self.writing() as connection:
            if not self.is_sqlite:  # replicas start together
                connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _MIGRATION_LOCK})
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", "dashboard.history.store:migrations")
            command.upgrade(settings, "head")

    def _check_version(self, connection: Connection) -> int:
        """Returns 0 where there is no schema yet."""
        if not inspect(connection).has_table(VERSION_TABLE):
            return 0
        version = str(connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}")) or 0)
        if not version.isdecimal() or int(version) > VERSION:
            raise HistoryError(
                f"Cannot use the history in {self.location}: its schema is version {version}, "
                f"and this queuelens knows up to version {VERSION}. Upgrade queuelens."
            )
        return int(version)


def _prepare_file(path: Path, create: bool) -> None:
    """SQLite gives its side files the mode of the database, so the owner alone can read any of them."""
    try:
        if create and not path.exists():
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        if not path.exists():
            raise NoHistory(
                f"No history has been recorded in {path}. `queuelens serve` and `queuelens record` do that."
            )
        if not path.is_file():
            raise HistoryError(f"Cannot use {path} for history: it is not a file.")
        if create and not path.stat().st_size:
            path.chmod(0o600)
    except OSError as error:
        raise Unwritable(f"Cannot keep history in {path}: {error.strerror}.") from error


def _sqlite(path: Path | None) -> Engine:
    def connect() -> sqlite3.Connection:
        address = f"{path.absolute().as_uri()}?mode=rw" if path else ":memory:"
        connection = sqlite3.connect(address, LOCK_SECONDS, uri=True, check_same_thread=False)
        connection.execute("PRAGMA synchronous = NORMAL")  # with WAL, that still survives a killed process
        return connection

    return create_engine(
        "sqlite://", creator=connect, poolclass=QueuePool if path else StaticPool, hide_parameters=True
    )


def _postgresql(url: str) -> Engine:
    try:
        written = make_url(url)
        # Whatever the URL says wins. The timeouts keep a silent server from holding up a page for long.
        options = f"-c lock_timeout={round(LOCK_SECONDS * 1000)} -c idle_in_transaction_session_timeout=60s"
        defaults = {"connect_timeout": "3", "tcp_user_timeout": "10000", "options": options}
        defaults = {key: value for key, value in defaults.items() if key not in written.query}
        return create_engine(written.update_query_dict(defaults), pool_pre_ping=True, hide_parameters=True)
    except ImportError as error:
        raise HistoryError("History in PostgreSQL needs psycopg: pip install 'queuelens[postgresql]'.") from error
    except (ArgumentError, ValueError):
        raise HistoryError("Cannot read the history's URL. Write it as postgresql://USER@HOST:PORT/DATABASE.") from None


def _reason(error: Exception) -> str:
    if isinstance(error, _DAMAGED_RECORD):
        return f"a record in it is damaged ({error})"
    cause = error.orig if isinstance(error, DBAPIError) else error
    code = getattr(cause, "sqlstate", None) or "_".join(getattr(cause, "sqlite_errorname", "").split("_")[:2])
    return _FAULTS.get(code) or str(cause).strip().partition("\n")[0].rstrip(".")
