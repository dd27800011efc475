"""A job's fixes, to copy or to try. queuelens never applies one."""

from collections.abc import Sequence

import streamlit as st

from dashboard.model.words import printable
from dashboard.queries.verdicts import FixView, JobName
from dashboard.ui.glossary import explained
from dashboard.ui.links import job_link, link
from dashboard.ui.markup import Content, joined, show, tag
from dashboard.ui.palette import GOOD, NOTICE, UNKNOWN
from dashboard.ui.widgets import badge

_MOST_NAMED = 4


def fix_card(fix: FixView, ref: str) -> None:
    standing = badge(GOOD, "Checked") if fix.checked else badge(UNKNOWN, "Not checked")
    proof = "A replay with this change starts the job." if fix.checked else "Advice: no replay has shown that it works."
    what_if = link("Try in What-if →", "whatif", edit=fix.edit) if fix.edit else None
    with st.container(border=True):
        show(
            tag(
                "div.stack",
                tag("div", badge(NOTICE, "Ask the platform team")) if fix.request else None,
                tag("b", explained(fix.summary)),
                tag("div.row.small", standing, tag("span.muted", proof), tag("span.end", what_if)),
                _jobs("Also starts", [other for other in fix.started_jobs if other.ref != ref]),
                _jobs("Evicts", fix.evicted_jobs),
                [tag("p.small.muted", explained(note)) for note in fix.remarks],
            )
        )
        if fix.request:
            st.code(printable(fix.message), language=None, wrap_lines=True)
            return
        # Plain patches speak for themselves, unless a GitOps tool would revert them.
        if fix.diff and (fix.managed_by or not fix.patches):
            st.code(printable(fix.diff), language="diff", wrap_lines=True)
        if fix.commands:
            st.code(printable("\n".join(fix.script)), language=None, wrap_lines=True)


def _jobs(label: str, jobs: Sequence[JobName]) -> Content:
    rest = f" and {len(jobs) - _MOST_NAMED:,} more" if len(jobs) > _MOST_NAMED else None
    return (
        tag("p.small", tag("b", f"{label} "), joined(map(job_link, jobs[:_MOST_NAMED]), ", "), rest) if jobs else None
    )
