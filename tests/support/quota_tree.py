"""Reads the tree figure of the Quotas and Learn pages back, as a viewer sees it."""

import html
import json
import re
from collections import defaultdict

from tests.support.kueue import cluster_queue, cohort, holder, kueue_cluster


def nested_cluster(*more):
    """company > research (2 of its own, may borrow 3) > vision 4 (runs 9), speech 4 (may lend 1); company > ads 10."""
    return kueue_cluster(
        cohort("research", 2, "company", borrow=3),
        cluster_queue("vision", 4, "research"),
        cluster_queue("speech", 4, "research", lend=1),
        cluster_queue("ads", 10, "company"),
        holder("big", "vision", 9),
        *more,
    )


def figure_of(app):
    (chart,) = app.get("plotly_chart")
    return json.loads(chart.proto.spec)


def plain(text):
    return html.unescape(re.sub(r"<[^>]+>", "", text))


def lines_of(app):
    """By name, from the top: each column's text."""
    texts = [each for each in figure_of(app)["layout"]["annotations"] if each["xref"] == "paper"]
    columns = {each["xshift"]: each["text"] for each in texts if "yshift" in each}
    names, cells = {}, defaultdict(dict)
    for each in texts:
        if each["x"] == 0:
            names[each["y"]] = plain(each["text"])
        elif "yshift" not in each:
            cells[each["y"]][columns[each["xshift"]]] = plain(each["text"])
    return {name: cells[y] for y, name in names.items()}


def bar_of(app, name):
    """The label of each part of that line's bar."""
    y = list(lines_of(app)).index(name)
    return {bar["name"]: bar["text"][y] for bar in figure_of(app)["data"] if bar["type"] == "bar" and bar["x"][y]}


def figure_links(app):
    return re.findall(r'<a href="([^"]*)"', " ".join(each["text"] for each in figure_of(app)["layout"]["annotations"]))
