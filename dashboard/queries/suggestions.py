"""Changes worth trying on one quota, as links to the What-if page."""

from collections.abc import Iterable

from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue.holders import member_at
from dashboard.diagnosis.schedulers.volcano.state import tree_of
from dashboard.queries.cohorts import Pair
from dashboard.queries.scope import Scope
from dashboard.queries.shares import share_of
from dashboard.whatif.link import to_token
from dashboard.whatif.suggestions import Suggestion, quota_changes, share_changes


def quota_suggestions(report: Report, scope: Scope, ref: str, pair: Pair) -> dict[str, str]:
    """The `edit` parameter of each, by the words that follow `What if we`."""
    member = member_at(report.index, ref)
    return _as_tokens(quota_changes(report.index, member, pair) if member else ())


def share_suggestions(report: Report, scope: Scope, queue: str, resource: str) -> dict[str, str]:
    """As `quota_suggestions`, for a Volcano queue."""
    return _as_tokens(share_changes(tree_of(report.index), share_of(report.index, queue, resource)))


def _as_tokens(suggestions: Iterable[Suggestion]) -> dict[str, str]:
    return {each.label: to_token(each.edit) for each in suggestions}
