"""Runs the shell on several clusters whose state a test sets, with no server or browser."""

import json
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash

from dashboard.diagnosis.report import analyse
from dashboard.history.finding import no_history
from dashboard.model.snapshot import Origin, Source
from dashboard.service import Clusters, ServiceState

DOWN = ServiceState(None, 0, True, None, False, ("Cannot reach the API server.",), "Connecting")


def live_state(name, snapshot):
    report = analyse(replace(snapshot, source=Source(Origin.CLUSTER, name, context=name)))
    return ServiceState(report, 1, True, timedelta(), False, (), "")


def clusters_of(**states):
    return Clusters({name: SimpleNamespace(history=no_history, state=lambda s=s: s) for name, s in states.items()})


def open_in_shell(clusters, page, /, **params):
    def script(clusters):
        from dashboard.ui.shell import run_shell

        run_shell(clusters)

    app = AppTest.from_function(script, args=(clusters,), default_timeout=120)
    app._page_hash = calc_hash(page)  # `switch_page` takes only the files beside a script
    app.query_params.update(params)
    with patch.object(BidiComponentManager, "discover_and_register_components"):
        app.run()
    assert not app.exception, "\n".join([app.exception[0].message, *app.exception[0].stack_trace])
    return app


def merged_kubeconfig(path, **kubeconfigs):
    """One file with a context for each, named by its keyword. They come from `write_kubeconfig`."""
    merged = {"apiVersion": "v1", "kind": "Config", "clusters": [], "contexts": [], "users": []}
    for name, own in kubeconfigs.items():
        config = json.loads(Path(own).read_text(encoding="utf-8"))
        merged["clusters"].append(config["clusters"][0] | {"name": name})
        merged["users"].append(config["users"][0] | {"name": name})
        merged["contexts"].append({"name": name, "context": {"cluster": name, "user": name}})
    Path(path).write_text(json.dumps(merged), encoding="utf-8")
    return str(path)
