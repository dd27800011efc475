"""Makes a command from a Question, and finds who answers it: the source itself, or a server."""

import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar

import click
import msgspec

from dashboard.cli.options import Handler, SourceChoice, source_options
from dashboard.questions.question import Field, Question, parameters_of

if TYPE_CHECKING:
    from dashboard.api.client import Client

A = TypeVar("A")


@dataclass(frozen=True, slots=True)
class Respondent:
    source: SourceChoice
    server: "Client | None"

    def put(self, question: Question[A]) -> A:
        return self.server.put(question) if self.server else question.put(self.source)


def question_command(question: type[Question[Any]]) -> Callable[[Handler], click.Command]:
    """Passes the handler one `question`. The handler's docstring, if it has one, is added to the help."""
    fields = parameters_of(question)

    def decorate(handler: Handler) -> click.Command:
        @wraps(handler)
        def with_question(**options: Any) -> None:
            given = {field.name: msgspec.convert(options.pop(field.name), field.type) for field in fields}
            handler(question=question(**given), **options)

        arguments = [f"{field.key.upper()}: {field.declared.help}" for field in fields if field.declared.positional]
        paragraphs = (inspect.getdoc(question), *arguments, inspect.getdoc(handler))
        make = click.command(
            question.command(), help="\n\n".join(filter(None, paragraphs)), params=list(map(_parameter, fields))
        )
        return make(with_question)

    return decorate


def source_or_server(handler: Handler) -> Handler:
    """Passes the handler one `respondent: Respondent`."""

    @source_options
    @click.option(
        "--server", metavar="URL", help="Ask a running dashboard, with QUEUELENS_TOKEN. --context names its cluster."
    )
    @wraps(handler)
    def with_respondent(source: SourceChoice, server: str | None, **options: Any) -> None:
        handler(respondent=Respondent(source, None if server is None else _client(server, source)), **options)

    return with_respondent


def _client(url: str, source: SourceChoice) -> "Client":
    from dashboard.api.client import Client
    from dashboard.api.protocol import Where

    if source.kubeconfig or source.paths or source.demo or source.incident:
        raise click.UsageError("Choose one source: --server, --kubeconfig, --from or --demo.")
    if click.get_current_context().get_parameter_source("history_option") is click.core.ParameterSource.COMMANDLINE:
        raise click.UsageError("A server answers from its own history, so leave out --history.")
    where = Where(source.context, source.at, tuple(sorted(source.scope.namespaces or ())))
    return Client(url, os.environ.get("QUEUELENS_TOKEN", "").strip(), where)


def _parameter(field: Field) -> click.Parameter:
    declared = field.declared
    if declared.positional:
        return click.Argument([field.name], required=field.required)
    if field.is_flag:
        name = f"--{field.key}/--no-{field.key}" if field.default is None else f"--{field.key}"
        return click.Option([name], is_flag=True, default=field.default, help=declared.help)
    return click.Option(
        [*filter(None, [declared.short]), f"--{field.key}"],
        type=click.Choice(field.choices) if field.choices else str,
        multiple=field.repeatable,
        default=field.default,
        metavar=declared.metavar,
        help=declared.help,
    )
