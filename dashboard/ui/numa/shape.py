"""Asks for a pod's shape, and says where it would fit."""

from collections import Counter
from collections.abc import Sequence

import streamlit as st

from dashboard.diagnosis.numa import wording
from dashboard.diagnosis.numa.shapes import EXAMPLE, Answer, parse_shape, where_it_fits
from dashboard.diagnosis.numa.zones import NumaNode
from dashboard.model.qos import Qos
from dashboard.model.words import plural
from dashboard.ui.filters import paged
from dashboard.ui.markup import joined, show, tag
from dashboard.ui.meanings import ERROR, GOOD, UNKNOWN, WARNING
from dashboard.ui.numa.parts import node_link
from dashboard.ui.widgets import badge, banner, table

_MEANINGS = {Answer.FITS: GOOD, Answer.UNKNOWN: UNKNOWN, Answer.REJECTED: ERROR}
_PAGE = 10


def shape_fit(nodes: Sequence[NumaNode], offered: Sequence[str]) -> None:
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
        shape = parse_shape(written, offered)
    except ValueError as error:
        show(banner(ERROR, "That is not a pod's shape", str(error)))
        return
    fits = where_it_fits(nodes, shape, Qos(qos))
    counts = Counter(fit.answer for fit in fits)
    meaning = GOOD if counts[Answer.FITS] else UNKNOWN if counts[Answer.UNKNOWN] else WARNING
    pod = f"A {qos} pod with {wording.shape(shape)}"
    if len(fits) == 1:
        show(banner(meaning, f"{pod}: {fits[0].answer}", fits[0].detail))
        return
    tally = joined(f"{answer.capitalize()}: {count:,}" for answer, count in counts.items())
    show(banner(meaning, f"{pod} fits {counts[Answer.FITS]:,} of {plural(len(fits), 'node')}", tally))
    place = st.container()
    rows = [
        (
            node_link(fit.node),
            badge(_MEANINGS.get(fit.answer, WARNING), fit.answer.capitalize()),
            tag("span", fit.detail),
        )
        for fit in paged(fits, _PAGE, key="fit-page")
    ]
    with place:
        show(table(("Node", "Answer", "Why"), rows))
