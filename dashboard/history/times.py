"""Times as people give them: RFC 3339, or an age."""

import re
from datetime import UTC, datetime, timedelta

from dashboard.history.errors import HistoryError

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_AGE = re.compile(r"(\d{1,6}(?:\.\d{1,3})?)([smhdw])", re.ASCII)


def parse_time(text: str, now: datetime) -> datetime:
    """An age counts back from `now`, and a time with no zone is UTC, as queuelens shows times. Raises HistoryError."""
    written = text.strip().removesuffix(" UTC")
    try:
        if written and not _AGE.sub("", written):
            time = now - timedelta(seconds=sum(float(count) * _SECONDS[unit] for count, unit in _AGE.findall(written)))
        else:
            # In an address, the plus of an offset has become a space.
            time = datetime.fromisoformat(re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:\d\d)$", r"\1+\2", written.upper()))
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        if 1970 <= time.year < 9000:
            return time
    except (ValueError, OverflowError):
        pass
    raise HistoryError(
        f"{text[:40]!r} is not a time. Give one such as 2026-03-01T10:24:00Z, or an age such as 90m or 7d."
    )


def time_text(time: datetime) -> str:
    """Returns the time exactly, for an address or `--at`."""
    return time.astimezone(UTC).isoformat().replace("+00:00", "Z")
