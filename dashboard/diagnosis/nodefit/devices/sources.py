"""Where each of a pod's claims comes from: a ResourceClaim, a template, or an extended resource."""

from collections.abc import Iterator
from dataclasses import dataclass

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.nodefit.devices.state import served_resources
from dashboard.model.devices import (
    DeviceClaim,
    DeviceRequest,
    ExactRequest,
    ResourceClaim,
    ResourceClaimSpec,
    ResourceClaimTemplate,
    ResourceClaimTemplateSpec,
)
from dashboard.model.meta import make_ref
from dashboard.model.pod import Pod, PodResourceClaim, PodSpec
from dashboard.model.quantity import Amounts
from dashboard.model.snapshot import Snapshot


@dataclass(frozen=True, slots=True, eq=False)
class ClaimSource:
    entry: PodResourceClaim
    namespace: str
    found: ResourceClaim | ResourceClaimTemplate | None
    """The claim that was generated for the pod, if there is one; otherwise what the entry names."""

    @property
    def kind(self) -> type[ResourceClaim | ResourceClaimTemplate]:
        return ResourceClaim if self.entry.resource_claim_name else ResourceClaimTemplate

    @property
    def name(self) -> str:
        return self.entry.resource_claim_name or self.entry.resource_claim_template_name

    @property
    def ref(self) -> str:
        """Of what the entry names."""
        return make_ref(self.kind.KIND, self.namespace, self.name)

    @property
    def spec(self) -> DeviceClaim:
        if isinstance(self.found, ResourceClaimTemplate):
            return self.found.spec.spec.devices
        return self.found.spec.devices if self.found else DeviceClaim()

    @property
    def allocated(self) -> ResourceClaim | None:
        return self.found if isinstance(self.found, ResourceClaim) and self.found.status.allocation else None


def claim_sources(snapshot: Snapshot, namespace: str, spec: PodSpec, pod: Pod | None = None) -> Iterator[ClaimSource]:
    generated = pod.generated_claims if pod else {}
    for entry in spec.resource_claims:
        name = entry.resource_claim_name or generated.get(entry.name)
        if name == "":
            continue  # the controller has decided that the pod needs no claim for this entry
        claim = snapshot.get(ResourceClaim, name, namespace) if name else None
        template = snapshot.get(ResourceClaimTemplate, entry.resource_claim_template_name, namespace)
        yield ClaimSource(entry, namespace, claim or template)


def awaits_a_claim(snapshot: Snapshot, pod: Pod) -> bool:
    """The scheduler does not look at such a pod, and so writes nothing on it."""
    sources = claim_sources(snapshot, pod.namespace, pod.spec, pod)
    return any(not isinstance(source.found, ResourceClaim) or source.found.terminating for source in sources)


def served_sources(index: Index, namespace: str, requests: Amounts) -> Iterator[ClaimSource]:
    """For each of these extended resources that a class serves, the claim that the scheduler would make of it.

    Its entry has the resource's name.
    """
    served = served_resources(index)
    for resource in (resource for resource in requests if resource in served):
        request = DeviceRequest(resource, exactly=ExactRequest("", served[resource], count=requests[resource]))
        spec = ResourceClaimTemplateSpec(ResourceClaimSpec(DeviceClaim((request,))))
        yield ClaimSource(PodResourceClaim(resource), namespace, ResourceClaimTemplate(spec=spec))
