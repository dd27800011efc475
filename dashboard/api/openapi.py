"""The OpenAPI document, made from the same Structs that read the parameters and write the answers."""

import inspect
from functools import cache
from importlib.metadata import version
from typing import Any

import msgspec

from dashboard.api.commands import QUESTIONS, method_of, parameter_groups
from dashboard.api.paging import Written
from dashboard.api.protocol import PREFIX, ErrorAnswer
from dashboard.api.reading import JSON, YAML
from dashboard.queries.amount import Amount
from dashboard.questions.question import Field, Question, parameters_of
from dashboard.questions.whatif import Proposal

Json = dict[str, Any]


@cache
def document() -> Written:
    answers = [question.answer_type() for question in QUESTIONS.values()]
    (error, proposal, *refs), schemas = msgspec.json.schema_components(
        [ErrorAnswer, Proposal, *answers], schema_hook=_custom, ref_template="#/components/schemas/{name}"
    )
    paths = {
        f"{PREFIX}/{name}": {method_of(question).lower(): _operation(question, answer, error, proposal)}
        for (name, question), answer in zip(QUESTIONS.items(), refs, strict=True)
    }
    return Written.of(
        {
            "openapi": "3.1.0",
            "info": {
                "title": "queuelens",
                "version": version("queuelens"),
                "description": "Each route gives what the command of that name prints with `-o json`.",
            },
            "paths": paths,
            "components": {"schemas": schemas, "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}}},
            "security": [{"bearer": []}, {}],
        }
    )


def _operation(question: type[Question[Any]], answer: Json, error: Json, proposal: Json) -> Json:
    summary, _, description = (inspect.getdoc(question) or "").partition("\n\n")
    headers = {"ETag": "Send it as If-None-Match to get a 304 while the answer stays the same."}
    if question.PAGED:
        headers["X-Total-Count"] = f"How many entries `{question.PAGED}` has on all pages together."
        headers["Link"] = 'The address of the next page, with rel="next". The last page has none.'
    found = {
        "description": "The answer.",
        "headers": {name: {"description": text, "schema": {"type": "string"}} for name, text in headers.items()},
        "content": {JSON: {"schema": answer}},
    }
    responses = {"200": found, "default": {"description": "Why there is none.", "content": {JSON: {"schema": error}}}}
    operation: Json = {
        "operationId": question.command(),
        "summary": summary,
        "description": description,
        "parameters": [_parameter(field) for group in parameter_groups(question) for field in parameters_of(group)],
        "responses": responses,
    }
    if method_of(question) == "POST":
        manifests = {"type": "string", "description": "Manifests, as for `kubectl apply -f`."}
        content = {JSON: {"schema": proposal}, YAML: {"schema": manifests}}
        operation["requestBody"] = {"required": True, "content": content}
    else:
        responses["304"] = {"description": "The answer still has the ETag in If-None-Match."}
    return operation


def _parameter(field: Field) -> Json:
    one: Json = {"type": "boolean" if field.is_flag else "integer" if field.type == int | None else "string"}
    if field.choices:
        one["enum"] = field.choices
    return {
        "name": field.key,
        "in": "query",
        "description": field.declared.help,
        "required": field.required,
        "schema": {"type": "array", "items": one} if field.repeatable else one,
    }


def _custom(kind: type) -> Json:
    if kind is Amount:
        return {"type": "string", "description": "An exact Kubernetes quantity, such as 500m or 32Gi."}
    raise NotImplementedError
