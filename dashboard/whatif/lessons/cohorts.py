"""Lessons on how much a queue can get from its cohort."""

from dashboard.diagnosis.report import Report
from dashboard.quota.kueue.tree import Pair
from dashboard.whatif.lessons.builders import (
    CPUS,
    GPUS,
    cluster_queue,
    cohort,
    kueue_cluster,
    node,
    running,
    small_jobs,
    submit,
    why_ceiling,
    why_pending,
)
from dashboard.whatif.lessons.exercise import Dial, Exercise, Result

_JOBS = 16
_ROOMY = node("node-1", gpus=64)


def _flooded(before: Report, queue: str, pair: Pair) -> Result:
    report = submit(before, small_jobs(queue, _JOBS, pair))
    started = running(report, queue)
    why = [why_ceiling(report, queue, pair), *why_pending(report, queue)]
    return Result(report, started, f"{queue} runs {started} of its {_JOBS} jobs", why)


def _quota_adds(org: int, team_a: int, team_b: int) -> Result:
    queues = cluster_queue("team-a", CPUS, team_a, "org"), cluster_queue("team-b", CPUS, team_b, "org")
    return _flooded(kueue_cluster(_ROOMY, cohort("org", CPUS, org), *queues), "team-a", CPUS)


QUOTA_ADDS = Exercise(
    title="A Cohort's quota adds",
    teaser="Why a 4-CPU cohort runs more than 4 CPUs of jobs.",
    given=(
        "The Cohort org has a nominal quota of 4 CPUs.",
        "Its two queues, team-a and team-b, have 2 CPUs each.",
        f"Nothing is running. team-a submits {_JOBS} jobs of 1 CPU.",
    ),
    question="How many of them run?",
    choices=(2, 4, 6, 8),
    dials=(
        Dial("org", "Quota of the Cohort org", range(9), 4),
        Dial("team_a", "Quota of team-a", range(5), 2),
        Dial("team_b", "Quota of team-b", range(5), 2),
    ),
    play=_quota_adds,
    rule="A Cohort's `nominalQuota` is extra quota for its members to share. It is never a cap, nor their total.",
    then_try="Make 4 the total, in two ways: set the Cohort to 0, or set both queues to 0.",
)


def _limits(borrowing: int | None, lending: int | None) -> Result:
    borrower = cluster_queue("team-a", GPUS, 4, "org", borrowing=borrowing)
    lender = cluster_queue("team-b", GPUS, 6, "org", lending=lending)
    return _flooded(kueue_cluster(_ROOMY, borrower, lender), "team-a", GPUS)


LIMITS = Exercise(
    title="Borrowing and lending limits",
    teaser="Two fences: what a queue may take, and what it lets others have.",
    given=(
        "team-a has 4 GPUs and a borrowingLimit of 3.",
        "team-b, in the same cohort, has 6 GPUs and a lendingLimit of 2.",
        f"team-b is idle. team-a submits {_JOBS} jobs of 1 GPU.",
    ),
    question="How many of them run?",
    choices=(3, 4, 6, 7, 10),
    dials=(
        Dial("borrowing", "borrowingLimit of team-a", (*range(7), None), 3),
        Dial("lending", "lendingLimit of team-b", (*range(7), None), 2),
    ),
    play=_limits,
    rule="A `borrowingLimit` comes on top of a queue's own quota. A `lendingLimit` keeps the rest of a queue's quota "
    "for itself, even while it is idle. The tighter one wins. An unset limit is unlimited, and 0 is zero.",
    then_try="Raise the lendingLimit until the borrowingLimit takes over. Then lift both.",
)


def _nested(fence: int | None, research: int, busy: int) -> Result:
    before = kueue_cluster(
        _ROOMY,
        cohort("research", GPUS, research, "company", borrowing=fence),
        cluster_queue("vision", GPUS, 2, "research"),
        cluster_queue("speech", GPUS, 2, "research"),
        cluster_queue("product", GPUS, 10, "company"),
    )
    return _flooded(submit(before, small_jobs("speech", busy, GPUS)), "vision", GPUS)


NESTED = Exercise(
    title="Nested cohorts",
    teaser="How a limit high in the tree holds back a queue that has none.",
    given=(
        "The cohort company holds the queue product, with 10 GPUs, and the Cohort research.",
        "research has no quota of its own and a borrowingLimit of 1. Its queues, vision and speech, have 2 GPUs each.",
        f"Nothing is running. vision submits {_JOBS} jobs of 1 GPU.",
    ),
    question="How many of them run?",
    choices=(1, 3, 4, 5, 14),
    dials=(
        Dial("fence", "borrowingLimit of research", (*range(11), None), 1),
        Dial("research", "Quota of research itself", range(5), 0),
        Dial("busy", "Jobs that speech started first", range(6), 0),
    ),
    play=_nested,
    rule="Quota pools at each level on the way up. A Cohort's `borrowingLimit` fences its whole subtree, and counts "
    "from all the quota inside it. Only such a limit, on a Cohort that has a parent, caps a group of queues.",
    then_try="Let speech start jobs first: the ceiling of vision stays, but it gets less.",
)
