"""One queue or Cohort: where each of its numbers comes from, and what has become of its guarantee."""

from collections.abc import Iterator

from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue.derivation import Derivation, derivations, share_derivation
from dashboard.diagnosis.schedulers.kueue.quotas import CohortQuota, QueueQuota, TreeEntry
from dashboard.model.words import human, number
from dashboard.ui.glossary import explained, term
from dashboard.ui.links import url
from dashboard.ui.markup import Content, Html, joined, tag
from dashboard.ui.meanings import FREE, LENT, LOST, OWN, STUCK
from dashboard.ui.quotas.forest import Row
from dashboard.ui.quotas.parts import pending_link, reason, what_if_links
from dashboard.ui.quotas.tree import guarantee_parts
from dashboard.ui.widgets import amount, badge, bar, card, heading
from dashboard.whatif.suggestions import quota_changes

_ORDER = ("total", "used", "borrowed", "kept", "ceiling", "available")
_SPLIT = {OWN: "in use", FREE: "free now", LENT: "lent but reclaimable", LOST: "lent with no way back"}
_MEANS = {
    "total": "All nominal quota at and below it.",
    "used": "Quota that Workloads have reserved, whatever their pods really consume.",
    "borrowed": "Use above its nominal quota.",
    "kept": "What its lendingLimit keeps from all other queues.",
    "ceiling": "The most that it could get if all other work ended.",
    "available": "What a new job could get now, without preempting anything.",
}


def member_card(report: Report, entry: TreeEntry, row: Row) -> Html:
    about = [
        "cohort with no Cohort object" if entry.implicit else entry.kind,
        pending_link(report, entry.name) if isinstance(row, QueueQuota) else None,
    ]
    form = url("whatif", holder=entry.ref, flavor=row.flavor, resource=row.resource, field="nominalQuota")
    return card(
        heading(entry.name, joined(about)),
        tag("p", badge(STUCK, "Admits nothing"), " because ", explained(entry.inactive), ".")
        if entry.inactive
        else None,
        tag("div.reasons", reasons(report, entry, row)),
        guarantee(entry, row),
        what_if_links(quota_changes(report.snapshot, row), form),
    )


def reasons(report: Report, entry: TreeEntry, row: Row) -> Iterator[Html]:
    if isinstance(row, QueueQuota):
        yield reason("nominal", term("nominal quota", "Nominal"), human(row.resource, row.nominal), " in its spec.")
    limits = {"borrowingLimit": row.borrowing_limit, "lendingLimit": row.lending_limit}
    if written := [(term(k), " ", amount(row.resource, v, bare=True)) for k, v in limits.items() if v is not None]:
        yield reason("limits", "Limits", joined(written, ", "))
    for each in sorted(
        derivations(report.index, entry.ref, row.flavor, row.resource), key=lambda d: _ORDER.index(d.name)
    ):
        title = tag("abbr.term", each.name.capitalize(), title=_MEANS[each.name])
        yield reason(each.name, title, explained(each.sentence))
    if report.kueue.fair_sharing and entry.parent:
        yield reason("share", term("fair sharing", "Share"), share_derivation(report.index, entry.ref))


def guarantee(entry: TreeEntry, row: Row) -> Html | None:
    whole = row.nominal if isinstance(row, QueueQuota) else row.total
    if not whole:
        return None
    parts = guarantee_parts(row)
    legend = [
        tag("span.swatch", bar([(meaning, 1)], 1), amount(row.resource, value, bare=True), _SPLIT[meaning])
        for meaning, value in parts
        if value
    ]
    remarks = [
        f"Its reclaimWithinCohort is {entry.reclaim_policy}." if entry.reclaim_policy and entry.parent else "",
        "Only a job that outranks the borrowers can reclaim." if row.guarantee.needs_priority else "",
        "None of it can be had while it admits nothing." if entry.inactive else "",
    ]
    return tag(
        "div.item",
        tag("b", f"What has become of its {human(row.resource, whole)}"),
        bar(parts, whole),
        tag("div.row.small", legend),
        tag("p.small.muted", explained(" ".join(filter(None, remarks)))) if any(remarks) else None,
    )


def cohort_sum(report: Report, row: CohortQuota) -> Content:
    """A Cohort's own quota and its members', laid end to end."""
    total = derivations(report.index, f"Cohort/{row.cohort}", row.flavor, row.resource)[0]
    return sum_strip(total, row.resource, f"Cohort/{row.cohort}")


def sum_strip(derivation: Derivation, resource: str, stressed: str) -> Html:
    """For a derivation that subtracts nothing. The term of the `stressed` ref stands out."""
    blocks = [
        tag(
            "div.addend.stressed" if each.ref == stressed else "div.addend",
            tag("b", number(resource, each.amount)),
            tag("span.small", each.label),
            style=f"flex-grow: {each.amount / (derivation.value or 1) * 100:.1f}",
        )
        for each in derivation.terms
    ]
    result = tag("span.figure", "= ", amount(resource, derivation.value))
    return tag("div.sum", joined(blocks, tag("span.lead", "+")), result)
