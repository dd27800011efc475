"""What MultiKueue's workers make of a job. Their names are not linked, because they belong to other clusters."""

from collections.abc import Sequence

from dashboard.model.words import listed
from dashboard.queries.verdicts import WorkerView
from dashboard.ui.markup import Html, tag
from dashboard.ui.palette import GOOD, OUTLOOKS
from dashboard.ui.widgets import badge, card, section, timestamp


def worker_section(workers: Sequence[WorkerView]) -> None:
    if workers:
        section("On its workers", "from each one's own objects", map(_card, workers))


def _card(worker: WorkerView) -> Html:
    meaning, cause = OUTLOOKS[worker.outlook] if worker.outlook else GOOD, worker.cause
    top = tag(
        "div.row",
        tag("b", worker.cluster),
        badge(meaning, meaning.label if cause else "Not pending"),
        tag("span.end.small.muted", "as of ", timestamp(worker.taken_at)),
    )
    blockers = [each.title for each in cause.blocker_details] if cause else []
    details = [
        *(cause.notes if cause else ()),
        *([f"In its way there: {listed(blockers)}."] if blockers else ()),
        *(f"Then: {later.summary}" for later in worker.also),
    ]
    return card(
        top,
        tag("p", str(worker.summary)),
        tag("ul.small", [tag("li", str(each)) for each in details]) if details else None,
        tag("code", cause.code) if cause else None,
        meaning=meaning,
    )
