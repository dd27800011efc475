"""Steps for a job whose pods find no node or no zone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dashboard.diagnosis.facts import Oversize
from dashboard.diagnosis.nodefit.eligibility import UnmatchedLabel, nearest_offered
from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.nodefit.nodes import occupants_of
from dashboard.diagnosis.numa.rejected import KubeletRejection
from dashboard.diagnosis.numa.shortage import FullZones
from dashboard.diagnosis.progress import unreplaced_rejections
from dashboard.diagnosis.verdict import Blocker
from dashboard.model.core import Node
from dashboard.model.kueue import ResourceFlavor
from dashboard.model.pod import PodTemplate
from dashboard.model.spelling import nearest_name
from dashboard.model.words import listed
from dashboard.placement.fleet import CORDONED, deliberate_taints
from dashboard.placement.funnel import Filter
from dashboard.placement.matching import untolerated
from dashboard.placement.requests import Members
from dashboard.whatif.edit import Edit
from dashboard.whatif.edits import finish_job, set_field
from dashboard.whatif.fixes import hardware
from dashboard.whatif.fixes.holders import end_fewest
from dashboard.whatif.fixes.resubmit import (
    Changes,
    fewer_pods,
    reselect,
    resubmit_templates,
    resubmit_unchanged,
    smaller_pods,
    tolerate,
)
from dashboard.whatif.fixes.step import Cost, FixCase, Step
from dashboard.whatif.patches import patch, pointer

_MANY_JOBS = 500


def more_nodes(case: FixCase) -> Iterator[Step]:
    return hardware.more_nodes(case, _fit(case))


def correct_selector(case: FixCase[UnmatchedLabel]) -> Iterator[Step]:
    key = case.facts.key
    members, _ = _stopped_at(case, Filter.SELECTOR)
    wanted = members.spec.node_selector.get(key) if members else None
    if wanted is None:
        return
    # The replay tests the guess, so a loose likeness will do.
    value = nearest_name(wanted, _fit(case).fleet.domains(key), likeness=0.6) or None
    flavor = case.snapshot.get(ResourceFlavor, case.facts.flavor)
    if flavor is None:
        yield from reselect(case, key, value)
    elif value:
        again = resubmit_unchanged(case)
        yield Step(
            f"Set the label {key} of {flavor.ref} to {value}, as the nodes have it, and resubmit the job",
            Cost.RESUBMIT,
            run=set_field(flavor, pointer("spec", "nodeLabels", key), value),
            effect=again.effect,
            by_hand="Resubmit the job",
            notes=("Kueue copies a flavor's labels once, on admission, so a change does not reach this job.",),
        )


def label_nodes(case: FixCase) -> Iterator[Step]:
    """Only adds labels. To overwrite one would be to misdescribe the node to every other job."""
    members, nodes = _stopped_at(case, Filter.SELECTOR)
    if members is None:
        return
    lacks = {node.name: hardware.wanted_labels(members.spec, node.metadata.labels) for node in nodes}
    if nodes and all(lacks[node.name] and lacks[node.name].keys().isdisjoint(node.labels) for node in nodes):
        changes = {n.name: {pointer("metadata", "labels", k): v for k, v in lacks[n.name].items()} for n in nodes}
        labels = listed([f"{key}={value}" for key, value in lacks[nodes[0].name].items()])
        yield Step(
            f"Label {_names(nodes)} with {labels}",
            Cost.POLICY,
            sum((patch(node, changes[node.name]) for node in nodes), Edit()),
            notes=("Do so only if the label is true of them.",),
        )


def rename_resource(case: FixCase) -> Iterator[Step]:
    near = nearest_offered(case.snapshot.all(Node), case.resource)

    def renamed(template: PodTemplate) -> Changes:
        changes: dict[str, object] = {}
        for i, container in enumerate(template.spec.containers):
            for field, asked in (("requests", container.resources.requests), ("limits", container.resources.limits)):
                if case.resource in asked:
                    at = ("spec", "containers", i, "resources", field)
                    changes |= {pointer(*at, near[0]): asked[case.resource].written, pointer(*at, case.resource): None}
        return changes

    if near:
        yield from resubmit_templates(case, f"asking for {near[0]} in place of {case.resource}", Cost.RESUBMIT, renamed)


def uncordon(case: FixCase) -> Iterator[Step]:
    fit = _fit(case)
    usable = frozenset(name for name, node in fit.fleet.nodes.items() if node.ready)
    used = _used(fit.narrowed([d.within(usable) for d in fit.demands]))
    return uncordon_these([node for node in used if node.spec.unschedulable])


def uncordon_these(nodes: Sequence[Node]) -> Iterator[Step]:
    edits = (patch(node, {"/spec/unschedulable": None, **_without(node, [CORDONED.key])}) for node in nodes)
    if nodes:
        note = "First find out who cordoned it, and why."
        yield Step(f"Uncordon {_names(nodes)}", Cost.SETTING, sum(edits, Edit()), notes=(note,))


def lift_taint(case: FixCase) -> Iterator[Step]:
    members, nodes = _stopped_at(case, Filter.TAINTS)
    barring = [untolerated(members.spec.tolerations, deliberate_taints(node)) for node in nodes] if members else []
    if not (taint := next(filter(None, barring), None)):
        return
    yield from tolerate(case, taint)
    tainted = [node for node in nodes if taint in node.spec.taints]
    yield Step(
        f"Remove the taint {taint} from {_names(tainted)}",
        Cost.POLICY,
        sum((patch(node, _without(node, [taint.key])) for node in tainted), Edit()),
        notes=("Any other pod can then go there too.",),
    )


def shrink_pods(case: FixCase[Oversize | FullZones]) -> Iterator[Step]:
    facts = case.facts
    return smaller_pods(case, facts.request, facts.largest_free if isinstance(facts, FullZones) else facts.largest or 0)


def run_fewer(case: FixCase) -> Iterator[Step]:
    packing = _fit(case).packing
    return fewer_pods(case, case.job.minimum - packing.needed + packing.fit)


def free_nodes(case: FixCase) -> Iterator[Step]:
    fit = _fit(case)

    def suffice(blockers: Sequence[Blocker]) -> bool:
        gone = (occupant for blocker in blockers for occupant in occupants_of(case.index, blocker.job))
        freed = NodeFit(case.index, case.job, fit.members, usage=fit.usage.changed(remove=gone))
        return case.index.binder_of(case.job).place(freed).fits

    return end_fewest(case, suffice)


def free_zones(case: FixCase) -> Iterator[Step]:
    def suffice(blockers: Sequence[Blocker]) -> bool:
        return case.is_cleared_by(sum((finish_job(blocker.job) for blocker in blockers), Edit()))

    return end_fewest(case, suffice, slow=len(case.index.jobs) > _MANY_JOBS)


def relax_spread(case: FixCase) -> Iterator[Step]:
    def relaxed(template: PodTemplate) -> Changes:
        """The API server refuses `minDomains` on a constraint that is only a preference."""
        return {
            f"/spec/topologySpreadConstraints/{i}/{field}": value
            for i, rule in enumerate(template.spec.topology_spread_constraints)
            for field, value in {"whenUnsatisfiable": "ScheduleAnyway", "minDomains": None}.items()
            if rule.when_unsatisfiable == "DoNotSchedule" and (value or rule.min_domains)
        }

    return resubmit_templates(case, "with its topology spread as a preference (ScheduleAnyway)", Cost.POLICY, relaxed)


def replace_rejected(case: FixCase[KubeletRejection]) -> Iterator[Step]:
    messages = " ".join(pod.status.message for pod in unreplaced_rejections(case.job))
    if split := re.search(r"requested (\d{1,6}) cpus not multiple cpus per core = ([1-9]\d?)", messages):
        asked, threads = int(split[1]), int(split[2])
        yield from _whole_cores(case, asked, -(-asked // threads) * threads)
    elif case.facts.reason == "TopologyAffinityError":
        yield resubmit_unchanged(case)
        for need in case.cause.needs:
            about = replace(case, cause=replace(case.cause, facts=KubeletRejection(resource=need.resource)))
            yield from smaller_pods(about, need.needed, need.available)


def _whole_cores(case: FixCase, asked: int, cpus: int) -> Iterator[Step]:
    def rounded(template: PodTemplate) -> Changes:
        return {
            f"/spec/containers/{i}/resources/{field}/cpu": str(cpus)
            for i, container in enumerate(template.spec.containers)
            if (limit := container.resources.limits.get("cpu")) and limit.units("cpu") == asked * 1000
            for field in ("requests", "limits")
        }

    for step in resubmit_templates(case, f"with {cpus} CPUs for {asked}, which is whole cores", Cost.RESUBMIT, rounded):
        yield replace(step, doubt="no object shows which of a NUMA zone's free CPUs make whole cores")


def _fit(case: FixCase) -> NodeFit:
    return case.index.binder_of(case.job).fit(case.index, case.job)


def _stopped_at(case: FixCase, name: Filter) -> tuple[Members | None, list[Node]]:
    """The shape that this filter leaves no node, and the nodes that it would use if the filter let it."""
    fit = _fit(case)
    for demand, (members, funnel) in zip(fit.demands, fit.funnels.items(), strict=True):
        if any(step.filter is name and not step.after for step in funnel.steps):
            return members, _used(fit, demand.members)
    return None, []


def _used(fit: NodeFit, members: Members | None = None) -> list[Node]:
    """Where the gang does not fit even so, every node that is eligible."""
    placement = fit.packing.placement
    chosen = {node for each, nodes in placement.items() if members in (None, each) for node in nodes}
    eligible = {node for demand in fit.demands if members in (None, demand.members) for node in demand.nodes}
    return [fit.fleet.nodes[name] for name in sorted(chosen if fit.packing.fits else eligible)]


def _without(node: Node, keys: Sequence[str]) -> Changes:
    taints = reversed(list(enumerate(node.spec.taints)))
    return {f"/spec/taints/{i}": None for i, taint in taints if taint.key in keys}


def _names(nodes: Sequence[Node]) -> str:
    return f"{'the node' if len(nodes) == 1 else 'the nodes'} {listed([node.name for node in nodes])}"
