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
    plotly.io.to_json(go.Figure([go.Bar(), go.Scatter(), go.Heatmap()]))  # Plotly loads each part at its first use
