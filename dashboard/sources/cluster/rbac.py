"""The least rights that serve, from the one list of kinds."""

from collections import defaultdict
from collections.abc import Iterable

from dashboard.model.codec import Json
from dashboard.model.core import ConfigMap
from dashboard.model.kinds import KINDS
from dashboard.model.meta import Object
from dashboard.sources.configmaps import STOCK

VERBS = ("list", "watch")


def least_rules(kinds: Iterable[type[Object]] = KINDS, config_maps: Iterable[str] = ()) -> list[Json]:
    """A ClusterRole's rules. ConfigMaps are granted by name: the stock names, and any in `config_maps`."""
    resources: dict[str, set[str]] = defaultdict(set)
    by_name: list[Json] = []
    for kind in set(kinds):
        if kind is ConfigMap:
            names = sorted({*config_maps, *(name for _, name in STOCK)})
            by_name = [{"apiGroups": [""], "resources": [kind.PLURAL], "resourceNames": names, "verbs": list(VERBS)}]
        else:
            resources[kind.GROUP].add(kind.PLURAL)
    groups = sorted(resources.items())
    return [{"apiGroups": [g], "resources": sorted(plurals), "verbs": list(VERBS)} for g, plurals in groups] + by_name
