"""Reads the tree figure of the Quotas and Learn pages back, as a viewer sees it."""

import html
import re
from xml.etree import ElementTree

from tests.support.kueue import cluster_queue, cohort, holder, kueue_cluster
from tests.support.pages import html_of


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


def plain(text):
    return html.unescape(re.sub(r"<[^>]+>", "", text))


def lines_of(app):
    """By name, from the top: each column's text."""
    return {
        name: {cell.get("data-column"): text for cell in row[2:] if (text := "".join(cell.itertext()))}
        for name, row in _rows(app).items()
    }


def bar_of(app, name):
    """The label of each part of that line's bar."""
    return {part.get("title").partition(":")[0]: part.text for part in _rows(app)[name][1].iter("span")}


def figure_links(app):
    return [link.get("href") for row in _rows(app).values() for link in row.iter("a")]


def _rows(app):
    (table,) = re.findall(r'<div class="ql-tree">(<table>.*?</table>)', html_of(app), re.DOTALL)
    return {"".join(row[0].itertext()): row for row in ElementTree.fromstring(table).find("tbody")}
