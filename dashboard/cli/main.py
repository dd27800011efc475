"""The `queuelens` command. Each subcommand's module is imported only when it runs."""

import gc
from importlib import import_module

import click

from dashboard.model.spelling import did_you_mean
from dashboard.model.words import printable
from dashboard.queries.errors import QueryError
from dashboard.sources.errors import SourceError

COMMANDS = (
    "serve",
    "why",
    "jobs",
    "queues",
    "quota",
    "numa",
    "racks",
    "check",
    "whatif",
    "headroom",
    "changes",
    "diff",
    "usage",
    "record",
    "snapshot",
    "explain",
    "doctor",
)
_TAKE_A_VALUE = (
    "--kubeconfig",
    "--context",
    "--from",
    "--server",
    "-n",
    "--namespace",
    "-o",
    "--output",
    "--host",
    "--port",
    "-f",
    "--base",
    "--state",
    "--queue",
    "--history",
    "--at",
    "--as-tenant",
    "--since",
    "--until",
    "--events",
    "--type",
    "--table",
    "--node",
    "--flavor",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            raise click.UsageError(f"No such command {cmd_name!r}.{did_you_mean(cmd_name, COMMANDS)}", ctx)
        command: click.Command = import_module(f"dashboard.cli.{cmd_name}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Options may stand before the command, as with kubectl. With no command, serve."""
        for i, word in enumerate(args):
            if not word.startswith("-") and (i == 0 or args[i - 1] not in _TAKE_A_VALUE):
                return super().parse_args(ctx, [word, *args[:i], *args[i + 1 :]])
        return super().parse_args(ctx, args if {"-h", "--help", "--version"} & set(args) else ["serve", *args])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (SourceError, QueryError, click.UsageError) as error:
            if type(error) is not click.UsageError and isinstance(error, click.UsageError):
                raise  # a wrong option: click adds the usage line
            click.echo(f"Error: {printable(str(error))}", err=True)
            ctx.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="queuelens")
def cli() -> None:
    """Why is my job pending? Quota, NUMA and gang diagnosis for Kueue, Volcano and scheduler-plugins.

    With no command, opens the dashboard. Try `queuelens --demo` or `queuelens why --demo`.
    """


def main() -> None:
    # A command builds one Snapshot and exits, so the collector would only walk it again and again.
    gc.disable()
    try:
        cli(prog_name="queuelens")
    finally:
        gc.freeze()  # or the interpreter would take the Snapshot apart, object by object, on its way out
