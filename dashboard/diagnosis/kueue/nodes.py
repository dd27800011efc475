"""Whether the pods would find nodes once Kueue lets them go: what would stop the job next."""

from collections.abc import Hashable, Iterable, Iterator

from dashboard.diagnosis.gang.fit import NodeFit
from dashboard.diagnosis.gang.node_rows import node_rows
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.kueue.case import Case
from dashboard.diagnosis.verdict import Outcome
from dashboard.model.codec import to_json
from dashboard.model.kueue import AdmissionCheck, ResourceFlavor
from dashboard.model.pod import PodTemplate, Toleration
from dashboard.placement.matching import with_flavor
from dashboard.quota.kueue.activity import MULTIKUEUE, PROVISIONING

_ANY_TAINT = Toleration(operator="Exists")


def flavored(index: Index, template: PodTemplate, flavor_names: Iterable[str]) -> PodTemplate:
    """The template with the labels and tolerations that admission on these flavors adds."""
    for flavor in filter(None, (index.snapshot.get(ResourceFlavor, name) for name in flavor_names)):
        template = with_flavor(template, flavor.spec.node_labels, flavor.spec.tolerations)
    return template


def provisions_nodes(case: Case) -> bool:
    """An admission check will get it new nodes or another cluster, so the nodes at hand say nothing."""
    flavors = {name for sized in case.sized for name in sized.flavors}
    for rule in case.queue.queue.admission_checks if case.queue and case.queue.queue else ():
        check = case.snapshot.get(AdmissionCheck, rule.name)
        applies = not rule.on_flavors or not flavors.isdisjoint(rule.on_flavors)
        if applies and check and check.spec.controller_name in (PROVISIONING, MULTIKUEUE):
            return True
    return False


def node_fit(case: Case) -> Iterator[Outcome]:
    if not case.sized or provisions_nodes(case):
        return
    # Its pods do not exist yet, so jobs of one shape get one answer.
    key = node_fit, case.job.scheduler_name, _flavors_undecided(case), tuple(_shape(case))
    if key not in case.index.memo:
        case.index.memo[key] = tuple(node_rows(_fit(case)))
    yield from case.index.memo[key]


def _flavors_undecided(case: Case) -> bool:
    """A flavor that is not at hand may bring any toleration."""
    if case.applicant is None or any(ask.uncovered for ask in case.applicant.asks):
        return True
    return not all(case.snapshot.get(ResourceFlavor, name) for sized in case.sized for name in sized.flavors)


def _shape(case: Case) -> Iterator[Hashable]:
    yield case.job.namespace
    for sized in case.sized:
        template = sized.pod_set.template
        affinity = template.spec.affinity
        by_labels = affinity.pod_affinity.required or affinity.pod_anti_affinity.required
        shape = template if by_labels or template.spec.topology_spread_constraints else template.spec
        yield sized.pod_set.name, sized.count, sized.flavors, to_json(shape)


def _fit(case: Case) -> NodeFit:
    index, members, flavor_of = case.index, [], dict[str, str]()
    undecided = _flavors_undecided(case)
    for sized in (sized for sized in case.sized if sized.count):
        template = flavored(index, sized.pod_set.template, sized.flavors)
        if undecided:
            template = with_flavor(template, {}, [_ANY_TAINT])
        members.append(index.members_from(case.job.namespace, sized.pod_set.name, template, sized.count))
        for flavor in filter(None, (case.snapshot.get(ResourceFlavor, name) for name in sized.flavors)):
            flavor_of |= dict.fromkeys(flavor.spec.node_labels, flavor.name)
    return NodeFit(index, case.job, tuple(members), flavor_of=flavor_of)
