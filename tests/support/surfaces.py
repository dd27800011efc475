"""All that a viewer can get out of queuelens. It finds the routes, pages and exports, so that none is listed here."""

import html
import json
import re
import zlib
from base64 import b64decode, urlsafe_b64decode
from collections import deque
from contextlib import suppress
from itertools import product
from types import SimpleNamespace
from unittest.mock import patch
from urllib.parse import parse_qsl, urlencode, urlsplit

import msgspec
import streamlit as st
from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash

from dashboard.api.commands import QUESTIONS, parameter_groups
from dashboard.api.protocol import Where
from dashboard.history.errors import HistoryError
from dashboard.model.codec import to_builtins
from dashboard.model.core import Node
from dashboard.model.kueue import ClusterQueue, LocalQueue
from dashboard.model.volcano import VolcanoQueue
from dashboard.queries.answer import to_json
from dashboard.queries.errors import QueryError
from dashboard.questions.question import parameters_of
from dashboard.questions.whatif import WhatIf
from dashboard.service import Clusters, ServiceState
from dashboard.sources.files import manifests_in
from dashboard.ui import apart, shell
from dashboard.ui.viewer import Viewer

_TOKEN = re.compile(r"eJ[\w-]{16,}")
_DOWNLOAD = re.compile(r'new Blob\(\[bytes\("([^"]*)"')
_SHAPE = "cpu=1"
_THE_SAME_FOR_ALL = re.compile(r"lesson=(?!my-cohort)|case=|demo=|sort=")
"""Lessons and the recorded incident show a cluster of their own, and sorting shows nothing new."""


def names_in(report, namespaces, *, few=False):
    """By a route's parameter, the values to try. A parameter that is not here is tried with all of them.

    With `few`, those that only narrow a list are left out.
    """
    snapshot = report.snapshot
    one_of_each = {(job.namespace, state): job for job, state in report.index.progress.items()}
    jobs = [job.ref for job in one_of_each.values() if job.namespace in namespaces]
    local = [each.ref for each in snapshot.all(LocalQueue) if each.namespace in namespaces][:1]
    queues = [each.ref for kind in (ClusterQueue, VolcanoQueue) for each in snapshot.all(kind)][:4] + local
    nodes = [each.name for each in snapshot.all(Node)][:2]
    known = {"name": jobs, "queue": queues, "node": nodes, "namespace": sorted(namespaces), "shape": [_SHAPE]}
    unnamed = {key: [] for key in ("since", "until", "selector", "toleration", "flavor", "resource", "code")}
    names = known | unnamed | {"fit": [_SHAPE], "queues name": queues, "changes name": [*jobs, *queues]}
    if few:
        own = [each for each in snapshot.all(LocalQueue) if each.namespace in namespaces]
        queue = [each.ref for each in own[:1]] or queues[:1]
        names |= {"queue": queue, "queues name": queue, "node": nodes[:1], "namespace": [], "state": ["running"]}
        names |= {"jobs queue": [], "jobs node": [], "quota queue": [], "type": []}
    return names


def routes():
    """Those of the API that read a cluster."""
    return {command: kind for command, kind in QUESTIONS.items() if Where in parameter_groups(kind)}


def questions(names):
    """Each route of the API with what it requires, and then with each other parameter in turn."""
    anything = [value for key in ("name", "queue", "node", "namespace") for value in names[key]]
    for command, kind in routes().items():
        values = {}
        for field in parameters_of(kind):
            otherwise = [True] if field.is_flag else field.choices or anything
            found = names.get(f"{command} {field.key}", names.get(field.key, otherwise))
            values[field] = [(each,) for each in found] if field.repeatable else found
        required = {field.name: values[field] for field in values if field.required}
        needed = [dict(zip(required, each, strict=True)) for each in product(*required.values())]
        yield from ((command, given) for given in needed)
        for given, field in product(needed[:1], values):
            yield from ((command, given | {field.name: each}) for each in values[field] if not field.required)


def quota_cut(report):
    """Manifests that stop every ClusterQueue and close every Volcano queue, which touches every team's jobs."""
    changes = ((ClusterQueue, {"stopPolicy": "HoldAndDrain"}), (VolcanoQueue, {"capability": {"cpu": "1m"}}))
    queues = [(to_builtins(each), change) for kind, change in changes for each in report.snapshot.all(kind)]
    items = [
        {key: raw[key] for key in ("apiVersion", "kind", "metadata")}
        | {"spec": {key: value for key, value in raw.get("spec", {}).items() if key != "namespaceSelector"} | change}
        for raw, change in queues
    ]
    for item in items:
        if item["kind"] == "ClusterQueue":
            item["spec"]["namespaceSelector"] = {}
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": items}).encode()


def answer_of(source, command, given):
    """Returns whether the question was answered, and its JSON or its error. `source` is a Served."""
    kind = QUESTIONS[command]
    types = {field.name: field.type for field in parameters_of(kind)}
    given = {name: msgspec.convert(value, types[name]) for name, value in given.items()}
    if kind is WhatIf:
        given["manifests"] = manifests_in(quota_cut(source.report()), "the cut")
    try:
        return True, unpacked(to_json(kind(**given).put(source)))
    except (QueryError, HistoryError) as error:
        return False, str(error)


def unpacked(text):
    """The text, followed by what its what-if links and its downloads hold."""
    inside = [b64decode(data) for data in _DOWNLOAD.findall(text)]
    inside = [zlib.decompress(each, wbits=31) if each.startswith(b"\x1f\x8b") else each for each in inside]
    for token in dict.fromkeys(_TOKEN.findall(text)):
        with suppress(zlib.error, ValueError):
            inside.append(zlib.decompress(urlsafe_b64decode(token + "==")))
    return "\n".join([text, *(each.decode(errors="replace") for each in inside)])


class Browser:
    """Opens addresses in the shell as one viewer, with every download button pressed."""

    def __init__(self, report, history, scope):
        state = ServiceState(report, 1, False, None, False, (), "")
        self._clusters = Clusters({"": SimpleNamespace(history=history, state=lambda: state)})
        self._scope = scope

    def open(self, address):
        """Returns all that the browser is sent, and the addresses to which its links and choices lead."""

        def script(clusters):
            from dashboard.ui.shell import run_shell

            run_shell(clusters)

        page, params = _parts(address)
        app = AppTest.from_function(script, args=(self._clusters,), default_timeout=120)
        app._page_hash = calc_hash(page)
        app.session_state["viewer"] = Viewer(scope=self._scope)
        for key, value in params:
            app.query_params.setdefault(key, []).append(value)
        button = st.button
        with (
            patch.object(BidiComponentManager, "discover_and_register_components"),
            patch.object(apart, "pool", lambda: SimpleNamespace(submit=_done_at_once)),
            patch.object(st, "button", lambda *a, **k: button(*a, **k) or k.get("key", "").startswith("download ")),
            patch("secrets.token_hex", lambda size: "0"),
        ):
            app.run()
        assert not app.exception, "\n".join([address, app.exception[0].message, *app.exception[0].stack_trace])
        protos = [node.proto for node in app._tree if getattr(node, "proto", None) is not None]
        text = "\n".join(each for proto in protos for each in _strings(proto))
        links = [html.unescape(href) for href in re.findall(r'<a [^>]*href="(\./[^"]*|\?[^"]*)"', text)]
        onward = [f"./{page}{link}" if link.startswith("?") else link for link in links]
        for proto in protos:
            if key := getattr(proto, "query_param_key", ""):
                options = [getattr(each, "content", each) for each in getattr(proto, "options", ["zq"])]
                onward += [
                    f"./{page}?{urlencode([*params, (key, option)])}" for option in options if key not in dict(params)
                ]
        return unpacked(text), onward

    def crawl(self, *starts):
        """Yields each address with its text: every page, and then one of each kind that they lead to."""
        pages = sorted(f"./{path.stem}" for path in (shell.SHIPPED / "pages").glob("*.py"))
        waiting, kinds = deque([*starts, *pages]), set()
        while waiting:
            address = waiting.popleft()
            if _kind_of(address) in kinds or _THE_SAME_FOR_ALL.search(address):
                continue
            kinds.add(_kind_of(address))
            text, onward = self.open(address)
            waiting += onward
            yield address, text


def _done_at_once(work, **options):
    """Stands in for the workers, since a fork for each page would take longer than the page."""
    value = work()
    return SimpleNamespace(wait=lambda seconds: True, cancel=lambda: None, result=lambda: value)


def _parts(address):
    parts = urlsplit(address)
    return parts.path.removeprefix("./") or "overview", parse_qsl(parts.query)


def _kind_of(address):
    """Addresses of one kind draw the same view of different objects. Filters that are combined draw nothing new."""
    page, params = _parts(address)
    params = [(key, value) for key, value in params if key != "at"] or params
    key, value = params[-1] if params else ("", "")
    return page, key, value if key in ("view", "kind", "map") else value.partition("/")[0] if key == "ref" else ""


def _strings(message):
    for field, value in message.ListFields():
        for each in value if field.is_repeated else [value]:
            if isinstance(each, str | bytes):
                yield each if isinstance(each, str) else each.decode(errors="replace")
            elif hasattr(each, "ListFields"):
                yield from _strings(each)
