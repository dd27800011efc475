"""A caller who hangs up does not keep a worker."""

import os
import socket
import time
from urllib.parse import urlsplit

import psutil

from dashboard.questions.why import Why
from tests.support.api import api_app, listening
from tests.support.cluster_server import eventually


def test_the_worker_of_a_caller_who_has_left_is_stopped(demo_service, monkeypatch, tmp_path):
    def endless(*_):
        (tmp_path / str(os.getpid())).touch()
        time.sleep(600)

    monkeypatch.setattr(Why, "put", endless)
    with listening(api_app(demo_service)) as url:
        with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as caller:
            caller.sendall(b"GET /api/v1/why?name=left&fixes=true HTTP/1.1\r\nHost: localhost\r\n\r\n")
            eventually(lambda: any(tmp_path.iterdir()), "the worker")
        (worker,) = tmp_path.iterdir()
        eventually(lambda: not psutil.pid_exists(int(worker.name)), "the worker's end", patience=30)
