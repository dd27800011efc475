"""Who a token or a login stands for: an operator, a tenant, or nobody who is let in."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from hmac import compare_digest
from typing import Any

from dashboard.access.errors import NotAdmitted
from dashboard.access.settings import Login, Tenancy
from dashboard.sources.cluster.reviews import Subject

Claims = Mapping[str, Any]

_RESERVED, _SERVICE_ACCOUNT, _EVERYONE = "system:", "system:serviceaccount:", "system:authenticated"
_VERIFIED = (True, "true")
"""Some providers send the flag as a string."""


@dataclass(frozen=True, slots=True)
class Person:
    id: str
    name: str
    tenant: Subject | None = None
    """Whom the cluster is asked about. None for an operator."""


def person_of(login: Login, claims: Claims) -> Person:
    """By the verified claims of a token. Raises NotAdmitted."""
    name = str(claims.get("email") or claims.get("preferred_username") or claims.get("sub"))
    person_id, groups = f"sub {claims.get('sub')}", groups_in(login, claims)
    _, at, domain = str(claims.get("email")).rpartition("@")
    verified = claims.get("email_verified") in _VERIFIED
    if groups & login.groups or (verified and at and domain.isascii() and domain.lower() in login.domains):
        return Person(person_id, name)
    if login.tenancy is None:
        raise NotAdmitted(f"{name} is in no allowed group, and has no verified e-mail address in an allowed domain.")
    return Person(person_id, name, _subject(login.tenancy, name, claims, groups))


def bot_of(login: Login, token: str) -> Person | None:
    for number, bot in enumerate(login.bots):
        if compare_digest(token.encode(), bot.token.encode()):
            subject = Subject(bot.user, frozenset(_groups_of_user(bot.user))) if bot.user else None
            return Person(f"bot {number}", bot.user or "An operator's bot", subject)
    return None


def groups_in(login: Login, claims: Claims) -> set[str]:
    claimed = claims.get(login.groups_claim)
    return {group for group in (claimed if isinstance(claimed, list) else [claimed]) if isinstance(group, str)}


def _subject(tenancy: Tenancy, name: str, claims: Claims, groups: Iterable[str]) -> Subject:
    """Mirrors `getUsername` and `getGroups` in k8s.io/apiserver v0.34 plugin/pkg/authenticator/token/oidc.

    Unlike those, it lets no provider name one of Kubernetes' own users or groups, such as system:masters.
    """
    claimed = claims.get(tenancy.username_claim)
    if not claimed or not isinstance(claimed, str):
        raise NotAdmitted(f"The token of {name} has no claim {tenancy.username_claim!r}, which names a tenant.")
    if tenancy.username_claim == "email" and claims.get("email_verified", True) not in _VERIFIED:
        raise NotAdmitted(f"{name} has no verified e-mail address.")
    user, prefixed = tenancy.username_prefix + claimed, (tenancy.groups_prefix + group for group in groups)
    if user.startswith(_RESERVED):
        raise NotAdmitted(f"The name {user} is reserved for Kubernetes itself.")
    return Subject(user, frozenset([_EVERYONE, *(group for group in prefixed if not group.startswith(_RESERVED))]))


def _groups_of_user(user: str) -> list[str]:
    """Mirrors `MakeGroupNames` in k8s.io/apiserver v0.34 pkg/authentication/serviceaccount."""
    if not user.startswith(_SERVICE_ACCOUNT):
        return [_EVERYONE]
    namespace = user.removeprefix(_SERVICE_ACCOUNT).partition(":")[0]
    return [_EVERYONE, "system:serviceaccounts", f"system:serviceaccounts:{namespace}"]
