"""One lesson: the cluster, a prediction, then the engine's answer under the viewer's sliders."""

from collections.abc import Callable, Mapping

import streamlit as st

from dashboard.diagnosis.codes import Lesson
from dashboard.diagnosis.report import Report
from dashboard.ui.glossary import explained
from dashboard.ui.learn.incidents import INCIDENTS
from dashboard.ui.learn.predict import has_guessed, prediction, reset_link
from dashboard.ui.links import link
from dashboard.ui.markup import Content, Html, joined, prose, show, tag
from dashboard.ui.meanings import NOTICE
from dashboard.ui.numa.node import zone_grid
from dashboard.ui.numa.parts import node_gauge
from dashboard.ui.quotas.hardware import hardware_of
from dashboard.ui.quotas.member import cohort_sum
from dashboard.ui.quotas.tree import cohort_tree
from dashboard.ui.quotas.volcano import share_tree
from dashboard.ui.widgets import banner, card, heading, nothing
from dashboard.whatif.lessons import EXERCISES
from dashboard.whatif.lessons.exercise import Dial, Setting
from dashboard.whatif.lessons.stage import CPUS, GPU, GPUS


def lesson_view(lesson: Lesson) -> None:
    exercise = EXERCISES[lesson]
    order = list(EXERCISES)
    place = f"Lesson {order.index(lesson) + 1} of {len(order)}"
    show(heading(exercise.title, joined([place, link("← All lessons", "learn")]), level=1))
    left, right = st.columns((7, 13), gap="medium")
    with left:
        show(card(tag("b", "Suppose"), tag("ul", [tag("li", explained(fact)) for fact in exercise.given])))
    with right:
        choices = {choice: str(choice) for choice in exercise.choices}
        show(prediction(exercise.question, choices, exercise.result().answer, lesson=lesson))
        if not has_guessed():
            show(nothing("Make your prediction", "Then the engine that diagnoses your cluster runs this one."))
            return
    with left:
        settings = {dial.key: _control(dial) for dial in exercise.dials}
        show(tag("p.small", tag("b", "Try: "), explained(exercise.then_try)), tag("p.small", reset_link(lesson=lesson)))
    with right:
        result = exercise.result(settings)
        show(banner(NOTICE, result.headline, *(tag("span.small", explained(why)) for why in result.why)))
        _FIGURES[lesson](result.report)
        show(card(tag("p", tag("b", "The rule. "), prose(exercise.rule))), _onwards(lesson))


def _control(dial: Dial) -> Setting:
    by_label = {_label(option): option for option in dial.options}
    if isinstance(dial.start, str):
        start = dial.options.index(dial.start)
        return by_label[st.radio(dial.label, list(by_label), start, key=dial.key, bind="query-params", horizontal=True)]
    return by_label[st.select_slider(dial.label, list(by_label), _label(dial.start), key=dial.key, bind="query-params")]


def _label(setting: Setting) -> str:
    return "unset" if setting is None else str(setting)


def _onwards(lesson: Lesson) -> Html:
    later = list(EXERCISES)[list(EXERCISES).index(lesson) + 1 :]
    cases = [
        link(f"A real case: {incident.question}", "learn", case=name)
        for name, incident in INCIDENTS.items()
        if incident.lesson is lesson
    ]
    following = (EXERCISES[later[0]].title, later[0]) if later else ("Explain my cohort", "my-cohort")
    return tag("div.row.small", cases, tag("span.end", link(f"Next: {following[0]} →", "learn", lesson=following[1])))


def _sum_and_tree(report: Report) -> None:
    show([cohort_sum(report, row) for row in report.kueue.cohorts])
    cohort_tree(report, CPUS, linked=False)


def _gpu_tree(report: Report) -> None:
    cohort_tree(report, GPUS, linked=False)


def _nodes(report: Report) -> Content:
    nodes = sorted(report.numa.nodes, key=lambda node: node.name)
    return tag("div.tiles", [card(tag("b", node.name), node_gauge(node, GPU)) for node in nodes])


_FIGURES: Mapping[Lesson, Callable[[Report], None]] = {
    Lesson.COHORT_QUOTA_ADDS: _sum_and_tree,
    Lesson.LIMITS: _gpu_tree,
    Lesson.NESTED_COHORTS: _gpu_tree,
    Lesson.RECLAIM: _gpu_tree,
    Lesson.QUOTA_IS_NOT_HARDWARE: lambda report: show(hardware_of(report, GPUS.flavor), _nodes(report)),
    Lesson.FRAGMENTATION: lambda report: show(_nodes(report)),
    Lesson.NUMA_ZONE: lambda report: show(map(zone_grid, report.numa.nodes)),
    Lesson.VOLCANO_SHARES: lambda report: share_tree(report, "cpu", linked=False),
}
