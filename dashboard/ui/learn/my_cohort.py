"""Explain my cohort: a prediction and sliders, as in a lesson, on one queue of the viewer's own cluster."""

from collections.abc import Iterator, Sequence

import streamlit as st
from msgspec.structs import replace

from dashboard.model.kueue import ClusterQueue
from dashboard.model.spelling import did_you_mean
from dashboard.model.words import number, printable
from dashboard.queries.cohorts import Forest, Pair, QuotaView, cohorts, leading_pair, lineage, with_ancestors
from dashboard.queries.derivations import QuotaLine, quota_lines
from dashboard.queries.my_cohort import Slider, guesses, lines_after, sliders
from dashboard.ui.glossary import explained
from dashboard.ui.learn.predict import has_guessed, prediction, reset_link
from dashboard.ui.links import link
from dashboard.ui.markup import Content, joined, show, tag
from dashboard.ui.palette import NOTICE
from dashboard.ui.quotas.controls import MOST_LINES, settled, small_print
from dashboard.ui.quotas.kueue import chosen_pair
from dashboard.ui.quotas.member import nominal_split
from dashboard.ui.quotas.tree import address, cohort_tree
from dashboard.ui.text import literal
from dashboard.ui.viewer import ask, current_report
from dashboard.ui.whatif.address import written
from dashboard.ui.widgets import banner, card, heading, not_checked, nothing, why_none
from dashboard.whatif.stack.changes import SetQuota

MY_COHORT = "my-cohort"


def my_cohort_view() -> None:
    show(heading("Explain my cohort", link("← All lessons", "learn"), level=1))
    kueue = ask(cohorts)
    forest = kueue.forest
    names = sorted({quota.cluster_queue for pair in forest.quotas for quota in forest.queues(pair)})
    name = st.query_params.get("queue", "")
    if not names:
        show(nothing("No ClusterQueue with quota to explain", *why_none(current_report().snapshot, ClusterQueue)))
        return
    if name and name not in names:
        show(tag("p", f"No ClusterQueue named {name} has quota in what was read.{did_you_mean(name, names)}"))
    if name not in names:
        name = settled(MY_COHORT, names, lambda: _leading_queue(forest))
    ref = f"ClusterQueue/{name}"
    pair = chosen_pair(forest.pairs(ref), ref)
    (quota,), refs = forest.queues(pair, ref), _shown(forest, pair, ref)
    view = {"lesson": MY_COHORT, "queue": name, **pair._asdict()}
    left, right = st.columns((7, 13), gap="medium")
    with left:
        _choosers(names, name, forest.pairs(ref), pair)
    with right:
        choices = {value: number(pair.resource, value) for value in ask(guesses, name, pair)}
        answer = int(quota.ceiling.units(pair.resource))
        show(prediction(f"If all other work ended, how much could {name} get?", choices, answer, **view))
        if not has_guessed():
            show(cohort_tree(ask(quota_lines, pair, refs), ref, linked=False, columns=("Nominal", "Used")))
            return
    with left:
        changes = list(filter(None, map(_moved, ask(sliders, name, pair))))
        onwards = joined([link("See which jobs would start →", "whatif", change=written(changes)), reset_link(**view)])
        show(tag("p.small", onwards if changes else "The sliders change nothing in the cluster."))
    with right:
        _result(ask(lines_after, changes, pair, refs), lineage(forest.parents, ref), quota, changed=bool(changes))
    show(small_print(kueue.notes), not_checked(kueue.unchecked))


def _leading_queue(forest: Forest) -> str:
    pair = ask(leading_pair, [pair for pair in forest.pairs() if forest.queues(pair)])
    return (forest.borrowers(pair) or forest.queues(pair))[0].cluster_queue


def _choosers(names: list[str], name: str, pairs: list[Pair], pair: Pair) -> None:
    """Not bound to the URL, since another queue or quota must also drop the guess and the sliders."""
    queue = st.selectbox("Queue", names, names.index(name), printable)
    chosen = st.selectbox(
        "Quota", pairs, pairs.index(pair), lambda each: printable(f"{each.resource} on {each.flavor}")
    )
    if (queue, chosen) != (name, pair):
        st.query_params.from_dict({"lesson": MY_COHORT, "queue": queue, **(chosen._asdict() if queue == name else {})})
        st.rerun()


def _moved(slider: Slider) -> SetQuota | None:
    """Draws the slider, and returns the change that it stands for once it is off its present value."""
    present, by_label = slider.present, {value or "unset": value for value in slider.options}
    kind, _, name = present.holder.partition("/")
    start = present.value or "unset"
    # With the present value in the key, a change in the cluster moves the slider instead of counting as an edit.
    key = "/".join((present.holder, present.field, start))
    chosen = st.select_slider(
        f"{present.field} of {kind} {literal(name)}", list(by_label), start, key=key, bind="query-params"
    )
    return None if chosen == start else replace(present, value=by_label[chosen])


def _result(lines: Sequence[QuotaLine], path: Sequence[str], before: QuotaView, *, changed: bool) -> None:
    """`path` has the refs of the queue and of the Cohorts above it."""
    by_ref, resource = {line.member.ref: line for line in lines}, before.resource
    own = by_ref[before.ref]
    quota = own.quota
    assert isinstance(quota, QuotaView)
    now, ever = quota.available.human(resource), quota.ceiling.number(resource)
    today = f"{before.available.number(resource)} now, and {before.ceiling.number(resource)} at most."
    headline = f"{quota.cluster_queue} can get {now} more now, and {ever} in all at most"
    steps = [
        *(step for ref in path if ref in by_ref for step in _steps(by_ref[ref])),
        (tag("b", "At most: "), explained(own.detail.why["ceiling"])),
        (tag("b", "Now: "), explained(own.detail.why["available"])),
    ]
    onwards = tag("a.link.small", "Open it on the Quotas page →", href=address(quota.ref, quota.pair))
    listing = tag("ol.steps", [tag("li", step) for step in steps])
    show(
        banner(NOTICE, headline, f"As the cluster is set today: {today}" if changed else None),
        cohort_tree(lines, quota.ref, linked=False),
        card(tag("b", "Step by step, from the queue up"), listing, nominal_split(own), onwards),
    )


def _shown(forest: Forest, pair: Pair, ref: str) -> list[str]:
    """Its whole tree; or of a large one, itself and the largest queues."""
    root = forest.root(ref)
    if len(refs := forest.below(pair, root)) <= MOST_LINES // 2:
        return refs
    largest = sorted(forest.queues(pair, root), key=lambda quota: -quota.nominal.value)[:4]
    return with_ancestors(forest.parents, refs, [ref, *(quota.ref for quota in largest)])


def _steps(line: QuotaLine) -> Iterator[Content]:
    name, quota = line.member.name, line.quota
    if isinstance(quota, QuotaView):
        yield explained(f"{name} has a nominal quota of {quota.nominal.human(quota.resource)}.")
    else:
        yield explained(f"Cohort {name} holds " + line.detail.why["total"])
    if quota.borrowing_limit is not None:
        limit = quota.borrowing_limit.number(quota.resource)
        yield explained(f"The borrowingLimit of {name} lets it use at most {limit} more than that.")
