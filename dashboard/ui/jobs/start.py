"""When a pending job will start, on its page."""

from dashboard.queries.job import JobAnswer
from dashboard.queries.start_view import Basis, StartView
from dashboard.ui.glossary import explained
from dashboard.ui.jobs.searches import latest_start
from dashboard.ui.markup import tag
from dashboard.ui.widgets import section, timestamp

_TITLE = "When it will start"
_BASES = {Basis.LIMITS: "by declared time limits", Basis.HISTORY: "a guess from earlier runs", None: None}


def start_section(answer: JobAnswer) -> StartView | None:
    """Returns what it shows, once that is known."""
    search = latest_start(answer)
    if search is None or search.value is None:
        problem = search and search.problem and f"The forecast did not finish. {search.problem}"
        section(_TITLE, None, tag("p.muted", problem or "Running the forecast…"))
        return None
    start = search.value
    aside = _BASES[start.basis] if search.is_current else f"for the data of {timestamp(search.taken_at)}"
    section(_TITLE, aside, tag("p", explained(start.summary)), start.assumes and tag("p.small.muted", start.assumes))
    return start
