"""What is wrong with a claim whichever node is tried: it names something absent, or no device suits it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import CauseType, Lesson, Party, Stage
from dashboard.diagnosis.facts import Facts
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.namesakes import namesake_notes
from dashboard.diagnosis.nodefit.devices.sources import ClaimSource
from dashboard.diagnosis.nodefit.devices.state import inventory
from dashboard.diagnosis.verdict import Cause, Outcome, Outlook, Unchecked
from dashboard.model.cel.selector import CannotEvaluate
from dashboard.model.core import Node
from dashboard.model.devices import DeviceClaim, DeviceClass, ResourceSlice
from dashboard.model.meta import Object, make_ref
from dashboard.model.words import listed, plural
from dashboard.placement.devices.claims import Ask, resolved
from dashboard.placement.devices.inventory import Device

_LONGEST_QUOTED = 300


class Reference(Facts, frozen=True, kw_only=True):
    reference: str


class RequestSelector(Facts, frozen=True, kw_only=True):
    request: str
    selector: int | None = None
    """Its position among the request's selectors. None where it is one of the class's."""


class DeviceTaintKey(Facts, frozen=True, kw_only=True):
    request: str
    taint: str


CLAIM_MISSING = CauseType(
    code="dra/claim-missing",
    title="Resource claim is missing",
    meaning="A pod names a ResourceClaim or ResourceClaimTemplate that is not in its namespace. "
    "The scheduler does not look at such a pod, so it may carry no message at all.",
    detected="An entry of `spec.resourceClaims` names an object that is absent, or a claim that is being deleted.",
    fix="Create it in the pod's namespace, or correct the name.",
    limits="An operator may be about to create it.",
    stage=Stage.NODES,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    facts=Reference,
)
CLASS_MISSING = CauseType(
    code="dra/class-missing",
    title="Device class is missing",
    meaning="A claim names a DeviceClass that does not exist. That stops the pod even where the class is only "
    "an alternative that would not be needed.",
    detected="No DeviceClass has the `deviceClassName` of a request, or of one of its `firstAvailable`.",
    fix="Correct the name in the claim, or install the driver that brings the class.",
    limits="A driver that is being installed may be about to create it.",
    stage=Stage.NODES,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    facts=Reference,
)
SELECTOR_ERROR = CauseType(
    code="dra/selector-error",
    title="Device selector fails",
    meaning="A CEL selector fails on a device, as when it reads an attribute that the device lacks. "
    "One such device stops the pod, whatever else matches.",
    detected="The devices of each node that has room are tried in the scheduler's order, and a selector fails on "
    "one before the claim is served. Or it fails on some and matches none.",
    fix="Test that the attribute is there before reading it: `'NAME' in device.attributes['DOMAIN'] && …`.",
    limits="In a large cluster the scheduler may find enough nodes before it reaches that one.",
    stage=Stage.NODES,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    facts=RequestSelector,
)
NO_DEVICES = CauseType(
    code="dra/no-devices",
    title="Device class has no devices",
    meaning="No ResourceSlice lists a device of the class. Usually the driver's kubelet plugin is not running.",
    detected="The class's selectors keep no device in the newest generation of any pool.",
    fix="Start the driver's kubelet plugin on the nodes that have the devices, or correct the class's selectors.",
    limits="Nodes that an autoscaler would add have no slices yet.",
    stage=Stage.NODES,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=Facts,
)
DEVICE_MISMATCH = CauseType(
    code="dra/selector-mismatch",
    title="Selector matches no device",
    meaning="The class has devices, but the request's selectors leave none of them, free or not.",
    detected="The selectors are evaluated in order on every device. The one that drops the last is named.",
    fix="Correct the selector. The notes list the values that the devices have.",
    limits="Nodes that an autoscaler would add have no slices yet.",
    stage=Stage.NODES,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    lesson=Lesson.CLAIMED_DEVICES,
    facts=RequestSelector,
)
DEVICES_TAINTED = CauseType(
    code="dra/untolerated-taint",
    title="Devices are tainted",
    meaning="Every device that the request selects has a taint that the request does not tolerate.",
    detected="The taint is in the device's ResourceSlice or comes from a DeviceTaintRule, "
    "with the effect `NoSchedule` or `NoExecute`.",
    fix="Repair the devices or delete the DeviceTaintRule; or add a toleration to the request.",
    limits="Where only some are tainted, those are left out of every count.",
    stage=Stage.NODES,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=DeviceTaintKey,
)


def source_fault(index: Index, source: ClaimSource) -> Outcome | None:
    """Whether the claim or template is there to be used."""
    kind, name, namespace = source.kind, source.name, source.namespace
    if source.found is None and not (name and index.snapshot.lacks(kind, name, namespace)):
        unchecked = unread(index.snapshot, "checking its claims", kind, namespace=namespace)
        return unchecked or Unchecked(f"its resource claim {source.entry.name} names no claim and no template")
    if source.found is None:
        elsewhere = namespaces_with(index, kind, name)
        problem = f"does not exist in the namespace {namespace}"
        notes = namesake_notes(elsewhere)
    elif source.found.terminating and source.entry.resource_claim_name:
        problem, notes = "is being deleted", ()
    else:
        return None
    summary = f"It needs the {kind.KIND} {name}, which {problem}."
    return CLAIM_MISSING(Reference(reference=source.ref), summary, root=source.ref, notes=notes)


@per_index
def namespaces_with(index: Index, kind: type[Object], name: str) -> Sequence[str]:
    return [obj.namespace for obj in index.snapshot.all(kind) if obj.name == name]


@per_index
def spec_fault(index: Index, spec: DeviceClaim) -> Outcome | None:
    """Why a claim that is not allocated can never be, or cannot be judged. None if it can be `resolved`."""
    snapshot = index.snapshot
    requests = {name: each for request in spec.requests for name, each in request.alternatives.items()}
    for name, request in requests.items():
        if snapshot.lacks(DeviceClass, request.device_class_name):
            return _class_missing(index, name, request.device_class_name)
    if unchecked := unread(snapshot, "finding its devices", DeviceClass, ResourceSlice, Node):
        return unchecked
    try:
        claim = resolved(inventory(index), spec)
    except CannotEvaluate as error:
        return Unchecked(f"a device selector was not evaluated, because {error}")
    for alternatives in claim.requests:
        if not any(ask.candidates.usable for ask in alternatives):
            causes = [_nothing_suits(index, ask) for ask in alternatives]
            first = min(causes, key=lambda cause: (cause.type is not SELECTOR_ERROR, cause.type is NO_DEVICES))
            return replace(first, notes=(*first.notes, *(cause.summary for cause in causes if cause is not first)))
    return next(map(Unchecked, _unmodelled(spec, list(claim.asks))), None)


def selector_error(index: Index, ask: Ask, device: Device) -> Cause:
    failure, device_class = ask.candidates.failing[device], inventory(index).classes[ask.device_class]
    own = failure.position - len(device_class.spec.selectors)
    expression = (device_class.spec.selectors + ask.request.selectors)[failure.position].cel.expression
    whose = f"its request {ask.name}" if own >= 0 else f"the DeviceClass {device_class.name}"
    others = len(ask.candidates.matching)
    return SELECTOR_ERROR(
        RequestSelector(resource=ask.device_class, request=ask.name, selector=own if own >= 0 else None),
        f"A selector of {whose} fails on the device {device.name} of the pool {device.pool}: {failure.error}.",
        root="" if own >= 0 else device_class.ref,
        notes=(
            _quoted(expression),
            *(
                [f"One such device stops the pod, although the request matches {plural(others, 'other')}."]
                * (others > 0)
            ),
        ),
    )


def _class_missing(index: Index, request: str, name: str) -> Cause:
    ref, known = make_ref(DeviceClass.KIND, "", name), [each.name for each in index.snapshot.all(DeviceClass)]
    return CLASS_MISSING(
        Reference(reference=ref),
        f"Its request {request} names the DeviceClass {name}, which does not exist.",
        root=ref,
        notes=(f"The classes that exist: {listed(known, 6)}." if known else "The cluster has no DeviceClass.",),
    )


def _nothing_suits(index: Index, ask: Ask) -> Cause:
    devices, candidates = inventory(index), ask.candidates
    device_class = devices.classes[ask.device_class]
    if candidates.tainted:
        ((taint, _),) = Counter(candidates.tainted.values()).most_common(1)
        return DEVICES_TAINTED(
            DeviceTaintKey(resource=ask.device_class, request=ask.name, taint=taint.key),
            f"Every device that its request {ask.name} selects is tainted, and it lacks a toleration for {taint}.",
        )
    if candidates.failing:
        return selector_error(index, ask, next(iter(candidates.failing)))
    selectors = device_class.spec.selectors
    for position, selector in enumerate(ask.request.selectors if devices.select(selectors).matching else ()):
        before, selectors = devices.select(selectors), (*selectors, selector)
        if not devices.select(selectors).matching:
            which = "that pass its earlier selectors" if position else f"of the class {ask.device_class}"
            values = before.table.values_read(selector.cel.expression)
            return DEVICE_MISMATCH(
                RequestSelector(resource=ask.device_class, request=ask.name, selector=position),
                f"A selector of its request {ask.name} matches none of "
                f"the {plural(len(before.matching), 'device')} {which}.",
                notes=(
                    _quoted(selector.cel.expression),
                    *(f"Their values of {name}: {listed(found, 5)}." for name, found in values.items() if found),
                ),
            )
    drivers = sorted({pool.driver for pool in devices.pools})
    return NO_DEVICES(
        Facts(resource=ask.device_class),
        f"Its request {ask.name} needs a device of the class {ask.device_class}, but no node has published one.",
        root=device_class.ref,
        notes=(
            f"The drivers that have ResourceSlices: {listed(drivers, 5)}." if drivers else "There is no ResourceSlice.",
        ),
    )


def _unmodelled(spec: DeviceClaim, asks: Sequence[Ask]) -> Iterator[str]:
    for ask in asks:
        if ask.candidates.unmodelled:
            yield f"devices for its request {ask.name} are {ask.candidates.unmodelled}, which is not modelled"
        if ask.request.capacity is not None:
            yield f"its request {ask.name} asks for capacity of a device, which is not modelled"
        if ask.request.allocation_mode not in ("ExactCount", "All"):
            yield f"its request {ask.name} has the allocationMode {ask.request.allocation_mode}, which is not modelled"
    if not all(constraint.match_attribute for constraint in spec.constraints):
        yield "one of its claims has a constraint other than matchAttribute, which is not modelled"


def _quoted(expression: str) -> str:
    text = " ".join(expression.split())
    return f"The selector: {text[:_LONGEST_QUOTED]}{'…' * (len(text) > _LONGEST_QUOTED)}"
