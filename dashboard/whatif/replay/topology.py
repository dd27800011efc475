"""The pins that Kueue gives to the pods of a Workload with a topology assignment."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from dashboard.diagnosis.job import Job
from dashboard.diagnosis.schedulers.kueue.topology.usage import pod_set_of
from dashboard.diagnosis.sizing import is_live
from dashboard.model.kueue import TOPOLOGY_GATE, Workload
from dashboard.model.meta import Named
from dashboard.model.pod import Pod


def pinned(job: Job, workload: Workload, pods: Iterable[Pod]) -> Iterator[Pod]:
    """Each of these pods with a free place of the assignment in its selector, as Kueue's topology ungater does it.

    One for which there is no place keeps the gate. A place on a failed node is given to none.
    """
    pods, assigned = list(pods), workload.topology_assignments
    new = {pod.name for pod in pods}
    others = [pod for pod in job.pods if pod.name not in new and not pod.finished and is_live(pod)]
    free: dict[str, Iterator[tuple[str, ...]]] = {}
    for name, assignment in assigned.items():
        room = Counter({d.values: d.count for d in assignment.all_domains if d.values[-1:] not in _failed(workload)})
        room.subtract(_pin(pod, assignment.levels) for pod in others if pod_set_of(workload, pod) == name)
        free[name] = room.elements()
    for pod in pods:
        if (name := pod_set_of(workload, pod)) not in free:
            yield pod
            continue
        gates = tuple(gate for gate in pod.spec.scheduling_gates if gate.name != TOPOLOGY_GATE)
        values = next(free[name], ())
        selector = pod.spec.node_selector | dict(zip(assigned[name].levels, values, strict=False))
        spec = replace(
            pod.spec, node_selector=selector, scheduling_gates=gates if values else (*gates, Named(TOPOLOGY_GATE))
        )
        yield replace(pod, spec=spec)


def _failed(workload: Workload) -> list[tuple[str, ...]]:
    return [(node,) for node in workload.unhealthy_nodes]


def _pin(pod: Pod, levels: Sequence[str]) -> tuple[str, ...]:
    return tuple(pod.spec.node_selector.get(level, pod.spec.node_name) for level in levels)
