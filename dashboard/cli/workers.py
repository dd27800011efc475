"""`--worker NAME=PATH`: the dumps of MultiKueue's workers, beside the manager."""

from collections.abc import Mapping, Sequence

import click

from dashboard.queries.engine import Report, analyse


def _by_name(_context: click.Context, _option: click.Parameter, written: Sequence[str]) -> dict[str, list[str]]:
    paths: dict[str, list[str]] = {}
    for each in written:
        name, _, path = each.partition("=")
        if not name or not path:
            raise click.BadParameter(f"write it as NAME=PATH, such as east=east.json.gz, not {each!r}.")
        paths.setdefault(name, []).append(path)
    return paths


worker_option = click.option(
    "--worker",
    "workers",
    metavar="NAME=PATH",
    multiple=True,
    callback=_by_name,
    help="A MultiKueue worker's dump, by the name of its MultiKueueCluster. Repeatable.",
)


def read_workers(paths: Mapping[str, Sequence[str]]) -> dict[str, Report]:
    from dashboard.sources.files import read_files

    return {name: analyse(read_files(each)) for name, each in paths.items()}
