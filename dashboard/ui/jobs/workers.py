"""What MultiKueue's workers make of a job, where this server also shows the clusters of their names."""

from contextlib import suppress
from functools import partial

from dashboard.model.sentence import Mention, say
from dashboard.model.words import listed
from dashboard.queries import gate
from dashboard.queries.errors import NotFound
from dashboard.queries.verdicts import WorkerView
from dashboard.queries.workers import job_on_workers
from dashboard.ui.addresses import links_into
from dashboard.ui.glossary import explained
from dashboard.ui.links import link
from dashboard.ui.markup import Html, joined, tag
from dashboard.ui.palette import GOOD, OUTLOOKS
from dashboard.ui.viewer import current_report, current_scope, viewer
from dashboard.ui.widgets import badge, card, section, timestamp


def worker_section(job: str) -> None:
    """A dump or a past moment is not set beside the workers as they are now."""
    cards: list[Html] = []
    for name, service in viewer().clusters.items() if viewer().follows_service else ():
        report, rights = service.state().report, viewer().scope_in(name)
        if name == viewer().cluster or report is None or rights is None:
            continue
        scope, query = current_scope() & rights, partial(job_on_workers, workers={name: report})
        # The job is not found where the viewer has no right to its namespace in that cluster.
        with suppress(NotFound):
            found = gate.ask(query, current_report(), scope, job)
            with links_into(name, report, scope):
                cards += map(_card, found)
    if cards:
        section("On its workers", "from each one's own objects", cards)


def _card(worker: WorkerView) -> Html:
    meaning, cause = OUTLOOKS[worker.outlook] if worker.outlook else GOOD, worker.cause
    top = tag(
        "div.row",
        tag("b", worker.cluster),
        badge(meaning, meaning.label if cause else "Not pending"),
        tag("span.end.small.muted", "as of ", timestamp(worker.taken_at)),
    )
    blockers = [Mention(each.ref, each.title) for each in cause.blocker_details] if cause else []
    details = [
        *([say("In its way there: ", listed(blockers), ".")] if blockers else ()),
        *(say("Then: ", later.summary) for later in worker.also),
    ]
    onwards = link("Evidence and fixes there →" if cause else "The job there →", "job", ref=worker.ref or "")
    return card(
        top,
        tag("p", explained(worker.summary)),
        [tag("p.small", explained(each)) for each in details],
        tag("p.small", joined([tag("code", cause.code) if cause else None, worker.ref and onwards])),
        meaning=meaning,
    )
