"""Hardware that a topology leaves out."""

from collections.abc import Iterator

from dashboard.diagnosis.codes import FindingType, Lesson, Severity
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.nodefit.nodes import fleet
from dashboard.diagnosis.schedulers.kueue.topology.placing import nodes_of_flavor, nodes_without_labels
from dashboard.diagnosis.verdict import Finding
from dashboard.model.kueue import ResourceFlavor, Topology
from dashboard.model.pod import PodSpec
from dashboard.model.words import listed, plural

NODE_OUTSIDE_TOPOLOGY = FindingType(
    code="config/node-outside-topology",
    title="Nodes are missing from a topology",
    meaning="Kueue places no job of the flavor on these nodes, however idle they are.",
    detected="A node has a flavor's labels, but lacks the label of a level of that flavor's Topology.",
    fix="Label the nodes with their block and rack, or narrow the flavor's `nodeLabels`.",
    limits="A node that has just joined may get its labels shortly.",
    lesson=Lesson.RACKS,
    severity=Severity.WARNING,
)


def nodes_outside_topology(index: Index) -> Iterator[Finding]:
    for flavor in index.snapshot.all(ResourceFlavor):
        if topology := index.snapshot.get(Topology, flavor.spec.topology_name):
            workers = fleet(index).workers(PodSpec())
            by_level = nodes_without_labels(index, flavor.name, topology.levels)
            lacking = {key: names for key, nodes in by_level.items() if (names := [n for n in nodes if n in workers])}
            if outside := set[str]().union(*lacking.values()):
                yield NODE_OUTSIDE_TOPOLOGY(
                    flavor,
                    f"Kueue ignores {len(outside):,} of the {plural(len(nodes_of_flavor(index, flavor.name)), 'node')} "
                    f"of flavor {flavor.name}, for lack of a label that Topology {topology.name} needs.",
                    tuple(f"The label {key} is missing from {listed(names)}." for key, names in lacking.items()),
                )
