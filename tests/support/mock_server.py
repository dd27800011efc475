"""An empty API server and two proxies on loopback, which record how each request reached them."""

import base64
import json
import select
import socket
import ssl
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from socketserver import StreamRequestHandler, ThreadingTCPServer
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

REMOTE_NAME = "api.cluster.invalid"
"""It stands for a server that is not on loopback. Only the proxies here ever get it, and they look up nothing."""


class Identity(NamedTuple):
    certificate: str
    key: str


def issue(name, issuer=None, authority=False):
    """A certificate as old clusters have them, with no key identifiers. Without an issuer it signs itself."""
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    signer = serialization.load_pem_private_key(issuer.key.encode(), None) if issuer else key
    signed_by = x509.load_pem_x509_certificate(issuer.certificate.encode()).subject if issuer else subject
    now, day = datetime.now(UTC), timedelta(days=1)
    names = [x509.DNSName(REMOTE_NAME), x509.IPAddress(ip_address("127.0.0.1"))]
    certificate = (
        x509.CertificateBuilder(signed_by, subject, key.public_key(), x509.random_serial_number(), now - day, now + day)
        .add_extension(x509.BasicConstraints(authority, None), critical=True)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .sign(signer, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return Identity(certificate.public_bytes(pem).decode(), private.decode())


def encoded(text):
    return base64.b64encode(text.encode()).decode()


@contextmanager
def running(server):
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    with server:
        yield server
        server.shutdown()


class MockServer(ThreadingHTTPServer):
    """`callers` has who asked for `/apis` each time. `refusals` are the statuses that it answers with first."""

    request_queue_size = 128

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Api)
        self.authority = issue("authority", authority=True)
        self.url = f"https://127.0.0.1:{self.server_port}"
        self.callers, self.refusals = [], []
        (folder / "server.pem").write_text("".join(issue("server", self.authority)))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "server.pem")
        context.load_verify_locations(cadata=self.authority.certificate)
        context.verify_mode = ssl.CERT_OPTIONAL
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)


class _Api(BaseHTTPRequestHandler):
    def handle(self):
        with suppress(OSError):
            super().handle()

    def do_GET(self):
        """One body serves as an empty list and as an OpenID configuration."""
        status, body = 200, {"kind": "List", "metadata": {"resourceVersion": "1"}, "token_endpoint": self.server.url}
        if self.path.partition("?")[0] == "/apis":
            names = {name.lower() for name in self.headers if name.lower().startswith(("authorization", "impersonate"))}
            caller = {name: self.headers.get_all(name) for name in names}
            if certificate := self.connection.getpeercert():
                caller["certificate"] = certificate["subject"][0][0][1]
            self.server.callers.append(caller)
            status = self.server.refusals.pop(0) if self.server.refusals else 200
        self._answer(status, body)

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self._answer(200, {"access_token": "a", "id_token": "new-id", "refresh_token": "new-refresh"})

    def _answer(self, status, body):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        if status != 200:
            self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass


class MockProxy(ThreadingTCPServer):
    """Speaks CONNECT and SOCKS5, and joins every tunnel to the one server, whichever host was asked for."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), _Tunnel)
        self.upstream = server.server_address
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.tunnels = set()
        """The protocol, the host and the login of each."""


class _Tunnel(StreamRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection(self.server.upstream) as onward:
            self._socks() if self.rfile.peek(1)[:1] == b"\x05" else self._connect()
            other = {self.connection: onward, onward: self.connection}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)

    def _connect(self):
        host, login = self.rfile.readline().split()[1].decode().rpartition(":")[0], ""
        while line := self.rfile.readline().strip():
            if line.lower().startswith(b"proxy-authorization"):
                login = base64.b64decode(line.split()[-1]).decode()
        self.server.tunnels.add(("http", host, login))
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")

    def _socks(self):
        def counted():
            return self.rfile.read(self.rfile.read(1)[0])

        self.rfile.read(1)
        login, has_login = "", 2 in counted()
        self.wfile.write(b"\x05\x02" if has_login else b"\x05\x00")
        if has_login:
            self.rfile.read(1)
            login = f"{counted().decode()}:{counted().decode()}"
            self.wfile.write(b"\x01\x00")
        host = counted().decode() if self.rfile.read(4)[3] == 3 else socket.inet_ntoa(self.rfile.read(4))
        self.rfile.read(2)
        self.server.tunnels.add(("socks5", host, login))
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
