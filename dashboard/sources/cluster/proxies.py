"""Chooses a proxy from the environment as kubectl does. Python's own rules differ in almost every detail."""

from collections.abc import Mapping
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit


def proxy_from_environment(server: str, environment: Mapping[str, str]) -> str:
    """Returns the proxy's URL, or "" for a direct connection. Mirrors golang.org/x/net `httpproxy.Config`."""

    def setting(name: str) -> str:
        return environment.get(name.upper()) or environment.get(name, "")

    url = urlsplit(server)
    host, port = url.hostname or "", url.port or (443 if url.scheme == "https" else 80)
    proxy = setting(f"{url.scheme}_proxy")
    if not proxy or is_loopback(host):
        return ""
    if any(_exempts(entry.strip().lower(), host, port) for entry in setting("no_proxy").split(",")):
        return ""
    return proxy if "://" in proxy else f"http://{proxy}"


def is_loopback(host: str) -> bool:
    return address.is_loopback if (address := _address(host)) else host == "localhost"


def _exempts(entry: str, host: str, port: int) -> bool:
    """Whether one entry of NO_PROXY covers the server. It is `*`, a CIDR range, or an address or domain and a port."""
    if entry == "*":
        return True
    if _address(entry) is None:
        entry = entry.removesuffix(f":{port}").strip("[]")
    if address := _address(host):
        try:
            return address in ip_network(entry, strict=False)
        except ValueError:
            return False
    if entry.startswith((".", "*.")):
        return host.endswith(entry.removeprefix("*"))
    return bool(entry) and (host == entry or host.endswith(f".{entry}"))


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None
