"""The Index of a changed Snapshot, which keeps what the change cannot have touched."""

import inspect
from collections.abc import Callable, Collection, Mapping

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.linking import JOB_KINDS
from dashboard.diagnosis.nodefit.nodes import all_occupants, fleet, node_usage
from dashboard.diagnosis.numa.topologies import topologies
from dashboard.diagnosis.schedulers.kueue import state as kueue
from dashboard.model.core import ConfigMap, Namespace, Node
from dashboard.model.kueue import KueueObject, Workload
from dashboard.model.meta import Object
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.owners import Deployment
from dashboard.model.snapshot import Snapshot
from dashboard.placement.usage import Occupant
from dashboard.whatif.edit import Target

_READS: Mapping[Callable[[Index], object], tuple[type[Object], ...]] = {
    fleet: (Node, Namespace),
    topologies: (NodeResourceTopology,),
}
"""Look-ups that last as long as no object of these kinds changes."""
_KUEUE_READS = (KueueObject, Workload, ConfigMap, Deployment)
_KUEUE_STATE = (kueue.settings_of, kueue.tree_of, kueue.usage_of)
"""They hold each other's parts, so they are kept or dropped together."""


class Successor(Index):
    def __init__(self, previous: Index, snapshot: Snapshot, changed: Collection[Target]) -> None:
        super().__init__(snapshot)
        namespaces = {target.namespace for target in changed if issubclass(target.kind, JOB_KINDS)}
        self.inherit(previous, namespaces)
        kinds = {target.kind for target in changed}
        for compute, reads in _READS.items():
            if kinds.isdisjoint(reads):
                self._seed(compute, compute(previous))
        if not any(issubclass(kind, _KUEUE_READS) for kind in kinds):
            keys = ((inspect.unwrap(compute),) for compute in _KUEUE_STATE)
            self.memo |= {key: previous.memo[key] for key in keys if key in previous.memo}
        if kinds.isdisjoint(_READS[fleet]):
            # Counting every pod again is most of the cost of an Index, so the nodes' usage is amended.
            old, new = _occupants(previous, namespaces), _occupants(self, namespaces)
            added, removed = [o for o in new if o not in old], old.keys() - new.keys()
            self._seed(node_usage, node_usage(previous).changed(added, removed))

    def _seed(self, compute: Callable[[Index], object], result: object) -> None:
        self.memo[(inspect.unwrap(compute),)] = result


def _occupants(index: Index, namespaces: Collection[str]) -> dict[Occupant, None]:
    """As an ordered set."""
    found = (index.namespaces[name] for name in sorted(namespaces) if name in index.namespaces)
    return dict.fromkeys(occupant for jobs in found for occupant in all_occupants(jobs))
