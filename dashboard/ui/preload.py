"""Loads what the pages need before the first viewer comes. Beside a running analysis, that would take seconds.

Each worker would also load anew whatever the server had not.
"""

import importlib
import pkgutil

import plotly.graph_objects as go
import plotly.io

import dashboard.queries
import dashboard.ui


def preload() -> None:
    for package in (dashboard.queries, dashboard.ui):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    # Plotly loads each part at its first use.
    traces = [go.Bar(marker={}), go.Scatter(textfont={}), go.Heatmap(colorbar={})]
    plotly.io.to_json(go.Figure(traces, {"xaxis": {}, "yaxis": {}, "margin": {}, "annotations": [{}]}))
