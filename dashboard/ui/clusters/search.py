"""One search in every cluster."""

from dashboard.model.words import listed, plural
from dashboard.queries.search import search
from dashboard.ui.addresses import links_into
from dashboard.ui.clusters.asking import ask_each, redraw_for_the_late
from dashboard.ui.clusters.condition import gap_of
from dashboard.ui.markup import show, tag
from dashboard.ui.search import SEARCHED, match_table
from dashboard.ui.viewer import viewer
from dashboard.ui.widgets import badge, heading, not_checked, nothing, section

_MOST_NAMED = 10


def search_every_cluster(text: str) -> None:
    """This viewer's own cluster comes first. One that could not be searched is named, as the job may be there."""
    replies = sorted(ask_each(search, text), key=lambda reply: reply.cluster != viewer().cluster)
    count = sum(reply.answer.count for reply in replies if reply.answer)
    show(heading("Search", f"{plural(count, 'match', 'matches')} for {text}", level=1))
    for reply in replies:
        found, gap, report = reply.answer, gap_of(reply), reply.state.report
        note = tag("p", badge(gap[0].value), " ", gap[1]) if gap else None
        if found and found.matches and report and reply.scope:
            with links_into(reply.cluster, report, reply.scope):
                matches = match_table(found), not_checked(found.source.unchecked)
                section(reply.cluster, plural(found.count, "match", "matches"), note, matches)
    empty = [reply for reply in replies if reply.answer and not reply.answer.matches]
    where = listed([reply.cluster for reply in empty], _MOST_NAMED)
    if empty and count:
        show(tag("p.muted", f"Nothing has that name in {where}."))
    elif empty:
        suggestion = next((each.answer.suggestion for each in empty if each.answer and each.answer.suggestion), "")
        show(nothing(f"Nothing is named {text} in {where}", suggestion, SEARCHED))
    for reply in replies:
        found, gap = reply.answer, gap_of(reply)
        if found is None or (not found.matches and (gap or found.source.unchecked)):
            note = tag("p", badge(gap[0].value), " ", gap[1]) if gap else None
            unchecked = not_checked(found.source.unchecked) if found else None
            section(reply.cluster, "may have it all the same" if found else "not searched", note, unchecked)
    redraw_for_the_late(replies)
