"""What would stop the job next, at the scheduler of its pods, once Kueue lets them go."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.nodefit.fit import NodeFit, Shape
from dashboard.diagnosis.schedulers.kueue.case import KueueCase, Sized
from dashboard.diagnosis.verdict import Cause, Outlook
from dashboard.model.kueue import MULTIKUEUE, AdmissionCheck, ResourceFlavor
from dashboard.model.pod import PodTemplate, Toleration
from dashboard.placement.matching import with_flavor
from dashboard.quota.kueue.activity import PROVISIONING

_ANY_TAINT = Toleration(operator="Exists")


def flavored(index: Index, template: PodTemplate, flavor_names: Iterable[str]) -> PodTemplate:
    """The template with the labels and tolerations that admission on these flavors adds."""
    for flavor in filter(None, (index.snapshot.get(ResourceFlavor, name) for name in flavor_names)):
        template = with_flavor(template, flavor.spec.node_labels, flavor.spec.tolerations)
    return template


def provisions_nodes(case: KueueCase, pod_sets: Iterable[Sized] = ()) -> bool:
    """An admission check will get it new nodes or another cluster, so the nodes at hand say nothing."""
    flavors = {name for sized in pod_sets or case.sized for name in sized.flavors}
    for rule in case.queue.queue.admission_checks if case.queue and case.queue.queue else ():
        check = case.snapshot.get(AdmissionCheck, rule.name)
        applies = not rule.on_flavors or not flavors.isdisjoint(rule.on_flavors)
        if applies and check and check.spec.controller_name in (PROVISIONING, MULTIKUEUE):
            return True
    return False


def shape_ahead(case: KueueCase) -> Iterator[Shape]:
    """Its pods do not exist yet, so jobs of one shape get one answer."""
    if case.sized and not provisions_nodes(case):
        yield fit_of(case, case.sized).shape(case.index.binder_of(case.job).checks_ahead)


def workable_flavor(case: KueueCase) -> str:
    """Another flavor that Kueue may yet assign, on whose nodes nothing would stop the job for good."""
    asks = case.applicant.asks if case.applicant and not case.workload.reserved else ()
    choices = dict.fromkeys(want.flavors for ask in asks for want in ask.wants if want.flavors[1:])
    for flavors, other in ((choice, name) for choice in choices for name in choice):
        swapped = [replace(s, flavors=tuple(other if f in flavors else f for f in s.flavors)) for s in case.sized]
        if swapped != list(case.sized):
            found = fit_of(case, swapped).shape(case.index.binder_of(case.job).checks_ahead).outcomes(case.index)
            if not any(isinstance(each, Cause) and each.outlook is Outlook.STUCK for each in found):
                return other
    return ""


def _flavors_undecided(case: KueueCase) -> bool:
    """A flavor that is not at hand may bring any toleration."""
    if case.applicant is None or any(ask.uncovered for ask in case.applicant.asks) or _no_flavor_suits(case):
        return True
    return not all(case.snapshot.get(ResourceFlavor, name) for sized in case.sized for name in sized.flavors)


def _no_flavor_suits(case: KueueCase) -> bool:
    asks = case.applicant.asks if case.applicant and not case.workload.reserved else ()
    return any(not want.flavors for ask in asks for want in ask.wants)


def fit_of(case: KueueCase, pod_sets: Iterable[Sized]) -> NodeFit:
    """The pods of these pod sets, on the flavors that they would get."""
    index, members, flavor_of = case.index, [], dict[str, str]()
    undecided = _flavors_undecided(case)
    for sized in (sized for sized in pod_sets if sized.count):
        flavors = () if _no_flavor_suits(case) else sized.flavors
        template = flavored(index, sized.pod_set.template, flavors)
        if undecided:
            template = with_flavor(template, {}, [_ANY_TAINT])
        members.append(index.members_from(case.job.namespace, sized.pod_set.name, template, sized.count))
        for flavor in filter(None, (case.snapshot.get(ResourceFlavor, name) for name in flavors)):
            flavor_of |= dict.fromkeys(flavor.spec.node_labels, flavor.name)
    return NodeFit(index, case.job, tuple(members), flavor_of=flavor_of)
