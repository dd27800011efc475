"""What the benchmarks share: a temporary folder, generated dumps, and a way to time a command."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import NamedTuple

import msgspec

from benchmarks.figure import Figure
from benchmarks.generate import NOW, Cluster
from benchmarks.objects import Factory, Json
from benchmarks.sizes import SIZES

Command = Sequence[str | Path]
Shape = Callable[[int], Iterator[Json]]
"""Makes a cluster of a given size."""
QUEUELENS = Path(sys.executable).with_name("queuelens")
ROOT = Path(__file__).parents[1]


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_mib: float


@dataclass(frozen=True)
class Dump:
    path: Path
    causes: Mapping[str, str]


@dataclass
class Bench:
    folder: Path
    runs: int
    minutes: float
    _dumps: dict[tuple[str, int | None], Dump] = field(default_factory=dict)

    @property
    def env(self) -> dict[str, str]:
        """As for an installed package in a plain shell: with compiled bytecode, and buffered output."""
        unset = ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")
        kept = {name: value for name, value in os.environ.items() if name not in unset}
        # History is on, as it is by default, but never the user's own.
        own = {"XDG_STATE_HOME": str(self.folder / "state"), "QUEUELENS_HISTORY": ""}
        return kept | own | {"PYTHONPYCACHEPREFIX": str(self.folder / "bytecode")}

    def dump(self, size: str, indent: int | None = None) -> Dump:
        if (size, indent) not in self._dumps:
            cluster, path = Cluster(SIZES[size]), self.folder / f"{size}-{indent}.json"
            cluster.write(path, indent=indent)
            self._dumps[size, indent] = Dump(path, cluster.causes)
        return self._dumps[size, indent]

    def shaped(self, shape: Shape, size: int) -> Path:
        path = self.folder / f"{shape.__name__}-{size}.json"
        if not path.exists():
            # That namespace marks the dump as one of a whole cluster, and its age gives the dump its time.
            items = [Factory(0, NOW).object("v1", "Namespace", "kube-system", age=0), *shape(size)]
            path.write_bytes(msgspec.json.encode({"apiVersion": "v1", "kind": "List", "items": items}))
        return path

    def side_by_side(self, *commands: Command) -> list[Cost]:
        """Each command's median. They take turns, so that a slow spell of the machine falls on all alike."""
        rounds = [[self.run(command) for command in commands] for _ in range(self.runs)]
        return [Cost(*map(median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]

    def run(self, command: Command) -> Cost:
        """Under GNU time, because a direct child's peak memory would start at this process's."""
        account = self.folder / "cost"
        started = time.perf_counter()
        with (self.folder / "output").open("wb") as output:
            timed = ["time", "--format=%U %S %M", f"--output={account}", *command]
            subprocess.run(timed, stdout=output, env=self.env, check=True, timeout=900)
        wall = time.perf_counter() - started
        user, system, peak_kib = map(float, account.read_text(encoding="utf-8").split())
        return Cost(wall, user + system, peak_kib / 1024)

    def warm_up(self) -> None:
        """Compiles the bytecode."""
        self.run([QUEUELENS, "why", "--demo"])

    def wrong_verdicts(self, name: str, causes: Mapping[str, str], *source: str | Path) -> Figure:
        """Counts the jobs with another cause than the generator built in, or with none, or that it did not expect."""
        self.run([QUEUELENS, "why", "--output=json", *source])
        jobs = json.loads((self.folder / "output").read_bytes())["jobs"]
        found = {job["refs"][0].partition("/")[2]: job["cause"]["code"] for job in jobs}
        wrong = sum(found.get(title) != causes.get(title) for title in {*found, *causes})
        return Figure(f"{name}: wrong verdicts", wrong, "", 0, f"of {len(causes):,}")
