"""The Index of a changed Snapshot, which keeps what the change cannot have touched."""

from collections.abc import Collection

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.linking import JOB_KINDS
from dashboard.diagnosis.nodefit.nodes import all_occupants, fleet, node_usage
from dashboard.model.memo import remember
from dashboard.model.snapshot import Snapshot
from dashboard.placement.usage import Occupant
from dashboard.whatif.edit import Target


class Successor(Index):
    def __init__(self, previous: Index, snapshot: Snapshot, changed: Collection[Target]) -> None:
        super().__init__(snapshot, previous.schedulers)
        namespaces = {target.namespace for target in changed if issubclass(target.kind, JOB_KINDS)}
        self.inherit(previous, namespaces)
        self._origin, earlier_fleet = previous.origin, fleet(previous)
        self.derived = dict(previous.derived)
        if fleet(self) is earlier_fleet:
            # Counting every pod again is most of the cost of an Index, so the nodes' usage is amended.
            old, new = _occupants(previous, namespaces), _occupants(self, namespaces)
            added, removed = [o for o in new if o not in old], old.keys() - new.keys()
            remember(self, node_usage, node_usage(previous).changed(added, removed))

    @property
    def origin(self) -> Index:
        return self._origin


def _occupants(index: Index, namespaces: Collection[str]) -> dict[Occupant, None]:
    """As an ordered set."""
    found = (index.namespaces[name] for name in sorted(namespaces) if name in index.namespaces)
    return dict.fromkeys(occupant for jobs in found for occupant in all_occupants(jobs))
