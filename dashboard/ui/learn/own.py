"""Explain my cohort: a prediction and sliders, as in a lesson, on one queue of the viewer's own cluster."""

from collections.abc import Iterator

import streamlit as st

from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue.derivation import derivations
from dashboard.diagnosis.schedulers.kueue.quotas import QueueQuota
from dashboard.model.kueue import ClusterQueue
from dashboard.model.quantity import format_quantity
from dashboard.model.spelling import did_you_mean
from dashboard.model.words import human, number, printable
from dashboard.quota.kueue.tree import Pair
from dashboard.ui.glossary import explained
from dashboard.ui.learn.predict import has_guessed, prediction, reset_link
from dashboard.ui.links import link
from dashboard.ui.markup import Content, Html, joined, show, tag
from dashboard.ui.meanings import NOTICE
from dashboard.ui.quotas.forest import MOST_LINES, Forest, forest_of, lineage, telling_pair, with_ancestors
from dashboard.ui.quotas.kueue import chosen_pair
from dashboard.ui.quotas.member import guarantee
from dashboard.ui.quotas.parts import settled, small_print
from dashboard.ui.quotas.tree import address, cohort_tree
from dashboard.ui.text import literal
from dashboard.ui.widgets import banner, card, heading, not_checked, nothing, why_none
from dashboard.whatif.edit import Edit
from dashboard.whatif.lessons.own import Knob, guesses, knobs, turned, with_same_jobs
from dashboard.whatif.link import to_token

MY_COHORT = "my-cohort"


def own_view(report: Report) -> None:
    show(heading("Explain my cohort", link("← All lessons", "learn"), level=1))
    forest = forest_of(report.index)
    names = sorted({row.cluster_queue for row in report.kueue.queues})
    name = st.query_params.get("queue", "")
    if not names:
        show(nothing("No ClusterQueue with quota to explain", *why_none(report.snapshot, ClusterQueue)))
        return
    if name and name not in names:
        show(tag("p", f"No ClusterQueue named {name} has quota in what was read.{did_you_mean(name, names)}"))
    if name not in names:
        name = settled(MY_COHORT, names, lambda: _telling_queue(report))
    ref = f"ClusterQueue/{name}"
    pair = chosen_pair(report, forest.pairs(ref), ref)
    row = _row(report, ref, pair)
    view = {"lesson": MY_COHORT, "queue": name, **pair._asdict()}
    left, right = st.columns((7, 13), gap="medium")
    with left:
        _choosers(names, name, forest.pairs(ref), pair)
    with right:
        choices = {value: number(pair.resource, value) for value in guesses(report, row)}
        show(prediction(f"If all other work ended, how much could {name} get?", choices, row.ceiling, **view))
        if not has_guessed():
            cohort_tree(report, pair, _shown(forest, pair, ref), ref, linked=False, columns=("Nominal", "Used"))
            return
    with left:
        edit = turned(report, pair, [(knob, _slider(knob, pair)) for knob in knobs(report, row)])
        what_if = link("See which jobs would start →", "whatif", edit=to_token(edit))
        show(
            tag(
                "p.small",
                joined([what_if, reset_link(**view)]) if edit else "The sliders change nothing in the cluster.",
            )
        )
    with right:
        _result(with_same_jobs(report, edit), row, edit)
    show(small_print(report.kueue.notes), not_checked(report.kueue.unchecked))


def _telling_queue(report: Report) -> str:
    forest = forest_of(report.index)
    pair = telling_pair(report, [pair for pair in forest.pairs() if forest.queues(pair)])
    return (forest.borrowers(pair) or forest.queues(pair))[0].cluster_queue


def _row(report: Report, ref: str, pair: Pair) -> QueueQuota:
    (row,) = forest_of(report.index).queues(pair, ref)
    return row


def _choosers(names: list[str], name: str, pairs: list[Pair], pair: Pair) -> None:
    """Not bound to the URL, since another queue or quota must also drop the guess and the sliders."""
    queue = st.selectbox("Queue", names, names.index(name), printable)
    chosen = st.selectbox(
        "Quota", pairs, pairs.index(pair), lambda each: printable(f"{each.resource} on {each.flavor}")
    )
    if (queue, chosen) != (name, pair):
        st.query_params.from_dict({"lesson": MY_COHORT, "queue": queue, **(chosen._asdict() if queue == name else {})})
        st.rerun()


def _slider(knob: Knob, pair: Pair) -> int | None:
    by_label = {"unset" if value is None else format_quantity(pair.resource, value): value for value in knob.options}
    start = next(label for label, value in by_label.items() if value == knob.now)
    label = f"{knob.field} of {knob.holder.KIND} {literal(knob.holder.name)}"
    # With the present value in the key, a change in the cluster moves the slider instead of counting as an edit.
    key = "/".join((knob.holder.ref, knob.field, start))
    return by_label[st.select_slider(label, list(by_label), start, key=key, bind="query-params")]


def _result(report: Report, before: QueueQuota, edit: Edit) -> None:
    forest, pair = forest_of(report.index), Pair(before.flavor, before.resource)
    ref = f"ClusterQueue/{before.cluster_queue}"
    row = _row(report, ref, pair)
    now, ever = (number(pair.resource, amount) for amount in (before.available, before.ceiling))
    headline = (
        f"{row.cluster_queue} can get {human(pair.resource, row.available)} more now, "
        f"and {number(pair.resource, row.ceiling)} in all at most"
    )
    show(banner(NOTICE, headline, f"As the cluster is set today: {now} now, and {ever} at most." if edit else None))
    cohort_tree(report, pair, _shown(forest, pair, ref), ref, linked=False)
    steps = tag("ol.steps", [tag("li", step) for step in _steps(report, ref, pair)])
    onwards = tag("a.link.small", "Open it on the Quotas page →", href=address(ref, pair))
    show(card(tag("b", "Step by step, from the queue up"), steps, guarantee(forest.entries[ref], row), onwards))


def _shown(forest: Forest, pair: Pair, ref: str) -> list[str]:
    """Its whole tree; or of a large one, itself and the largest queues."""
    root = forest.root(ref).ref
    if len(refs := forest.below(pair, root)) <= MOST_LINES // 2:
        return refs
    largest = sorted(forest.queues(pair, root), key=lambda row: -row.nominal)[:4]
    return with_ancestors(forest.parents, refs, [ref, *(f"ClusterQueue/{row.cluster_queue}" for row in largest)])


def _steps(report: Report, ref: str, pair: Pair) -> Iterator[Content]:
    forest = forest_of(report.index)
    for each in lineage(forest.parents, ref):
        entry, row = forest.entries[each], forest.rows[pair].get(each)
        if isinstance(row, QueueQuota):
            yield explained(f"{entry.name} has a nominal quota of {human(pair.resource, row.nominal)}.")
        elif row:
            yield explained(f"Cohort {entry.name} holds {derivations(report.index, each, *pair)[0].sentence}")
        if row and row.borrowing_limit is not None:
            limit = number(pair.resource, row.borrowing_limit)
            yield explained(f"The borrowingLimit of {entry.name} lets it use at most {limit} more than that.")
    ceiling, available, *_ = derivations(report.index, ref, *pair)
    yield _conclusion("At most: ", ceiling.sentence)
    yield _conclusion("Now: ", available.sentence)


def _conclusion(title: str, sentence: str) -> Html:
    return tag("span", tag("b", title), explained(sentence))
