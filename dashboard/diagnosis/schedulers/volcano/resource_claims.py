"""Whether Volcano looks at resource claims at all. Where it does not, no lack of devices keeps a pod unbound."""

from collections.abc import Iterator

from dashboard.diagnosis.schedulers.volcano.case import VolcanoCase
from dashboard.diagnosis.verdict import Outcome, Unchecked
from dashboard.quota.volcano.settings import VolcanoSettings

_SWITCH = "predicate.DynamicResourceAllocationEnable"


def claims_ignored(case: VolcanoCase) -> Iterator[Outcome]:
    """It ends the checks, because those that follow place the pods with their devices."""
    if any(members.devices for members in case.fit.members) and (why := _why_ignored(case.settings)):
        yield Unchecked(f"its pods need devices from resource claims, which {why}", final=True)


def _why_ignored(settings: VolcanoSettings) -> str:
    """Mirrors `enablePredicate` of v1.12.0 to v1.14.4, and `predicates.New` of v1.15.0, which has no switch.

    The feature gate is on by default in the Kubernetes libraries of Volcano 1.14 and later.
    """
    plugin, version = settings.plugins.get("predicates"), settings.scheduler.version
    if plugin is None:
        return "Volcano ignores without its predicates plugin"
    if version and version < (1, 12, 0):
        return "Volcano ignores before 1.12"
    if version and version >= (1, 15, 0):
        return ""
    if not (plugin.arguments and plugin.arguments.resource_claims is True):
        seen = "its settings were not read" if settings.assumed else "its settings do not"
        unknown = "" if version else "; its release is not known"
        return f"Volcano before 1.15 ignores unless its predicates plugin sets {_SWITCH}, and {seen}{unknown}"
    if version and version >= (1, 14, 0):
        return ""
    return "Volcano before 1.14 ignores without the feature gate DynamicResourceAllocation, and its flags are not read"
