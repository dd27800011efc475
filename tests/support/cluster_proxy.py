"""Stands between queuelens and the test API server, on loopback, and breaks things on request."""

import http.client
import json
import socket
import ssl
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    path: str
    query: dict
    headers: dict
    at: float = field(default_factory=time.monotonic)

    @property
    def watch(self):
        return "watch" in self.query


@dataclass
class Answer:
    """Given in place of the API server's."""

    code: int
    message: str = "injected"
    headers: dict = field(default_factory=dict)
    in_watch: bool = False
    """As an ERROR event inside a 200."""


DROP = "close the connection with no answer"
CUT = "send half of the first data, and close"
SILENCE = "send the headers, then nothing, and stay open"


class Proxy(ThreadingHTTPServer):
    """Set `fault` to a function of a Request that returns an Answer, DROP, CUT, SILENCE, or None to pass it on.

    The function may also change the request's headers.
    """

    request_queue_size = 128

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = upstream
        self.tls = ssl.create_default_context(cafile=upstream.certificate)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.fault = lambda request: None
        self.clock_ahead = 0
        self.requests = []
        self.connections = set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.disconnect()
        self.server_close()

    def inject(self, fault):
        """Also ends what is open, so that it applies at once."""
        self.fault = fault
        self.disconnect()

    def heal(self):
        self.fault = lambda request: None

    def disconnect(self):
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        proxy = self.server
        self.onward = http.client.HTTPSConnection("127.0.0.1", proxy.upstream.port, context=proxy.tls)
        proxy.connections.add(self.connection)
        with suppress(OSError, http.client.HTTPException):
            super().handle()
        proxy.connections.discard(self.connection)
        self.onward.close()

    def do_GET(self):
        url = urlsplit(self.path)
        request = Request(url.path, dict(parse_qsl(url.query)), dict(self.headers))
        self.server.requests.append(request)
        fault = self.server.fault(request)
        if isinstance(fault, Answer):
            self._answer(fault)
        elif fault is DROP:
            self.close_connection = True
        elif fault is SILENCE:
            self._begin(200, {})
            self.close_connection = not self.rfile.read(1)
        else:
            self._forward(request, cut=fault is CUT)

    def _answer(self, answer):
        status = {"kind": "Status", "code": answer.code, "message": answer.message}
        self._begin(200 if answer.in_watch else answer.code, answer.headers)
        self._chunk(json.dumps({"type": "ERROR", "object": status} if answer.in_watch else status).encode() + b"\n")
        self._chunk(b"")

    def _forward(self, request, cut):
        self.onward.request("GET", self.path, headers=request.headers)
        response = self.onward.getresponse()
        kept = ("Content-Type", "Content-Encoding", "Retry-After")
        self._begin(response.status, {name: response.headers[name] for name in kept if name in response.headers})
        while data := response.read1(65536):
            if cut:
                self._chunk(data[: len(data) // 2])
                self.close_connection = True
                break
            self._chunk(data)
        response.close()
        self._chunk(b"")

    def _begin(self, code, headers):
        self.send_response(code)
        for name, value in {**headers, "Transfer-Encoding": "chunked"}.items():
            self.send_header(name, value)
        self.end_headers()

    def _chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def date_time_string(self, timestamp=None):
        return super().date_time_string(time.time() + self.server.clock_ahead)

    def log_message(self, *args):
        pass
