"""Workloads that would be admitted alone, but that Kueue skips in every cycle at the present usage."""

from collections.abc import Iterable, Iterator

from dashboard.diagnosis.blockers import blocker
from dashboard.diagnosis.codes import CauseType, Lesson, Party, Stage, Trait
from dashboard.diagnosis.facts import BlockedBy, Shortage
from dashboard.diagnosis.index import Index, per_index
from dashboard.diagnosis.job import Job
from dashboard.diagnosis.schedulers.kueue.case import KueueCase, case_of
from dashboard.diagnosis.schedulers.kueue.order import line, order_key
from dashboard.diagnosis.schedulers.kueue.state import settings_of, usage_around
from dashboard.diagnosis.schedulers.kueue.topology.floor import Domains
from dashboard.diagnosis.verdict import Blockers, Cause, Outcome, Outlook
from dashboard.model.kueue import Workload
from dashboard.model.sentence import say
from dashboard.model.words import human
from dashboard.quota.kueue.admission import Attempt, Starts, attempt
from dashboard.quota.kueue.cycles import Cycles, Permission, Skip
from dashboard.quota.kueue.entries import Entry, Waiter
from dashboard.quota.kueue.headroom import available, fits
from dashboard.quota.kueue.tree import Member
from dashboard.quota.kueue.usage import KueueUsage


class HeldForPeer(BlockedBy, frozen=True, kw_only=True):
    flavor: str


class FlavorShortage(Shortage, frozen=True, kw_only=True):
    flavor: str


QUOTA_HELD_FOR_PEER = CauseType(
    code="kueue/quota-held-for-peer",
    title="Quota is set aside for a peer",
    meaning=(
        "The job would be admitted by itself, but in each cycle Kueue first sets that quota aside for the head of "
        "another queue, most often a StrictFIFO one."
    ),
    detected=(
        "Kueue's cycles are run at the present usage. A head that comes earlier cannot be admitted yet, and with "
        "its request set aside this job no longer fits."
    ),
    fix="Cure that head's cause, or set `reclaimWithinCohort: Any` on its queue.",
    limits="Kueue leaves the order of two heads to chance where all else is equal, down to the second of creation.",
    lesson=Lesson.RECLAIM,
    stage=Stage.QUOTA,
    outlook=None,
    party=Party.PLATFORM,
    facts=HeldForPeer,
    traits=Trait.BEHIND_ANOTHER,
)
FLAVOR_MISJUDGED = CauseType(
    code="kueue/flavor-misjudged",
    title="Kueue picks a flavor that is full",
    meaning=(
        "Kueue takes the job to fit a flavor, finds that it does not, and tries the same again for ever. It preempts "
        "nothing for the job, and looks at no job behind it."
    ),
    detected=(
        "The queue prefers `PreemptionOverBorrowing`. On one flavor a resource fits by borrowing and another needs "
        "preemption, and Kueue judges the flavor by the one that borrows."
    ),
    fix="Remove `flavorFungibility.preference` from the ClusterQueue, or free the quota that the job lacks.",
    limits="This is how Kueue 0.19.2 behaves. A later release may mend it.",
    stage=Stage.QUOTA,
    outlook=Outlook.WAITING,
    party=Party.PLATFORM,
    facts=FlavorShortage,
)
BEHIND_SKIPPED_HEAD = CauseType(
    code="kueue/behind-skipped-head",
    title="Behind a job that is always skipped",
    meaning=(
        "Kueue passes over a job that does not fit, but not one that it skips. That job stays first in a "
        "BestEffortFIFO queue, so those behind it are never tried."
    ),
    detected="The job would be admitted by itself, and the head of its queue is skipped in every cycle.",
    fix="Cure the head's cause, or give this job a higher priority than the head's.",
    limits="A job behind the head that lacks quota too is reported with that shortage.",
    stage=Stage.QUEUE,
    outlook=None,
    party=Party.PLATFORM,
    facts=BlockedBy,
    traits=Trait.BEHIND_ANOTHER,
)


class _StrictHeads(Domains):
    """Only a StrictFIFO head stays in line when it finds no domain, and so goes on keeping quota from others."""

    def place(self, entry: Entry, quota: KueueUsage, starts: Starts) -> Attempt:
        strict = entry.queue.parent and entry.queue.queue and entry.queue.queue.strict_fifo
        return super().place(entry, quota, starts) if strict else entry.found


class DryRun:
    """Kueue's cycles at the present usage. A head that would be admitted, or would preempt, only steps aside."""

    def __init__(self, index: Index, root: Member, waiters: Iterable[Waiter]) -> None:
        self.passed: dict[str, set[str]] = {}
        """The flavors that each of those heads would get, by its ref."""
        usage = usage_around(index, root)
        cycles = Cycles(settings_of(index), usage, _StrictHeads(index), index.snapshot.now, self).run(waiters)
        self.heads = {queue: cycles.head(queue) for queue in cycles.lines}
        """Those that Kueue tries again and again."""
        self.skips = {w.workload.ref: skip for w, skip in cycles.skips.items() if w.workload.ref not in self.passed}
        self.parked = {w.workload.ref: w.workload for w in cycles.parked if w.workload.ref not in self.passed}

    def permit(self, entry: Entry, cycles: Cycles) -> Permission:
        victims = entry.found.victims
        if victims and all(victim.workload.evicted for victim in victims):
            return Permission.GO
        self.passed[entry.waiter.workload.ref] = {pair.flavor for pair in entry.found.charge}
        return Permission.REFUSE

    def requeued(self, victim: Workload) -> None:
        return None


@per_index
def dry_run(index: Index, root: Member) -> DryRun:
    return DryRun(index, root, waiters_in(index, root))


@per_index
def _with_heads(index: Index, root: Member) -> KueueUsage:
    """The usage with all that the heads ask for set aside. What fits beside that is never skipped."""
    usage = usage_around(index, root).copy()
    for queue, head in dry_run(index, root).heads.items():
        usage.add(queue, attempt(settings_of(index), usage_around(index, root), head.applicant).charge)
    return usage


def waiters_in(index: Index, root: Member) -> list[Waiter]:
    return [waiter_of(case_of(index, job)) for queue in root.walk() if queue.queue for job in line(index, queue)]


def waiter_of(case: KueueCase) -> Waiter:
    assert case.applicant is not None
    return Waiter(case.workload, case.applicant, order_key(case.index, case.workload))


def skipped(case: KueueCase) -> Iterator[Outcome]:
    index, mine, queue, ref = case.index, case.attempt, case.queue, case.workload.ref
    if not (mine and queue and queue.queue and queue.parent and mine.succeeds):
        return
    run = dry_run(index, queue.root)
    if ref in run.passed:
        return
    if (head := run.heads.get(queue)) and head.place < order_key(index, case.workload):
        if head.workload.ref in run.skips and not queue.queue.strict_fifo:
            yield _behind(index, queue, index.job_of(head.workload))
        return
    if ref not in run.skips and not fits(_with_heads(index, queue.root), queue, mine.charge):
        # It is not in line yet. This is how it would fare once it is.
        run = _as_head(case, queue)
    if skip := run.skips.get(ref):
        yield _held(case, skip, skip.peer) if skip.peer else _misjudged(case, queue, skip)


def flavors_after_skips(case: KueueCase) -> set[str]:
    """The flavors of a job that is not in line yet. One that is skipped on its first flavor goes on to the next."""
    mine, queue = case.attempt, case.queue
    contested = mine and queue and mine.fits and not fits(_with_heads(case.index, queue.root), queue, mine.charge)
    passed = _as_head(case, queue).passed if contested and queue else {}
    return passed.get(case.workload.ref) or set(case.sized[0].flavors)


def _as_head(case: KueueCase, queue: Member) -> DryRun:
    heads = dry_run(case.index, queue.root).heads
    others = (other for each, other in heads.items() if each is not queue)
    return DryRun(case.index, queue.root, [waiter_of(case), *others])


def _behind(index: Index, queue: Member, head: Job) -> Cause:
    summary = say(
        f"Kueue never tries it: in each cycle it takes only the first job of {queue.title}, ",
        head.mention,
        ", and skips that one without moving on.",
    )
    blockers = Blockers((blocker(index, head),), 1)
    return BEHIND_SKIPPED_HEAD(BlockedBy(blocked_by=head.ref), summary, blockers=blockers, root=head.ref)


def _held(case: KueueCase, skip: Skip, peer: Entry) -> Cause:
    head, (flavor, resource) = case.index.job_of(peer.waiter.workload), skip.pair
    how = "" if not skip.skipped.borrowing else " by borrowing"
    strict = "StrictFIFO " if peer.queue.queue and peer.queue.queue.strict_fifo else ""
    summary = say(
        f"It would fit{' by preempting' if skip.skipped.victims else how}, but Kueue sets "
        f"{human(resource, skip.amount)} on flavor {flavor} aside for ",
        head.mention,
        f", the head of the {strict}queue {peer.queue.name}.",
    )
    facts = HeldForPeer(blocked_by=head.ref, resource=resource, flavor=flavor)
    return QUOTA_HELD_FOR_PEER(facts, summary, blockers=Blockers((blocker(case.index, head),), 1), root=head.ref)


def _misjudged(case: KueueCase, queue: Member, skip: Skip) -> Cause:
    flavor, resource = skip.pair
    short_by = skip.skipped.charge[skip.pair] - available(usage_around(case.index, queue), queue, skip.pair)
    return FLAVOR_MISJUDGED(
        FlavorShortage(resource=resource, flavor=flavor, short_by=short_by),
        f"Kueue takes it to fit flavor {flavor}, where it lacks {human(resource, short_by)}, so it skips the job in "
        f"every cycle and preempts nothing. That is a flaw of the preference PreemptionOverBorrowing in {queue.title}.",
        root=queue.ref,
    )
