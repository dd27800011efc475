"""Credentials that change while the dashboard runs."""

import json
import sys
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.cluster import write_kubeconfig
from tests.support.cluster_server import eventually

API = "client.authentication.k8s.io/v1"


def replace_file(path, text):
    path.with_suffix(".new").write_text(text, encoding="utf-8")
    path.with_suffix(".new").replace(path)


def token_file(path):
    return {"tokenFile": str(path)}, lambda token: replace_file(path, f"{token}\n")


def exec_plugin(path):
    def issue(token, **status):
        replace_file(
            path, json.dumps({"apiVersion": API, "kind": "ExecCredential", "status": {"token": token, **status}})
        )

    script = "import pathlib, sys; print(pathlib.Path(sys.argv[1]).read_text())"
    return {"exec": {"apiVersion": API, "command": sys.executable, "args": ["-S", "-c", script, str(path)]}}, issue


def revoking(account):
    """The API server cannot revoke a static token, so the proxy spoils it."""

    def spoil(request):
        if request.headers.get("Authorization") == f"Bearer {account.token}":
            request.headers["Authorization"] = "Bearer revoked"

    return spoil


@pytest.mark.parametrize("login", [token_file, exec_plugin])
def test_a_rejected_token_is_named_and_its_successor_is_found(cluster, proxy, reader, watch, tmp_path, login, caplog):
    user, issue = login(tmp_path / "credential")
    issue(reader.token)
    watched = watch(write_kubeconfig(tmp_path / "config", proxy.url, user))
    watched.until_healthy()

    proxy.inject(revoking(reader))
    state = watched.until(lambda state: state.stale and "rejected the credentials" in " ".join(state.problems))

    issue(cluster.account().token)
    watched.until_equal_to_a_fresh_read(reader)
    assert reader.token not in caplog.text + " ".join(state.problems)


def test_a_plugins_credential_is_renewed_when_it_expires(cluster, proxy, reader, watch, tmp_path):
    user, issue = exec_plugin(tmp_path / "credential")
    issue(reader.token, expirationTimestamp=(datetime.now(UTC) + timedelta(seconds=2)).isoformat())
    watched = watch(write_kubeconfig(tmp_path / "config", proxy.url, user))
    watched.until_healthy()

    successor = cluster.account()
    issue(successor.token)

    eventually(lambda: proxy.requests[-1].headers["Authorization"] == f"Bearer {successor.token}")
    watched.until_equal_to_a_fresh_read(reader)


def test_a_plugin_that_starts_failing_is_named_and_nothing_is_asked_anonymously(proxy, reader, watch, tmp_path):
    user, issue = exec_plugin(tmp_path / "credential")
    issue(reader.token, expirationTimestamp=datetime.now(UTC).isoformat())
    watched = watch(write_kubeconfig(tmp_path / "config", proxy.url, user))
    watched.until_healthy()

    (tmp_path / "credential").unlink()
    watched.until(lambda state: state.stale and "login plugin" in " ".join(state.problems))

    issue(reader.token)
    watched.until_equal_to_a_fresh_read(reader)
    assert all("Authorization" in request.headers for request in proxy.requests)
