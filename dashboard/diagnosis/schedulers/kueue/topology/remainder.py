"""A pod set that is no whole number of slices."""

from collections.abc import Iterator

from dashboard.diagnosis.codes import CauseType, Lesson, Party, Stage
from dashboard.diagnosis.facts import PodsFit
from dashboard.diagnosis.verdict import Outcome, Outlook
from dashboard.model.kueue import Workload
from dashboard.model.words import plural


class Remainder(PodsFit, frozen=True, kw_only=True):
    pod_set: str
    slice_level: str
    slice_size: int


TOPOLOGY_SLICE_REMAINDER = CauseType(
    code="kueue/topology-slice-remainder",
    title="Pods are left over from the last slice",
    meaning="Kueue admits the whole pod set but places only whole slices, so the rest keep its topology gate.",
    detected="The pod set's count is no multiple of its slice size, and its topology assignment has fewer pods.",
    fix="Resubmit the job with a slice size that divides its number of pods.",
    limits="If the pods need not run together, those left over start when others have finished.",
    lesson=Lesson.RACKS,
    stage=Stage.PODS,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    facts=Remainder,
)


def slice_remainder(workload: Workload) -> Iterator[Outcome]:
    requests = {each.name: each for each in workload.spec.pod_sets}
    for each in workload.status.admission.pod_set_assignments if workload.status.admission else ():
        pod_set = requests.get(each.name)
        if not (each.topology_assignment and pod_set and pod_set.topology_request):
            continue
        count = pod_set.count if each.count is None else each.count
        placed = sum(domain.count for domain in each.topology_assignment.all_domains)
        for layer in pod_set.topology_request.layers[:1]:
            if layer.size > 0 and count % layer.size and placed < count:
                yield TOPOLOGY_SLICE_REMAINDER(
                    Remainder(
                        pods_needed=count,
                        pods_fit=placed,
                        pod_set=each.name,
                        slice_level=layer.topology,
                        slice_size=layer.size,
                    ),
                    f"Its {plural(count, 'pod')} are no multiple of its slice size {layer.size}, so Kueue has placed "
                    f"{placed} and keeps the other {count - placed} gated.",
                    final=True,
                )
