"""The settings that decide who may look. They come from the environment, since arguments show in `ps`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import urlsplit

_PREFIX = "QUEUELENS_"
_REQUIRED_FOR_LOGIN = ("OIDC_ISSUER", "OIDC_CLIENT_ID", "OIDC_CLIENT_SECRET", "COOKIE_SECRET")
_ALLOW_LISTS = ("ALLOWED_GROUPS", "ALLOWED_DOMAINS")
_SHORTEST_COOKIE_SECRET = 32


class AccessError(Exception):
    """The settings would leave the dashboard open, or shut to all. The message quotes no value."""


@dataclass(frozen=True, slots=True)
class Login:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    cookie_secret: str = field(repr=False)
    scopes: str
    groups_claim: str
    groups: frozenset[str]
    domains: frozenset[str]

    def admits(self, claims: Mapping[str, object]) -> bool:
        """By the claims of an ID token."""
        claimed = claims.get(self.groups_claim)
        groups = claimed if isinstance(claimed, list) else [claimed]
        _, at, domain = str(claims.get("email")).rpartition("@")
        # Some providers send the flag as a string.
        verified = claims.get("email_verified") in (True, "true")
        in_domain = verified and at == "@" and domain.isascii() and domain.lower() in self.domains
        return in_domain or any(group in groups for group in self.groups)


@dataclass(frozen=True, slots=True)
class AccessSettings:
    origin: str = ""
    """Where viewers open the dashboard, as a browser writes it. Empty where only this machine may."""
    login: Login | None = None
    metrics_token: str = field(default="", repr=False)


def read_access(host: str, behind_proxy: bool, environment: Mapping[str, str]) -> AccessSettings:
    """For a server that will listen on `host`. Raises AccessError."""
    # A Secret made from a file ends in a line break.
    values = {key.removeprefix(_PREFIX): text.strip() for key, text in environment.items() if key.startswith(_PREFIX)}
    login, url = _login(values), values.get("URL")
    if login or behind_proxy:
        if not url:
            raise AccessError("Set QUEUELENS_URL to the address that viewers open, such as https://queues.example.com.")
    elif url or not is_loopback(host):
        raise AccessError(
            f"Whoever can reach {'QUEUELENS_URL' if url else 'this --host'} would see the whole cluster. "
            "Set up OIDC login (QUEUELENS_OIDC_ISSUER and the rest: see docs/deployment.md), "
            "or pass --behind-auth-proxy if an authenticating proxy is the only way in."
        )
    return AccessSettings(_origin(url) if url else "", login, values.get("METRICS_TOKEN", ""))


def is_loopback(host: str) -> bool:
    """No name is resolved: whoever owns a name can point it anywhere."""
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _login(values: Mapping[str, str]) -> Login | None:
    if not any(values.get(name) for name in (*_REQUIRED_FOR_LOGIN, *_ALLOW_LISTS)):
        return None
    groups = _listed(values.get("ALLOWED_GROUPS", ""))
    domains = _listed(values.get("ALLOWED_DOMAINS", "").lower().replace("@", ""))
    missing = [_PREFIX + name for name in _REQUIRED_FOR_LOGIN if not values.get(name)]
    if not groups and not domains:
        missing.append(" or ".join(_PREFIX + name for name in _ALLOW_LISTS))
    if missing:
        raise AccessError(f"Login is only partly set up. Also set {', and '.join(missing)}.")
    if len(values["COOKIE_SECRET"]) < _SHORTEST_COOKIE_SECRET:
        raise AccessError(
            f"QUEUELENS_COOKIE_SECRET needs {_SHORTEST_COOKIE_SECRET} characters or more. Try `openssl rand -hex 32`."
        )
    for name in ("OIDC_ISSUER", "URL"):
        if values.get(name) and not _is_private(values[name]):
            raise AccessError(f"{_PREFIX}{name} must be an https:// address, since a login travels over it.")
    return Login(
        issuer=values["OIDC_ISSUER"].rstrip("/"),
        client_id=values["OIDC_CLIENT_ID"],
        client_secret=values["OIDC_CLIENT_SECRET"],
        cookie_secret=values["COOKIE_SECRET"],
        scopes=" ".join(sorted({"openid", "email", "profile"} | _listed(values.get("OIDC_EXTRA_SCOPES", "")))),
        groups_claim=values.get("OIDC_GROUPS_CLAIM") or "groups",
        groups=groups,
        domains=domains,
    )


def _listed(text: str) -> frozenset[str]:
    return frozenset(filter(None, map(str.strip, text.split(","))))


def _is_private(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname or ""))


def _origin(url: str) -> str:
    wrong = AccessError("QUEUELENS_URL must be a scheme and a host with no path, such as https://queues.example.com.")
    try:
        parts = urlsplit(url.lower())
        default_port = {"http": 80, "https": 443}[parts.scheme]
        is_default = parts.port == default_port
    except (KeyError, ValueError):
        raise wrong from None
    if not parts.hostname or "@" in parts.netloc or parts.path.strip("/") or parts.query or parts.fragment:
        raise wrong
    return f"{parts.scheme}://{parts.netloc.rpartition(':')[0] if is_default else parts.netloc}"
