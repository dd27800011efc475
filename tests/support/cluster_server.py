"""A real etcd and kube-apiserver on loopback, with no controllers."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import suppress

import urllib3
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.cluster_etcd import Etcd

PATIENCE = 120
ADMIN_TOKEN = "admin-token"
USERS = 500
"""`user-N` signs in with `token-of-user-N`, and has no rights until some are granted."""

_AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "rules": [{"level": "None", "userGroups": ["system:masters"]}, {"level": "Metadata"}],
}


def missing_programs():
    return [name for name in ("etcd", "kube-apiserver") if shutil.which(name) is None]


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [held.getsockname()[1] for held in sockets]
    for held in sockets:
        held.close()
    return ports


def eventually(condition, what="the condition", patience=PATIENCE):
    """Waits until `condition()` is true, and returns its value. `what` may be a function, to describe the last try."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what() if callable(what) else what}"
        time.sleep(0.05)
    return value


class ControlPlane:
    def __init__(self, folder):
        self.folder = folder
        etcd_port, self._peer_port, self.port = free_ports(3)
        self.etcd, self.url = Etcd(f"http://127.0.0.1:{etcd_port}"), f"https://127.0.0.1:{self.port}"
        self.certificate = folder / "certs" / "apiserver.crt"
        self._http = urllib3.PoolManager(ca_certs=str(self.certificate), retries=False, timeout=PATIENCE, maxsize=4)
        self._processes = {}

    def __enter__(self):
        key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
        form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        (self.folder / "sa.key").write_bytes(key.private_bytes(*form))
        users = [f"token-of-user-{n},user-{n},{n}" for n in range(USERS)]
        (self.folder / "tokens.csv").write_text("\n".join([f"{ADMIN_TOKEN},admin,admin,system:masters", *users]))
        (self.folder / "audit.json").write_text(json.dumps(_AUDIT_POLICY))
        peer = f"http://127.0.0.1:{self._peer_port}"
        try:
            self.run(
                "etcd",
                f"--data-dir={self.folder / 'etcd'}",
                f"--listen-client-urls={self.etcd.url}",
                f"--advertise-client-urls={self.etcd.url}",
                f"--listen-peer-urls={peer}",
                f"--initial-advertise-peer-urls={peer}",
                f"--initial-cluster=default={peer}",
                "--unsafe-no-fsync",
            )
            self.start_api_server()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        for name in reversed(list(self._processes)):
            self.end(name)
        shutil.rmtree(self.folder / "etcd", ignore_errors=True)

    def start_api_server(self):
        self.run(
            "kube-apiserver",
            f"--etcd-servers={self.etcd.url}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={self.port}",
            f"--cert-dir={self.folder / 'certs'}",
            f"--token-auth-file={self.folder / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            "--service-cluster-ip-range=10.96.0.0/24",
            f"--service-account-key-file={self.folder / 'sa.key'}",
            f"--service-account-signing-key-file={self.folder / 'sa.key'}",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            "--feature-gates=APIServerIdentity=false",  # its own Lease would change under the tests
            f"--audit-policy-file={self.folder / 'audit.json'}",
            f"--audit-log-path={self.folder / 'audit.log'}",
        )
        eventually(self._ready, "the API server")

    def stop_api_server(self):
        self.end("kube-apiserver")

    def request(self, method, path, body=None, token=ADMIN_TOKEN, **headers):
        """The raw response, whatever its status."""
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {token}", "Content-Type": content_type, **headers}
        return self._http.request(method, self.url + path, body=body and json.dumps(body), headers=headers)

    def audit_log(self):
        """Every request but the administrator's."""
        lines = (self.folder / "audit.log").read_text(encoding="utf-8").split("\n")[:-1]
        return [json.loads(line) for line in lines]

    def _ready(self):
        for name, process in self._processes.items():
            assert process.poll() is None, (self.folder / f"{name}.log").read_text(encoding="utf-8")[-2000:]
        with suppress(urllib3.exceptions.HTTPError):
            return self.request("GET", "/readyz").status == 200
        return False

    def run(self, name, *flags):
        """Starts a program, which ends with the control plane at the latest."""
        with (self.folder / f"{name}.log").open("ab") as log:
            self._processes[name] = subprocess.Popen([name, *flags], stdout=log, stderr=log)

    def restart(self, name):
        _, *flags = self._processes[name].args
        self.end(name)
        self.run(name, *flags)

    def end(self, name):
        process = self._processes.pop(name)
        process.kill()
        process.wait()
