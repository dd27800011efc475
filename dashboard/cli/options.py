"""The options that the commands share."""

import re
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, fields, replace
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar, cast

import click

from dashboard.model.snapshot import Snapshot
from dashboard.queries.gate import ask
from dashboard.queries.scope import WHOLE_CLUSTER, Scope

if TYPE_CHECKING:
    from dashboard.history.store.reader import History
    from dashboard.queries.engine import Report

P = ParamSpec("P")
T = TypeVar("T")
Handler = Callable[..., None]


@dataclass(slots=True)
class SourceChoice:
    kubeconfig: str | None = None
    contexts: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    demo: bool = False
    incident: bool = False
    history_option: str | None = None
    at: str | None = None
    scope: Scope = WHOLE_CLUSTER
    _report: "Report | None" = field(default=None, init=False)

    @property
    def context(self) -> str | None:
        """For a command that reads one cluster. An answer for only the last of several would be taken for all."""
        if len(set(self.contexts)) > 1:
            raise click.UsageError("This command reads one cluster, so give --context once. `serve` takes several.")
        return next(iter(self.contexts), None)

    @property
    def live(self) -> bool:
        return not (self.paths or self.demo or self.incident or self.at)

    def ask(self, query: "Callable[Concatenate[Report, Scope, P], T]", /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Puts a query to the source, which is read once. A `namespace` keyword is also where `read` looks."""
        from dashboard.queries.engine import analyse

        if self._report is None:
            self._report = analyse(self.read(cast("str | None", kwargs.get("namespace"))))
            _warn_of_absent_namespaces(self._report, self.scope)
        return ask(query, self._report, self.scope, *args, **kwargs)

    def ask_history(
        self, query: "Callable[Concatenate[History, Scope, P], T]", /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Puts a query to the source's history. The cluster is asked at most which one it is."""
        history = self._whole_history()
        return ask(query, history.up_to(history.time_of(self.at)) if self.at else history, self.scope, *args, **kwargs)

    def refuse_a_tenant(self, reason: str) -> None:
        """For a command that has no tenant's view. `reason` is a clause."""
        if self.scope.is_tenant:
            raise click.UsageError(f"--as-tenant cannot be used here: {reason}.")

    def history(self) -> "History":
        """Returns the history that goes with the Report that `ask` has read. Raises HistoryError."""
        assert self._report
        return self.history_beside(self._report.snapshot)

    def history_beside(self, snapshot: Snapshot) -> "History":
        from dashboard.history.finding import history_for
        from dashboard.history.location import locate

        if self.incident or (self.demo and self.at):
            return self._whole_history().up_to(snapshot.now)
        return history_for(locate(self.history_option), snapshot)

    def _whole_history(self) -> "History":
        if self.demo or self.incident:
            from dashboard.history.demo import demo_incident

            return demo_incident()[1]
        if self.paths:
            return self.history_beside(replace(self, at=None).read())
        from dashboard.cli.history_source import history_of_context

        return history_of_context(self)

    def read(self, namespace: str | None = None) -> Snapshot:
        """`namespace` is where to look if the credentials may not list the whole cluster."""
        if self.at:
            from dashboard.queries.periods import unobserved

            history = self._whole_history()
            time = history.time_of(self.at)
            moment = history.moment(time)
            if warning := unobserved(history, time):
                click.echo(warning, err=True)
            return moment
        if self.incident:
            from dashboard.history.demo import demo_incident

            return demo_incident()[0]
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


def _tenant_scope(_: click.Context, __: click.Parameter, namespaces: tuple[str, ...]) -> Scope:
    for name in namespaces:
        if not re.fullmatch(r"[^\s,/]+", name):
            raise click.BadParameter(f"{name!r} is not the name of a namespace. For several, repeat the option.")
    return Scope(frozenset(namespaces)) if namespaces else WHOLE_CLUSTER


tenant_option = click.option(
    "--as-tenant",
    "scope",
    metavar="NAMESPACE",
    multiple=True,
    callback=_tenant_scope,
    help="Show what a viewer with rights in only this namespace would see. Repeatable.",
)


def source_options(handler: Handler) -> Handler:
    """Passes the handler one `source: SourceChoice`."""

    @click.option("--kubeconfig", metavar="PATH", help="The kubeconfig file. Default: as kubectl, or in-cluster.")
    @click.option("--context", "contexts", metavar="NAME", multiple=True, help="The kubeconfig context.")
    @click.option("--from", "paths", metavar="PATH", multiple=True, help="Read a file, folder or archive; - is stdin.")
    @click.option("--demo", is_flag=True, help="Read a recorded cluster that ships with queuelens.")
    @click.option("--demo-incident", "incident", is_flag=True, help="Read a recorded incident, with its history.")
    @click.option(
        "--history",
        "history_option",
        metavar="WHERE",
        envvar="QUEUELENS_HISTORY",
        help="A SQLite file, a postgresql:// URL, or off. Default: QUEUELENS_HISTORY, or the user's state folder.",
    )
    @click.option("--at", metavar="TIME", help="Answer from the last saved moment before this time, or age (90m).")
    @tenant_option
    @wraps(handler)
    def with_source(**options: Any) -> None:
        source = SourceChoice(**{each.name: options.pop(each.name) for each in fields(SourceChoice) if each.init})
        if sum(map(bool, (source.kubeconfig or source.contexts, source.paths, source.demo or source.incident))) > 1:
            raise click.UsageError("Choose one source: a cluster (--kubeconfig, --context), --from or --demo.")
        handler(source=source, **options)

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


def _warn_of_absent_namespaces(report: "Report", scope: Scope) -> None:
    """After a slip of the keyboard, an empty answer would be believed."""
    for name in sorted(scope.namespaces or ()):
        from dashboard.queries.search import exists

        if not ask(exists, report, scope, f"Namespace/{name}"):
            click.echo(f"Warning: what was read has no namespace {name!r}.", err=True)


def _progress() -> AbstractContextManager[Callable[[str], None]]:
    if not sys.stderr.isatty():
        return nullcontext(lambda step: None)
    from dashboard.cli.terminal import spinner

    return spinner()
