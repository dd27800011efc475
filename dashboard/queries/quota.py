"""The answer of `queuelens quota`: what each queue can really get."""

from collections.abc import Collection

from dashboard.diagnosis.blockers import MOST_BLOCKERS
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue.quotas import kueue_quotas
from dashboard.diagnosis.schedulers.volcano.case import volcano_queue_of
from dashboard.diagnosis.schedulers.volcano.queues import volcano_queues
from dashboard.model.kueue import LocalQueue
from dashboard.model.volcano import VolcanoQueue
from dashboard.queries.answer import Answer, View, header
from dashboard.queries.cohorts import CohortView, MemberView, Quota, QuotaView, cohorts, lineage
from dashboard.queries.derivations import QuotaDetail, quota_detail
from dashboard.queries.errors import not_found
from dashboard.queries.findings import FindingView, finding_views
from dashboard.queries.scope import Scope
from dashboard.queries.shares import (
    GroupView,
    ShareDetail,
    ShareView,
    VolcanoMember,
    queue_groups,
    share_detail,
    shares,
)


class WeightedShare(View, frozen=True):
    ref: str
    weighted_share: int


class CohortTrees(View, frozen=True):
    """What is needed to draw the whole tree of each queue in the answer."""

    members: tuple[MemberView, ...]
    other_quotas: tuple[QuotaView, ...]
    other_cohorts: tuple[CohortView, ...]
    details: tuple[QuotaDetail, ...]
    """Of what was named, and of each Cohort whose own quota is added to its members'."""


class VolcanoTree(View, frozen=True):
    plugin: str
    members: tuple[VolcanoMember, ...]
    details: tuple[ShareDetail, ...]
    groups: tuple[GroupView, ...]
    """Like `details`, only for a queue that was named."""


class QuotaAnswer(Answer, frozen=True):
    UNPUBLISHED = ("named", "kueue", "volcano", "findings")

    quotas: tuple[QuotaView, ...]
    cohorts: tuple[CohortView, ...]
    shares: tuple[WeightedShare, ...]
    volcano_queues: tuple[ShareView, ...]
    notes: tuple[str, ...]
    named: tuple[str, ...]
    """The refs that the name stands for."""
    kueue: CohortTrees
    volcano: VolcanoTree
    findings: tuple[FindingView, ...]


def quota(report: Report, scope: Scope, queue: str = "", namespace: str | None = None) -> QuotaAnswer:
    """Of one queue or Cohort, of the queues that a namespace uses, or of all."""
    kueue, volcano = cohorts(report, scope), shares(report, scope)
    forest, unchecked = kueue.forest, (*kueue_quotas(report.index).unchecked, *volcano_queues(report.index).unchecked)
    refs = [*forest.members, *(member.ref for member in volcano.queues.values())]
    named = [ref for ref in refs if queue.lower() in (ref.lower(), ref.partition("/")[2])]
    if queue and not named:
        raise not_found("queue or Cohort", queue, refs, (check.reason for check in unchecked))
    chosen = set(named or (_used_by(report, scope.within(namespace)) if namespace else refs))
    # A Cohort stands for all below it, and a queue's numbers make sense only with the Cohorts above it.
    paths = [path for ref in forest.members if chosen.intersection(path := lineage(forest.parents, ref))]
    shown, roots = {ref for path in paths for ref in path}, {path[-1] for path in paths}
    members = tuple(member for ref, member in forest.members.items() if forest.root(ref) in roots)
    own = [each for member in members if member.ref in shown for each in forest.quotas_of[member.ref]]
    others = [each for member in members if member.ref not in shown for each in forest.quotas_of[member.ref]]
    details = tuple(
        quota_detail(report, scope, each.ref, each.pair, MOST_BLOCKERS * (each.ref in named))
        for each in (*own, *others)
        if each.ref in named or (isinstance(each, CohortView) and each.adds)
    )
    queues = tuple(member for member in volcano.queues.values() if member.ref in chosen)
    rows = tuple(by_queue[member.name] for member in queues for by_queue in volcano.by_resource.values())
    about = chosen.union(member.ref for member in members)
    return QuotaAnswer(
        **header(report.snapshot, unchecked),
        quotas=_of_queues(own),
        cohorts=_of_cohorts(own),
        shares=tuple(WeightedShare(member.ref, member.weighted_share) for member in members if member.ref in shown),
        volcano_queues=rows,
        notes=(*kueue.notes, *volcano.notes),
        named=tuple(named),
        kueue=CohortTrees(members, _of_queues(others), _of_cohorts(others), details),
        volcano=VolcanoTree(
            volcano.plugin,
            queues,
            tuple(share_detail(report, scope, row.queue, row.resource) for row in rows if named),
            queue_groups(report, scope, queues[0].name) if named and queues else (),
        ),
        findings=findings_about(report, scope, about),
    )


def findings_about(report: Report, scope: Scope, refs: Collection[str]) -> tuple[FindingView, ...]:
    return finding_views(scope, (finding for finding in report.findings.found if finding.ref in refs))


def _of_queues(quotas: Collection[Quota]) -> tuple[QuotaView, ...]:
    return tuple(each for each in quotas if isinstance(each, QuotaView))


def _of_cohorts(quotas: Collection[Quota]) -> tuple[CohortView, ...]:
    return tuple(each for each in quotas if isinstance(each, CohortView))


def _used_by(report: Report, scope: Scope) -> set[str]:
    index = report.index
    local = (queue for queue in report.snapshot.all(LocalQueue) if scope.sees(queue.namespace))
    gangs = (job for job in index.jobs if scope.sees(job.namespace) and index.binder_of(job).QUEUE_KIND is VolcanoQueue)
    return {f"ClusterQueue/{q.spec.cluster_queue}" for q in local} | {f"Queue/{volcano_queue_of(job)}" for job in gangs}
