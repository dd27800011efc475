"""What the server and its client agree on, beyond each command's own parameters and answer."""

from collections.abc import Mapping
from typing import Annotated

import msgspec

from dashboard.questions.question import Parameter

PREFIX = "/api/v1"
MOST_BODY_BYTES = 2**20


class Where(msgspec.Struct, frozen=True, rename="kebab"):
    """The parameters that every command about a cluster takes."""

    cluster: Annotated[str | None, Parameter("The cluster's name. Required where the server shows several.")] = None
    at: Annotated[str | None, Parameter("Answer from the last saved moment before this time, or age (90m).")] = None
    as_tenant: Annotated[
        tuple[str, ...], Parameter("Answer as for a tenant of only these namespaces. It never shows more.")
    ] = ()


class Problem(msgspec.Struct):
    status: int
    code: str
    """A stable word for programs, such as `not-found`."""
    message: str


class ErrorAnswer(msgspec.Struct):
    error: Problem


class ApiError(Exception):
    """Becomes an ErrorAnswer."""

    def __init__(self, status: int, code: str, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(status, code, message, headers)  # so that it can be pickled in a worker
        self.problem, self.headers = Problem(status, code, message), dict(headers or {})


def bad_request(message: str) -> ApiError:
    return ApiError(400, "bad-request", message)


def try_later(status: int, code: str, message: str, seconds: int = 1) -> ApiError:
    return ApiError(status, code, message, {"Retry-After": str(seconds)})
