"""Answers every request under /api, and always with JSON."""

import logging
from collections.abc import Awaitable, Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar
from weakref import ref

import anyio
import msgspec
from cachetools import TTLCache
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Send
from starlette.types import Scope as AsgiScope

from dashboard.api import reading
from dashboard.api.commands import QUESTIONS, method_of, parameter_groups
from dashboard.api.limits import Account, Accounts, Limits
from dashboard.api.openapi import document
from dashboard.api.paging import KEPT_SECONDS, Paging, Written
from dashboard.api.protocol import PREFIX, ApiError, ErrorAnswer, Where, bad_request, try_later
from dashboard.api.served import Served
from dashboard.history.errors import HistoryError, NoHistory
from dashboard.history.finding import no_history
from dashboard.model.spelling import did_you_mean
from dashboard.queries.answer import to_json
from dashboard.queries.engine import Report
from dashboard.queries.errors import NotFound, QueryError
from dashboard.queries.scope import Scope
from dashboard.queries.workers import worker_names
from dashboard.questions.question import Question
from dashboard.questions.whatif import WhatIf
from dashboard.questions.why import Why
from dashboard.service.clusters import ClusterNotNamed, Clusters, NoSuchCluster
from dashboard.service.workers import WorkerError, pool

log = logging.getLogger(__name__)

T = TypeVar("T")

_DOCUMENT = "openapi.json"
_REUSED_SECONDS = 5
"""A new Report ends that sooner. History grows without one."""
_REVIEW_PATIENCE_SECONDS, _WORKER_PATIENCE_SECONDS = 20, 2
_GLANCE_SECONDS = 0.25
_KEPT_BYTES = 64 * 2**20
_HEADERS = {"Cache-Control": "private, no-cache", "X-Content-Type-Options": "nosniff"}


@dataclass(frozen=True, slots=True)
class Caller:
    id: str
    """Whose limits the request counts against."""
    scope_in: Callable[[str, float], Scope]
    """Takes a cluster's name, and the seconds that it may wait for that cluster. Raises ApiError."""


Admit = Callable[[Request], Awaitable[Caller]]
"""Raises ApiError for a request that may not be answered."""


def api_routes(clusters: Clusters, admit: Admit, limits: Limits = Limits()) -> list[Route]:  # noqa: B008
    api = _Api(clusters, admit, limits)
    return [Route("/api", api), Route("/api/{path:path}", api)]


class _Api:
    def __init__(self, clusters: Clusters, admit: Admit, limits: Limits) -> None:
        self._clusters, self._admit, self._accounts = clusters, admit, Accounts(limits)
        # The API has threads of its own, so that /metrics never waits behind it. Few compute, as all share one core.
        self._waiting, self._computing = anyio.CapacityLimiter(limits.open_requests_of_all), anyio.CapacityLimiter(2)
        self._recent, self._paged = _answers_kept_for(_REUSED_SECONDS), _answers_kept_for(KEPT_SECONDS)

    async def __call__(self, scope: AsgiScope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            caller = await self._admit(request)
            with self._accounts.admit(caller.id) as account:
                response = await self._respond(request, caller, account)
        except ClientDisconnect:
            return
        except Exception as error:
            refusal = _as_api_error(error)
            body = f"{to_json(ErrorAnswer(refusal.problem))}\n"
            response = Response(body, refusal.problem.status, _HEADERS | refusal.headers, reading.JSON)
        await response(scope, receive, send)

    async def _respond(self, request: Request, caller: Caller, account: Account) -> Response:
        path = request.scope["path"]
        name = path.removeprefix(f"{PREFIX}/")
        if name == _DOCUMENT:
            _require_method(request, "GET")
            return _found(request, await self._compute(account, document))
        if name not in QUESTIONS:
            advice = did_you_mean(path, [f"{PREFIX}/{each}" for each in QUESTIONS])
            raise ApiError(404, "no-such-route", f"There is no such route.{advice} {PREFIX}/{_DOCUMENT} lists them.")
        kind = QUESTIONS[name]
        _require_method(request, method_of(kind))
        groups = parameter_groups(kind)
        reading.refuse_unknown(request, groups)
        question = reading.read_parameters(kind, request.query_params)
        paging = reading.read_parameters(Paging, request.query_params)
        where = reading.read_parameters(Where, request.query_params)
        cluster, source = "", Served(None, no_history, Scope(frozenset()))
        if Where in groups:
            cluster = self._clusters.choose(where.cluster)
            scope = await self._wait(partial(caller.scope_in, cluster, _REVIEW_PATIENCE_SECONDS))
            narrowed = scope & Scope(frozenset(where.as_tenant)) if where.as_tenant else scope
            source = Served.of(self._clusters[cluster], narrowed, where.at)
        if isinstance(question, WhatIf):
            return _found(request, await self._what_if(request, question, source, account))

        asked: Hashable = (cluster, source.scope, where.at, question)
        workers = {}
        if isinstance(question, Why) and source.newest and not where.at:
            workers = await self._wait(partial(self._workers, source.newest, source.scope, caller))
            asked, question = (asked, frozenset(workers)), msgspec.structs.replace(question, workers=workers)
        reports = [ref(report) for report in (source.newest, *workers.values()) if report]
        current = (asked, source.stale_since, *reports)
        whole = self._paged.get((asked, paging.digest)) or self._recent.get(current)
        if whole is None:
            whole = self._recent[current] = await self._answer(request, question, source, account, current)
        if not kind.PAGED:
            return _found(request, whole)
        page, token = await self._compute(account, partial(paging.cut, whole, kind.PAGED))
        headers = {"X-Total-Count": str(len(getattr(whole.answer, kind.PAGED)))}
        if token:
            self._paged[asked, whole.digest] = whole
            following = request.url.include_query_params(**{"continue": token})
            headers["Link"] = f'<{following.path}?{following.query}>; rel="next"'
        return _found(request, page, headers)

    def _workers(self, manager: Report, scope: Scope, caller: Caller) -> dict[str, Report]:
        """Returns the MultiKueue workers among the clusters, where the caller sees all that it sees on the manager."""
        found = {}
        for name in worker_names(manager) & self._clusters.keys():
            with suppress(ApiError):
                report = self._clusters[name].state().report
                if report and caller.scope_in(name, _WORKER_PATIENCE_SECONDS) & scope == scope:
                    found[name] = report
        return found

    async def _answer(
        self, request: Request, question: Question[Any], source: Served, account: Account, key: Hashable
    ) -> Written:
        is_slow = question.replays
        if isinstance(question, Why) and not is_slow:
            is_slow = await self._compute(account, partial(question.forecasts_at_length, source))
        if not is_slow:
            return await self._compute(account, lambda: Written.of(question.put(source)))
        return await self._in_a_worker(request, question.put, source, account, shared_as=key)

    async def _what_if(self, request: Request, question: WhatIf, source: Served, account: Account) -> Written:
        kind, body = reading.media_type(request), await reading.read_body(request)

        def put(lent: Served) -> object:
            manifests, base = reading.read_proposal(body, kind)
            return msgspec.structs.replace(question, manifests=manifests, base=base).put(lent)

        return await self._in_a_worker(request, put, source, account)

    async def _in_a_worker(
        self,
        request: Request,
        put: Callable[[Served], object],
        source: Served,
        account: Account,
        shared_as: Hashable = None,
    ) -> Written:
        lent = await self._compute(account, source.for_a_worker)
        share = (lent.report(), shared_as) if shared_as else None
        async with account.worker:
            ticket = pool().submit(lambda: Written.of(put(lent)), share=share, background=True)
            try:
                while not await self._wait(partial(ticket.wait, _GLANCE_SECONDS)):
                    if await request.is_disconnected():
                        raise ClientDisconnect
            finally:
                ticket.cancel()
            return ticket.result()

    async def _compute(self, account: Account, work: Callable[[], T]) -> T:
        return await anyio.to_thread.run_sync(account.charged()(work), limiter=self._computing)

    async def _wait(self, work: Callable[[], T]) -> T:
        return await anyio.to_thread.run_sync(work, limiter=self._waiting)


def _answers_kept_for(seconds: float) -> TTLCache[Hashable, Written]:
    return TTLCache(_KEPT_BYTES, seconds, getsizeof=lambda written: min(len(written.body), _KEPT_BYTES))


def _require_method(request: Request, method: str) -> None:
    if request.method != method and (request.method, method) != ("HEAD", "GET"):
        raise ApiError(405, "method-not-allowed", f"This route takes only {method}.", {"Allow": method})


def _found(request: Request, written: Written, headers: Mapping[str, str] | None = None) -> Response:
    """The tag is weak, because the body may be compressed on its way."""
    tag = f'"{written.digest}"'
    sent = {**_HEADERS, **(headers or {}), "ETag": f"W/{tag}"}
    known = {each.strip().removeprefix("W/") for each in request.headers.get("if-none-match", "").split(",")}
    if request.method != "POST" and known & {tag, "*"}:
        return Response(None, 304, sent)
    return Response(written.body, 200, sent, reading.JSON)


def _as_api_error(error: Exception) -> ApiError:
    match error:
        case ApiError():
            return error
        case ClusterNotNamed():
            return bad_request(str(error))
        case NotFound() | NoSuchCluster():
            return ApiError(404, "not-found", str(error))
        case NoHistory():
            return ApiError(404, "no-history", str(error))
        case QueryError() | HistoryError():
            return bad_request(str(error))
        case WorkerError():
            return try_later(503, "busy", str(error), 5)
    log.error("The API failed to answer.", exc_info=error)  # its text may hold what the caller must not see
    return ApiError(500, "internal-error", "queuelens failed to answer. The server's log says why.")
