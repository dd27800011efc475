"""The answer of `queuelens whatif`: what a change would start, evict and alter."""

from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from dashboard.diagnosis.change_findings import DRAIN_BLOCKED, NAMESPACE_MISSING, QUOTA_CUT_BELOW_USE
from dashboard.diagnosis.codes import FindingType
from dashboard.diagnosis.diagnose import Verdict
from dashboard.diagnosis.manifest_findings import INVALID_VALUE
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue.spec_findings import WEBHOOK_WOULD_REFUSE
from dashboard.diagnosis.verdict import Unchecked
from dashboard.model.meta import Object
from dashboard.model.words import listed, plural
from dashboard.queries.amount import Amount
from dashboard.queries.answer import Answer, View, header
from dashboard.queries.cohorts import QuotaView, quota_view
from dashboard.queries.errors import QueryError
from dashboard.queries.findings import FindingView, finding_views
from dashboard.queries.others import count_others, of_others
from dashboard.queries.scope import Scope
from dashboard.queries.shares import ShareView, share_view
from dashboard.queries.verdicts import VerdictView, job_names, verdict_view
from dashboard.whatif.compare import Change, WhatIf, becomes_stuck, what_if
from dashboard.whatif.edit import EditError
from dashboard.whatif.edited import Action
from dashboard.whatif.manifests import apply_manifests
from dashboard.whatif.submission import is_new

T = TypeVar("T")
V = TypeVar("V")

Figure = Amount | str
"""An amount, or the words for why there is none."""

_LONGEST_VALUE = 80

FIGURES_MEAN = {
    "Assured": "What a ClusterQueue can count on: its nominal quota less what is lent with no way back.",
    "Guarantee": "What a Volcano queue always has, because no other queue may use it.",
    "Kept": "What its lendingLimit keeps from all other queues.",
    "Ceiling": "The most that it could get if all other work ended.",
}


class BeforeAfter(View, Generic[T], frozen=True):
    before: T | None
    after: T | None

    @property
    def latest(self) -> T:
        latest = self.after or self.before
        assert latest is not None
        return latest


class EditView(View, frozen=True):
    """One thing that the change itself writes. Only an `edited` object has a field."""

    ref: str
    type: Action
    field: str | None
    before: str | None
    after: str | None

    @property
    def change(self) -> str:
        """`32 → 3`. A long value, such as a settings file, is cut."""
        values = ("not set" if value is None else value for value in (self.before, self.after))
        return " → ".join(value if len(value) <= _LONGEST_VALUE else f"{value[:_LONGEST_VALUE]}…" for value in values)


class OthersMoved(View, frozen=True):
    """How many jobs of other tenants a change would affect. Each is counted once."""

    lost: int
    evicted: int
    newly_stuck: int
    starts: int

    @property
    def harm(self) -> list[str]:
        """As clauses, the worst first."""
        counts = {"be lost for good": self.lost, "be evicted": self.evicted, "become stuck": self.newly_stuck}
        return [f"{of_others(count)} would {fate}" for fate, count in counts.items() if count]

    @property
    def gain(self) -> list[str]:
        return [f"{of_others(self.starts)} would start"] if self.starts else []


class WhatIfAnswer(Answer, frozen=True):
    edits: tuple[EditView, ...]
    starts: tuple[str, ...]
    admits: tuple[str, ...]
    """Given quota by Kueue, but not shown to start. Their verdicts in `jobs` say why."""
    evicts: tuple[str, ...]
    """All that lose pods or quota, including those of `lost`, `ended` and `never_ran`."""
    lost: dict[str, str]
    """By the ref of each job that would never recover, the sentence that says why."""
    ended: tuple[str, ...]
    """Those that the change itself deletes."""
    never_ran: tuple[str, ...]
    """Admitted, and preempted again before any pod could start."""
    titles: dict[str, str]
    """The namespace and name of each of those jobs, by its ref."""
    newly_stuck: tuple[str, ...]
    """The pending jobs that would never start, and were not stuck before."""
    jobs: tuple[BeforeAfter[VerdictView], ...]
    """A job has a verdict only while it is pending."""
    quotas: tuple[BeforeAfter[QuotaView], ...]
    volcano_queues: tuple[BeforeAfter[ShareView], ...]
    findings: tuple[BeforeAfter[FindingView], ...]
    others: OthersMoved | UnsetType = UNSET
    """Only in an answer for a tenant."""

    @property
    def new_findings(self) -> list[FindingView]:
        return [change.after for change in self.findings if change.after and not change.before]

    @property
    def evicted(self) -> list[str]:
        """Those that ran, and would have to start again."""
        others = {*self.lost, *self.ended, *self.never_ran}
        return [ref for ref in self.evicts if ref not in others]

    @property
    def assumes_acceptance(self) -> bool:
        """Whether the answer shows what would follow from an object that would in fact be refused."""
        return bool(self._refs_with(WEBHOOK_WOULD_REFUSE, INVALID_VALUE))

    @property
    def refusals(self) -> list[str]:
        """What the cluster would not let happen, as clauses."""
        objects = len(self._refs_with(WEBHOOK_WOULD_REFUSE, INVALID_VALUE, NAMESPACE_MISSING))
        clauses = [f"the cluster would refuse {plural(objects, 'object')}"] if objects else []
        return clauses + ["a disruption budget would stop the drain"] * bool(self._refs_with(DRAIN_BLOCKED))

    @property
    def cuts(self) -> list[str]:
        """The clause that says so, if a quota would be cut below its use."""
        count = sum(finding.code == QUOTA_CUT_BELOW_USE.code for finding in self.new_findings)
        return [f"{plural(count, 'quota')} would be cut below what is in use"] if count else []

    def _refs_with(self, *types: FindingType) -> set[str]:
        codes = {each.code for each in types}
        return {change.after.ref for change in self.findings if change.after and change.after.code in codes}


def whatif(
    report: Report,
    scope: Scope,
    manifests: Sequence[Object],
    base: Sequence[Object] = (),
    unread_kinds: Sequence[str] = (),
    namespace: str | None = None,
) -> WhatIfAnswer:
    """`base` has the manifests before the change, and `unread_kinds` the kinds of those that have no record."""
    try:
        result = what_if(report, apply_manifests(report, manifests, base))
    except EditError as error:
        raise QueryError(str(error)) from error
    gap = f"the manifests of kind {listed(unread_kinds, 8)}, which queuelens does not read"
    return whatif_answer(scope, result, namespace, [Unchecked(gap)] if unread_kinds else [])


def whatif_answer(
    scope: Scope, result: WhatIf, namespace: str | None = None, gaps: Iterable[Unchecked] = ()
) -> WhatIfAnswer:
    """Whom a change evicts is given whatever the `namespace`."""
    shown = scope.within(namespace)
    moved = (
        job_names(shown, result.starts),
        job_names(shown, result.admits),
        job_names(scope, (*result.evicts, *result.never_ran)),
    )
    starts, admits, evicts = (tuple(job.ref for job in jobs) for jobs in moved)
    jobs = [change for change in result.jobs if shown.sees(change.latest.job.namespace)]
    findings = (change for change in result.findings if shown.sees_ref(change.latest.ref))
    return WhatIfAnswer(
        **header(result.before.snapshot, (*gaps, *result.unchecked)),
        edits=tuple(
            EditView(each.subject.ref, each.action, each.field or None, each.before, each.after)
            for each in result.edits
            if scope.sees(each.subject.namespace) and not (scope.is_tenant and "namespaceSelector" in each.field)
        ),
        starts=starts,
        admits=admits,
        evicts=evicts,
        lost={job.ref: why for job, why in result.lost.items() if scope.sees(job.namespace)},
        ended=tuple(job.ref for job in job_names(scope, result.ended)),
        never_ran=tuple(job.ref for job in job_names(scope, result.never_ran)),
        titles={job.ref: job.title for jobs in moved for job in jobs},
        newly_stuck=tuple(change.latest.job.ref for change in jobs if becomes_stuck(change)),
        jobs=_as_views(jobs, lambda verdict: _verdict_view(scope, verdict)),
        quotas=_as_views(result.quotas, quota_view),
        volcano_queues=_as_views(result.volcano_queues, share_view),
        findings=_as_views(findings, lambda finding: finding_views(scope, [finding])[0]),
        others=_others_moved(scope, result) if scope.is_tenant else UNSET,
    )


def _others_moved(scope: Scope, result: WhatIf) -> OthersMoved:
    evicted = (job for job in result.evicts if job not in result.lost)
    stuck = (change.latest.job for change in result.jobs if change.before and becomes_stuck(change))
    return OthersMoved(*(count_others(scope, jobs) for jobs in (result.lost, evicted, stuck, result.starts)))


def figures(change: BeforeAfter[QuotaView] | BeforeAfter[ShareView]) -> dict[str, tuple[Figure, Figure]]:
    """The numbers of one quota before and after, by the column in which text and pages show them."""
    old, new = (_figures(row) if row else {} for row in (change.before, change.after))
    return {name: (old.get(name, "none"), new.get(name, "none")) for name in old | new}


def _figures(row: QuotaView | ShareView) -> dict[str, Figure]:
    if isinstance(row, QuotaView):
        promised = {"Nominal": row.nominal, "Assured": row.guaranteed, "Kept": row.kept}
        return {**promised, "Used": row.used, "Available": row.available, "Ceiling": row.ceiling}
    found = {"Guarantee": row.guarantee, "Deserved": row.deserved, "Allocated": row.allocated, "Limit": row.limit}
    known: dict[str, Figure] = {name: "not known" if amount is None else amount for name, amount in found.items()}
    return known | {"Limit": "no limit"} if row.unlimited else known


def _verdict_view(scope: Scope, verdict: Verdict) -> VerdictView:
    """A new Pod goes by its own name, as in `starts`, and not only by that of an object that the replay made up."""
    job, view = verdict.job, verdict_view(scope, verdict)
    if not job.owners and job.pods and is_new(job.pods[0]):
        return replace(view, refs=tuple(dict.fromkeys((job.pods[0].ref, *job.refs))))
    return view


def _as_views(changes: Iterable[Change[T]], view: Callable[[T], V]) -> tuple[BeforeAfter[V], ...]:
    return tuple(BeforeAfter(*(None if each is None else view(each) for each in (c.before, c.after))) for c in changes)
