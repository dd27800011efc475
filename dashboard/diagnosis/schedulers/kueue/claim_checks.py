"""Kueue resolves a waiting Workload's resource claims before it queues it. Mirrors Kueue v0.19.2 `pkg/dra`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dashboard.diagnosis.codes import CauseType, Party, Stage
from dashboard.diagnosis.facts import Facts, Oversize
from dashboard.diagnosis.nodefit.devices.faults import Reference, selector_error, source_fault, spec_fault
from dashboard.diagnosis.nodefit.devices.sources import ClaimSource, claim_sources
from dashboard.diagnosis.nodefit.devices.state import inventory
from dashboard.diagnosis.nodefit.eligibility import POD_TOO_LARGE
from dashboard.diagnosis.schedulers.kueue.case import KueueCase
from dashboard.diagnosis.schedulers.kueue.state import settings_of
from dashboard.diagnosis.verdict import Cause, Outcome, Outlook, Unchecked
from dashboard.model.devices import DeviceClaim, DeviceClass, DeviceRequest
from dashboard.model.meta import make_ref
from dashboard.model.words import human, number
from dashboard.placement.devices.claims import resolved
from dashboard.quota.kueue.devices import class_mappings, counts_devices

_SAID_UNMAPPED = re.compile(r"DeviceClass (\S+) is not mapped")


class ClaimFeature(Facts, frozen=True, kw_only=True):
    feature: str


CLAIM_UNSUPPORTED = CauseType(
    code="kueue/claim-unsupported",
    title="Kueue cannot count this claim",
    meaning="Kueue admits only claims that come from a template and ask for an exact count of one class. "
    "The same pods would run outside Kueue.",
    detected="A pod set has a `resourceClaimName`, or a template has `firstAvailable`, `adminAccess` or "
    "`allocationMode: All`; or the feature gate `KueueDRAIntegration` is off.",
    fix="Claim the devices through a ResourceClaimTemplate with an exact count.",
    limits="Where Kueue's version is not known, this needs Kueue's own refusal.",
    stage=Stage.QUEUE,
    outlook=Outlook.STUCK,
    party=Party.TENANT,
    facts=ClaimFeature,
)
DEVICE_CLASS_UNMAPPED = CauseType(
    code="kueue/device-class-unmapped",
    title="Device class has no quota name",
    meaning="Kueue counts claimed devices under the resource name to which their class is mapped, and refuses a job "
    "with a class that has none. Quota alone does not cure it.",
    detected="A request's class is in no entry of `resources.deviceClassMappings` in Kueue's Configuration, "
    "or Kueue says so.",
    fix="Map the class, restart Kueue, and give the queue quota for the mapped name.",
    limits="Kueue reads its Configuration only as it starts, so a mapping that is there may not be in force.",
    stage=Stage.QUEUE,
    outlook=Outlook.STUCK,
    party=Party.PLATFORM,
    facts=Reference,
)


def claims(case: KueueCase) -> Iterator[Outcome]:
    pod_sets, settings = () if case.workload.reserved else case.workload.spec.pod_sets, case.settings
    sources = [s for each in pod_sets for s in claim_sources(case.snapshot, case.job.namespace, each.template.spec)]
    if not sources:
        return
    if not counts_devices(settings):
        if settings.since(18) and settings.gates.get("KueueDRARejectWorkloadsWhenDRADisabled", True):
            summary = "Its pods have resource claims, which Kueue refuses while its gate KueueDRAIntegration is off."
            yield CLAIM_UNSUPPORTED(ClaimFeature(feature="resourceClaims"), summary)
        return
    found = [*_unsupported(sources), *_unresolved(case, sources), *_unmapped(case, sources)]
    sure = settings.possible[0] >= (0, 18, 0) or class_mappings(settings) or re.search("DRA|[cC]laim", case.refusal)
    if found and not sure:
        yield Unchecked("what Kueue makes of resource claims depends on its version, which is not known")
    else:
        yield from found


def unsupported_feature(request: DeviceRequest) -> str:
    exact = request.exactly or request
    used = {
        "firstAvailable": request.first_available,
        "adminAccess": exact.admin_access,
        "allocationMode": exact.wants_all,
    }
    return next((feature for feature, value in used.items() if value), "")


def _unsupported(sources: Sequence[ClaimSource]) -> Iterator[Cause]:
    for source in (source for source in sources if source.entry.resource_claim_name):
        summary = (
            f"Its pods name the ResourceClaim {source.name}, but Kueue admits only claims that come from a template."
        )
        yield CLAIM_UNSUPPORTED(ClaimFeature(feature="resourceClaimName"), summary)
    for source in sources:
        for feature in filter(None, map(unsupported_feature, source.spec.requests)):
            spelled = "allocationMode: All" if feature == "allocationMode" else feature
            summary = f"Its {source.kind.KIND} {source.name} uses {spelled}, for which Kueue cannot count quota."
            yield CLAIM_UNSUPPORTED(ClaimFeature(feature=feature), summary, root=source.ref)


def _unresolved(case: KueueCase, sources: Sequence[ClaimSource]) -> Iterator[Outcome]:
    """Kueue tries a request with selectors on all the devices there are, in use or not, until it has enough."""
    for source in sources:
        if fault := source_fault(case.index, source):
            yield fault
        for request in (r for r in source.spec.requests if (r.exactly or r).selectors and not unsupported_feature(r)):
            if fault := spec_fault(case.index, DeviceClaim((request,))):
                yield fault
            else:
                yield from _too_few(case, request)


def _too_few(case: KueueCase, request: DeviceRequest) -> Iterator[Cause]:
    (ask,) = resolved(inventory(case.index), DeviceClaim((request,))).asks
    wanted, there = ask.request.count, len(ask.candidates.matching)
    if ask.candidates.failing and (there < wanted or "CEL evaluation failed" in case.refusal):
        yield selector_error(case.index, ask, next(iter(ask.candidates.failing)))
    elif there < wanted:
        largest = max(ask.candidates.sizes.values())
        yield POD_TOO_LARGE(
            Oversize(resource=ask.device_class, request=wanted, largest=largest, short_by=wanted - largest),
            f"Its request {ask.name} needs {human(ask.device_class, wanted)}, but only "
            f"{number(ask.device_class, there)} in the whole cluster match it, so Kueue does not queue it.",
        )


def _unmapped(case: KueueCase, sources: Sequence[ClaimSource]) -> Iterator[Outcome]:
    settings, mappings = case.settings, class_mappings(case.settings)
    names = list(dict.fromkeys(each.device_class_name for source in sources for each in source.spec.alternatives))
    said = _SAID_UNMAPPED.search(case.refusal) if settings.config == settings_of(case.index.origin).config else None
    unmapped = [name for name in names if (said and said[1] == name) or not (settings.assumed or name in mappings)]
    for name in unmapped[:1]:
        ref = make_ref(DeviceClass.KIND, "", name)
        cause = DEVICE_CLASS_UNMAPPED(
            Reference(reference=ref),
            f"It claims devices of the class {name}, which Kueue's Configuration does not map to a quota's resource.",
            root=ref,
        )
        restart = f"Kueue says that the class {name} is not mapped, although its Configuration maps it: restart Kueue."
        yield replace(cause, summary=restart) if name in mappings else cause
    if not unmapped and not case.workload.status.resource_requests:
        if settings.assumed:
            yield Unchecked("what its claims count in the quota is in Kueue's Configuration, which was not read")
        elif any(mappings[name].sources for name in names):
            yield Unchecked("Kueue counts its devices by their counters or capacity, which is not modelled")
