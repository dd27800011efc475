"""A lesson on the recorded incident: four changes in one minute, of which one did the harm."""

from datetime import timedelta

from dashboard.history.records import SETTING_CHANGES
from dashboard.history.times import time_text
from dashboard.model.words import plural
from dashboard.queries.changes import Filters, changes, timeline
from dashboard.queries.scope import WHOLE_CLUSTER
from dashboard.queries.suspects import job_suspects
from dashboard.queries.why import why
from dashboard.ui.history.changes import clock
from dashboard.ui.history.figures import timeline_figure
from dashboard.ui.history.travel import INCIDENT, incident_history, incident_report
from dashboard.ui.learn.predict import has_guessed, prediction
from dashboard.ui.links import link
from dashboard.ui.markup import show, tag
from dashboard.ui.palette import WARNING
from dashboard.ui.widgets import card, chart, heading

WHAT_CHANGED = "what-changed"
TITLE = "Which change did it?"
TEASER = "Jobs pile up after four changes in one minute. Find the one that did the harm, and prove it."


def what_changed_view() -> None:
    """Its objects are not the viewer's, so its sentences are plain strings, which link nowhere."""
    report, history = incident_report(), incident_history()
    stuck = why(report, WHOLE_CLUSTER).jobs
    edits = changes(history, WHOLE_CLUSTER, Filters(types=SETTING_CHANGES)).changes
    found = job_suspects(report, WHOLE_CLUSTER, incident_history, stuck[0].ref)
    suspect = found.suspects[0]
    show(
        heading(TITLE, link("← All lessons", "learn"), level=1),
        tag(
            "p",
            f"You are paged: {plural(len(stuck), 'job')} in queue {stuck[0].queue} will not start. ",
            "A verdict says what holds a job now. History says what changed, and when the waits began to grow.",
            tag("span.muted", " This is a recording of real controllers, not your cluster."),
        ),
    )
    figure, height = timeline_figure(timeline(history, WHOLE_CLUSTER, Filters(types=SETTING_CHANGES)))
    chart(figure, "incident", "The four changes above the number of waiting jobs", height)
    answer = next(n for n, edit in enumerate(edits, 1) if (edit.at, edit.ref) == (suspect.at, suspect.ref))
    choices = {number: f"Change {number}" for number in range(1, len(edits) + 1)}
    show(
        tag("ol", [tag("li", clock(edit.at, edit.at), " ", "".join(edit.summary)) for edit in edits]),
        prediction("Which change made the jobs wait?", choices, answer, lesson=WHAT_CHANGED),
    )
    if not has_guessed():
        return
    before = time_text(suspect.at - timedelta(microseconds=1))
    steps = (
        link("The queue just before the cut", "queues", ref=suspect.ref, demo=INCIDENT, at=before),
        link("Every change, on the time line", "changes", demo=INCIDENT, at=""),
        link(
            "A stuck job, with its suspect and the undoing as a checked fix",
            "job",
            ref=stuck[0].ref,
            demo=INCIDENT,
            at="",
        ),
        link("What it did to use and waits", "usage", demo=INCIDENT, at=""),
    )
    show(
        card(tag("b", "".join(suspect.blame)), tag("p", "".join(stuck[0].cause.summary)), meaning=WARNING),
        tag(
            "p",
            "Nearness in time proves nothing: the latest change was harmless, and so was another to the same queue. ",
            "queuelens undoes each change in a copy of the cluster and diagnoses again. ",
            f"Only change {answer} makes a difference.",
        ),
        heading("Walk through the recording"),
        tag("ol", [tag("li", step) for step in steps]),
    )
