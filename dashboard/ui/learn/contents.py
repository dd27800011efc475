"""The list of lessons and worked cases."""

from dashboard.ui.addresses import url
from dashboard.ui.learn import what_changed
from dashboard.ui.learn.incidents import INCIDENTS
from dashboard.ui.learn.my_cohort import MY_COHORT
from dashboard.ui.markup import Html, show, tag
from dashboard.ui.widgets import heading
from dashboard.whatif.lessons import EXERCISES


def contents_view(missing: str) -> None:
    """`missing` is what the URL asked for, if there is no such lesson or case."""
    lessons = [
        _entry(f"{place}. {exercise.title}", exercise.teaser, lesson=lesson)
        for place, (lesson, exercise) in enumerate(EXERCISES.items(), 1)
    ]
    own = "Predict what one of your own queues can get, see the sum, and move its limits. Nothing is changed."
    show(
        heading("Learn", "Predict, then see what the engine says. About a minute each.", level=1),
        tag("p", f"There is no lesson or case named {missing}.") if missing else None,
        tag("div.tiles.lessons", lessons),
        heading("An incident with its history"),
        _entry(what_changed.TITLE, what_changed.TEASER, lesson=what_changed.WHAT_CHANGED),
        heading("Your cluster"),
        _entry("Explain my cohort", own, lesson=MY_COHORT),
        heading("Real incidents", "from public bug trackers, reproduced and recorded"),
        tag("div.tiles", [_entry(incident.question, "", case=name) for name, incident in INCIDENTS.items()]),
    )


def _entry(title: str, teaser: str, **view: str) -> Html:
    return tag("a.link.card.entry", tag("b", title), teaser and tag("span.muted", teaser), href=url("learn", **view))
