"""Servers whose log, exit and outward contacts a test can look at, and plain requests to them."""

import os
import subprocess
import sys
from contextlib import contextmanager, suppress

import urllib3

from tests.support.cluster_server import PATIENCE, eventually

_WITH_CONTACTS_LOGGED = """
import sys

def audit(event, args):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        address = args[1] if event in ("socket.connect", "socket.sendto") else args
        host = address[0].decode() if isinstance(address[0], bytes) else address[0]
        sys.stderr.write(f"contact {host} {address[1] if address[1:] else ''}\\n")
        if host != "127.0.0.1":
            raise OSError("only loopback may be contacted")

sys.addaudithook(audit)
from dashboard.cli.main import main
main()
"""
AUDITED = (sys.executable, "-c", _WITH_CONTACTS_LOGGED)
"""`queuelens`, which logs each address that it turns to, and can turn to none off loopback."""

LOGIN = {
    "QUEUELENS_URL": "https://queues.example.com",
    "QUEUELENS_OIDC_ISSUER": "https://id.example.com",
    "QUEUELENS_OIDC_CLIENT_ID": "queuelens",
    "QUEUELENS_OIDC_CLIENT_SECRET": "the-client-secret",
    "QUEUELENS_COOKIE_SECRET": "the-cookie-secret-of-32-or-more-characters",
    "QUEUELENS_ALLOWED_DOMAINS": "example.com",
    "QUEUELENS_ALLOWED_GROUPS": "sre",
}


class Server:
    def __init__(self, process, port):
        self.process, self.port, self.url = process, port, f"http://127.0.0.1:{port}"

    def request(self, path, method="GET", headers=None, **options):
        return urllib3.request(method, self.url + path, headers=headers, retries=False, timeout=PATIENCE, **options)

    def terminate(self):
        """Sends SIGTERM, and returns the log. The exit must be clean, with nothing on standard output."""
        self.process.terminate()
        printed, log = self.process.communicate(timeout=PATIENCE)
        assert (self.process.returncode, printed) == (0, ""), log
        assert "Traceback" not in log, log
        return log


@contextmanager
def running(command, port, probe="/readyz", env=None, **options):
    """Yields once the probe answers 200. The command is given `--port`."""
    line = [*map(str, command), "--port", str(port)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(line, env=os.environ | (env or {}), **pipes, **options) as process:
        server = Server(process, port)

        def answers():
            assert process.poll() is None, process.stderr.read()
            with suppress(urllib3.exceptions.HTTPError):
                return server.request(probe).status == 200

        try:
            eventually(answers, f"{probe} to answer")
            yield server
        finally:
            process.kill()


def contacts(log):
    """The `host port` pairs in the log of an AUDITED server."""
    return {line.removeprefix("contact ") for line in log.splitlines() if line.startswith("contact ")}
