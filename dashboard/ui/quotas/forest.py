"""Which flavor, resource and queues to show, out of what may be thousands."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.report import Report
from dashboard.diagnosis.schedulers.kueue.quotas import CohortQuota, QueueQuota, TreeEntry, kueue_quotas
from dashboard.model.words import is_gpu
from dashboard.quota.kueue.tree import Pair

Row = QueueQuota | CohortQuota
MOST_LINES = 20


class Forest:
    """Kueue's rows by ref, in the order of the tree."""

    def __init__(self, index: Index) -> None:
        kueue = kueue_quotas(index)
        self.entries = {entry.ref: entry for entry in kueue.tree}
        by_ref: dict[str, list[Row]] = defaultdict(list)
        for cohort in kueue.cohorts:
            by_ref[f"Cohort/{cohort.cohort}"].append(cohort)
        for queue in kueue.queues:
            by_ref[f"ClusterQueue/{queue.cluster_queue}"].append(queue)
        self.rows: dict[Pair, dict[str, Row]] = {}
        for ref in self.entries:
            for row in by_ref[ref]:
                self.rows.setdefault(Pair(row.flavor, row.resource), {})[ref] = row
        self.parents = {entry.ref: f"Cohort/{entry.parent}" for entry in kueue.tree if entry.parent}

    def pairs(self, ref: str = "") -> list[Pair]:
        """Those on which the queue or Cohort has quota, or all."""
        listed = (pair for pair, rows in self.rows.items() if not ref or ref in rows)
        return sorted(listed, key=lambda pair: (pair.flavor, not is_gpu(pair.resource), pair.resource))

    def below(self, pair: Pair, ref: str = "") -> list[str]:
        """It and everything under it that has quota on the pair, or the whole forest."""
        return [each for each in self.rows[pair] if not ref or ref in lineage(self.parents, each)]

    def queues(self, pair: Pair, ref: str = "") -> list[QueueQuota]:
        return [row for each in self.below(pair, ref) if isinstance(row := self.rows[pair][each], QueueQuota)]

    def borrowers(self, pair: Pair, ref: str = "") -> list[QueueQuota]:
        return sorted((row for row in self.queues(pair, ref) if row.borrowed), key=lambda row: -row.borrowed)

    def root(self, ref: str) -> TreeEntry:
        return self.entries[lineage(self.parents, ref)[-1]]


@per_index
def forest_of(index: Index) -> Forest:
    return Forest(index)


def lineage(parents: Mapping[str, str], name: str) -> list[str]:
    """It, then its ancestors. `parents` has no cycle."""
    found = [name]
    while found[-1] in parents:
        found.append(parents[found[-1]])
    return found


def with_ancestors(parents: Mapping[str, str], order: Iterable[str], chosen: Iterable[str]) -> list[str]:
    wanted = {name for each in chosen for name in lineage(parents, each)}
    return [name for name in order if name in wanted]


def is_lending(row: Row) -> bool:
    return bool(row.guarantee.reclaimable or row.guarantee.unreclaimable)


def busiest_first(rows: Mapping[str, Row]) -> Callable[[str], tuple[int, ...]]:
    def key(ref: str) -> tuple[int, ...]:
        row = rows[ref]
        return -row.borrowed, -row.guarantee.unreclaimable, -row.guarantee.reclaimable, -row.used

    return key


def telling_pair(report: Report, pairs: Sequence[Pair], ref: str = "") -> Pair:
    """What a queue's jobs are short of, or a Cohort adds; else where quota is borrowed, and GPUs first."""
    forest = forest_of(report.index)
    short = Counter(
        (f"ClusterQueue/{verdict.queue}", verdict.cause.facts.strings().get("flavor"), verdict.cause.facts.resource)
        for verdict in report.verdicts
    )

    def interest(pair: Pair) -> tuple[object, ...]:
        queues = forest.queues(pair, ref)
        shared = any(row.borrowed or is_lending(row) for row in queues)
        waiting = any(short[f"ClusterQueue/{row.cluster_queue}", *pair] for row in queues)
        stretch = max((row.used / (row.nominal or row.ceiling or 1) for row in queues), default=0)
        adds = isinstance(row := forest.rows[pair].get(ref), CohortQuota) and row.own > 0
        return short[ref, *pair], adds, shared, waiting, is_gpu(pair.resource), pair.resource == "cpu", stretch

    return max(pairs, key=interest)
