"""What a search found."""

from collections.abc import Sequence

from dashboard.queries.search import Match, SearchAnswer
from dashboard.ui.jobs.table import standing
from dashboard.ui.links import job_link, object_link
from dashboard.ui.markup import Content, prose, tag
from dashboard.ui.widgets import badge, more, table

SEARCHED = "Search finds a job, pod, queue, cohort, flavor, node or namespace by its name or a part of it."


def match_table(found: SearchAnswer) -> Content:
    rest = more(found.count - len(found.matches), "more. Give more of the name, or its kind: node/NAME.")
    return table(("Name", "Kind", "State"), map(_row, found.matches)), rest


def _row(match: Match) -> Sequence[Content]:
    if match.job is None:
        return object_link(match.ref, match.title), match.kind, None
    through = tag("div.small.muted", f"by its {match.through}") if match.through else None
    state = badge(standing(match.job)), " ", prose(match.job.cause_title or "")
    return (job_link(match), through), match.kind, state
