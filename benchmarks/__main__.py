"""`make bench`: measures each target, and exits with 1 if one is missed."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks import api, files, fixes, freshness, history, live, pages, uploads
from benchmarks.bench import Bench
from benchmarks.figure import Figure

_CONTROL_PLANE = ("etcd", "kube-apiserver")
_PROGRAMS: dict[Callable[[Bench], Iterator[Figure]], tuple[str, ...]] = {
    files.recording: (),
    files.dump: (),
    files.variety: (),
    files.growth: (),
    files.redaction: (),
    files.scaling: (),
    files.shapes: (),
    files.devices: (),
    files.verdicts: (),
    fixes.fixes: (),
    fixes.all_fixes: (),
    api.api: (),
    pages.pages: ("chromium",),
    uploads.uploads: ("chromium",),
    pages.jobs: ("chromium",),
    live.live: (*_CONTROL_PLANE, "curl", "kubectl"),
    freshness.freshness: _CONTROL_PLANE,
    freshness.limit_freshness: _CONTROL_PLANE,
    pages.busy: ("chromium", *_CONTROL_PLANE),
    pages.viewers: _CONTROL_PLANE,
    history.recorder: _CONTROL_PLANE,
    history.history: ("chromium",),
    live.idle: _CONTROL_PLANE,
    live.memory: _CONTROL_PLANE,
}
_BY_NAME = {benchmark.__name__: benchmark for benchmark in _PROGRAMS}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(_BY_NAME)))
@click.option("--runs", type=click.IntRange(1), default=5, show_default=True, help="Of each command, for the median.")
@click.option("--minutes", type=click.FloatRange(0.5), default=10, show_default=True, help="Of churn, for `memory`.")
def main(names: tuple[str, ...], runs: int, minutes: float) -> None:
    """Run the named benchmarks, or all of them."""
    chosen = [_BY_NAME[name] for name in names or _BY_NAME]
    needed = {"time", *(program for benchmark in chosen for program in _PROGRAMS[benchmark])}
    if absent := sorted(program for program in needed if not shutil.which(program)):
        raise click.UsageError(f"Not on PATH: {', '.join(absent)}.")
    missed = False
    with TemporaryDirectory(prefix="queuelens-bench-") as folder:
        bench = Bench(Path(folder), runs, minutes)
        bench.warm_up()
        for benchmark in chosen:
            click.echo(f"{benchmark.__name__}: {benchmark.__doc__}")
            for figure in benchmark(bench):
                click.echo(figure)
                missed |= figure.missed
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
