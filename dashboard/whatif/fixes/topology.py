"""Steps for a gang that finds no block or rack, has lost a node, or is no whole number of slices."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from msgspec import structs

from dashboard.diagnosis.nodefit.fit import NodeFit
from dashboard.diagnosis.nodefit.nodes import emptied_usage, fleet
from dashboard.diagnosis.schedulers.kueue.case import case_of
from dashboard.diagnosis.schedulers.kueue.topology.no_fit import TopologyFit
from dashboard.diagnosis.schedulers.kueue.topology.placing import Turn, first_misfit, nodes_of_flavor
from dashboard.diagnosis.schedulers.kueue.topology.remainder import Remainder
from dashboard.diagnosis.schedulers.kueue.topology.replacement import LostNode, gangs_to_place, replacements
from dashboard.diagnosis.schedulers.kueue.topology.usage import reserved_usage, taken_by
from dashboard.diagnosis.verdict import Blocker
from dashboard.model import kueue
from dashboard.model.pod import PodTemplate
from dashboard.model.words import plural
from dashboard.placement.fleet import CORDONED, deliberate_taints
from dashboard.placement.kueue.domains import HOSTNAME, NO_ROOM, Domain, Layer, Mode, fits, rooms
from dashboard.placement.matching import untolerated, with_flavor
from dashboard.whatif.fixes import hardware, nodes
from dashboard.whatif.fixes.holders import end_fewest
from dashboard.whatif.fixes.resubmit import Changes, fewer_pods, resubmit_templates, resubmit_unchanged, tolerate
from dashboard.whatif.fixes.step import Cost, FixCase, Step
from dashboard.whatif.patches import pointer

_FURTHER_APART = "Its pods may then be further apart."
_LARGEST_SLICE_TRIED = 4096


def loosen_level(case: FixCase[TopologyFit]) -> Iterator[Step]:
    """The narrowest level above its own that has room, and then none at all."""
    turn = _misfit(case)
    if turn is None or turn.placing.flaw or turn.placing.gang.mode is not Mode.REQUIRED:
        return
    gang, level = turn.placing.gang, case.facts.level
    asks = {kueue.REQUIRED_TOPOLOGY: level}
    for depth in range(gang.depth - 1, 0, -1):
        if fits(turn.usage, structs.replace(gang, depth=depth)):
            wider = gang.levels[depth - 1]
            yield from _annotated(
                case, f"requiring one {wider} in place of one {level}", asks, dict.fromkeys(asks, wider)
            )
            break
    loose = {kueue.REQUIRED_TOPOLOGY: None, kueue.PREFERRED_TOPOLOGY: level}
    yield from _annotated(case, f"preferring one {level} without requiring it", asks, loose)


def smaller_slices(case: FixCase[TopologyFit]) -> Iterator[Step]:
    turn = _misfit(case)
    if turn is None or not turn.placing.request.layers:
        return
    gang, layers = turn.placing.gang, turn.placing.request.layers
    if layers[1:] or turn.placing.flaw:
        keys = (kueue.SLICE_TOPOLOGY, kueue.SLICE_SIZE, kueue.SLICE_CONSTRAINTS)
        yield from _annotated(case, "without its topology slices", {}, dict.fromkeys(keys))
    else:
        yield from _sliced(
            case,
            layers[0].size,
            gang.count,
            lambda size: fits(turn.usage, structs.replace(gang, layers=(Layer(gang.slice.depth, size),))),
        )


def whole_slices(case: FixCase[Remainder]) -> Iterator[Step]:
    facts = case.facts
    yield from _sliced(case, facts.slice_size, facts.pods_needed, lambda _: True)
    yield from fewer_pods(case, facts.pods_fit or 0)


def run_fewer(case: FixCase[TopologyFit]) -> Iterator[Step]:
    return fewer_pods(case, case.facts.pods_fit or 0)


def start_elsewhere(case: FixCase[LostNode]) -> Iterator[Step]:
    step = resubmit_unchanged(case)
    summary = "Resubmit it unchanged, so that Kueue places all its pods anew"
    yield replace(step, summary=summary, cost=Cost.SHRINK, notes=(*step.notes, "The pods that still run are stopped."))


def free_a_domain(case: FixCase) -> Iterator[Step]:
    index, gangs = case.index, gangs_to_place(case_of(case.index, case.job))

    def suffice(blockers: Sequence[Blocker]) -> bool:
        return not first_misfit(reserved_usage(index).changed(remove=taken_by(index, (b.job for b in blockers))), gangs)

    return end_fewest(case, suffice)


def use_idle_nodes(case: FixCase) -> Iterator[Step]:
    """Those of the flavor that are cordoned, tainted or unlabelled, where they would make the room."""
    turn, machines = _misfit(case), fleet(case.index)
    if turn is None:
        return
    gang, spec = turn.placing.gang, turn.placing.spec
    own = nodes_of_flavor(case.index, turn.placing.flavor.name) & machines.selected(spec)
    labelled = own.intersection(machines.domain_of(gang.levels))

    def needed(extra: Sequence[str]) -> list[str]:
        """Those in the first domain that they would complete."""
        found = rooms(turn.usage, structs.replace(gang, nodes=gang.nodes.union(extra))) if extra else None
        able = (
            d for d in (found.at_depth[gang.bound] if found else ()) if found and found.of[d].slices_led >= gang.slices
        )
        domain = min(able, default=None)
        return [name for name in extra if machines.domain_of(gang.levels)[name][: gang.bound] == domain]

    cordoned = [n for n in sorted(labelled & machines.tolerated(spec)) if _is_only_cordoned(case, n)]
    yield from nodes.uncordon_these([machines.nodes[name] for name in needed(cordoned)])
    for name in needed(sorted((labelled & machines.in_service(spec)) - machines.tolerated(spec)))[:1]:
        taint = untolerated(spec.tolerations, deliberate_taints(machines.nodes[name]))
        yield from tolerate(case, taint) if taint and taint.key != CORDONED.key else ()


def more_nodes_in_a_domain(case: FixCase) -> Iterator[Step]:
    turn, index = _misfit(case), case.index
    if turn is None or turn.placing.flaw:
        return
    placing, gang = turn.placing, turn.placing.gang
    domain, lacking = _nearest_to_whole(case, turn)
    template = with_flavor(PodTemplate(spec=placing.spec), dict(zip(gang.levels, domain, strict=False)), ())
    members = index.members_from(case.job.namespace, placing.name, template, gang.count)
    yield from hardware.more_nodes(case, NodeFit(index, case.job, [members]), gang.levels[: len(domain)], lacking)


def _nearest_to_whole(case: FixCase, turn: Turn) -> tuple[Domain, int]:
    """Where new nodes do the most good, and how many pods they must hold. A part of a slice counts only there."""
    gang, machines = turn.placing.gang, fleet(case.index)
    room = rooms(turn.usage, gang).of
    leaves = {machines.domain_of(gang.levels)[node] for node in gang.nodes}
    if isinstance(case.facts, LostNode) and case.facts.domain:
        lost = replacements(case_of(case.index, case.job), case.facts.node)
        return next(each.domain for each in lost if each.placing == turn.placing), gang.count - (
            case.facts.pods_fit or 0
        )
    depth = max(gang.bound, gang.slice.depth if gang.slice.size > 1 else 0)
    depth = min(depth, len(gang.levels) - (gang.levels[-1] == HOSTNAME))

    def lacking(domain: Domain) -> int:
        whole, own = room.get(domain[: gang.bound], NO_ROOM), room.get(domain, NO_ROOM)
        part = own.pods_led % gang.slice.size if depth == gang.slice.depth else 0
        return max((gang.slices - whole.slices_led) * gang.slice.size - part, 1)

    empty = rooms(emptied_usage(case.index), gang).of
    best = min({leaf[:depth] for leaf in leaves}, key=lambda d: (lacking(d), d not in empty, d), default=())
    return best, lacking(best)


def _is_only_cordoned(case: FixCase, name: str) -> bool:
    node = fleet(case.index).nodes[name]
    return node.spec.unschedulable and node.ready


def _misfit(case: FixCase) -> Turn | None:
    return first_misfit(reserved_usage(case.index), gangs_to_place(case_of(case.index, case.job)))


def _sliced(case: FixCase, size: int, count: int, works: Callable[[int], bool]) -> Iterator[Step]:
    """The largest smaller size that leaves no pod over."""
    sizes = (each for each in range(min(size - 1, _LARGEST_SLICE_TRIED), 0, -1) if not count % each)
    if smaller := next(filter(works, sizes), None):
        change = f"with slices of {plural(smaller, 'pod')} in place of {size}"
        yield from _annotated(case, change, {kueue.SLICE_SIZE: str(size)}, {kueue.SLICE_SIZE: str(smaller)})


def _annotated(case: FixCase, change: str, has: Mapping[str, str], new: Mapping[str, str | None]) -> Iterator[Step]:
    """Changes the templates that have the annotations `has`. The two of a group must go on asking for the same."""

    def changes(template: PodTemplate) -> Changes:
        written = template.metadata.annotations
        wanted = {key: value for key, value in new.items() if value or key in written}
        return {pointer("metadata", "annotations", k): v for k, v in wanted.items() if has.items() <= written.items()}

    for step in resubmit_templates(case, change, Cost.POLICY, changes):
        yield replace(step, notes=(*step.notes, _FURTHER_APART))
