"""Steps for a job whose resource claims are at fault. A claim's spec cannot be changed, so a new one is made."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace as replace_fields
from itertools import count

from msgspec.structs import replace

from dashboard.diagnosis.facts import Oversize
from dashboard.diagnosis.nodefit.devices.faults import DeviceTaintKey, Reference, RequestSelector, namespaces_with
from dashboard.diagnosis.nodefit.devices.sources import ClaimSource, claim_sources
from dashboard.diagnosis.nodefit.devices.state import inventory
from dashboard.diagnosis.nodefit.shortage import UnmetConstraint
from dashboard.diagnosis.schedulers.kueue.state import settings_of
from dashboard.model.cel.mending import guarded, nearest_variants
from dashboard.model.cel.selector import DeviceTable
from dashboard.model.devices import (
    CelExpression,
    DeviceClaim,
    DeviceClass,
    DeviceRequest,
    DeviceSelector,
    ExactRequest,
    ResourceClaim,
    ResourceClaimSpec,
    ResourceClaimTemplate,
    ResourceClaimTemplateSpec,
)
from dashboard.model.meta import ObjectMeta
from dashboard.model.pod import PodTemplate, Toleration
from dashboard.model.settings import ResourceSettings
from dashboard.model.spelling import nearest_name
from dashboard.model.words import human, number
from dashboard.quota.kueue.devices import class_mappings
from dashboard.quota.kueue.settings import kueue_config_map
from dashboard.whatif.edit import create
from dashboard.whatif.edits import set_field
from dashboard.whatif.fixes.resubmit import Changes, resubmit_templates, sources
from dashboard.whatif.fixes.settings import rewrite
from dashboard.whatif.fixes.step import Cost, FixCase, Step
from dashboard.whatif.submission import submitted

_CLASSES_TRIED = 2
_BY_HAND = "Write it from the original, since queuelens does not read its config field."

Claimed = ResourceClaim | ResourceClaimTemplate


def supply_claim(case: FixCase[Reference]) -> Iterator[Step]:
    """Corrects a slip in the name, or copies a template from the namespace that has it."""
    for source in [source for source in _sources(case) if source.ref == case.facts.reference][:1]:
        others = [each.name for each in case.index.in_namespace(source.kind, source.namespace) if not each.terminating]
        if near := nearest_name(source.name, others):
            change = f"naming the {source.kind.KIND} {near} in place of {source.name}"
            yield from _repointed(case, source, source.kind, near, change, Cost.RESUBMIT)
        elsewhere = namespaces_with(case.index, source.kind, source.name) if source.found is None else ()
        for namespace in elsewhere[:1]:
            original = replace_fields(source, found=case.snapshot.get(source.kind, source.name, namespace))
            summary = f"Copy the {source.kind.KIND} {source.name} from {namespace} to the namespace {source.namespace}"
            step = Step(summary, Cost.MEND, tells_of=frozenset([namespace]))
            yield _creating(case, step, _made(original, source.kind, source.name, original.spec))


def choose_class(case: FixCase[Reference]) -> Iterator[Step]:
    """The class that was probably meant, or else those of the same domain that have the most devices."""
    absent, devices = case.facts.reference.partition("/")[2], inventory(case.index)
    near = nearest_name(absent, devices.classes)
    kin = [name for name in devices.classes if name.partition(".")[2] == absent.partition(".")[2]]
    for name in [near] if near else sorted(kin, key=lambda name: -len(devices.of_class(name)))[:_CLASSES_TRIED]:
        if devices.of_class(name):
            yield from _with_class(case, absent, name, Cost.RESUBMIT if near else Cost.SHRINK)


def guard_selector(case: FixCase[RequestSelector]) -> Iterator[Step]:
    device_class = case.snapshot.get(DeviceClass, case.resource)
    if case.facts.selector is not None:
        if (written := _selector(case)) and (mended := guarded(written)):
            yield from _reselect(case, "tests that an attribute is there before it reads it", Cost.RESUBMIT, mended)
    elif device_class:
        for position, selector in enumerate(device_class.spec.selectors):
            failing = inventory(case.index).select(device_class.spec.selectors[: position + 1]).failing
            if failing and (mended := guarded(selector.cel.expression)):
                yield Step(
                    f"Make the selector of {device_class.ref} test that an attribute is there before it reads it",
                    Cost.MEND,
                    set_field(device_class, f"/spec/selectors/{position}/cel/expression", mended),
                )
                return


def loosen_selector(case: FixCase[RequestSelector]) -> Iterator[Step]:
    """Either way the job may get other hardware than it asked for."""
    if written := _selector(case):
        devices = DeviceTable(
            [(device.driver, device.details) for device in inventory(case.index).of_class(case.resource)]
        )
        for old, new, mended in nearest_variants(written, devices):
            yield from _reselect(case, f"selects by {new} in place of {old}", Cost.SHRINK, mended)
        yield from _reselect(case, "drops that selector", Cost.SHRINK, "")


def tolerate_devices(case: FixCase[DeviceTaintKey]) -> Iterator[Step]:
    toleration = Toleration(case.facts.taint, "Exists")

    def tolerant(name: str, request: ExactRequest) -> ExactRequest:
        return (
            replace(request, tolerations=(*request.tolerations, toleration)) if name == case.facts.request else request
        )

    for step in _change_requests(case, f"tolerates the device taint {toleration.key}", Cost.POLICY, tolerant):
        yield replace_fields(
            step, notes=("First find out why the devices are tainted: they may be faulty.", *step.notes)
        )


def fewer_devices(case: FixCase[Oversize]) -> Iterator[Step]:
    resource, asked, most = case.resource, case.facts.request, case.facts.largest

    def fewer(_: str, request: ExactRequest) -> ExactRequest:
        return (
            replace(request, count=most) if (request.device_class_name, request.count) == (resource, asked) else request
        )

    if most:
        change = f"asks for {human(resource, most)} where it now asks for {number(resource, asked)}"
        yield from _change_requests(case, change, Cost.SHRINK, fewer)


def drop_constraint(case: FixCase[UnmetConstraint]) -> Iterator[Step]:
    def free(spec: DeviceClaim) -> DeviceClaim:
        return replace(
            spec, constraints=tuple(c for c in spec.constraints if c.match_attribute != case.facts.attribute)
        )

    return _change_claim(case, f"drops the constraint on {case.facts.attribute}", Cost.SHRINK, free)


def claim_of_its_own(case: FixCase) -> Iterator[Step]:
    for source in [source for source in _sources(case) if isinstance(source.found, ResourceClaim)][:1]:
        template = _made(source, ResourceClaimTemplate, _unused_name(case, source, ResourceClaimTemplate), source.spec)
        change = f"with a new template, {template.name}, in place of the shared claim {source.name}"
        for step in _repointed(case, source, ResourceClaimTemplate, template.name, change, Cost.SHRINK):
            note = "Each pod then gets devices of its own, and no longer shares them."
            yield _creating(case, replace_fields(step, notes=(note, *step.notes)), template)


def first_choice_only(case: FixCase) -> Iterator[Step]:
    """Of each request's alternatives, keeps the first whose class has devices."""
    devices = inventory(case.index)

    def exact(spec: DeviceClaim) -> DeviceClaim:
        requests = []
        for request in spec.requests:
            known = (each for each in request.first_available if each.device_class_name in devices.classes)
            first = next((each for each in known if devices.of_class(each.device_class_name)), None)
            requests.append(replace(request, first_available=(), exactly=replace(first, name="")) if first else request)
        return replace(spec, requests=tuple(requests))

    return _change_claim(case, "keeps only its first choice of devices", Cost.SHRINK, exact)


def map_class(case: FixCase[Reference]) -> Iterator[Step]:
    """Under the name of its extended resource if it has one, so that both ways of asking share a quota."""
    name, settings = case.facts.reference.partition("/")[2], settings_of(case.index)
    device_class = case.snapshot.get(DeviceClass, name)
    resource = (device_class and device_class.spec.extended_resource_name) or name
    entry = json.dumps({"name": resource, "deviceClassNames": [name]})
    places = {
        r"^( *)deviceClassMappings: *\n(?=(?: *#.*\n)*( *)-)": lambda found: f"{found[0]}{found[2]}- {entry}\n",
        r"^resources: *\n(?=(?: *#.*\n)*( +)\w)": lambda found: f"{found[0]}{found[1]}deviceClassMappings: [{entry}]\n",
        r"\n*\Z": lambda _: f"\nresources:\n  deviceClassMappings: [{entry}]\n",
    }
    pattern = list(places)[
        0 if class_mappings(settings) else 1 if settings.config.resources != ResourceSettings() else 2
    ]
    if name not in class_mappings(settings):
        summary = f"Map the class {name} to the resource {resource}"
        yield from rewrite(case, kueue_config_map(case.snapshot), summary, pattern, places[pattern], restart=True)


def _change_requests(
    case: FixCase, change: str, cost: Cost, changed: Callable[[str, ExactRequest], ExactRequest]
) -> Iterator[Step]:
    """`changed` gets each request or alternative, with its name."""

    def with_changes(spec: DeviceClaim) -> DeviceClaim:
        requests = []
        for request in spec.requests:
            new = [changed(name, each) for name, each in request.alternatives.items()]
            if request.first_available:
                requests.append(replace(request, first_available=tuple(new)))
            else:  # before v1beta2 the request is its own `exactly`
                requests.append(new[0] if isinstance(new[0], DeviceRequest) else replace(request, exactly=new[0]))
        return replace(spec, requests=tuple(requests))

    return _change_claim(case, change, cost, with_changes)


def _with_class(case: FixCase, old: str, new: str, cost: Cost) -> Iterator[Step]:
    def reclassed(_: str, request: ExactRequest) -> ExactRequest:
        return replace(request, device_class_name=new) if request.device_class_name == old else request

    return _change_requests(case, f"asks for the class {new} in place of {old}", cost, reclassed)


def _change_claim(
    case: FixCase, change: str, cost: Cost, changed: Callable[[DeviceClaim], DeviceClaim]
) -> Iterator[Step]:
    """Of the first claim that changes. `change` follows `a new template that`."""
    for source in [each for each in _sources(case) if each.found and changed(each.spec) != each.spec][:1]:
        made = _made(source, source.kind, _unused_name(case, source, source.kind), changed(source.spec))
        noun = "claim" if source.kind is ResourceClaim else "template"
        for step in _repointed(
            case, source, source.kind, made.name, f"with a new {noun}, {made.name}, that {change}", cost
        ):
            yield _creating(case, step, made)


def _selector(case: FixCase[RequestSelector]) -> str:
    requests = (request for source in _sources(case) for request in source.spec.requests)
    named = (request.alternatives.get(case.facts.request) for request in requests)
    found = [each.selectors for each in named if each and each.device_class_name == case.resource]
    position = case.facts.selector or 0
    return next((selectors[position].cel.expression for selectors in found if len(selectors) > position), "")


def _reselect(case: FixCase[RequestSelector], change: str, cost: Cost, expression: str) -> Iterator[Step]:
    old, new = DeviceSelector(CelExpression(_selector(case))), DeviceSelector(CelExpression(expression))

    def reselected(_: str, request: ExactRequest) -> ExactRequest:
        kept = (new if each == old else each for each in request.selectors if each != old or expression)
        return replace(request, selectors=tuple(kept))

    return _change_requests(case, change, cost, reselected)


def _sources(case: FixCase) -> Sequence[ClaimSource]:
    specs = (template.spec for source in sources(case) for template in source.templates.values())
    return [source for spec in specs for source in claim_sources(case.snapshot, case.job.namespace, spec)]


def _repointed(
    case: FixCase, source: ClaimSource, kind: type[Claimed], name: str, change: str, cost: Cost
) -> Iterator[Step]:
    field = "resourceClaimName" if kind is ResourceClaim else "resourceClaimTemplateName"

    def repointed(template: PodTemplate) -> Changes:
        return {
            f"/spec/resourceClaims/{position}": {"name": entry.name, field: name}
            for position, entry in enumerate(template.spec.resource_claims)
            if replace(entry, name="") == replace(source.entry, name="")
        }

    return resubmit_templates(case, change, cost, repointed)


def _unused_name(case: FixCase, source: ClaimSource, kind: type[Claimed]) -> str:
    stem = re.sub(r"-v\d+$", "", source.name)
    names = (f"{stem}-v{version}" for version in count(2))
    return next(name for name in names if case.snapshot.get(kind, name, source.namespace) is None)


def _made(like: ClaimSource, kind: type[Claimed], name: str, spec: DeviceClaim) -> Claimed:
    version, meta = like.found.api_version if like.found else "", ObjectMeta(name, namespace=like.namespace)
    if kind is ResourceClaim:
        return ResourceClaim(api_version=version, metadata=meta, spec=ResourceClaimSpec(spec))
    return ResourceClaimTemplate(
        api_version=version, metadata=meta, spec=ResourceClaimTemplateSpec(ResourceClaimSpec(spec))
    )


def _creating(case: FixCase, step: Step, made: Claimed) -> Step:
    """A driver's parameters are never read, so a claim that has some gets no command that would drop them."""
    devices = made.spec.devices if isinstance(made, ResourceClaim) else made.spec.spec.devices
    if devices.config:
        return replace_fields(
            step, effect=create([submitted(case.snapshot, made)]) + step.effect, notes=(_BY_HAND, *step.notes)
        )
    return replace_fields(step, run=create([made]))
