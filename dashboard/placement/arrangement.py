"""Packs pods that are tied to other pods. They are placed one at a time, as the scheduler places them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from dashboard.placement.bins import Bins, Load, grown
from dashboard.placement.demand import Counts, placed
from dashboard.placement.neighbours import Rule, Tie

SEARCH_STEPS = 20_000
_EXCLUSIVE = (Tie.PORT, Tie.APART)

Move = tuple[int, str]
"""A shape and the node for one of its pods."""


def arrange(bins: Bins, rules: Sequence[Sequence[Rule]], at_most: int) -> tuple[Counts, int]:
    """The best placement found, and the most pods that any could hold. `at_most` is the bound without the rules."""
    board = _Board(bins, rules)
    at_most = min(at_most, board.bound())
    tried = []
    for order in bins.orders():
        tried.append(board.first_fit(order, at_most))
        if placed(tried[-1]) == at_most:
            return tried[-1], at_most
    found, exhausted = board.search(at_most)
    best = max([*tried, found], key=placed)
    return best, placed(best) if exhausted else at_most


class _Board:
    def __init__(self, bins: Bins, rules: Sequence[Sequence[Rule]]) -> None:
        self._bins = bins
        self._rules = rules
        self._shapes = range(len(rules))
        self._counting = [[rule for own in rules for rule in own if shape in rule.counts] for shape in self._shapes]
        self._slots = [self._open_slots(shape) for shape in self._shapes]
        self._left = list(bins.wanted)
        self._loads: dict[str, Load] = {}
        self._moves: list[Move] = []

    def bound(self) -> int:
        each = [self._most_of(shape) for shape in self._shapes]
        bounds = [self._bins.bound(each)]
        for key, domain_of in {r.key: r.domain_of for own in self._rules for r in own if r.tie in _EXCLUSIVE}.items():
            rivals = self._rivals(key)
            # A node without the key is in no domain, so it takes any number.
            domains = {domain for shape in rivals for domain in set(map(domain_of.get, self._slots[shape]))}
            outside = (n for s in rivals for node, n in self._slots[s].items() if node not in domain_of)
            room = len(domains) - 1 + sum(outside) if None in domains else len(domains)
            bounds.append(room + sum(each[shape] for shape in self._shapes if shape not in rivals))
        return min(bounds)

    def first_fit(self, order: Sequence[int], enough: int) -> Counts:
        before = -1
        # A second round lets in the pods that had to wait for a pod of another shape.
        while before < len(self._moves) < enough:
            before = len(self._moves)
            for shape in order:
                self._fill(shape, enough)
        counts = self._counts(self._moves)
        while self._moves:
            self._undo()
        return counts

    def search(self, enough: int) -> tuple[Counts, bool]:
        """Tries every order of placing. Also says whether it came to the end."""
        moves = [(shape, node) for shape in self._shapes for node in self._slots[shape]]
        seen: set[frozenset[tuple[str, Load]]] = set()
        best: list[Move] = []
        untried: list[Iterator[Move]] = [iter(moves)]
        steps = 0
        while untried and len(best) < enough and steps < SEARCH_STEPS:
            steps += 1
            move = next(untried[-1], None)
            if move is None:
                untried.pop()
                if self._moves:
                    self._undo()
            elif self._allows(*move):
                self._place(*move)
                steps += len(self._loads)
                state = frozenset(self._loads.items())
                untried.append(iter(() if state in seen else moves))
                seen.add(state)
                if len(self._moves) > len(best):
                    best = list(self._moves)
        return self._counts(best), not untried

    def _fill(self, shape: int, enough: int) -> None:
        """Deals the pods round the domains that they must spread over."""
        spread = [rule for rule in self._rules[shape] if rule.tie is Tie.SPREAD]
        last_first = self._roomiest_domain_first(shape)[::-1]
        hands = defaultdict(list)
        for node in last_first if spread else ():
            hands[tuple([rule.domain_of[node] for rule in spread])].append(node)
        dealing = [nodes for nodes in (*reversed(hands.values()), [] if spread else last_first) if nodes]
        before = 0
        while 0 < self._left[shape] != before:
            before = self._left[shape]
            for nodes in dealing:
                if len(self._moves) == enough or not self._left[shape]:
                    return
                if all(rule.allows(shape, nodes[-1]) for rule in spread):
                    while nodes and not self._allows(shape, nodes[-1]):
                        nodes.pop()
                    if nodes:
                        self._place(shape, nodes[-1])
            dealing = [nodes for nodes in dealing if nodes]

    def _roomiest_domain_first(self, shape: int) -> list[str]:
        """The first pod of a gang that must stay together chooses the domain for all."""
        nodes = list(self._slots[shape])
        for rule in self._counting[shape]:
            if rule.tie is Tie.TOGETHER:
                follower = next(each for each in self._shapes if rule in self._rules[each])
                room = self._room_by_domain(follower, rule)
                nodes = [node for _, node in sorted((-room[rule.domain_of.get(node, "")], node) for node in nodes)]
        return nodes

    def _open_slots(self, shape: int) -> Mapping[str, int]:
        """Without the nodes that stay barred wherever the rest of the gang goes."""
        slots = self._bins.slots[shape]
        for rule in self._rules[shape]:
            if rule.tie is Tie.SPREAD or (rule.tie is Tie.TOGETHER and rule.counts - {shape}):
                slots = {node: count for node, count in slots.items() if node in rule.domain_of}
            elif rule.tally or rule.tie is Tie.TOGETHER:
                slots = {node: count for node, count in slots.items() if rule.allows(shape, node)}
        for rule in self._rules[shape]:
            if rule.tie in _EXCLUSIVE and shape in rule.counts and max(slots.values(), default=0) > 1:
                slots = {node: 1 if node in rule.domain_of else count for node, count in slots.items()}
        return slots

    def _most_of(self, shape: int) -> int:
        bounds = [self._bins.wanted[shape], sum(self._slots[shape].values())]
        for rule in self._rules[shape]:
            if rule.tie is Tie.TOGETHER and rule.counts == {shape} and not rule.tally:
                bounds.append(max(self._room_by_domain(shape, rule).values(), default=0))
            elif rule.tie is Tie.SPREAD and shape in rule.counts:
                room = self._room_by_domain(shape, rule)
                others = sum(self._bins.wanted[other] for other in rule.counts - {shape})
                fullest = (rule.tally[domain] + room[domain] + others for domain in set(rule.domain_of.values()))
                level = rule.max_skew + (0 if rule.too_few_domains else min(fullest))
                bounds.append(sum(min(count, max(level - rule.tally[domain], 0)) for domain, count in room.items()))
        return min(bounds)

    def _room_by_domain(self, shape: int, rule: Rule) -> Counter[str]:
        room: Counter[str] = Counter()
        for node, count in self._slots[shape].items():
            room[rule.domain_of[node]] += count
        return room

    def _rivals(self, key: str) -> set[int]:
        """Shapes of which no two pods may share a domain of this key."""
        rivals: set[int] = set()
        for shape in sorted(self._shapes, key=lambda shape: -self._bins.wanted[shape]):
            shunned = {s for r in self._rules[shape] if r.tie in _EXCLUSIVE and r.key == key for s in r.counts}
            if rivals | {shape} <= shunned:
                rivals.add(shape)
        return rivals

    def _allows(self, shape: int, node: str) -> bool:
        return (
            self._left[shape] > 0
            and all(rule.allows(shape, node) for rule in self._rules[shape])
            and (node not in self._loads or self._bins.room(node, self._loads[node], shape) > 0)
        )

    def _place(self, shape: int, node: str) -> None:
        self._moves.append((shape, node))
        self._count(shape, node, 1)

    def _undo(self) -> None:
        self._count(*self._moves.pop(), -1)

    def _count(self, shape: int, node: str, change: int) -> None:
        self._left[shape] -= change
        load = grown(self._loads.pop(node, self._bins.empty), shape, change)
        if any(load):
            self._loads[node] = load
        for rule in self._counting[shape]:
            rule.count(node, change)

    def _counts(self, moves: Sequence[Move]) -> Counts:
        return [Counter(node for each, node in moves if each == shape) for shape in self._shapes]
