"""Says who is asking, and which Scope they have in each cluster. The pages and the API both ask here."""

import logging
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from starlette.requests import Request

from dashboard.access.errors import NotAdmitted, NotSignedIn, ProviderError, RightsUnknown
from dashboard.access.people import Person, bot_of, person_of
from dashboard.access.rights import Rights
from dashboard.access.sessions import Sessions
from dashboard.access.settings import AccessSettings
from dashboard.api.app import Caller
from dashboard.api.protocol import ApiError, try_later
from dashboard.queries.scope import Scope
from dashboard.service import Clusters, Service
from dashboard.sources.cluster.reviews import Reviewer

if TYPE_CHECKING:
    from dashboard.access.provider import Provider

log = logging.getLogger(__name__)

CALLBACK = "/oauth2callback"


class Door:
    def __init__(self, settings: AccessSettings, clusters: Clusters, reviewers: Mapping[str, Reviewer]) -> None:
        """`reviewers` has one for each cluster, where tenants are let in."""
        self.settings, login = settings, settings.login
        self.sessions: Sessions | None = None
        self.provider: Provider | None = None
        if login:
            from dashboard.access import provider  # it loads Authlib

            self.sessions = Sessions(login, settings.origin)
            self.provider = provider.Provider(login, settings.origin + CALLBACK)
        self._rights = {
            name: Rights(reviewers[name].allowed, partial(_namespaces, service), login.tenancy.cache_seconds)
            for name, service in clusters.items()
            if login and login.tenancy
        }

    def person(self, cookies: Mapping[str, str]) -> Person | None:
        """Returns None where no login is asked for. Raises NotSignedIn and NotAdmitted."""
        if not (self.settings.login and self.sessions):
            return None
        if (claims := self.sessions.claims(cookies)) is None:
            raise NotSignedIn("Send a bearer token, or sign in.")
        return person_of(self.settings.login, claims)

    def scope(self, person: Person | None, cluster: str, patience: float) -> Scope:
        """Raises RightsUnknown, and NotAdmitted for a tenant of no namespace, who is not shown even the nodes."""
        if person is None or person.tenant is None:
            return self.settings.ceiling
        scope = Scope(self._rights[cluster].namespaces_of(person.tenant, patience)) & self.settings.ceiling
        if not scope.namespaces:
            raise NotAdmitted(
                f"The cluster does not let the user {person.tenant.user} list pods in any namespace. "
                "Ask the platform team for that right in your team's namespace."
            )
        return scope

    async def admit(self, request: Request) -> Caller:
        """For the API. Raises ApiError."""
        try:
            token = bearer_token(request)
            person = await self._bearer(token) if token else self.person(request.cookies)
        except NotSignedIn as error:
            raise ApiError(401, "unauthenticated", str(error), {"WWW-Authenticate": "Bearer"}) from error
        except NotAdmitted as error:
            raise ApiError(403, "forbidden", str(error)) from error
        except ProviderError as error:
            log.warning("%s", error)
            raise try_later(503, "provider-unavailable", "The identity provider does not answer.", 5) from error
        address = request.client.host if request.client else ""
        return Caller(person.id if person else address, partial(self._scope_of_caller, person))

    async def _bearer(self, token: str) -> Person | None:
        if not (self.settings.login and self.provider):
            return None
        return bot_of(self.settings.login, token) or person_of(self.settings.login, await self.provider.verify(token))

    def _scope_of_caller(self, person: Person | None, cluster: str, patience: float) -> Scope:
        try:
            return self.scope(person, cluster, patience)
        except NotAdmitted as error:
            raise ApiError(403, "forbidden", str(error)) from error
        except RightsUnknown as error:
            raise try_later(503, "rights-unknown", str(error), 5) from error


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _namespaces(service: Service) -> list[str] | None:
    """The account may lack the right to list Namespaces, so those that objects are in count too."""
    if (report := service.state().report) is None:
        return None
    found: set[str] = set()
    for kind, objects in report.snapshot.objects.items():
        found.update(name if kind.KIND == "Namespace" else namespace for namespace, name in objects)
    return sorted(found - {""})
