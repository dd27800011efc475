"""Where history is kept, and how much of it. Nothing here loads SQLAlchemy."""

import os
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from dashboard.history.errors import HistoryError
from dashboard.model.quantity import parse_quantity

OFF = "off"
IN_MEMORY_BYTES = 128 * 1024**2


@dataclass(frozen=True, slots=True)
class Location:
    """A SQLite file, a PostgreSQL database, or, with neither, this process's memory."""

    path: Path | None = None
    url: str = ""
    is_default: bool = False

    def __str__(self) -> str:
        """A URL may hold a password, so only its host and database are shown."""
        if self.url:
            parts = urlsplit("//" + self.url.partition("://")[2].rpartition("@")[2])
            return f"PostgreSQL ({parts.netloc}{parts.path})"
        return str(self.path) if self.path else "memory"

    __repr__ = __str__

    def may_hold(self, cluster_uid: str) -> bool:
        """A quick look, so that a command about another cluster need not load the store."""
        if self.path is None:
            return True
        if not os.path.isfile(self.path):  # noqa: PTH113 (it also answers for a folder that may not be entered)
            return False
        import sqlite3

        try:
            with closing(sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=rw", uri=True, timeout=0.1)) as file:
                return bool(file.execute("SELECT 1 FROM queuelens_clusters WHERE uid = ?", [cluster_uid]).fetchall())
        except sqlite3.Error:
            return True  # the store says what is wrong with it


@dataclass(frozen=True, slots=True)
class Limits:
    age: timedelta = timedelta(days=30)
    size: int = 1024**3


def locate(option: str | None) -> Location | None:
    """Returns what `--history` names, or the default if it was not given, or None for `off`."""
    if not option:
        state = os.environ.get("XDG_STATE_HOME", "")
        folder = Path(state) if Path(state).is_absolute() else Path(os.path.expanduser("~/.local/state"))  # noqa: PTH111
        return Location(folder / "queuelens" / "history.db", is_default=True)
    scheme, is_url, rest = option.partition("://")
    if option.lower() == OFF:
        return None
    if not is_url:
        return Location(Path(os.path.expanduser(option)))  # noqa: PTH111 (it leaves an unknown ~ as it is)
    if scheme == "sqlite" and rest[1:]:
        return Location(Path(rest[1:]))
    if scheme.partition("+")[0] in ("postgres", "postgresql"):
        return Location(url=f"postgresql+psycopg://{rest}")
    raise HistoryError("--history takes the path of a SQLite file, a postgresql:// URL, or `off`.")


def read_limits() -> Limits:
    """Raises HistoryError."""
    days, size = os.environ.get("QUEUELENS_HISTORY_DAYS") or "30", os.environ.get("QUEUELENS_HISTORY_SIZE") or "1Gi"
    if not (days.isdecimal() and len(days) < 5 and int(days)):
        raise HistoryError(f"QUEUELENS_HISTORY_DAYS is {days!r}. Give a whole number of days, from 1 to 9999.")
    try:
        most = parse_quantity(size).units("memory")
    except ValueError:
        most = 0
    if most < 1024**2:
        raise HistoryError(f"QUEUELENS_HISTORY_SIZE is {size!r}. Give a quantity of at least 1Mi, such as 5Gi.")
    return Limits(timedelta(days=int(days)), most)
