"""The real kubectl and queuelens get the same kubeconfig, and must reach a mock server in the same way."""

import json
import os
import pty
import select
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import urllib3
import yaml

from tests.support.cli import run
from tests.support.cluster import write_kubeconfig
from tests.support.mock_server import REMOTE_NAME, MockProxy, MockServer, encoded, issue, running
from tests.support.programs import program

EXEC_API = "client.authentication.k8s.io/v1"
REMOTE = f"https://{REMOTE_NAME}"
QUEUELENS = [sys.executable, "-c", "from dashboard.cli.main import main; main()"]


@pytest.fixture(autouse=True)
def _only_loopback(monkeypatch, tmp_path):
    """A name that should have gone to the proxy fails here, before it is looked up."""
    resolve = socket.getaddrinfo

    def loopback_only(host, *args, **options):
        assert host == "127.0.0.1"
        return resolve(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def server(tmp_path):
    with running(MockServer(tmp_path)) as server:
        yield server


@pytest.fixture
def proxy(server):
    with running(MockProxy(server)) as proxy:
        yield proxy


@pytest.fixture
def config(server, tmp_path):
    def write(user=None, cluster=None):
        (tmp_path / "kube").mkdir(exist_ok=True)
        path = Path(write_kubeconfig(tmp_path / "kube" / "config", server.url, user or {"token": "static"}))
        content = json.loads(path.read_text())
        trust = {"certificate-authority-data": encoded(server.authority.certificate)}
        content["clusters"][0]["cluster"] |= trust | (cluster or {})
        path.write_text(json.dumps(content))
        return str(path)

    return write


def kubectl(path):
    return [program("kubectl", "kubernetes-client"), "--kubeconfig", path, "get", "--raw", "/apis"]


@pytest.fixture
def both(server, proxy):
    """Runs each client, checks that the server and the proxy saw the same of both, and returns that."""

    def observe(client, refusals):
        server.callers, server.refusals, proxy.tunnels = [], list(refusals), set()
        return SimpleNamespace(worked=client() == 0, callers=server.callers, tunnels=proxy.tunnels)

    def compare(path, refusals=()):
        theirs = observe(lambda: subprocess.run(kubectl(path), stdin=subprocess.DEVNULL).returncode, refusals)
        ours = observe(lambda: run("check", "--kubeconfig", path, status=None).exit_code, refusals)
        assert ours == theirs
        return ours

    return compare


def plugin(status="{'token': 'issued'}", before="", **entry):
    """`status` is a Python expression, which may use `info`: what the plugin was told."""
    script = (
        f"import json, os, sys; info = json.loads(os.environ['KUBERNETES_EXEC_INFO'])['spec']\n{before}\n"
        f"print(json.dumps({{'apiVersion': '{EXEC_API}', 'kind': 'ExecCredential', 'status': {status}}}))"
    )
    usual = {"command": sys.executable, "args": ["-S", "-c", script], "interactiveMode": "IfAvailable"}
    return {"exec": {"apiVersion": EXEC_API, **usual, **entry}}


@pytest.mark.parametrize(
    ("cluster", "environment", "tunnel"),
    [
        pytest.param({"server": REMOTE, "proxy-url": "socks5://{}"}, {}, ("socks5", REMOTE_NAME, ""), id="socks"),
        pytest.param({"proxy-url": "socks5://u:p%40ss@{}"}, {}, ("socks5", "127.0.0.1", "u:p@ss"), id="socks login"),
        pytest.param({"proxy-url": "http://u:p%40ss@{}"}, {}, ("http", "127.0.0.1", "u:p@ss"), id="http login"),
        pytest.param({"proxy-url": "http://{}"}, {"NO_PROXY": "*"}, ("http", "127.0.0.1", ""), id="NO_PROXY beside it"),
        pytest.param({"server": REMOTE}, {"HTTPS_PROXY": "{}"}, ("http", REMOTE_NAME, ""), id="no scheme"),
        pytest.param({"server": REMOTE}, {"https_proxy": "socks5://{}"}, ("socks5", REMOTE_NAME, ""), id="lower case"),
        pytest.param(
            {"server": REMOTE},
            {"HTTPS_PROXY": "http://u:p@{}", "ALL_PROXY": "socks5://{}"},
            ("http", REMOTE_NAME, "u:p"),
            id="ALL_PROXY beside HTTPS_PROXY",
        ),
        pytest.param({}, {"ALL_PROXY": "socks5://{}"}, None, id="ALL_PROXY alone"),
        pytest.param({}, {"HTTPS_PROXY": "http://{}"}, None, id="a loopback server"),
    ],
)
def test_proxies(both, config, proxy, monkeypatch, cluster, environment, tunnel):
    for name, value in environment.items():
        monkeypatch.setenv(name, value.format(proxy.address))

    seen = both(config(cluster={key: value.format(proxy.address) for key, value in cluster.items()}))

    assert (seen.worked, seen.tunnels) == (True, {tunnel} - {None})


def test_impersonation(both, config):
    user = {"as": "zoë", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"acme.com/team": ["x", "y"]}}

    (caller,) = both(config({"token": "static", **user})).callers

    assert (caller["impersonate-group"], caller["impersonate-extra-acme.com%2fteam"]) == (["a", "b"], ["x", "y"])


def test_groups_without_a_user_to_impersonate_ask_nothing(both, config):
    assert both(config({"token": "static", "as-groups": ["a"]})).callers == []


@pytest.mark.parametrize(
    ("user", "authorization"),
    [
        pytest.param({"token": "static", "tokenFile": "token"}, "Bearer filed", id="the file before the token"),
        pytest.param({"token": "static", "tokenFile": "absent"}, "Bearer static", id="the token without its file"),
        pytest.param({"token": "static", **plugin()}, "Bearer static", id="the token before a plugin"),
        pytest.param({"username": "u", "password": "p"}, "Basic dTpw", id="a password"),
        pytest.param(plugin("{'token': os.path.basename(os.getcwd())}"), "Bearer caller", id="a plugin's folder"),
        pytest.param(plugin(command="./python"), "Bearer issued", id="a plugin beside the kubeconfig"),
        pytest.param(
            plugin("{'token': os.environ['A']}", env=[{"name": "A", "value": "b"}]), "Bearer b", id="its environment"
        ),
        pytest.param(
            plugin("{'token': '+'.join(sorted(info['cluster']))}", provideClusterInfo=True),
            "Bearer certificate-authority-data+config+server",
            id="what it is told of the cluster",
        ),
        pytest.param(
            {
                "auth-provider": {
                    "name": "oidc",
                    "config": {
                        "idp-issuer-url": "https://127.0.0.1",
                        "client-id": "c",
                        "id-token": "e30.eyJleHAiOjQxMDI0NDQ4MDB9.c2ln",
                    },
                }
            },
            "Bearer e30.eyJleHAiOjQxMDI0NDQ4MDB9.c2ln",
            id="an OIDC token that expires in 2100",
        ),
    ],
)
def test_which_credential_is_sent(both, config, tmp_path, monkeypatch, user, authorization):
    path = config(user)
    (tmp_path / "kube" / "token").write_text("filed\n")
    (tmp_path / "kube" / "python").symlink_to(Path(sys.executable).resolve())
    (tmp_path / "caller").mkdir()
    monkeypatch.chdir(tmp_path / "caller")

    assert both(path).callers == [{"authorization": [authorization]}]


def expired_oidc(server, **more):
    """The issuer's address makes the mock server record the request for its OpenID configuration."""
    tokens = {"id-token": "e30.eyJleHAiOjF9.c2ln", "refresh-token": "old"}
    login = {"idp-issuer-url": f"{server.url}/apis?", "client-id": "c", "client-secret": "s", **tokens, **more}
    return {"auth-provider": {"name": "oidc", "config": login}}


def test_an_oidc_issuer_that_is_not_trusted_is_asked_nothing(both, config, server):
    seen = both(config(expired_oidc(server)))

    assert (seen.worked, seen.callers) == (False, [])


def test_a_refreshed_oidc_token_is_used_and_saved(config, server):
    user = expired_oidc(server, **{"idp-certificate-authority-data": encoded(server.authority.certificate)})
    path = config(user)

    run("check", "--kubeconfig", path)

    (saved,) = yaml.safe_load(Path(path).read_text())["users"]
    assert saved["user"]["auth-provider"]["config"] == user["auth-provider"]["config"] | {
        "id-token": "new-id",
        "refresh-token": "new-refresh",
    }
    assert server.callers[-1] == {"authorization": ["Bearer new-id"]}


def test_a_plugins_certificate_is_used_beside_its_token(both, config, server):
    certificate, key = issue("alice", server.authority)
    user = plugin(repr({"token": "issued", "clientCertificateData": certificate, "clientKeyData": key}))

    assert both(config(user)).callers == [{"authorization": ["Bearer issued"], "certificate": "alice"}]


def test_an_inline_private_key_is_off_the_disk_while_it_is_in_use(both, config, server, tmp_path, monkeypatch):
    """This process has not exited, so no clean-up at exit has run."""
    certificate, key = issue("alice", server.authority)
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))

    seen = both(config({"client-certificate-data": encoded(certificate), "client-key-data": encoded(key)}))

    assert seen.callers == [{"certificate": "alice"}]
    assert list((tmp_path / "temporary").iterdir()) == []


@pytest.mark.parametrize(
    ("cluster", "worked"),
    [
        pytest.param({}, True, id="no Authority Key Identifier"),
        pytest.param({"tls-server-name": REMOTE_NAME}, True, id="a name that it has"),
        pytest.param({"tls-server-name": "other.invalid"}, False, id="another name"),
        pytest.param(
            {"certificate-authority-data": encoded(issue("authority", authority=True).certificate)},
            False,
            id="another authority",
        ),
    ],
)
def test_an_old_certificate_is_verified_by_chain_and_name(both, config, monkeypatch, cluster, worked):
    # urllib3 makes its own contexts strict from Python 3.13 on.
    monkeypatch.setattr(urllib3.util.ssl_, "sys", SimpleNamespace(**{**vars(sys), "version_info": (3, 13)}))

    assert both(config(cluster=cluster)).worked == worked


@pytest.mark.parametrize(
    ("refusals", "worked", "tries"),
    [([503], True, 2), ([500], True, 2), ([429] * 4, True, 5), ([429] * 11, False, 11), ([403], False, 1)],
)
def test_retries(both, config, refusals, worked, tries):
    seen = both(config(), refusals)

    assert (seen.worked, len(seen.callers)) == (worked, tries)


@pytest.fixture(params=["kubectl", "queuelens"])
def command(request):
    return kubectl if request.param == "kubectl" else lambda path: [*QUEUELENS, "check", "--kubeconfig", path]


def test_skipping_verification_is_quiet(command, config):
    path = config(cluster={"insecure-skip-tls-verify": True, "certificate-authority-data": None})

    result = subprocess.run(command(path), capture_output=True, text=True)

    assert (result.returncode, result.stderr) == (0, "")


def read_until(descriptor, words):
    """Returns all that was written up to the words, or in a minute without them."""
    text, deadline = "", time.monotonic() + 60
    while words not in text and time.monotonic() < deadline:
        if select.select([descriptor], [], [], 1)[0]:
            text += os.read(descriptor, 4096).decode(errors="replace")
    return text


@pytest.fixture
def terminal():
    """The user's end and the program's."""
    ends = pty.openpty()
    yield ends
    for end in ends:
        os.close(end)


def test_a_prompt_is_shown_and_answered_while_output_is_piped(command, config, server, terminal):
    user, program_end = terminal
    path = config(plugin("{'token': input()}", before="print('Code: ', end='', file=sys.stderr, flush=True)"))

    with subprocess.Popen(command(path), stdin=program_end, stderr=program_end, stdout=subprocess.DEVNULL) as process:
        if (shown := read_until(user, "Code: ")) != "Code: ":
            process.kill()
        os.write(user, b"123456\n")

    assert (shown, process.returncode) == ("Code: ", 0)
    assert server.callers == [{"authorization": ["Bearer 123456"]}]


def test_a_plugin_that_fails_in_a_terminal_shows_its_message(command, config, terminal):
    user, end = terminal
    path = config(plugin(before="raise SystemExit('Your session has expired')"))

    assert subprocess.run(command(path), stdin=end, stderr=end, stdout=end).returncode
    os.write(end, b"the end")
    shown = read_until(user, "the end")

    assert "Your session has expired" in shown
    assert "NoneType" not in shown
