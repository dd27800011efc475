"""`queuelens diff`: the changes between two dumps. It needs no history."""

import click

from dashboard.cli.options import namespace_option, output_option, tenant_option
from dashboard.queries.answer import to_json
from dashboard.queries.changes import diff
from dashboard.queries.engine import analyse
from dashboard.queries.gate import ask
from dashboard.queries.scope import Scope
from dashboard.sources.files import read_files


@click.command("diff")
@click.argument("old")
@click.argument("new")
@namespace_option
@tenant_option
@output_option
def command(old: str, new: str, namespace: str | None, scope: Scope, output: str) -> None:
    """Say what changed between two dumps.

    OLD and NEW are each a file, folder or archive, as for --from.
    """
    before, after = (analyse(read_files([path])) for path in (old, new))
    answer = ask(diff, after, scope, before, namespace)
    if output == "json":
        print(to_json(answer))
    else:
        from dashboard.cli.history_text import print_diff

        print_diff(answer)
