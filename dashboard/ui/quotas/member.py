"""One queue or Cohort: where each of its numbers comes from, and what has become of its nominal quota."""

from collections.abc import Iterator

from dashboard.queries.cohorts import QuotaView
from dashboard.queries.derivations import QuotaLine
from dashboard.queries.suggestions import quota_suggestions
from dashboard.ui.addresses import url
from dashboard.ui.glossary import explained, term
from dashboard.ui.links import object_link
from dashboard.ui.markup import Html, joined, tag
from dashboard.ui.palette import STUCK
from dashboard.ui.quotas.controls import pending_link, reason, what_if_links
from dashboard.ui.quotas.tree import nominal_parts
from dashboard.ui.viewer import ask
from dashboard.ui.widgets import amount, badge, bar, card, heading

_MEANS = {
    "total": "All nominal quota at and below it.",
    "used": "Quota that Workloads have reserved, whatever their pods really consume.",
    "borrowed": "Use above its nominal quota.",
    "kept": "What its lendingLimit keeps from all other queues.",
    "ceiling": "The most that it could get if all other work ended.",
    "available": "What a new job could get now, without preempting anything.",
}


def member_card(line: QuotaLine) -> Html:
    member, quota = line.member, line.quota
    about = [
        "cohort with no Cohort object" if member.implicit else member.ref.partition("/")[0],
        pending_link(member.ref) if isinstance(quota, QuotaView) else None,
    ]
    form = url("whatif", holder=member.ref, flavor=quota.flavor, resource=quota.resource, field="nominalQuota")
    inactive = member.inactive and tag(
        "p", badge(STUCK, "Admits nothing"), " because ", explained(member.inactive), "."
    )
    return card(
        heading(object_link(member.ref, member.name) if isinstance(quota, QuotaView) else member.name, joined(about)),
        inactive,
        tag("div.reasons", _reasons(line)),
        nominal_split(line),
        what_if_links(ask(quota_suggestions, member.ref, quota.pair), form),
    )


def nominal_split(line: QuotaLine) -> Html | None:
    member, quota = line.member, line.quota
    if not quota.nominal:
        return None
    parts = nominal_parts(quota)
    legend = [
        tag("span.swatch", bar([(meaning, 1)], 1), amount(quota.resource, value, bare=True), label)
        for (meaning, _), (label, value) in zip(parts, quota.guarantee.parts.items(), strict=True)
        if value
    ]
    remarks = [
        f"Its reclaimWithinCohort is {member.reclaim_policy}." if member.reclaim_policy and member.parent else "",
        "Only a job that outranks the borrowers can reclaim." if quota.guarantee.needs_priority else "",
        "None of it can be had while it admits nothing." if member.inactive else "",
    ]
    return tag(
        "div.item",
        tag("b", f"What has become of its {quota.nominal.human(quota.resource)}"),
        bar(parts, quota.nominal.units(quota.resource)),
        tag("div.row.small", legend),
        tag("p.small.muted", explained(" ".join(filter(None, remarks)))) if any(remarks) else None,
    )


def cohort_sum(line: QuotaLine) -> Html:
    """A Cohort's own quota, which stands out, and its members', laid end to end."""
    resource, total = line.quota.resource, line.quota.nominal
    blocks = [
        tag(
            "div.addend.stressed" if each.ref == line.member.ref else "div.addend",
            tag("b", each.amount.number(resource)),
            tag("span.small", each.label),
            style=f"flex-grow: {float(each.amount.value / (total.value or 1) * 100):.1f}",
        )
        for each in line.detail.terms
    ]
    return tag("div.sum", joined(blocks, tag("span.lead", "+")), tag("span.figure", "= ", amount(resource, total)))


def _reasons(line: QuotaLine) -> Iterator[Html]:
    quota, detail = line.quota, line.detail
    if isinstance(quota, QuotaView):
        yield reason("nominal", term("nominal quota", "Nominal"), quota.nominal.human(quota.resource), " in its spec.")
    limits = {"borrowingLimit": quota.borrowing_limit, "lendingLimit": quota.lending_limit}
    if written := [(term(k), " ", amount(quota.resource, v, bare=True)) for k, v in limits.items() if v is not None]:
        yield reason("limits", "Limits", joined(written, ", "))
    for name, means in _MEANS.items():
        if name in detail.why:
            yield reason(name, tag("abbr.term", name.capitalize(), title=means), explained(detail.why[name]))
    if detail.share and line.member.parent:
        yield reason("share", term("fair sharing", "Share"), detail.share)
