"""The Quotas page for Kueue: who is borrowing, the tree, and one queue or Cohort in full."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import streamlit as st

from dashboard.model.sentence import Mention, say
from dashboard.queries.cohorts import Cohorts, Forest, Pair, Quota, QuotaView, leading_pair, lineage
from dashboard.queries.derivations import QuotaLine, quota_detail, quota_lines
from dashboard.queries.flavors import flavors
from dashboard.queries.quota import findings_about
from dashboard.ui.findings import finding_cards
from dashboard.ui.glossary import explained, term
from dashboard.ui.jobs.verdict import blocker_table
from dashboard.ui.links import link
from dashboard.ui.markup import Content, Html, joined, show, tag
from dashboard.ui.palette import BORROWED, GOOD, UNKNOWN
from dashboard.ui.quotas.controls import (
    MOST_LINES,
    chip,
    chips,
    chosen_in_sight,
    found_by,
    largest,
    one_page,
    queue_search,
    resource_name,
    settled,
    small_print,
)
from dashboard.ui.quotas.hardware import hardware_of
from dashboard.ui.quotas.member import cohort_sum, member_card
from dashboard.ui.quotas.tree import address, cohort_tree
from dashboard.ui.viewer import ask, current_report
from dashboard.ui.widgets import banner, heading, more, nothing

_MOST_SUMS, _MOST_USERS, _MOST_FINDINGS = 3, 6, 6
_HOW_TO_READ = (
    "Click any number to see where it comes from. Available and ceiling overlap between queues, so never add them up. "
    "Queues lend into a pool: lent is the part of its own quota that a queue cannot get now, and Kueue does not record "
    "who has it."
)


def kueue_view(kueue: Cohorts, ref: str) -> None:
    """`ref` is the chosen queue or Cohort, or empty."""
    forest = kueue.forest
    pairs = forest.pairs(ref)
    if not pairs:
        title = f"{ref} has no quota" if ref else "No queue has any quota"
        show(nothing(title, "No flavor or resource is listed in the resourceGroups."), _findings({ref}))
        return
    pair = chosen_pair(pairs, ref)
    picker = st.container()
    left, right = st.columns((13, 7))
    with left:
        lead = st.container()
        pair, refs = _shown(forest, pair, ref)
        ref = ref if ref in forest.quotas[pair] else ""
        lines = ask(quota_lines, pair, refs)
        hardware = hardware_of(ask(flavors)[pair.flavor])
        show(cohort_tree(lines, ref) if lines else None, small_print([explained(_HOW_TO_READ)]), _sums(lines), hardware)
    with picker:
        show(_picker(forest, pair, ref))
    with lead:
        show(_borrowing(kueue, pair, forest.root(ref) if ref.startswith("ClusterQueue/") else ref))
    subject = ref or next(iter(refs or forest.quotas[pair]))
    with right:
        show(map(member_card, ask(quota_lines, pair, [subject])), _users(subject, pair))
    about = lineage(forest.parents, ref) if ref else refs
    show(_findings({*about, f"ResourceFlavor/{pair.flavor}"}), small_print(kueue.notes))


def chosen_pair(pairs: Sequence[Pair], ref: str) -> Pair:
    """As much of what the URL asks for as there is."""
    flavor, resource = st.query_params.get("flavor", ""), st.query_params.get("resource", "")
    of_flavor = [pair for pair in pairs if pair.flavor == flavor] or pairs
    offered = [pair for pair in of_flavor if pair.resource == resource] or of_flavor
    chosen = settled(f"{ref} {flavor} {resource}", offered, lambda: ask(leading_pair, offered, ref))
    if flavor not in ("", chosen.flavor) or resource not in ("", chosen.resource):
        asked = " on ".join(filter(None, (resource, flavor)))
        show(tag("p.muted", f"There is no quota of {asked} here, so this is {chosen.resource} on {chosen.flavor}."))
    return chosen


def _borrowing(kueue: Cohorts, pair: Pair, ref: str) -> Html:
    """Who is borrowing, and who goes without, as two lists that are never paired up."""
    borrowers, queues = kueue.forest.borrowers(pair, ref), kueue.forest.queues(pair, ref)
    within = say(" in cohort ", Mention(ref, ref.partition("/")[2])) if ref.startswith("Cohort/") else ""
    where = say(" on flavor ", Mention(f"ResourceFlavor/{pair.flavor}", pair.flavor), within)
    if not borrowers and kueue.unchecked:
        return banner(UNKNOWN, (f"What could be read shows no borrowing of {pair.resource}", where))
    if not borrowers:
        return banner(GOOD, ("No queue is borrowing ", resource_name(pair.resource), where))
    lent = {each.ref: each.guarantee.unreclaimable for each in queues}
    lost = say("Lent with no way back: ", largest(pair.resource, lent), ".") if any(lent.values()) else ""
    if len(borrowers) == 1:
        (only,) = borrowers
        name = Mention(only.ref, only.cluster_queue)
        return banner(BORROWED, (name, f" borrows {only.borrowed.human(pair.resource)}", where), lost)
    title = (f"{len(borrowers):,} queues are borrowing ", resource_name(pair.resource), where)
    named = largest(pair.resource, {each.ref: each.borrowed for each in borrowers})
    return banner(BORROWED, title, (tag("b", named, ". "), lost))


def _picker(forest: Forest, pair: Pair, ref: str) -> Html:
    pairs = forest.pairs(forest.root(ref) if ref else "")

    def option(label: Content, to: Pair, covers: Sequence[Pair], chosen: bool) -> Html:
        borrowed = any(row.borrowed for each in covers for row in forest.quotas[each].values())
        sign = tag("span.borrowing", BORROWED.sign, title="Some is borrowed") if borrowed else None
        keeps = (each for each in lineage(forest.parents, ref) if any(each in forest.quotas[p] for p in covers))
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


def _shown(forest: Forest, pair: Pair, ref: str) -> tuple[Pair, list[str]]:
    """The members to draw. A search covers every flavor, and leads to another if this one has no match."""
    inner = set(forest.parents.values())
    leaves = [each for each in forest.members if each not in inner]
    query = queue_search(len(leaves)) if len(forest.members) > MOST_LINES else ""
    if query:
        leaves = found_by(query, forest.parents, leaves)
        pair = _where_found(forest, pair, leaves, query)
    else:
        for top in ("", forest.root(ref) if ref else ""):
            if len(refs := forest.below(pair, top)) <= MOST_LINES:
                return pair, refs
        top = forest.parents.get(ref, ref) if isinstance(forest.quotas[pair].get(ref), QuotaView) else ref
        leaves = [each for each in forest.below(pair, top) if each not in inner]
    quotas = forest.quotas[pair]
    ranked = sorted((quotas[each] for each in leaves if each in quotas), key=_busyness, reverse=True)
    return pair, one_page(forest.parents, quotas, [each.ref for each in ranked], ref)


def _where_found(forest: Forest, pair: Pair, found: Sequence[str], query: str) -> Pair:
    """The pair to show for a search. It also links to the other flavors that have matches."""
    pairs = {quota.pair for ref in found for quota in forest.quotas_of[ref]}
    shown = min(
        pairs, key=lambda each: (each.flavor != pair.flavor, each.resource != pair.resource, each), default=pair
    )
    others = sorted({each.flavor for each in pairs} - {shown.flavor})
    if others:
        links = joined((link(flavor, "quotas", flavor=flavor, q=query) for flavor in others), ", ")
        show(tag("p.small", "This search also matches queues of flavor ", links, "."))
    return shown


def _busyness(quota: Quota) -> list[Fraction]:
    lent = quota.guarantee
    return [amount.value for amount in (quota.borrowed, lent.unreclaimable, lent.reclaimable, quota.used)]


def _sums(lines: Sequence[QuotaLine]) -> Iterator[Content]:
    for line in [line for line in lines if line.detail.as_a_total][:_MOST_SUMS]:
        yield heading(f"The quota of Cohort {line.member.name} is added to its members'", "it is not a cap")
        yield cohort_sum(line)
        yield tag("p.small", explained(line.detail.as_a_total or ""))


def _users(ref: str, pair: Pair) -> Content:
    detail = ask(quota_detail, ref, pair, _MOST_USERS)
    listing = blocker_table(current_report().snapshot.now, detail.users, detail.user_count, detail.others)
    return (heading("Who uses it"), tag("div.small", listing)) if detail.user_count else None


def _findings(refs: set[str]) -> Content:
    found = ask(findings_about, refs)
    return finding_cards(found[:_MOST_FINDINGS]), more(len(found) - _MOST_FINDINGS, link("more findings", "findings"))
