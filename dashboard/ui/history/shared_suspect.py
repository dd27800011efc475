"""The Overview's lead: a change that many pending jobs suffer from. It is searched for beside the page."""

import threading

from cachetools import LRUCache

from dashboard.history.errors import HistoryError
from dashboard.history.finding import OpenHistory
from dashboard.model.snapshot import Origin
from dashboard.model.words import plural
from dashboard.queries.engine import Outlook, Report
from dashboard.queries.overview import OverviewAnswer
from dashboard.queries.scope import Scope
from dashboard.queries.suspects import SharedSuspect, shared_suspect
from dashboard.ui.apart import Search
from dashboard.ui.history.changes import moment_before
from dashboard.ui.links import job_link
from dashboard.ui.markup import Html, joined, tag
from dashboard.ui.overview import headline
from dashboard.ui.palette import STUCK, WARNING
from dashboard.ui.viewer import current_report, viewer
from dashboard.ui.widgets import banner

_searches: LRUCache[object, Search[SharedSuspect | None]] = LRUCache(64)
"""Viewers of one cluster's present share a search, and go on showing its result while the next is under way."""
_lock = threading.Lock()


def lead_banners(answer: OverviewAnswer) -> list[Html]:
    """The suspect leads. The headline's guess at who has to act goes where the suspect explains every stuck job."""
    found = _latest() if answer.pending else None
    if found is None:
        return [headline(answer.headline)]
    explains_all = found.stuck_count == answer.pending.get(Outlook.STUCK) and not answer.headline.broken
    return [_banner(found)] if explains_all else [_banner(found), headline(answer.headline)]


def _banner(found: SharedSuspect) -> Html:
    stuck = "stuck" if found.stuck_count == found.job_count else "pending"
    others = f" and {found.job_count - len(found.jobs):,} more" if found.job_count > len(found.jobs) else None
    return banner(
        STUCK if found.stuck_count else WARNING,
        f"One change is behind {plural(found.job_count, f'{stuck} job')}",
        (found.what, " ", moment_before(found.change, "Open the moment before it")),
        tag(
            "span.small",
            "Each job's page has the proof and the way to undo it: ",
            joined(map(job_link, found.jobs), ", "),
            others,
        ),
    )


def _latest() -> SharedSuspect | None:
    me, snapshot = viewer(), current_report().snapshot
    is_live = snapshot.source.origin is Origin.CLUSTER and not me.paused
    key = (
        snapshot.cluster_uid,
        snapshot.source.name,
        me.scope,
        me.dump_id,
        None if is_live else (snapshot.now, id(current_report())),
    )
    try:
        me.history()
    except HistoryError:  # the status bar says so
        return None
    with _lock:
        search = _searches.setdefault(key, Search(_search))
    found = search.latest()
    return found.value if found else None


def _search(report: Report, scope: Scope, history: OpenHistory) -> SharedSuspect | None:
    try:
        return shared_suspect(report, scope, history())
    except HistoryError:
        return None
