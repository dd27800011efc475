"""What the API server's admission plugins and webhooks will add to the pods that a template makes.

Their settings cannot be read, so the pods that exist show which of them are at work.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dashboard.diagnosis.job import Job
from dashboard.diagnosis.namespaces import NamespaceJobs, per_namespace
from dashboard.model.core import Namespace, Node, RuntimeClass
from dashboard.model.kueue import ResourceFlavor
from dashboard.model.memo import memoised
from dashboard.model.owners import BatchJob
from dashboard.model.pod import DEFAULT_TOLERATIONS, Container, Pod, PodSpec, Toleration
from dashboard.model.snapshot import Snapshot

if TYPE_CHECKING:
    from dashboard.diagnosis.index import Index

_NODE_SELECTORS = ("scheduler.alpha.kubernetes.io/node-selector", "openshift.io/node-selector")
_MOST_SAMPLES = 8
"""Of one namespace's jobs. A webhook that treats them all alike shows in the first few."""


class Sample(Struct, frozen=True, gc=False):
    """A pod beside the template from which it was made."""

    job: Job
    template: PodSpec
    pod: Pod


class _Additions(Struct, frozen=True, gc=False):
    tolerations: tuple[Toleration, ...] = ()
    node_selector: dict[str, str] = {}
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()


_NOTHING = _Additions()


def admitted(index: "Index", namespace: str, spec: PodSpec) -> PodSpec:
    """With what admission adds, apart from default resources."""
    devices = devices_of(spec)
    added = _additions(index, namespace, spec.runtime_class_name, devices)
    if added == _NOTHING:
        return spec
    present = {container.name for container in (*spec.containers, *spec.init_containers)}
    return replace(
        spec,
        tolerations=tuple(dict.fromkeys((*spec.tolerations, *added.tolerations))),
        node_selector=added.node_selector | spec.node_selector,
        containers=(*spec.containers, *(c for c in added.containers if c.name not in present)),
        init_containers=(*(c for c in added.init_containers if c.name not in present), *spec.init_containers),
    )


def devices_of(spec: PodSpec) -> frozenset[str]:
    """The extended resources that it asks for."""
    written = (c.resources for c in (*spec.containers, *spec.init_containers))
    return frozenset(name for each in written for name in (*each.requests, *each.limits) if "/" in name)


def sample_of(job: Job) -> Sample | None:
    """None where the template of none of its pods can be told."""
    roles = job.roles if job.pods else ()
    if len(roles) == 1:
        return Sample(job, roles[0].template.spec, job.pods[0])
    for pod in job.pods[:1]:
        names = {*pod.labels.values(), *pod.annotations.values()}
        if named := [role for role in roles if role.name.lower() in names]:
            return Sample(job, named[0].template.spec, pod)
    return None


def added_tolerations(snapshot: Snapshot, sample: Sample) -> list[Toleration]:
    """Those that no template, flavor or RuntimeClass explains, and that are not every pod's."""
    pod = sample.pod.spec
    added = [t for t in pod.tolerations if not t.key.startswith("node.kubernetes.io/")]
    if not (added := [t for t in added if t not in sample.template.tolerations]):
        return added
    admission = sample.job.workload and sample.job.workload.status.admission
    names = {name for each in admission.pod_set_assignments for name in each.flavors.values()} if admission else ()
    explained = [t for name in names if (f := snapshot.get(ResourceFlavor, name)) for t in f.spec.tolerations]
    if runtime_class := snapshot.get(RuntimeClass, pod.runtime_class_name):
        explained += runtime_class.scheduling.tolerations
    return [toleration for toleration in added if toleration not in explained]


@memoised
def tolerates_devices(index: "Index") -> bool | None:
    """Whether the ExtendedResourceToleration plugin is on. None where no pod shows it."""
    tainted = {taint.key for node in index.snapshot.all(Node) for taint in node.spec.taints if "/" in taint.key}
    if not any(not tainted.isdisjoint(node.status.allocatable) for node in index.snapshot.all(Node)):
        return None
    for sample in (sample for jobs in index.namespaces.values() for sample in _samples(jobs)):
        for toleration in map(_device_toleration, devices_of(sample.pod.spec)):
            if toleration not in sample.pod.spec.tolerations:
                return False
            if toleration in added_tolerations(index.snapshot, sample):
                return True
    return None


def _device_toleration(resource: str) -> Toleration:
    return Toleration(resource, "Exists", effect="NoSchedule")


@memoised
def _additions(index: "Index", namespace: str, runtime_class_name: str, devices: frozenset[str]) -> _Additions:
    """A what-if may end the pods that show a plugin at work, so they are taken from the cluster as it was read."""
    origin, tolerations, selector = index.origin, list[Toleration](), dict[str, str]()
    if runtime_class := index.snapshot.get(RuntimeClass, runtime_class_name):
        tolerations += runtime_class.scheduling.tolerations
        selector |= runtime_class.scheduling.node_selector
    if devices and tolerates_devices(origin):
        tolerations += map(_device_toleration, sorted(devices))
    samples = _samples(origin.namespaces[namespace]) if namespace in origin.namespaces else ()
    if home := index.snapshot.get(Namespace, namespace):
        tolerations += _default_tolerations(home, samples)
        selector |= _default_selector(home, samples)
    tolerations += _given_to_all(origin.snapshot, (each for each in samples if devices_of(each.template) == devices))
    # An operator adds containers of its own, which other kinds of job do not get.
    plain = [sample for sample in samples if isinstance(sample.job.owner, BatchJob)]
    return _Additions(tuple(tolerations), selector, _injected(plain, "containers"), _injected(plain, "init_containers"))


@per_namespace
def _samples(jobs: NamespaceJobs) -> Sequence[Sample]:
    return list(filter(None, map(sample_of, islice((j for j in jobs.progress if j.pods and j.owners), _MOST_SAMPLES))))


def _given_to_all(snapshot: Snapshot, samples: Iterable[Sample]) -> list[Toleration]:
    common: list[Toleration] | None = None
    for sample in samples:
        added = added_tolerations(snapshot, sample)
        if not (common := added if common is None else [each for each in common if each in added]):
            break
    return common or []


def _default_tolerations(namespace: Namespace, samples: Sequence[Sample]) -> Iterator[Toleration]:
    """Mirrors the PodTolerationRestriction plugin, unless a pod shows that it is off."""
    try:
        written = msgspec.json.decode(namespace.annotations.get(DEFAULT_TOLERATIONS, "[]"), type=list[Toleration])
    except msgspec.DecodeError:
        written = []
    return (t for t in written if not samples or any(t in sample.pod.spec.tolerations for sample in samples))


def _default_selector(namespace: Namespace, samples: Sequence[Sample]) -> dict[str, str]:
    """Mirrors the PodNodeSelector plugin and OpenShift's project selector, unless a pod shows that they are off."""
    terms = (term.partition("=") for key in _NODE_SELECTORS for term in namespace.annotations.get(key, "").split(","))
    selector = {key.strip(): value.strip() for key, equals, value in terms if equals}
    in_force = all(selector.items() <= sample.pod.spec.node_selector.items() for sample in samples)
    return selector if in_force else {}


def _injected(samples: Sequence[Sample], field: str) -> tuple[Container, ...]:
    """The containers that every sample got, such as a service mesh's proxy."""
    common: dict[str, Container] | None = None
    for sample in samples:
        written = {container.name for container in getattr(sample.template, field)}
        got = {c.name: c for c in getattr(sample.pod.spec, field) if c.name not in written}
        if not got or not written <= {container.name for container in getattr(sample.pod.spec, field)}:
            return ()
        common = got if common is None else {name: common[name] for name in common if name in got}
    return tuple((common or {}).values())
