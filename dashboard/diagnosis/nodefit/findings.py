"""Nodes that are in service, but offer fewer devices than they have."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence

from dashboard.diagnosis.codes import FindingType, Severity
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.nodefit.evidence import JOINING_SECONDS
from dashboard.diagnosis.verdict import Finding
from dashboard.model.core import Node
from dashboard.model.quantity import amounts
from dashboard.model.words import human, number

NODE_DEVICES_MISSING = FindingType(
    code="config/node-devices-missing",
    title="Node offers fewer devices than it should",
    meaning="A device has failed, or the device plugin or driver on the node is down. The node stays Ready, so "
    "gangs that count on it do not fit.",
    detected="A Ready node over 10 minutes old can allocate fewer of a device than its own capacity, or than most "
    "nodes with the same labels, CPUs and memory.",
    fix="Read the log of the device plugin on that node, and check the driver and the devices.",
    limits="Nodes that were built with different devices but carry the same labels look the same.",
    severity=Severity.WARNING,
)

_FEWEST_PEERS = 2


def findings(index: Index) -> Iterator[Finding]:
    nodes = [node for node in index.snapshot.all(Node) if node.ready and not node.spec.unschedulable]
    spread = Counter(label for node in nodes for label in node.labels.items())
    # A key with a value of its own on most nodes, such as the host name, says nothing about their kind.
    own_values = Counter(key for (key, _), count in spread.items() if count == 1)
    carriers = Counter(key for node in nodes for key in node.labels)
    personal = {key for key, count in own_values.items() if 2 * count > carriers[key] > 1}
    alike: dict[Hashable, list[Node]] = defaultdict(list)
    for node in nodes:
        labels = frozenset(label for label in node.labels.items() if label[0] not in personal)
        size = amounts(node.status.capacity or node.status.allocatable)
        # Equal machines differ by a few pages of memory.
        alike[labels, size.get("cpu"), round(size.get("memory", 0) / 2**32)].append(node)
    for peers in alike.values():
        yield from _short_among(index, peers)


def _short_among(index: Index, peers: Sequence[Node]) -> Iterator[Finding]:
    offered = [{r: n for r, n in amounts(node.status.allocatable).items() if "/" in r} for node in peers]
    usual = Counter(pair for each in offered for pair in each.items())
    majority = {r: n for (r, n), count in usual.items() if count >= _FEWEST_PEERS and 2 * count > len(peers)}
    for node, has in zip(peers, offered, strict=True):
        if not index.older_than(node.created, JOINING_SECONDS):
            continue
        capacity = {r: n for r, n in amounts(node.status.capacity).items() if "/" in r}
        for resource in sorted({*capacity, *majority}):
            if (amount := has.get(resource, 0)) < capacity.get(resource, 0):
                but = f"its capacity is {number(resource, capacity[resource])}, so the rest are unhealthy"
            elif amount < majority.get(resource, 0):
                but = (
                    f"{usual[resource, majority[resource]]:,} nodes like it have {number(resource, majority[resource])}"
                )
            else:
                continue
            yield NODE_DEVICES_MISSING(
                node, f"Node {node.name} is Ready and offers {human(resource, amount)}, but {but}."
            )
            break
