"""Steps for a ClusterQueue that is missing, is inactive, or could never take pods of this shape."""

from collections.abc import Iterator
from dataclasses import replace

from dashboard.diagnosis.schedulers.kueue.case import case_of
from dashboard.diagnosis.schedulers.kueue.queue_checks import InactiveQueue, MissingClusterQueue
from dashboard.diagnosis.schedulers.kueue.request_checks import InvalidRequest, UncoveredRequest, UnsuitedFlavor
from dashboard.model import kueue
from dashboard.model.core import LimitRange
from dashboard.model.meta import LabelSelector, ObjectMeta
from dashboard.model.pod import PodTemplate
from dashboard.model.quantity import Amounts, format_quantity, scaled, total
from dashboard.model.sentence import lowered, say
from dashboard.model.spelling import nearest_name
from dashboard.model.words import human, listed
from dashboard.placement.matching import selects
from dashboard.quota.kueue.multikueue import multikueue_check
from dashboard.quota.kueue.request import computed_request
from dashboard.whatif.edit import create
from dashboard.whatif.edits import HOSTNAME, set_field
from dashboard.whatif.fixes.gang import raised
from dashboard.whatif.fixes.queueing import api_version, retry
from dashboard.whatif.fixes.resubmit import Changes, reselect, resubmit_templates, smaller_pods, tolerate
from dashboard.whatif.fixes.step import Cost, FixCase, Step
from dashboard.whatif.patches import patch, pointer
from dashboard.whatif.replay.accounts import as_quantities

_FLAVORS_TRIED = 2


def create_cluster_queue(case: FixCase[MissingClusterQueue]) -> Iterator[Step]:
    needs = as_quantities(_request(case))
    quotas = tuple(kueue.Quota(resource, amount) for resource, amount in needs.items())
    only = LabelSelector({"kubernetes.io/metadata.name": case.job.namespace})
    for flavor in _suitable(case)[:_FLAVORS_TRIED]:
        group = kueue.ResourceGroup(tuple(needs), (kueue.FlavorQuotas(flavor.name, quotas),))
        spec = kueue.ClusterQueueSpec(resource_groups=(group,), namespace_selector=only)
        made = kueue.ClusterQueue(api_version(case), ObjectMeta(name=case.facts.cluster_queue), spec)
        yield Step(
            f"Create {made.ref} with just the quota of flavor {flavor.name} that it needs", Cost.POLICY, create([made])
        )


def mend_reference(case: FixCase[InactiveQueue]) -> Iterator[Step]:
    kind, _, name = case.facts.reference.partition("/")
    queue, meta = _queue(case), ObjectMeta(name=name)
    if kind == kueue.ResourceFlavor.KIND:
        for g, group in enumerate(queue.spec.resource_groups):
            for f in (f for f, flavor in enumerate(group.flavors) if flavor.name == name and len(group.flavors) > 1):
                edit = set_field(queue, f"/spec/resourceGroups/{g}/flavors/{f}", None)
                yield Step(f"Remove the flavor {name} from {queue.ref}", Cost.SETTING, edit)
        note = "As printed it has no nodeLabels, so its quota stands for any node: add those of its pool."
        made = kueue.ResourceFlavor(api_version(case), meta)
        yield Step(f"Create {made.ref}", Cost.SETTING, create([made]), notes=(note,))
    elif kind == kueue.Topology.KIND:
        asked = (each.topology_request.level for each in _pod_sets(case) if each.topology_request)
        levels = dict.fromkeys(filter(None, (*asked, HOSTNAME)))
        version = api_version(case) if case_of(case.index, case.job).settings.since(14) else "kueue.x-k8s.io/v1alpha1"
        topology = kueue.Topology(version, meta, kueue.TopologySpec(tuple(map(kueue.TopologyLevel, levels))))
        note = "Its levels cannot be changed later: list all that the nodes have."
        yield Step(
            f"Create {topology.ref} with the levels {listed(list(levels))}",
            Cost.SETTING,
            create([topology]),
            notes=(note,),
        )
    # Without its MultiKueue check a queue would admit jobs that no controller of this cluster runs.
    elif kind == kueue.AdmissionCheck.KIND and not multikueue_check(case.snapshot, queue):
        plain, rules = queue.spec.admission_checks, queue.spec.admission_checks_strategy.admission_checks
        paths = [f"/spec/admissionChecks/{i}" for i, check in enumerate(plain) if check == name]
        at = "/spec/admissionChecksStrategy"
        paths += [f"{at}/admissionChecks/{i}" if rules[1:] else at for i, rule in enumerate(rules) if rule.name == name]
        note = "Jobs then start here without what that check provides. To keep it, repair its controller instead."
        summary = f"Remove the admission check {name} from {queue.ref}"
        yield Step(summary, Cost.POLICY, set_field(queue, paths[0], None), notes=(note,))


def widen_limit_range(case: FixCase[InvalidRequest]) -> Iterator[Step]:
    asked, bound, resource = case.facts.requested, case.facts.limit, case.resource
    field = "default" if not case.cause.root else "max" if asked > bound else "min"
    for limits in case.index.in_namespace(LimitRange, case.job.namespace):
        for i, item in enumerate(limits.spec.limits):
            if (has := getattr(item, field).get(resource)) and has.units(resource) == bound:
                step = raised(
                    case, limits, ("spec", "limits", str(i), field), asked, "Raise" if asked > bound else "Lower"
                )
                if field == "default":
                    yield step
                    continue
                for then in retry(case):  # Kueue does not retry a Workload for new bounds
                    summary = say(step.summary, "; then ", lowered(then.summary))
                    yield replace(then, summary=summary, cost=step.cost, run=step.run + then.run)
    yield from smaller_pods(case, asked, bound)


def cover_resource(case: FixCase[UncoveredRequest]) -> Iterator[Step]:
    """In the group of the flavor that the job would get. Every flavor of a group must list all its resources."""
    queue, resource, amount = _queue(case), case.resource, case.facts.requested
    chosen = [name for sized in case_of(case.index, case.job).sized for name in sized.flavors]
    groups = sorted(
        enumerate(queue.spec.resource_groups), key=lambda g: all(f.name not in chosen for f in g[1].flavors)
    )
    for g, group in (each for each in groups[:1] if each[1].flavors):
        name = next((flavor.name for flavor in group.flavors if flavor.name in chosen), group.flavors[0].name)
        changes: dict[str, object] = {f"/spec/resourceGroups/{g}/coveredResources/-": resource}
        for f, flavor in enumerate(group.flavors):
            quota = {"name": resource, "nominalQuota": format_quantity(resource, amount if flavor.name == name else 0)}
            changes[f"/spec/resourceGroups/{g}/flavors/{f}/resources/-"] = quota
        summary = f"Give {queue.ref} a quota of {human(resource, amount)} on flavor {name}"
        yield Step(summary, Cost.SETTING, patch(queue, changes))


def suit_a_flavor(case: FixCase[UnsuitedFlavor]) -> Iterator[Step]:
    facts, queue = case.facts, _queue(case)
    listing = {flavor.name for group in queue.spec.resource_groups for flavor in group.flavors}
    flavors = [flavor for flavor in case.snapshot.all(kueue.ResourceFlavor) if flavor.name in listing]
    meant = case.snapshot.get(kueue.ResourceFlavor, facts.flavor)
    if meant and facts.taint:
        for taint in (taint for taint in meant.spec.node_taints if taint.key == facts.taint):
            yield from tolerate(case, taint)
    elif meant and (topology := case.snapshot.get(kueue.Topology, meant.spec.topology_name)) and facts.level:
        near = nearest_name(facts.level, topology.levels)
        for level in sorted(topology.levels, key=lambda level: level != near)[:_FLAVORS_TRIED]:
            yield from _ask_for_level(case, facts.level, level)
    elif key := facts.key:
        values = dict.fromkeys(flavor.spec.node_labels.get(key) for flavor in flavors)
        for value in list(values)[:_FLAVORS_TRIED]:
            yield from reselect(case, key, value)
        for flavor in [each for each in _suitable(case) if each.name not in listing and key in each.spec.node_labels][
            :1
        ]:
            yield from _add_flavor(case, queue, flavor)


def _ask_for_level(case: FixCase, wrong: str, level: str) -> Iterator[Step]:
    def annotated(template: PodTemplate) -> Changes:
        keys = (kueue.REQUIRED_TOPOLOGY, kueue.PREFERRED_TOPOLOGY, kueue.SLICE_TOPOLOGY)
        written = template.metadata.annotations
        return {pointer("metadata", "annotations", key): level for key in keys if written.get(key) == wrong}

    return resubmit_templates(case, f"asking for the topology level {level}", Cost.RESUBMIT, annotated)


def _add_flavor(case: FixCase, queue: kueue.ClusterQueue, flavor: kueue.ResourceFlavor) -> Iterator[Step]:
    needs = _request(case)
    for g, group in enumerate(queue.spec.resource_groups):
        if not needs.keys().isdisjoint(group.covered_resources):
            quotas = [{"name": r, "nominalQuota": format_quantity(r, needs.get(r, 0))} for r in group.covered_resources]
            edit = set_field(queue, f"/spec/resourceGroups/{g}/flavors/-", {"name": flavor.name, "resources": quotas})
            yield Step(f"Add the flavor {flavor.name} to {queue.ref}, with just the quota it needs", Cost.POLICY, edit)


def _queue(case: FixCase) -> kueue.ClusterQueue:
    member = case_of(case.index, case.job).queue
    assert member is not None and member.queue is not None  # each of these causes is about the job's ClusterQueue
    return member.queue


def _pod_sets(case: FixCase) -> tuple[kueue.PodSet, ...]:
    return case_of(case.index, case.job).pod_sets


def _request(case: FixCase) -> Amounts:
    seen = case_of(case.index, case.job)
    return total(
        scaled(computed_request(seen.settings, each.template.spec, seen.devices_of(each)), each.count)
        for each in seen.pod_sets
    )


def _suitable(case: FixCase) -> list[kueue.ResourceFlavor]:
    """First those whose labels meet the job's selector."""
    specs = [each.template.spec for each in _pod_sets(case)]
    flavors = case.snapshot.all(kueue.ResourceFlavor)
    return sorted(flavors, key=lambda flavor: not all(selects(spec, flavor.spec.node_labels) for spec in specs))
