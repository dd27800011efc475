"""One lesson: the cluster, a prediction, then the engine's answer under the viewer's sliders."""

from collections.abc import Callable, Mapping

import streamlit as st

from dashboard.queries.derivations import quota_lines
from dashboard.queries.engine import Lesson, Report
from dashboard.queries.flavors import flavors
from dashboard.queries.nodes import fleet
from dashboard.queries.racks import topologies
from dashboard.queries.scope import WHOLE_CLUSTER
from dashboard.queries.shares import share_lines
from dashboard.ui.glossary import explained
from dashboard.ui.learn.incidents import INCIDENTS
from dashboard.ui.learn.predict import has_guessed, prediction, reset_link
from dashboard.ui.links import link
from dashboard.ui.markup import Content, Html, joined, prose, show, tag
from dashboard.ui.numa.gauges import node_gauge
from dashboard.ui.numa.node import zone_grid
from dashboard.ui.palette import NOTICE
from dashboard.ui.quotas.hardware import hardware_of
from dashboard.ui.quotas.member import cohort_sum
from dashboard.ui.quotas.tree import cohort_tree
from dashboard.ui.quotas.volcano import share_tree
from dashboard.ui.racks import rack_drawing
from dashboard.ui.widgets import banner, card, heading, nothing
from dashboard.whatif.lessons import EXERCISES
from dashboard.whatif.lessons.builders import CPUS, GPU, GPUS
from dashboard.whatif.lessons.devices import DRIVER
from dashboard.whatif.lessons.exercise import Dial, Setting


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
        show(banner(NOTICE, result.headline, *(tag("span.small", explained(str(why))) for why in result.why)))
        show(_FIGURES[lesson](result.report))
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


def _sum_and_tree(report: Report) -> Content:
    lines = quota_lines(report, WHOLE_CLUSTER, CPUS)
    return cohort_sum(lines[0]), cohort_tree(lines, linked=False)


def _gpu_tree(report: Report) -> Content:
    return cohort_tree(quota_lines(report, WHOLE_CLUSTER, GPUS), linked=False)


def _nodes(report: Report, resource: str = GPU) -> Content:
    nodes = sorted(fleet(report, WHOLE_CLUSTER).nodes, key=lambda node: node.node)
    return tag("div.tiles", [card(tag("b", node.node), node_gauge(node, resource)) for node in nodes])


def _quota_and_nodes(report: Report) -> Content:
    return hardware_of(flavors(report, WHOLE_CLUSTER)[GPUS.flavor]), _nodes(report)


_FIGURES: Mapping[Lesson, Callable[[Report], Content]] = {
    Lesson.COHORT_QUOTA_ADDS: _sum_and_tree,
    Lesson.LIMITS: _gpu_tree,
    Lesson.NESTED_COHORTS: _gpu_tree,
    Lesson.RECLAIM: _gpu_tree,
    Lesson.QUOTA_IS_NOT_HARDWARE: _quota_and_nodes,
    Lesson.FRAGMENTATION: _nodes,
    Lesson.NUMA_ZONE: lambda report: map(zone_grid, fleet(report, WHOLE_CLUSTER).nodes),
    Lesson.CLAIMED_DEVICES: lambda report: _nodes(report, DRIVER),
    Lesson.AUTOSCALING: _quota_and_nodes,
    Lesson.RACKS: lambda report: map(rack_drawing, topologies(report, WHOLE_CLUSTER)),
    Lesson.VOLCANO_SHARES: lambda report: share_tree(share_lines(report, WHOLE_CLUSTER, "cpu"), linked=False),
}
