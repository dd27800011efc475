"""Problems in the configuration, the most severe first."""

from collections import Counter

import streamlit as st

from dashboard.model.kueue import ClusterQueue
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.volcano import VolcanoQueue
from dashboard.model.words import plural
from dashboard.queries.explain import code_view
from dashboard.queries.findings import check
from dashboard.ui.filters import choose_many, matching, paged, search_box
from dashboard.ui.findings import finding_cards
from dashboard.ui.markup import joined, show
from dashboard.ui.palette import SEVERITIES
from dashboard.ui.viewer import ask, current_report
from dashboard.ui.widgets import badge, heading, not_checked, nothing, why_none

answer = ask(check)
found = answer.findings
counts = Counter(finding.severity for finding in found)
tally = [
    badge(meaning, plural(counts[severity], severity)) for severity, meaning in SEVERITIES.items() if counts[severity]
]
show(heading("Findings", joined(tally, " "), level=1))

if found:
    with st.container(horizontal=True):
        query = search_box("Object or words")
        severities = choose_many("Severity", "severity", counts)
        codes = choose_many("Code", "code", (finding.code for finding in found))
    chosen = [
        finding
        for finding in found
        if (not severities or finding.severity in severities)
        and (not codes or finding.code in codes)
        and matching(
            query,
            finding.ref,
            finding.code,
            code_view(finding.code).title.replace("`", ""),
            finding.summary,
            *finding.evidence,
        )
    ]
    cards = st.container()
    shown = paged(chosen, 40)
    with cards:
        show(finding_cards(shown) or nothing("No finding matches these filters"))
else:
    absent = why_none(current_report().snapshot, ClusterQueue, VolcanoQueue, NodeResourceTopology)
    show(nothing("No findings", "No check that could be made found a problem in the configuration.", *absent))
show(not_checked(answer.source.unchecked))
