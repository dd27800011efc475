"""The settings that decide who may look. They come from the environment, since arguments show in `ps`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import urlsplit

from dashboard.queries.scope import WHOLE_CLUSTER, Scope

_PREFIX = "QUEUELENS_"
_REQUIRED_FOR_LOGIN = ("OIDC_ISSUER", "OIDC_CLIENT_ID", "OIDC_CLIENT_SECRET", "COOKIE_SECRET")
_ALLOW_LISTS = ("ALLOWED_GROUPS", "ALLOWED_DOMAINS")
_ALSO_NEED_LOGIN = ("OPERATOR_TOKENS", "TENANT_TOKENS")
_SHORTEST_SECRET = 32
_LONGEST_CACHE_SECONDS = 55
"""An open page asks every 2 s, so a right that is withdrawn takes effect within the minute."""


class AccessError(Exception):
    """The settings would leave the dashboard open, or shut to all. The message quotes no value."""


@dataclass(frozen=True, slots=True)
class Tenancy:
    """How a login becomes the user and groups that the cluster knows."""

    username_claim: str
    username_prefix: str
    groups_prefix: str
    cache_seconds: int


@dataclass(frozen=True, slots=True)
class Bot:
    token: str = field(repr=False)
    user: str = ""
    """The cluster's user whose namespaces it sees. Empty for an operator's bot."""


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
    prompt: str
    audiences: frozenset[str]
    """A bearer token must be meant for one of these."""
    tenancy: Tenancy | None
    bots: tuple[Bot, ...]


@dataclass(frozen=True, slots=True)
class AccessSettings:
    origin: str = ""
    """Where viewers open the dashboard, as a browser writes it. Empty where only this machine may."""
    login: Login | None = None
    metrics_token: str = field(default="", repr=False)
    ceiling: Scope = WHOLE_CLUSTER
    """The most that anyone sees, which `--as-tenant` lowers."""


def read_access(host: str, behind_proxy: bool, environment: Mapping[str, str]) -> AccessSettings:
    """For a server that will listen on `host`. Raises AccessError."""
    values = _values(environment)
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


def lets_tenants_in(environment: Mapping[str, str]) -> bool:
    """Raises AccessError."""
    return _tenancy(_values(environment)) is not None


def is_loopback(host: str) -> bool:
    """No name is resolved: whoever owns a name can point it anywhere."""
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _values(environment: Mapping[str, str]) -> dict[str, str]:
    """A Secret made from a file ends in a line break."""
    return {key.removeprefix(_PREFIX): text.strip() for key, text in environment.items() if key.startswith(_PREFIX)}


def _login(values: Mapping[str, str]) -> Login | None:
    tenancy = _tenancy(values)
    if not tenancy and not any(values.get(name) for name in (*_REQUIRED_FOR_LOGIN, *_ALLOW_LISTS, *_ALSO_NEED_LOGIN)):
        return None
    groups = _listed(values.get("ALLOWED_GROUPS", ""))
    domains = _listed(values.get("ALLOWED_DOMAINS", "").lower().replace("@", ""))
    missing = [_PREFIX + name for name in _REQUIRED_FOR_LOGIN if not values.get(name)]
    if not groups and not domains:
        missing.append(" or ".join(_PREFIX + name for name in _ALLOW_LISTS))
    if missing:
        raise AccessError(f"Login is only partly set up. Also set {', and '.join(missing)}.")
    if len(values["COOKIE_SECRET"]) < _SHORTEST_SECRET:
        raise AccessError(
            f"QUEUELENS_COOKIE_SECRET needs {_SHORTEST_SECRET} characters or more. Try `openssl rand -hex 32`."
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
        prompt=values.get("OIDC_PROMPT", ""),
        audiences=_listed(values.get("OIDC_EXTRA_AUDIENCES", "")) | {values["OIDC_CLIENT_ID"]},
        tenancy=tenancy,
        bots=_bots(values, tenancy),
    )


def _tenancy(values: Mapping[str, str]) -> Tenancy | None:
    """The prefix is as in `ToAuthenticationConfig` of kube-apiserver v1.34, for `--oidc-username-prefix`."""
    switch = values.get("TENANTS", "").lower() or "false"
    if switch not in ("true", "false"):
        raise AccessError("QUEUELENS_TENANTS must be true or false.")
    if switch == "false":
        return None
    claim = values.get("TENANT_USERNAME_CLAIM") or "email"
    prefix = values.get("TENANT_USERNAME_PREFIX") or ("-" if claim == "email" else f"{values.get('OIDC_ISSUER')}#")
    seconds = values.get("TENANT_CACHE_SECONDS") or str(_LONGEST_CACHE_SECONDS)
    if not (seconds.isdecimal() and 1 <= int(seconds) <= _LONGEST_CACHE_SECONDS):
        raise AccessError(f"QUEUELENS_TENANT_CACHE_SECONDS must be a whole number from 1 to {_LONGEST_CACHE_SECONDS}.")
    return Tenancy(claim, "" if prefix == "-" else prefix, values.get("TENANT_GROUPS_PREFIX", ""), int(seconds))


def _bots(values: Mapping[str, str], tenancy: Tenancy | None) -> tuple[Bot, ...]:
    pairs = [entry.partition("=") for entry in sorted(_listed(values.get("TENANT_TOKENS", "")))]
    tenants = [Bot(token.strip(), user.strip()) for user, _, token in pairs]
    if tenants and not tenancy:
        raise AccessError("QUEUELENS_TENANT_TOKENS needs QUEUELENS_TENANTS=true.")
    if not all(bot.user and bot.token for bot in tenants):
        raise AccessError("Write each of QUEUELENS_TENANT_TOKENS as USER=TOKEN.")
    bots = (*map(Bot, sorted(_listed(values.get("OPERATOR_TOKENS", "")))), *tenants)
    if any(len(bot.token) < _SHORTEST_SECRET for bot in bots):
        raise AccessError(f"A bot's token needs {_SHORTEST_SECRET} characters or more. Try `openssl rand -hex 32`.")
    tokens = [*(bot.token for bot in bots), values.get("METRICS_TOKEN"), values["COOKIE_SECRET"]]
    if any(tokens.count(bot.token) > 1 for bot in bots):
        raise AccessError(
            "Each bot needs a token of its own, which is neither the metrics' token nor the cookie secret."
        )
    return bots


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
