"""Runs the real server, and drives it with a Chromium that can reach nothing but loopback."""

import json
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
from weakref import WeakKeyDictionary

from playwright.sync_api import expect

PATIENCE_MS = 90_000
QUEUELENS = (sys.executable, "-c", "from dashboard.cli.main import main; main()")
_IDLE_CONTEXTS = WeakKeyDictionary()
_AS_LIVE = """
import json, os
from dataclasses import replace
from dashboard.cli.main import main
from dashboard.model.snapshot import Origin, Source
from dashboard.service.feed import FixedFeed
from dashboard.sources import cluster, demo, files

def watch(kubeconfig, context, namespace):
    path = json.loads(os.environ["DUMPS"])[context]
    snapshot = files.read_files([path]) if path else demo.read_demo()
    feed = FixedFeed(replace(snapshot, source=Source(Origin.CLUSTER, context, context=context)))
    feed.context, feed.reviewer = context, None
    return feed

cluster.watch_cluster = watch
main()
"""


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


def served_as_live(dumps):
    """Serves each dump as a live cluster, under the context that is its key. None stands for the demo."""
    contexts = (f"--context={name}" for name in dumps)
    return served(*contexts, env={"DUMPS": json.dumps(dumps, default=str)}, command=(sys.executable, "-c", _AS_LIVE))


def _answers(url):
    with suppress(URLError, OSError):
        return get(url) in ("ok\n", "ready\n")
    return False


def launch(playwright, path):
    no_names = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    return playwright.chromium.launch(executable_path=path, args=[no_names, "--no-proxy-server"])


@contextmanager
def new_tab(browser, theme="light", height=720):
    """Another person's tab, with no cookies. It inherits an ended tab's cache of scripts, which saves seconds."""
    faults, idle = [], _IDLE_CONTEXTS.setdefault(browser, [])

    # The browser resolves no other host (`launch`). A route would turn its cache off.
    def note(request):
        if urlsplit(request.url.removeprefix("blob:")).hostname not in ("127.0.0.1", "localhost", None):
            faults.append(f"asked for {request.url}")

    context = idle.pop() if idle else browser.new_context()
    context.set_default_timeout(PATIENCE_MS)
    context.on("request", note)
    page = context.new_page()
    page.set_viewport_size({"width": 1280, "height": height})
    page.emulate_media(color_scheme=theme)
    page.on("pageerror", lambda error: faults.append(str(error)))
    try:
        yield page
    finally:
        for opened in context.pages:
            opened.close()
        context.remove_listener("request", note)
        context.clear_cookies()
        idle.append(context)
    assert not faults, faults


def visit(page, url):
    """Opens an address from a cold start, and waits until the page is drawn."""
    page.goto(url)
    drawn(page)


def follow(page, address):
    """Opens an address as our links do, which takes a fifth of the time of a cold start."""
    page.evaluate("document.querySelector('h1').dataset.old = 1")
    page.evaluate("a => { history.pushState(null, '', a); dispatchEvent(new PopStateEvent('popstate')) }", address)
    page.locator('h1:not([data-old]), [data-testid="stException"]').first.wait_for()
    drawn(page)


def drawn(page):
    page.locator('h1, [data-testid="stException"]').first.wait_for()
    page.locator('[data-test-script-state="notRunning"]').wait_for()
    expect(page.get_by_test_id("stSkeleton")).to_have_count(0, timeout=PATIENCE_MS)
    expect(page.get_by_text("Page not found")).to_have_count(0)
    raised = page.get_by_test_id("stException").all_inner_texts()
    assert not raised, raised
