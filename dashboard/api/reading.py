"""Reads a request's parameters and body, and refuses whatever it does not understand."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import anyio
import msgspec
from starlette.datastructures import QueryParams
from starlette.requests import Request

from dashboard.api.protocol import MOST_BODY_BYTES, ApiError, bad_request
from dashboard.model.spelling import did_you_mean
from dashboard.model.words import listed
from dashboard.questions.question import Field, parameters_of
from dashboard.questions.whatif import Proposal
from dashboard.sources.errors import SourceError
from dashboard.sources.files import Manifest, manifests_in

S = TypeVar("S", bound=msgspec.Struct)

JSON, YAML = "application/json", "application/yaml"
_LONGEST_QUERY = 4096
_BODY_SECONDS = 30


def refuse_unknown(request: Request, groups: Iterable[type[msgspec.Struct]]) -> None:
    """A filter that was mistyped and ignored would give an answer to another question."""
    if len(request.scope["query_string"]) > _LONGEST_QUERY:
        raise ApiError(414, "too-large", f"The parameters are longer than the limit of {_LONGEST_QUERY:,} bytes.")
    known = [field.key for group in groups for field in parameters_of(group)]
    for key in request.query_params:
        if key not in known:
            advice = did_you_mean(key, known) or f" It takes {listed(known, len(known))}."
            raise bad_request(f"This command has no parameter {key!r}.{advice}")


def read_parameters(group: type[S], query: QueryParams) -> S:
    given = {field.name: _value(field, query.getlist(field.key)) for field in parameters_of(group)}
    return group(**given)


def _value(field: Field, texts: Sequence[str]) -> Any:
    if not texts:
        if field.required:
            raise bad_request(f"The parameter {field.key!r} is required. {field.declared.help}")
        return field.default
    if len(texts) > 1 and not field.repeatable:
        raise bad_request(f"The parameter {field.key!r} may be given only once.")
    if field.type == str | None:  # converting would take a job that is named `null` for no name
        return texts[0]
    try:
        return msgspec.convert(texts if field.repeatable else texts[0], field.type, strict=False)
    except msgspec.ValidationError as error:
        words = field.choices or (["true", "false"] if field.is_flag else ["a whole number"])
        raise bad_request(f"The parameter {field.key!r} takes {' or '.join(words)}.") from error


def media_type(request: Request) -> str:
    found = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if found not in (JSON, YAML):
        advice = f'Send manifests as {YAML}, or {{"manifests": [...], "base": [...]}} as {JSON}.'
        raise ApiError(415, "unsupported-media-type", advice)
    return found


async def read_body(request: Request) -> bytes:
    body = bytearray()
    with anyio.move_on_after(_BODY_SECONDS):
        async for chunk in request.stream():
            body += chunk
            if len(body) > MOST_BODY_BYTES:
                raise ApiError(413, "too-large", f"The manifests are over the limit of {MOST_BODY_BYTES >> 20} MiB.")
        return bytes(body)
    raise ApiError(408, "too-slow", f"The manifests did not arrive within {_BODY_SECONDS} s.")


def read_proposal(body: bytes, kind: str) -> tuple[list[Manifest], list[Manifest]]:
    """Returns the manifests and their base. Call it in a worker, since a small body can unpack to a large one."""
    try:
        if kind == YAML:
            manifests, base = manifests_in(body, "the request"), []
        else:
            proposal = msgspec.json.decode(body, type=Proposal)
            manifests, base = _decoded(proposal.manifests, "manifests"), _decoded(proposal.base, "base")
    except SourceError as error:
        raise bad_request(str(error).partition("\n")[0]) from error  # the rest is advice on making a dump
    except (msgspec.DecodeError, RecursionError) as error:
        raise bad_request(f'The body is not {{"manifests": [...], "base": [...]}}: {error}.') from error
    if not manifests and not base:
        raise bad_request("There are no Kubernetes objects in the request.")
    return manifests, base


def _decoded(documents: list[dict[str, Any]], name: str) -> list[Manifest]:
    return manifests_in(msgspec.json.encode({"apiVersion": "v1", "kind": "List", "items": documents}), name)
