"""Turns a pod's claims into what the packer is asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from msgspec import Struct

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.nodefit.devices.faults import source_fault, spec_fault
from dashboard.diagnosis.nodefit.devices.sources import ClaimSource, claim_sources, served_sources
from dashboard.diagnosis.nodefit.devices.state import inventory, ledger, served_resources
from dashboard.diagnosis.nodefit.nodes import fleet
from dashboard.diagnosis.verdict import Cause, Outcome, Unchecked
from dashboard.model.devices import DeviceClaim, DeviceClass, DeviceRequest, ExactRequest
from dashboard.model.pod import PodSpec
from dashboard.placement.devices.claims import resolved
from dashboard.placement.devices.need import DeviceNeed
from dashboard.placement.requests import Members, spec_requests


class PodClaims(Struct, frozen=True):
    sources: tuple[ClaimSource, ...]
    served: tuple[str, ...]
    """The extended resources that are left to a class."""
    unallocated: tuple[ClaimSource, ...]
    """With those for extended resources. Where none has a fault, they are in the order of the need's claims."""
    faults: tuple[Outcome, ...]
    need: DeviceNeed
    """Without the claims that have a fault."""


def with_devices(index: Index, members: Members) -> Members:
    """With its claims resolved. An extended resource that a class serves moves from its requests to them."""
    if members.devices or not (
        members.spec.resource_claims or served_resources(index).keys() & members.requests.keys()
    ):
        return members
    return _with_devices(index, members)


def claiming(index: Index, members: Members, classes: Mapping[str, Sequence[str]]) -> Members:
    """With its request for each of these resources turned into a claim on any one of the resource's classes."""
    if not classes:
        return members
    requests = []
    for resource, names in classes.items():
        there = [name for name in names if not index.snapshot.lacks(DeviceClass, name)] or names
        alternatives = tuple(ExactRequest(name, name, count=members.requests[resource]) for name in there)
        requests.append(DeviceRequest(resource, first_available=alternatives))
    spec = DeviceClaim(tuple(requests))
    if isinstance(fault := spec_fault(index, spec), Cause):
        return members  # no device suits, and no node lists the resource either
    need = DeviceNeed(ledger(index), () if fault else (resolved(inventory(index), spec),), whole=not fault)
    return replace(members, requests={r: n for r, n in members.requests.items() if r not in classes}, devices=need)


@per_index
def pod_claims(index: Index, members: Members) -> PodClaims:
    sources = tuple(claim_sources(index.snapshot, members.namespace, members.spec, members.pod))
    faults = [fault for source in sources if (fault := source_fault(index, source))]
    wanted = list({s.entry.resource_claim_name or s: s for s in sources if s.found and not s.allocated}.values())
    served = []
    for source in served_sources(index, members.namespace, spec_requests(members.spec)):
        resource = source.entry.name
        by_plugin, by_class = _served_by(index, members.spec, resource, source.spec)
        if by_class:
            served.append(resource)
        if by_class and by_plugin:
            faults.append(Unchecked(f"both device plugins and a DeviceClass serve {resource} on the nodes it can use"))
        elif by_class:
            wanted.append(source)
    faults += filter(None, (spec_fault(index, source.spec) for source in wanted))
    sound = (source for source in wanted if not spec_fault(index, source.spec))
    claims = tuple(replace(resolved(inventory(index), s.spec), shared=s.entry.resource_claim_name) for s in sound)
    pins = tuple(source.allocated.pin for source in sources if source.allocated and source.allocated.pin)
    need = DeviceNeed(ledger(index), claims, pins, whole=not faults)
    return PodClaims(sources, tuple(served), tuple(wanted), tuple(faults), need)


@per_index
def _with_devices(index: Index, members: Members) -> Members:
    claims = pod_claims(index, members)
    if not claims.sources and not claims.served:
        return members
    requests = {resource: amount for resource, amount in members.requests.items() if resource not in claims.served}
    return replace(members, requests=requests, devices=claims.need)


def _served_by(index: Index, spec: PodSpec, resource: str, claim: DeviceClaim) -> tuple[bool, bool]:
    """Whether a device plugin serves it on a node that the pod selects, and whether the class does.

    On a node that lists the resource, the scheduler leaves it to the plugin.
    """
    selected = fleet(index).selected(spec)
    by_plugin = selected & fleet(index).offering(resource, 1)
    if not by_plugin:
        return False, True
    if fault := spec_fault(index, claim):
        return True, isinstance(fault, Unchecked) and bool(selected - by_plugin)
    return True, any(
        not ask.offering.isdisjoint(selected - by_plugin) for ask in resolved(inventory(index), claim).asks
    )
