"""How much the server's workers and uploads may take. The defaults follow from the container's memory limit."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import psutil

from dashboard.model.quantity import parse_quantity

_SHARES = 4
"""The cluster, the uploads and each of two workers get a quarter of the memory."""


class CapacityError(Exception):
    """A setting cannot be read."""


@dataclass(frozen=True, slots=True)
class Capacity:
    workers: int
    worker_seconds: float
    worker_bytes: int
    """What one worker may add to the memory that it shares with the server."""
    upload_bytes: int
    """For all viewers' dumps together."""


def read_capacity() -> Capacity:
    """Raises CapacityError."""
    limit, workers = memory_limit(), _number("QUEUELENS_WORKERS", 2, most=64)
    return Capacity(
        workers,
        _number("QUEUELENS_WORKER_SECONDS", 120, most=3600),
        _bytes("QUEUELENS_WORKER_MEMORY", 2 * limit // _SHARES // max(workers, 2), limit),
        _bytes("QUEUELENS_UPLOAD_MEMORY", limit // _SHARES, limit),
    )


def memory_limit(root: Path = Path("/")) -> int:
    """The lowest limit of this process's control group and those above it, or else the machine's memory."""
    limits = [psutil.virtual_memory().total]
    with suppress(FileNotFoundError):
        for line in (root / "proc/self/cgroup").read_text(encoding="utf-8").splitlines():
            _, controllers, path = line.split(":", 2)
            if controllers in ("", "memory"):  # version 2 has one hierarchy, with no name
                name, group = "memory.limit_in_bytes" if controllers else "memory.max", PurePosixPath(path.lstrip("/"))
                for folder in (group, *group.parents):
                    with suppress(OSError, ValueError):  # a container sees only its own group, and no limit is `max`
                        limits.append(int((root / "sys/fs/cgroup" / controllers / folder / name).read_bytes()))
    return min(limits)


def _number(setting: str, default: int, most: int) -> int:
    written = os.environ.get(setting) or str(default)
    if not (written.isdecimal() and len(written) < 10 and 1 <= int(written) <= most):
        raise CapacityError(f"{setting} is {written!r}. Give a whole number from 1 to {most}.")
    return int(written)


def _bytes(setting: str, default: int, limit: int) -> int:
    if not (written := os.environ.get(setting)):
        return default
    with suppress(ValueError):
        if 2**20 <= (amount := parse_quantity(written).units("memory")) < limit:
            return amount
    raise CapacityError(
        f"{setting} is {written!r}. Give a quantity such as 512Mi, from 1Mi to less than the {limit >> 20}Mi at hand."
    )
