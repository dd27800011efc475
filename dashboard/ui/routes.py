"""What is served beside the pages: the probes and the metrics."""

from hmac import compare_digest

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from dashboard.access.door import bearer_token
from dashboard.access.settings import AccessSettings
from dashboard.service import Clusters
from dashboard.service.metrics import render_clusters


def routes(clusters: Clusters, access: AccessSettings) -> list[Route]:
    async def healthz(_: Request) -> Response:
        return PlainTextResponse("ok\n")

    async def readyz(_: Request) -> Response:
        return PlainTextResponse("ready\n") if clusters.ready else PlainTextResponse("no report yet\n", 503)

    # Not async, so that Starlette renders it in a thread and the probes do not wait for it.
    def metrics(request: Request) -> Response:
        if access.ceiling.is_tenant:
            return PlainTextResponse("Metrics are about every namespace, so --as-tenant shuts them.\n", 403)
        if (access.login or access.metrics_token) and not _bears(request, access.metrics_token):
            advice = "Send the value of QUEUELENS_METRICS_TOKEN as a bearer token.\n"
            return PlainTextResponse(advice, 401, {"WWW-Authenticate": "Bearer"})
        return Response(render_clusters(clusters), media_type="text/plain; version=0.0.4")

    async def overview(request: Request) -> Response:
        """Streamlit serves its default page only at the root."""
        return RedirectResponse(f"./?{request.url.query}".removesuffix("?"))

    return [Route(f"/{endpoint.__name__}", endpoint) for endpoint in (healthz, readyz, metrics, overview)]


def _bears(request: Request, token: str) -> bool:
    return bool(token) and compare_digest(bearer_token(request).encode("latin-1"), token.encode())
