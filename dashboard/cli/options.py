"""The options that the commands share."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar, cast

import click

from dashboard.model.snapshot import Snapshot
from dashboard.queries.scope import WHOLE_CLUSTER, Scope

if TYPE_CHECKING:
    from dashboard.queries.engine import Report

P = ParamSpec("P")
T = TypeVar("T")
Handler = Callable[..., None]


@dataclass(slots=True)
class SourceChoice:
    kubeconfig: str | None = None
    context: str | None = None
    paths: tuple[str, ...] = ()
    demo: bool = False
    _report: "Report | None" = None

    @property
    def live(self) -> bool:
        return not self.paths and not self.demo

    def ask(self, query: "Callable[Concatenate[Report, Scope, P], T]", /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Puts a query to the source, which is read once. A `namespace` keyword is also where `read` looks."""
        from dashboard.queries.engine import analyse

        if self._report is None:
            self._report = analyse(self.read(cast("str | None", kwargs.get("namespace"))))
        return query(self._report, WHOLE_CLUSTER, *args, **kwargs)

    def read(self, namespace: str | None = None) -> Snapshot:
        """`namespace` is where to look if the credentials may not list the whole cluster."""
        if self.demo:
            from dashboard.sources.demo import read_demo

            return read_demo()
        with _progress() as progress:
            if self.paths:
                from dashboard.sources.files import read_files

                progress("Reading")
                return read_files(self.paths)
            from dashboard.sources.cluster import read_cluster

            return read_cluster(self.kubeconfig, self.context, namespace, progress)


def source_options(handler: Handler) -> Handler:
    """Passes the handler one `source: SourceChoice`."""

    @click.option("--kubeconfig", metavar="PATH", help="The kubeconfig file. Default: as kubectl, or in-cluster.")
    @click.option("--context", metavar="NAME", help="The kubeconfig context.")
    @click.option("--from", "paths", metavar="PATH", multiple=True, help="Read a file, folder or archive; - is stdin.")
    @click.option("--demo", is_flag=True, help="Read a recorded cluster that ships with queuelens.")
    @wraps(handler)
    def with_source(
        kubeconfig: str | None, context: str | None, paths: tuple[str, ...], demo: bool, **rest: Any
    ) -> None:
        if sum(map(bool, (kubeconfig or context, paths, demo))) > 1:
            raise click.UsageError("Choose one source: a cluster (--kubeconfig, --context), --from or --demo.")
        handler(source=SourceChoice(kubeconfig, context, paths, demo), **rest)

    return with_source


output_option = click.option(
    "-o", "--output", type=click.Choice(["text", "json"]), default="text", help="Text for people, JSON for programs."
)
namespace_option = click.option("-n", "--namespace", help="Show only this namespace. The whole cluster is still read.")
fail_on_option = click.option(
    "--fail-on",
    type=click.Choice(["stuck", "pending", "warning", "error"]),
    multiple=True,
    help="Exit with 1 if a job is stuck or pending, or a finding is at least this severe.",
)


def _progress() -> AbstractContextManager[Callable[[str], None]]:
    if not sys.stderr.isatty():
        return nullcontext(lambda step: None)
    from dashboard.cli.terminal import spinner

    return spinner()
