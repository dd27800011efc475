"""Kueue's view of one Snapshot, each part built once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter

from msgspec import Struct

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.namespaces import NamespaceJobs, per_job, per_namespace
from dashboard.diagnosis.nodefit.devices.use import class_sizes
from dashboard.model.core import Node
from dashboard.model.kueue import ClusterQueue, Cohort, ResourceFlavor, Workload
from dashboard.model.quantity import Amounts, amounts, total
from dashboard.placement.usage import Occupant
from dashboard.quota.kueue.guarantees import Guarantees
from dashboard.quota.kueue.releases import Version, stated_release
from dashboard.quota.kueue.settings import KueueSettings, possible_releases, read_settings
from dashboard.quota.kueue.tree import Family, Member, Tree
from dashboard.quota.kueue.usage import KueueUsage, Reservation, read_usage, reservation_of


@per_index
def settings_of(index: Index) -> KueueSettings:
    """A what-if may name another release, but what its replay writes on Workloads is no sign of one."""
    stated = index.derive(stated_release)
    return index.derive(read_settings, (stated,) if stated else _possible_releases(index.origin))


@per_index
def _possible_releases(index: Index) -> tuple[Version, ...]:
    return possible_releases(index.snapshot)


def blocks_admission(index: Index) -> bool:
    """Whether nothing is admitted while a Workload that holds quota lacks ready pods."""
    settings = settings_of(index)
    return settings.blocks_admission or (bool(settings.assumed) and _says_it_blocks(index.origin))


@per_index
def _says_it_blocks(index: Index) -> bool:
    """Without the Configuration, Kueue's message on any one Workload shows the setting."""
    conditions = (each.status.condition("QuotaReserved") for each in index.snapshot.all(Workload))
    message = "waiting for all admitted workloads to be in PodsReady condition"
    return any(each and message in each.message for each in conditions)


@per_index
def tree_of(index: Index) -> Tree:
    whole = _whole_tree(index)
    return whole.made_of(_part(index, each) for each in set(_families(index).values())) if index.follows else whole


@per_index
def queue_named(index: Index, name: str) -> Member | None:
    """Unlike `tree_of`, it outlasts a change to a queue of another family. Every admission changes a queue's status."""
    return tree_of(index).queues.get(name)


def _whole_tree(index: Index) -> Tree:
    return index.derive(Tree, settings_of(index))


@per_index
def _families(index: Index) -> Mapping[str, Family]:
    return _whole_tree(index).families()


@per_index
def _part(index: Index, family: Family) -> Tree:
    return Tree(index.snapshot, settings_of(index), family)


@per_index
def usage_of(index: Index) -> KueueUsage:
    """Shared: change only a `copy()`."""
    if index.follows:
        return KueueUsage.joined(_usage_under(index, root) for root in tree_of(index).roots)
    return index.derive(read_usage, tree_of(index), _all_reservations(index))


def usage_around(index: Index, member: Member) -> KueueUsage:
    """`usage_of`, for questions within the Member's own tree. Their answers outlast an admission in another."""
    return _usage_under(index, member.root) if index.follows else usage_of(index)


@per_index
def _usage_under(index: Index, root: Member) -> KueueUsage:
    return read_usage(index.snapshot, _part(index, _families(index)[root.ref]), _reservations_under(index, root), root)


@per_index
def _reservations_under(index: Index, root: Member) -> Sequence[Reservation]:
    return _reservations_by_root(index).get(root, ())


@per_index
def _reservations_by_root(index: Index) -> Mapping[Member, Sequence[Reservation]]:
    queues, found = tree_of(index).queues, defaultdict(list)
    for held in _all_reservations(index):
        if queue := queues.get(held.cluster_queue):
            found[queue.root].append(held)
    return found


def _all_reservations(index: Index) -> Sequence[Reservation]:
    return [held for jobs in index.namespaces.values() for held in _reservations(jobs)]


@per_namespace
def _reservations(jobs: NamespaceJobs) -> Sequence[Reservation]:
    return sorted(_held_by_each(jobs), key=attrgetter("workload.metadata.name"))


@per_job
def _held_by_each(job: Job, _: Sequence[Occupant]) -> Iterator[Reservation]:
    if job.workload and (held := reservation_of(job.workload)):
        yield held


@per_index
def idle_usage(_: Index, root: Member) -> KueueUsage:
    """Under which what is available in that tree is the ceiling."""
    return KueueUsage()


@per_index
def guarantees_of(index: Index) -> Guarantees:
    return Guarantees(tree_of(index), usage_of(index))


@per_index
def assumptions(index: Index) -> tuple[str, ...]:
    """What the quota numbers take on trust, as sentences."""
    snapshot = index.snapshot
    queues = snapshot.all(ClusterQueue)
    notes = []
    if not snapshot.complete(Workload) and queues:
        notes.append(
            "Not all Workloads were read, so usage is taken from each queue's status and holders may be missing."
            if any(queue.status.flavors_reservation for queue in queues)
            else "No queue reports its usage and not all Workloads were read, so usage may be higher than shown."
        )
    if any(queue.parent for queue in queues) and not snapshot.all(Cohort):
        if not snapshot.complete(Cohort):
            notes.append(
                "Cohort objects were not read, so every cohort is taken to have no quota or parent of its own."
            )
        elif note := snapshot.coverage(Cohort).note:
            notes.append(note)
    return tuple(notes)


class Pool(Struct, frozen=True):
    """The Nodes that carry a flavor's labels."""

    nodes: tuple[Node, ...]
    allocatable: Amounts


@per_index
def pool_of(index: Index, flavor_name: str) -> Pool | None:
    """None where the flavor or some Nodes were not read."""
    flavor = index.snapshot.get(ResourceFlavor, flavor_name)
    if flavor is None or not index.snapshot.complete(Node):
        return None
    wanted = flavor.spec.node_labels.items()
    nodes = tuple(node for node in index.snapshot.all(Node) if wanted <= node.labels.items())
    allocatable = allocatable_by_node(index)
    mappings = settings_of(index).config.resources.device_class_mappings
    sizes = {each.name: class_sizes(index, each.device_class_names) for each in mappings if not each.sources}
    claimed = {resource: sum(by_node.get(node.name, 0) for node in nodes) for resource, by_node in sizes.items()}
    return Pool(nodes, total([*(allocatable[node.name] for node in nodes), claimed]))


@per_index
def allocatable_by_node(index: Index) -> Mapping[str, Amounts]:
    return {node.name: amounts(node.status.allocatable) for node in index.snapshot.all(Node)}
