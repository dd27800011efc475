"""The connections to one API server, with kubectl's rules for TLS and proxies."""

import socket
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import urllib3
from urllib3.connection import HTTPConnection
from urllib3.util import make_headers, parse_url

Pem = Path | bytes
"""A PEM file, or its content."""

_WATCHES = 100
# A watch is mostly silent, so only probes show within seconds that the server has gone or was restarted.
_PROBES = {"TCP_KEEPIDLE": 5, "TCP_KEEPALIVE": 5, "TCP_KEEPINTVL": 2, "TCP_KEEPCNT": 3}
_SOCKET_OPTIONS = [
    *HTTPConnection.default_socket_options,
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    *((socket.IPPROTO_TCP, getattr(socket, name), value) for name, value in _PROBES.items() if hasattr(socket, name)),
]


@dataclass(frozen=True, slots=True)
class Tls:
    authority: Pem | None = None
    """Without one, the system's authorities are trusted."""
    certificate: Pem | None = None
    key: Pem | None = field(default=None, repr=False)
    server_name: str = ""
    insecure: bool = False


def content_of(pem: Pem) -> bytes:
    return pem.read_bytes() if isinstance(pem, Path) else pem


def open_pool(tls: Tls, proxy: str) -> urllib3.PoolManager:
    """Connects to nothing yet. `proxy` is an http, https or socks5 URL, or empty. Raises OSError."""
    context = _ssl_context(tls)
    options: dict[str, Any] = {
        "maxsize": _WATCHES,
        "socket_options": _SOCKET_OPTIONS,
        "ssl_context": context,
        "cert_reqs": context.verify_mode,
        "server_hostname": tls.server_name or None,
    }
    if not proxy:
        return urllib3.PoolManager(**options)
    url = parse_url(proxy)
    if url.scheme in ("socks5", "socks5h"):
        from urllib3.contrib.socks import SOCKSProxyManager

        # Go always leaves the server's name for the proxy to resolve, which urllib3 calls socks5h.
        return SOCKSProxyManager(url._replace(scheme="socks5h").url, **options)
    login = make_headers(proxy_basic_auth=url.auth_decoded_joined, proxy_basic_auth_encoding="utf-8")
    secure = context if url.scheme == "https" else None
    return urllib3.ProxyManager(proxy, proxy_headers=login, proxy_ssl_context=secure, **options)


def _ssl_context(tls: Tls) -> ssl.SSLContext:
    """Verifies the chain and the name as Go does.

    Python 3.13's default context also demands an Authority Key Identifier, which older EKS and GKE certificates lack.
    """
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # the authority may be an intermediate one
    context.hostname_checks_common_name = False
    if tls.insecure:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
    elif tls.authority:
        context.load_verify_locations(cadata=content_of(tls.authority).decode("ascii", "ignore"))
    else:
        context.load_default_certs()
    if tls.certificate and tls.key:
        with _as_file(tls.certificate) as certificate, _as_file(tls.key) as key:
            context.load_cert_chain(certificate, key, password="")  # without a password, OpenSSL would prompt for one
    return context


@contextmanager
def _as_file(pem: Pem) -> Iterator[Path]:
    """The ssl module loads keys only from files, so one that is in memory lies in a private folder while it loads."""
    if isinstance(pem, Path):
        yield pem
        return
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "client.pem")
        file.write_bytes(pem)
        yield file
