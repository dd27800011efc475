"""Bad input: one clear message, exit status 2, and never a credential. No API server is needed."""

import json
import os
import socket
import sys
from pathlib import Path

import pytest

from dashboard.sources.cluster import cluster_configured, kubeconfig
from tests.support.cli import run
from tests.support.cluster import write_kubeconfig
from tests.support.mock_server import issue

SECRET = "eyJhbGciOiJSUzI1NiJ9.c2VjcmV0LXBheWxvYWQ.c2lnbmF0dXJl"


@pytest.fixture(autouse=True)
def _no_cluster_around(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("KUBECONFIG", raising=False)
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)


@pytest.fixture
def config(tmp_path):
    """Writes a kubeconfig whose server is a port that this test holds, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        server = f"https://127.0.0.1:{held.getsockname()[1]}"
        yield lambda user, name="config", **options: write_kubeconfig(tmp_path / name, server, user, **options)


def refusal(*args, command="why"):
    result = run(command, *args, status=2)
    assert (result.stdout, len(result.stderr.splitlines())) == ("", 1)
    assert SECRET not in result.stderr
    return result.stderr


def plugin(script):
    return {
        "exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": ["-c", script]}
    }


@pytest.mark.parametrize("command", ["why", "quota", "numa", "check", "doctor"])
def test_with_no_cluster_the_message_names_the_other_sources(command):
    message = refusal(command=command)

    assert "No cluster is configured" in message
    assert "--demo" in message
    assert "--from" in message


@pytest.mark.parametrize("text", ["", "\n", "apiVersion: v1\nclusters: null\ncontexts: null\ncurrent-context: ''\n"])
def test_a_kubeconfig_with_no_context_is_no_cluster(tmp_path, monkeypatch, text):
    (tmp_path / "config").write_text(text)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))

    assert not cluster_configured()
    assert "No cluster is configured" in refusal()


def test_a_kubeconfig_that_was_named_must_exist(tmp_path):
    assert cluster_configured(str(tmp_path / "absent"))
    assert "There is no kubeconfig file at" in refusal("--kubeconfig", tmp_path / "absent")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        pytest.param(f"users:\n- user:\n    token: {SECRET}: x\n".encode(), "line 3 is not valid YAML", id="bad YAML"),
        pytest.param(SECRET.encode(), "does not have the expected form", id="a token file"),
        pytest.param(b"\xff\xfe\x00\x80", "does not have the expected form", id="binary"),
        pytest.param(b"contexts: [1]", "does not have the expected form", id="wrong shape"),
    ],
)
def test_a_broken_kubeconfig_is_an_error_and_never_the_demo(tmp_path, monkeypatch, content, said):
    (tmp_path / "config").write_bytes(content)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))

    assert cluster_configured()
    assert said in refusal()


def test_an_unknown_context_lists_those_that_exist(config):
    assert "no context named prod. Pass `--context` with one of: test" in refusal(
        "--kubeconfig", config({}), "--context", "prod"
    )


def test_a_missing_certificate_file_is_named(config, tmp_path):
    assert "absent.crt" in refusal("--kubeconfig", config({}, certificate=tmp_path / "absent.crt"))


def test_an_unreachable_server_is_named(config):
    message = refusal("--kubeconfig", config({"token": SECRET}))

    assert "Cannot reach the API server at 127.0.0.1:" in message
    assert "(context test): connection refused" in message


def test_a_token_that_cannot_be_sent_is_not_quoted(config):
    path = Path(config({"token": f"{SECRET}\nmore"}))
    path.write_text(path.read_text().replace("https:", "http:"))  # so that headers are written before connecting

    assert "malformed server address or token" in refusal("--kubeconfig", path)


@pytest.mark.parametrize(
    ("user", "said"),
    [
        pytest.param(plugin("raise SystemExit('Your SSO session has expired')"), "SSO session has expired", id="fails"),
        pytest.param(plugin(f"raise SystemExit('bad token {SECRET}')"), "bad token …", id="prints its token"),
        pytest.param(plugin(f"print('{SECRET}')"), "did not print an ExecCredential", id="not JSON"),
        pytest.param(
            plugin('print(\'{"apiVersion": "client.authentication.k8s.io/v1", "kind": "", "status": {}}\')'),
            "gave no credential",
            id="no credential",
        ),
        pytest.param({"exec": {"apiVersion": "v1", "command": "absent-login"}}, "is not installed", id="absent"),
    ],
)
def test_a_failing_login_plugin_is_named(config, user, said, caplog):
    shown = run("why", "--kubeconfig", config(user), status=2).stderr

    assert "login plugin" in shown.splitlines()[-1]
    assert said in shown.splitlines()[-1]
    assert SECRET not in shown + caplog.text


def test_of_several_files_the_first_names_the_context(config, monkeypatch, tmp_path):
    first, second = config({}, "first", namespace="team"), Path(config({}, "second"))
    second.write_text(json.dumps(json.loads(second.read_text().replace('"test"', '"other"'))))
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join([str(tmp_path / "absent"), first, str(second)]))

    chosen, other = kubeconfig.find_context(None, None), kubeconfig.find_context(None, "other")

    assert (chosen.name, chosen.namespace, other.name, other.namespace) == ("test", "team", "other", "default")


def test_in_a_pod_the_service_account_is_used(monkeypatch, tmp_path):
    for name, text in {
        "namespace": "monitoring",
        "token": SECRET,
        "ca.crt": issue("ca", authority=True).certificate,
    }.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(kubeconfig, "_SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "6443")

    context = kubeconfig.find_context(None, None)
    connection = context.sign_in()

    assert (context.name, context.namespace, connection.server) == (
        "in-cluster",
        "monitoring",
        "https://127.0.0.1:6443",
    )
    assert connection.headers({})["Authorization"] == f"Bearer {SECRET}"
    (tmp_path / "token").write_text("rotated")
    assert connection.headers({})["Authorization"] == "Bearer rotated"


def test_no_credential_is_made_ready_for_plain_http_off_loopback(tmp_path):
    path = write_kubeconfig(tmp_path / "config", "http://api.cluster.invalid", {"token": SECRET})

    assert "Authorization" not in kubeconfig.find_context(path, None).sign_in().headers({})
