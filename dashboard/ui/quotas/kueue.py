"""The Quotas page for Kueue: who is borrowing, the tree, and one queue or Cohort in full."""

from collections.abc import Iterator, Sequence

import streamlit as st

from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue.holders import holders
from dashboard.diagnosis.schedulers.kueue.quotas import CohortQuota, QueueQuota
from dashboard.diagnosis.schedulers.kueue.state import tree_of
from dashboard.diagnosis.schedulers.kueue.tree_findings import as_a_total
from dashboard.model.words import human
from dashboard.quota.kueue.tree import Pair
from dashboard.ui.findings import finding_cards
from dashboard.ui.glossary import explained, term
from dashboard.ui.jobview import blocker_table
from dashboard.ui.links import link
from dashboard.ui.markup import Content, Html, show, tag
from dashboard.ui.meanings import BORROWED, GOOD, UNKNOWN
from dashboard.ui.quotas.forest import MOST_LINES, Forest, busiest_first, forest_of, lineage, telling_pair
from dashboard.ui.quotas.hardware import hardware_of
from dashboard.ui.quotas.member import cohort_sum, member_card
from dashboard.ui.quotas.parts import (
    chip,
    chips,
    chosen_in_sight,
    largest,
    one_page,
    resource_name,
    settled,
    small_print,
)
from dashboard.ui.quotas.tree import address, cohort_tree
from dashboard.ui.widgets import banner, heading, more, nothing

_MOST_SUMS, _MOST_FINDINGS = 3, 6
_HOW_TO_READ = (
    "Click any number to see where it comes from. Available and ceiling overlap between queues, so never add them up. "
    "Queues lend into a pool: lent is the part of its own quota that a queue cannot get now, and Kueue does not record "
    "who has it."
)


def kueue_view(report: Report, ref: str) -> None:
    """`ref` is the chosen queue or Cohort, or empty."""
    forest = forest_of(report.index)
    pairs = forest.pairs(ref)
    if not pairs:
        title = f"{ref} has no quota" if ref else "No queue has any quota"
        show(nothing(title, "No flavor or resource is listed in the resourceGroups."), _findings(report, {ref}))
        return
    pair = chosen_pair(report, pairs, ref)
    show(_picker(report, pair, ref))
    left, right = st.columns((13, 7))
    with left:
        show(_borrowing(report, pair, forest.root(ref).ref if ref.startswith("ClusterQueue/") else ref))
        refs = _shown(forest, pair, ref)
        if refs:
            cohort_tree(report, pair, refs, ref)
        show(small_print([explained(_HOW_TO_READ)]), _sums(report, pair, refs), hardware_of(report, pair.flavor))
    subject = ref or next(iter(refs or forest.rows[pair]))
    with right:
        show(member_card(report, forest.entries[subject], forest.rows[pair][subject]), _users(report, subject, pair))
    about = {*lineage(forest.parents, ref)} if ref else set(refs)
    show(_findings(report, {*about, f"ResourceFlavor/{pair.flavor}"}), small_print(report.kueue.notes))


def chosen_pair(report: Report, pairs: Sequence[Pair], ref: str) -> Pair:
    """As much of what the URL asks for as there is."""
    flavor, resource = st.query_params.get("flavor", ""), st.query_params.get("resource", "")
    of_flavor = [pair for pair in pairs if pair.flavor == flavor] or pairs
    offered = [pair for pair in of_flavor if pair.resource == resource] or of_flavor
    chosen = settled(f"{ref} {flavor} {resource}", offered, lambda: telling_pair(report, offered, ref))
    if flavor not in ("", chosen.flavor) or resource not in ("", chosen.resource):
        asked = " on ".join(filter(None, (resource, flavor)))
        show(tag("p.muted", f"There is no quota of {asked} here, so this is {chosen.resource} on {chosen.flavor}."))
    return chosen


def _borrowing(report: Report, pair: Pair, ref: str) -> Html:
    """Who is borrowing, and who goes without, as two lists that are never paired up."""
    forest = forest_of(report.index)
    borrowers, queues = forest.borrowers(pair, ref), forest.queues(pair, ref)
    where = f"on flavor {pair.flavor}" + (f" in cohort {forest.entries[ref].name}" if ref.startswith("Cohort/") else "")
    if not borrowers and report.kueue.unchecked:
        return banner(UNKNOWN, f"What could be read shows no borrowing of {pair.resource} {where}")
    if not borrowers:
        return banner(GOOD, ("No queue is borrowing ", resource_name(pair.resource), f" {where}"))
    lent = {row.cluster_queue: row.guarantee.unreclaimable for row in queues}
    lost = f"Lent with no way back: {largest(pair.resource, lent)}." if any(lent.values()) else ""
    if len(borrowers) == 1:
        (only,) = borrowers
        return banner(BORROWED, f"{only.cluster_queue} borrows {human(pair.resource, only.borrowed)} {where}", lost)
    title = (f"{len(borrowers):,} queues are borrowing ", resource_name(pair.resource), f" {where}")
    named = largest(pair.resource, {row.cluster_queue: row.borrowed for row in borrowers})
    return banner(BORROWED, title, (tag("b", f"{named}. "), lost))


def _picker(report: Report, pair: Pair, ref: str) -> Html:
    forest = forest_of(report.index)
    pairs = forest.pairs(forest.root(ref).ref if ref else "")

    def option(label: Content, to: Pair, covers: Sequence[Pair], chosen: bool) -> Html:
        borrowed = any(row.borrowed for each in covers for row in forest.rows[each].values())
        sign = tag("span.borrowing", BORROWED.sign, title="Some is borrowed") if borrowed else None
        keeps = (each for each in lineage(forest.parents, ref) if any(each in forest.rows[p] for p in covers))
        return chip((label, sign), address(next(keeps, ""), to), chosen=chosen)

    flavors = []
    for flavor in chosen_in_sight(list(dict.fromkeys(each.flavor for each in pairs)), pair.flavor):
        own = [each for each in pairs if each.flavor == flavor]
        same = Pair(flavor, pair.resource)
        flavors.append(option(flavor, same if same in own else Pair(flavor, ""), own, flavor == pair.flavor))
    siblings = chosen_in_sight([each for each in pairs if each.flavor == pair.flavor], pair)
    resources = [option(resource_name(each.resource), each, [each], each == pair) for each in siblings]
    explain = link(
        "Explain this cohort →", "learn", lesson="my-cohort", queue=_queue_of(forest, pair, ref), **pair._asdict()
    )
    return tag(
        "div.pickers",
        chips(term("flavor", "Flavor"), flavors),
        chips("Resource", resources),
        tag("span.end.small", explain),
    )


def _queue_of(forest: Forest, pair: Pair, ref: str) -> str:
    queues = forest.borrowers(pair, ref) or forest.queues(pair, ref)
    return queues[0].cluster_queue if queues else ""


def _shown(forest: Forest, pair: Pair, ref: str) -> list[str]:
    rows = forest.rows[pair]
    for scope in ("", forest.root(ref).ref if ref else ""):
        if len(refs := forest.below(pair, scope)) <= MOST_LINES:
            return refs
    below = forest.below(pair, forest.parents.get(ref, ref) if isinstance(rows.get(ref), QueueQuota) else ref)
    inner = {forest.parents.get(each) for each in below}
    leaves = sorted((each for each in below if each not in inner), key=busiest_first(rows))
    return one_page(forest.parents, rows, leaves, ref)


def _sums(report: Report, pair: Pair, refs: Sequence[str]) -> Iterator[Content]:
    rows = forest_of(report.index).rows[pair]
    adding = [row for ref in refs if isinstance(row := rows[ref], CohortQuota) and 0 < row.own < row.total]
    for row in adding[:_MOST_SUMS]:
        yield heading(f"The quota of Cohort {row.cohort} is added to its members'", "it is not a cap")
        yield cohort_sum(report, row)
        yield tag("p.small", explained(as_a_total(tree_of(report.index).cohorts[row.cohort], pair)))


def _users(report: Report, ref: str, pair: Pair) -> Content:
    held = holders(report.index, ref, *pair, most=6)
    return (heading("Who uses it"), tag("div.small", blocker_table(report, held))) if held.count else None


def _findings(report: Report, refs: set[str]) -> Content:
    found = [finding for finding in report.findings.found if finding.ref in refs]
    return finding_cards(found[:_MOST_FINDINGS]), more(len(found) - _MOST_FINDINGS, link("more findings", "findings"))
