"""The OIDC provider, through Authlib: the login flow, and the check of a bearer token."""

import asyncio
import time
from urllib.parse import urlencode, urlsplit

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth
from authlib.oauth2.claims import ClaimsOption, JWTClaims
from starlette.requests import Request
from starlette.responses import Response

from dashboard.access.errors import NotSignedIn, ProviderError
from dashboard.access.people import Claims
from dashboard.access.settings import Login

_KEYS_LAST_SECONDS = 600
"""So that a key which the provider has withdrawn stops working. Authlib fetches a new key by itself."""
_RETRY_SECONDS = 5
"""Anyone can cause a fetch, so a provider that is in trouble is not asked once for every request."""
_LEEWAY_SECONDS = 30


class Provider:
    def __init__(self, login: Login, redirect_uri: str) -> None:
        self._login, self._redirect_uri = login, redirect_uri
        self._fetching, self._fetch_at, self._fault = asyncio.Lock(), 0.0, ""
        prompt = {"prompt": login.prompt} if login.prompt else {}
        self._client = OAuth().register(
            "oidc",
            client_id=login.client_id,
            client_secret=login.client_secret,
            server_metadata_url=f"{login.issuer}/.well-known/openid-configuration",
            client_kwargs={"scope": login.scopes, "code_challenge_method": "S256", "timeout": 10, **prompt},
        )

    async def begin(self, request: Request) -> Response:
        """Raises ProviderError."""
        await self._load()
        redirect: Response = await self._client.authorize_redirect(request, self._redirect_uri)
        return redirect

    async def finish(self, request: Request) -> tuple[Claims, str]:
        """Returns the claims, and the ID token that they are from. Raises ProviderError."""
        await self._load()
        try:
            token = await self._client.authorize_access_token(request)
            return token["userinfo"], token["id_token"]
        except (AuthlibBaseError, httpx2.HTTPError, KeyError, ValueError) as error:
            raise ProviderError(f"The provider gave no valid ID token: {error!r}") from error

    async def verify(self, token: str) -> Claims:
        """Checks the signature, issuer, audience and expiry. Raises NotSignedIn and ProviderError."""
        if token.count(".") != 2 or not token.isascii():
            raise NotSignedIn("The token is neither a bot's token nor a JWT.")
        await self._load()
        required: dict[str, ClaimsOption] = {name: {"essential": True} for name in ("iss", "sub", "aud", "exp")}
        required["aud"]["values"] = sorted(self._login.audiences)  # Authlib adds the issuer's value
        try:
            claims: Claims | None = await self._client.parse_id_token(
                {"id_token": token}, None, required, JWTClaims, _LEEWAY_SECONDS
            )
        except httpx2.HTTPError as error:
            raise ProviderError(f"The provider's keys cannot be fetched: {error!r}") from error
        except AuthlibBaseError as error:
            raise NotSignedIn(
                f"The token is not accepted: {(error.description or error.error or '').rstrip('.')}."
            ) from error
        except (ValueError, TypeError) as error:
            raise NotSignedIn("The token cannot be read.") from error
        assert claims is not None  # only a reply without an ID token gives none
        return claims

    async def sign_out_url(self, id_token: str) -> str | None:
        """Returns None if the provider has no such page. Raises ProviderError."""
        await self._load()
        if not (endpoint := self._client.server_metadata.get("end_session_endpoint")):
            return None
        query = {"client_id": self._login.client_id, "post_logout_redirect_uri": self._redirect_uri}
        hint = {"id_token_hint": id_token} if id_token else {}
        return f"{endpoint}{'&' if urlsplit(endpoint).query else '?'}{urlencode(query | hint)}"

    async def _load(self) -> None:
        async with self._fetching:
            if time.monotonic() >= self._fetch_at:
                self._fault = await self._fetch()
                self._fetch_at = time.monotonic() + (_RETRY_SECONDS if self._fault else _KEYS_LAST_SECONDS)
        if self._fault:
            raise ProviderError(self._fault)

    async def _fetch(self) -> str:
        """Returns why the provider cannot be used, or nothing."""
        try:
            await self._client.fetch_jwk_set(force=True)
        except (AuthlibBaseError, httpx2.HTTPError, RuntimeError, ValueError) as error:
            return f"The provider's settings and keys cannot be fetched: {error!r}"
        if (issuer := str(self._client.server_metadata.get("issuer"))).rstrip("/") != self._login.issuer:
            return f"The provider calls itself {issuer!r}. Set QUEUELENS_OIDC_ISSUER to that."
        return ""
