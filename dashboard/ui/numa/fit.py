"""Asks for a pod's shape, and says where it would fit."""

from collections import Counter

import streamlit as st

from dashboard.model.qos import Qos
from dashboard.queries.errors import QueryError
from dashboard.queries.numa import EXAMPLE, Fit, FitView, fits
from dashboard.ui.markup import Html, joined, show
from dashboard.ui.numa.gauges import node_link
from dashboard.ui.palette import ERROR, GOOD, UNKNOWN, WARNING
from dashboard.ui.tables import Column, long_table
from dashboard.ui.viewer import ask
from dashboard.ui.widgets import badge, banner

_MEANINGS = {Fit.FITS: GOOD, Fit.UNKNOWN: UNKNOWN, Fit.REJECTED: ERROR}
_PAGE = 25


def shape_fit(node: str = "") -> None:
    """Asks about one node, or about all."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        written = st.text_input("Requests", key="fit", bind="query-params", placeholder=EXAMPLE)
        qos = st.selectbox(
            "QoS class",
            (Qos.GUARANTEED.value, Qos.BURSTABLE.value),
            key="qos",
            bind="query-params",
            help="Guaranteed: limits equal requests. Only then are whole CPUs and memory pinned; devices always are.",
        )
    if not written.strip():
        return
    try:
        found = ask(fits, written, Qos(qos), node)
    except QueryError as error:
        show(banner(ERROR, "That is not a pod's shape", str(error)))
        return
    counts = Counter(fit.answer for fit in found.nodes)
    meaning = GOOD if counts[Fit.FITS] else UNKNOWN if counts[Fit.UNKNOWN] else WARNING
    if len(found.nodes) == 1:
        show(banner(meaning, f"{found.pod}: {_words(found.nodes[0].answer)}", found.nodes[0].detail))
        return
    tally = joined(f"{_label(answer)}: {count:,}" for answer, count in counts.items())
    show(banner(meaning, found.summary, tally))
    columns: list[Column[FitView]] = [
        Column("node", "Node", lambda fit: fit.node, lambda fit: node_link(fit.node)),
        Column("answer", "Answer", lambda fit: fit.answer, _answer, lambda fit: list(Fit).index(fit.answer)),
        Column("why", "Why", lambda fit: fit.detail),
    ]
    long_table(found.nodes, columns, "fits", size=_PAGE, prefix="fit-")


def _answer(fit: FitView) -> Html:
    return badge(_MEANINGS.get(fit.answer, WARNING), _label(fit.answer))


def _words(answer: Fit) -> str:
    return "no NUMA zone" if answer is Fit.NO_ZONE else answer


def _label(answer: Fit) -> str:
    return _words(answer)[0].upper() + _words(answer)[1:]
