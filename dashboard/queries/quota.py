"""The answer of `queuelens quota`: what each queue can really get."""

from collections.abc import Collection

from dashboard.diagnosis.blockers import MOST_BLOCKERS
from dashboard.diagnosis.codes import Severity
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue.quotas import kueue_quotas
from dashboard.diagnosis.schedulers.volcano.queues import volcano_queues
from dashboard.diagnosis.verdict import Unchecked
from dashboard.model.kueue import ClusterQueue, Cohort, LocalQueue
from dashboard.model.volcano import VolcanoQueue
from dashboard.model.words import is_gpu, listed
from dashboard.queries.answer import Answer, View, header
from dashboard.queries.cohorts import CohortView, MemberView, Pair, Quota, QuotaView, cohorts, leading_pair, lineage
from dashboard.queries.derivations import QuotaDetail, quota_detail
from dashboard.queries.errors import NotFound, not_found
from dashboard.queries.findings import FindingView, finding_views
from dashboard.queries.queue_names import known_refs, through_local_queue, used_by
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

_KINDS = (Cohort, ClusterQueue, VolcanoQueue)


class WeightedShare(View, frozen=True):
    ref: str
    weighted_share: int


class CohortTrees(View, frozen=True):
    """What is needed to draw the whole tree of each queue in the answer."""

    members: tuple[MemberView, ...]
    other_quotas: tuple[QuotaView, ...]
    other_cohorts: tuple[CohortView, ...]
    details: tuple[QuotaDetail, ...]
    """Of what was named, with the quota that matters most first, and of each Cohort that adds to its members' quota."""


class VolcanoTree(View, frozen=True):
    plugin: str
    members: tuple[VolcanoMember, ...]
    details: tuple[ShareDetail, ...]
    groups: tuple[GroupView, ...]
    """Like `details`, only for a queue that was named."""


class QuotaAnswer(Answer, frozen=True):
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


def quota(
    report: Report, scope: Scope, queue: str = "", flavor: str = "", resource: str = "", namespace: str | None = None
) -> QuotaAnswer:
    """Of one queue or Cohort, of the queues that a namespace uses, or of all. `gpu` stands for any GPU resource."""
    index, kueue, volcano = report.index, cohorts(report, scope), shares(report, scope)
    forest, refs = kueue.forest, known_refs(index, scope, *_KINDS)
    named, redirects = _named(index, scope.within(namespace), queue) if queue else ([], [])
    chosen = set(named or (used_by(index, scope.within(namespace)) if namespace or scope.is_tenant else refs))
    queues = tuple(member for member in volcano.queues.values() if member.ref in chosen and not flavor)
    usable = {each.pair for ref in chosen for each in forest.quotas_of.get(ref, ())}
    offered = {*usable, *(Pair("", each) for each in volcano.by_resource if queues)}
    pairs = {pair for pair in offered if flavor in ("", pair.flavor) and _is_named(resource, pair.resource)}
    if (flavor or resource) and not pairs:
        raise _no_quota(flavor, resource, offered)
    # A Cohort stands for all below it, and a queue's numbers make sense only with the Cohorts above it.
    paths = [path for ref in forest.members if chosen.intersection(path := lineage(forest.parents, ref))]
    shown, roots = {ref for path in paths for ref in path}, {path[-1] for path in paths}
    members = tuple(member for ref, member in forest.members.items() if forest.root(ref) in roots)
    own = [
        each for member in members if member.ref in shown for each in forest.quotas_of[member.ref] if each.pair in pairs
    ]
    others = [
        each
        for member in members
        if member.ref not in shown
        for each in forest.quotas_of[member.ref]
        if each.pair in pairs
    ]
    asked = [each for each in own if each.ref in named]
    first = leading_pair(report, scope, [each.pair for each in asked], asked[0].ref) if asked else None
    asked.sort(key=lambda each: each.pair != first)
    sums = (each for each in (*own, *others) if isinstance(each, CohortView) and each.adds and each.ref not in named)
    details = (
        *(quota_detail(report, scope, each.ref, each.pair, MOST_BLOCKERS) for each in asked),
        *(quota_detail(report, scope, each.ref, each.pair) for each in sums),
    )
    resources = [each for each in volcano.by_resource if Pair("", each) in pairs]
    rows = tuple(volcano.by_resource[each][member.name] for member in queues for each in resources)
    about = findings_about(report, scope, chosen.union(shown if named else (member.ref for member in members)))
    return QuotaAnswer(
        **header(report.snapshot, unchecked_quotas(index)),
        quotas=_of_queues(own),
        cohorts=_of_cohorts(own),
        shares=tuple(WeightedShare(member.ref, member.weighted_share) for member in members if member.ref in shown),
        volcano_queues=rows,
        notes=(*redirects, *kueue.notes, *volcano.notes),
        named=tuple(named),
        kueue=CohortTrees(members, _of_queues(others), _of_cohorts(others), details),
        volcano=VolcanoTree(
            volcano.plugin,
            queues,
            tuple(share_detail(report, scope, row.queue, row.resource) for row in rows if named),
            queue_groups(report, scope, queues[0].name) if named and queues else (),
        ),
        findings=tuple(
            each for each in about if not named or each.ref in named or each.severity is not Severity.NOTICE
        ),
    )


def unchecked_quotas(index: Index) -> tuple[Unchecked, ...]:
    return *kueue_quotas(index).unchecked, *volcano_queues(index).unchecked


def findings_about(report: Report, scope: Scope, refs: Collection[str]) -> tuple[FindingView, ...]:
    return finding_views(scope, (finding for finding in report.findings.found if finding.ref in refs))


def _of_queues(quotas: Collection[Quota]) -> tuple[QuotaView, ...]:
    return tuple(each for each in quotas if isinstance(each, QuotaView))


def _of_cohorts(quotas: Collection[Quota]) -> tuple[CohortView, ...]:
    return tuple(each for each in quotas if isinstance(each, CohortView))


def _named(index: Index, scope: Scope, name: str) -> tuple[list[str], list[str]]:
    """The refs that the name stands for. A LocalQueue stands for its ClusterQueue, with a sentence that says so."""
    if found := known_refs(index, scope, *_KINDS, name=name):
        return found, []
    local, known = through_local_queue(index, scope, name), known_refs(index, scope, *_KINDS, LocalQueue)
    if not local:
        raise not_found("queue or Cohort", name, known, (check.reason for check in unchecked_quotas(index)))
    ref, target = next(iter(local.items()))
    if target not in known:
        raise NotFound(f"{ref} sends its jobs to {target}, which is not in what was read.")
    return [target], [f"{ref} has no quota of its own: it sends its jobs to {target}."]


def _is_named(written: str, resource: str) -> bool:
    return written in ("", resource) or (written == "gpu" and is_gpu(resource))


def _no_quota(flavor: str, resource: str, offered: Collection[Pair]) -> NotFound:
    asked = " ".join(filter(None, (resource and f"of {resource}", flavor and f"on flavor {flavor}")))
    flavors, resources = sorted({pair.flavor for pair in offered} - {""}), sorted({pair.resource for pair in offered})
    there = f" There is some of {listed(resources, 8)}{f' on {listed(flavors, 8)}' if flavors else ''}." * bool(offered)
    return NotFound(f"There is no quota {asked} here.{there}")
