"""Faults in the devices and their claims that need no pending job."""

from collections.abc import Iterator

from dashboard.diagnosis.codes import FindingType, Severity
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.nodefit.devices.state import inventory, ledger
from dashboard.diagnosis.verdict import Finding
from dashboard.model.devices import ResourceClaim, ResourceSlice
from dashboard.model.pod import Pod
from dashboard.model.words import listed, plural

_SETTLED_SECONDS = 300

POOL_LEFT_INCOMPLETE = FindingType(
    code="config/device-pool-incomplete",
    title="Device pool stays half published",
    meaning="A driver began a new generation of a pool and did not finish it, so some or all of its devices are "
    "out of use.",
    detected="The newest generation has fewer ResourceSlices than its `resourceSliceCount`, and the newest of them "
    "is over 5 minutes old.",
    fix="Look at the log of the driver's kubelet plugin on that node, and restart it if it is stuck.",
    limits="A driver may update a slice in place, which leaves no time on it. "
    "An update under way can then be reported.",
    severity=Severity.WARNING,
)
CLAIM_UNUSED = FindingType(
    code="config/claim-holds-idle-devices",
    title="Claim holds devices for no pod",
    meaning="A ResourceClaim is still allocated although its pods have ended or gone, so nobody can get its devices.",
    detected="The claim is over 5 minutes old, and is reserved for no pod that still exists and has not ended.",
    fix="Delete the claim. If there are many, look at the resource claim controller in kube-controller-manager.",
    limits="A claim whose pod has only just ended is reported until the controller releases it.",
    severity=Severity.WARNING,
)


def findings(index: Index) -> Iterator[Finding]:
    if index.snapshot.all(ResourceSlice):
        yield from _incomplete_pools(index)
        yield from _unused_claims(index)


def _incomplete_pools(index: Index) -> Iterator[Finding]:
    for pool in inventory(index).unsound_pools if index.snapshot.complete(ResourceSlice) else ():
        if pool.incomplete and all(index.older_than(each.created, _SETTLED_SECONDS) for each in pool.slices):
            yield POOL_LEFT_INCOMPLETE(
                pool.slices[0],
                f"The driver {pool.driver} has published {len(pool.slices):,} of the "
                f"{plural(pool.slices_expected, 'ResourceSlice')} of its pool {pool.name}.",
            )


def _unused_claims(index: Index) -> Iterator[Finding]:
    idle: dict[str, tuple[ResourceClaim, list[str]]] = {}
    for device, holding in ledger(index).holdings.items():
        if all(pod.finished for pod in holding.pods):
            idle.setdefault(holding.claim.ref, (holding.claim, []))[1].append(f"{device.pool}/{device.name}")
    for claim, devices in idle.values():
        for_pods = all(consumer.resource == "pods" for consumer in claim.status.reserved_for)
        if (
            for_pods
            and index.snapshot.complete(Pod, claim.namespace)
            and index.older_than(claim.created, _SETTLED_SECONDS)
        ):
            summary = (
                f"The claim {claim.name} holds {plural(len(devices), 'device')} that no pod uses: {listed(devices)}."
            )
            yield CLAIM_UNUSED(claim, summary)
