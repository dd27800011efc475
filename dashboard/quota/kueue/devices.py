"""What claimed devices count in Kueue's quota."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from dashboard.model.devices import DeviceClaim
from dashboard.model.quantity import Amounts
from dashboard.model.settings import DeviceClassMapping
from dashboard.quota.kueue.settings import KueueSettings


class DeviceCharge(NamedTuple):
    """Of one pod."""

    amounts: Amounts
    replaces: tuple[str, ...]
    """The extended resources that count under their class's name instead of their own."""


NO_DEVICES = DeviceCharge({}, ())


def counts_devices(settings: KueueSettings) -> bool:
    """Before 0.18 it took a feature gate, which may be in the controller's arguments. A mapping shows that it is on."""
    mapped = bool(settings.config.resources.device_class_mappings)
    return settings.gates.get("KueueDRAIntegration", settings.since(18) or mapped)


def class_mappings(settings: KueueSettings) -> Mapping[str, DeviceClassMapping]:
    mappings = settings.config.resources.device_class_mappings if counts_devices(settings) else ()
    return {name: mapping for mapping in mappings for name in mapping.device_class_names}


def device_charge(
    settings: KueueSettings, claims: Iterable[DeviceClaim], served: Mapping[str, DeviceClaim]
) -> DeviceCharge:
    """`served` has the claim for each extended resource that a class serves.

    Mirrors Kueue v0.19.2 `GetResourceRequestsForResourceClaimTemplates` and `ResolveExtendedResourceQuota`.
    """
    mappings, amounts = class_mappings(settings), Counter[str]()
    unified = settings.gates.get("KueueDRAIntegrationExtendedResource", settings.since(19))
    replaced = {
        r: claim for r, claim in served.items() if unified and claim.alternatives[0].device_class_name in mappings
    }
    for request in (request for claim in (*claims, *replaced.values()) for request in claim.alternatives):
        if (mapping := mappings.get(request.device_class_name)) and not mapping.sources:
            amounts[mapping.name] += request.count
    return DeviceCharge(amounts, tuple(replaced))
