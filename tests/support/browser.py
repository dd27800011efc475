"""Runs the real server, and drives it with a Chromium that can reach nothing but loopback."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from urllib.error import URLError
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

from playwright.sync_api import expect

PATIENCE_MS = 90_000
QUEUELENS = (sys.executable, "-c", "from dashboard.cli.main import main; main()")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def get(url):
    with build_opener(ProxyHandler({})).open(url, timeout=30) as response:
        return response.read().decode()


@contextmanager
def served(*args, env=None, command=QUEUELENS, probe="readyz"):
    """Yields the address once the probe answers. It runs in an empty folder, as an installed command would."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        line = [*command, "serve", "--port", str(port), *map(str, args)]
        process = subprocess.Popen(line, cwd=folder, env=os.environ | (env or {}), stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + 120
            while not _answers(f"{url}/{probe}"):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise AssertionError(f"The server did not start:\n{log.read()}")
                time.sleep(0.1)
            yield url
        finally:
            process.kill()
            process.wait()


def _answers(url):
    with suppress(URLError, OSError):
        return get(url) in ("ok\n", "ready\n")
    return False


def launch(playwright, path):
    no_names = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    return playwright.chromium.launch(executable_path=path, args=[no_names, "--no-proxy-server"])


@contextmanager
def new_tab(browser, theme="light", height=720):
    faults = []

    def refuse(route):
        faults.append(f"asked for {route.request.url}")
        route.abort()

    with browser.new_context(viewport={"width": 1280, "height": height}, color_scheme=theme) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.route(lambda url: urlsplit(url).hostname not in ("127.0.0.1", "localhost"), refuse)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        yield page
    assert not faults, faults


def visit(page, url):
    """Opens an address from a cold start, and waits until the page is drawn."""
    page.goto(url)
    drawn(page)


def drawn(page):
    page.locator('h1, [data-testid="stException"]').first.wait_for()
    page.locator('[data-test-script-state="notRunning"]').wait_for()
    expect(page.get_by_test_id("stSkeleton")).to_have_count(0, timeout=PATIENCE_MS)
    expect(page.get_by_text("Page not found")).to_have_count(0)
    assert page.get_by_test_id("stException").all_inner_texts() == []
