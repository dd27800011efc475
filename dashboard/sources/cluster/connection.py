"""Turns a kubeconfig's cluster and user into a connection. Mirrors client-go v0.34 `DirectClientConfig`."""

import base64
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import msgspec
import urllib3

from dashboard.sources.cluster.exec_plugin import ExecConfig, run_plugin
from dashboard.sources.cluster.proxies import is_loopback, proxy_from_environment
from dashboard.sources.cluster.transport import Pem, Tls, content_of, open_pool


class UnusableConfig(Exception):
    """Its text says what is wrong with a kubeconfig, and quotes no value."""


class _Extension(msgspec.Struct):
    name: str = ""
    extension: Any = None


class Cluster(msgspec.Struct, rename="kebab"):
    """A kubeconfig's `cluster` entry."""

    server: str = ""
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    extensions: tuple[_Extension, ...] = ()


class User(msgspec.Struct, rename="kebab"):
    """A kubeconfig's `user` entry."""

    token: str = ""
    token_file: str = msgspec.field(default="", name="tokenFile")
    username: str = ""
    password: str = ""
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    exec: ExecConfig | None = None
    as_user: str = msgspec.field(default="", name="as")
    as_uid: str = ""
    as_groups: tuple[str, ...] = ()
    as_user_extra: dict[str, tuple[str, ...]] = {}


@dataclass(frozen=True, slots=True, repr=False)
class Connection:
    server: str
    proxy: str
    pool: urllib3.PoolManager
    identity: urllib3.HTTPHeaderDict
    """The headers that say who asks, and as whom."""
    token_file: Path | None = None
    expires: datetime | None = None

    def headers(self, others: Mapping[str, str]) -> urllib3.HTTPHeaderDict:
        """The token file is read for each request, because it is rotated. While it is unreadable, the token serves."""
        headers = self.identity | others
        with suppress(OSError):
            if self.token_file and (token := self.token_file.read_text(encoding="utf-8").strip()):
                headers["Authorization"] = f"Bearer {token}"
        return headers


def connect(cluster: Cluster, cluster_folder: Path, user: User, user_folder: Path) -> Connection:
    """Each entry's paths are relative to its folder. Raises UnusableConfig, OSError, and SourceError for a plugin."""
    if not cluster.server:
        raise UnusableConfig("the context's cluster names no server")
    server = (cluster.server if "://" in cluster.server else f"http://{cluster.server}").rstrip("/")
    proxy = cluster.proxy_url or proxy_from_environment(server, os.environ)
    if proxy and urlsplit(proxy).scheme not in ("http", "https", "socks5", "socks5h"):
        raise UnusableConfig("the address of its proxy must begin with http://, https:// or socks5://")
    identity = _impersonation(user)
    if urlsplit(server).scheme != "https" and (proxy or not is_loopback(urlsplit(server).hostname or "")):
        user = User()  # credentials never cross a network in the clear
    tls = Tls(
        _pem(cluster.certificate_authority_data, cluster.certificate_authority, cluster_folder),
        _pem(user.client_certificate_data, user.client_certificate, user_folder),
        _pem(user.client_key_data, user.client_key, user_folder),
        cluster.tls_server_name,
        cluster.insecure_skip_tls_verify,
    )
    if tls.certificate and not tls.key:
        raise UnusableConfig("its user has a client certificate and no key")
    token_file = user_folder / user.token_file if user.token_file else None
    token, expires = user.token or (token_file.read_text(encoding="utf-8") if token_file else ""), None
    if user.exec and not (token or user.username or tls.certificate):
        status = run_plugin(user.exec, user_folder, _cluster_info(cluster, tls))
        token, expires = status.token, status.expiration_timestamp
        tls = replace(tls, certificate=status.client_certificate_data.encode(), key=status.client_key_data.encode())
    if token:
        identity["Authorization"] = f"Bearer {token.strip()}"
    elif user.username:
        identity["Authorization"] = f"Basic {base64.b64encode(f'{user.username}:{user.password}'.encode()).decode()}"
    return Connection(server, proxy, open_pool(tls, proxy), identity, token_file, expires)


def _pem(data: str, file: str, folder: Path) -> Pem | None:
    if data:
        return base64.b64decode(data)
    if file and not (folder / file).is_file():
        raise UnusableConfig(f"there is no file {folder / file}")
    return folder / file if file else None


def _impersonation(user: User) -> urllib3.HTTPHeaderDict:
    headers = urllib3.HTTPHeaderDict()
    extras = {f"Extra-{quote(key, safe='')}": values for key, values in user.as_user_extra.items()}
    for name, values in {"User": [user.as_user], "Uid": [user.as_uid], "Group": user.as_groups, **extras}.items():
        for value in filter(None, values):
            headers.add(f"Impersonate-{name}", value.encode().decode("latin-1"))  # so that it is sent as UTF-8
    if headers and not user.as_user:
        raise UnusableConfig("`as-groups`, `as-uid` and `as-user-extra` need a user to impersonate in `as`")
    return headers


def _cluster_info(cluster: Cluster, tls: Tls) -> dict[str, Any]:
    """What a plugin with `provideClusterInfo` is told."""
    info = {
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": tls.authority and content_of(tls.authority),
        "proxy-url": cluster.proxy_url,
    }
    configs = (each.extension for each in cluster.extensions if each.name == "client.authentication.k8s.io/exec")
    return {key: value for key, value in info.items() if value} | {"config": next(configs, None)}
