"""Lessons on who gets what when everyone wants everything."""

from collections.abc import Iterator

from dashboard.diagnosis.schedulers.kueue.derivation import share_derivation
from dashboard.diagnosis.schedulers.volcano.queues import why_deserved
from dashboard.model.codec import Json
from dashboard.model.meta import Object
from dashboard.model.volcano import VolcanoPodGroup, VolcanoQueue
from dashboard.model.words import human, plural
from dashboard.whatif.lessons.builders import (
    GPUS,
    cluster,
    cluster_queue,
    cohort,
    config_map,
    kueue_cluster,
    namespaced,
    node,
    pods,
    record,
    running,
    small_jobs,
    submit,
    why_pending,
)
from dashboard.whatif.lessons.exercise import Dial, Exercise, Result
from dashboard.whatif.suggestions import whole_unit

_JOBS = 12
_CORES = 24


def _reclaim(policy: str, fair: str, weight: int) -> Result:
    settings: Json = {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration"}
    if fair == "on":
        settings["fairSharing"] = {}
    spec = {"preemption": {"reclaimWithinCohort": policy}, "fairSharing": {"weight": weight}}
    idle = kueue_cluster(
        node("node-1", gpus=_JOBS),
        config_map("kueue-system", "kueue-manager-config", "controller_manager_config.yaml", settings),
        cohort("org", GPUS, 4),
        cluster_queue("team-a", GPUS, 4, "org", spec),
        cluster_queue("team-b", GPUS, 4, "org"),
    )
    report = submit(submit(idle, small_jobs("team-b", _JOBS, GPUS)), small_jobs("team-a", _JOBS, GPUS))
    started = running(report, "team-a")
    shares = [
        f"Share of {name}: {share_derivation(report.index, f'ClusterQueue/{name}')}" for name in ("team-a", "team-b")
    ]
    headline = f"team-a runs {plural(started, 'job')}, and team-b keeps {running(report, 'team-b')}"
    return Result(report, started, headline, [*why_pending(report, "team-a"), *(shares if fair == "on" else ())])


RECLAIM = Exercise(
    title="Reclaim and fair sharing",
    teaser="Why you cannot get your guaranteed GPUs, and how to change that.",
    given=(
        "team-a and team-b have 4 GPUs each, and their Cohort adds 4 more. All other settings are the defaults.",
        f"While team-a was idle, team-b started {_JOBS} long jobs of 1 GPU.",
        f"Now team-a submits {_JOBS} jobs of 1 GPU.",
    ),
    question="How many of team-a's jobs run?",
    choices=(0, 4, 6, 8),
    dials=(
        Dial("policy", "reclaimWithinCohort of team-a", ("Never", "LowerPriority", "Any"), "Never"),
        Dial("fair", "Fair sharing", ("off", "on"), "off"),
        Dial("weight", "Fair-sharing weight of team-a", range(1, 4), 1),
    ),
    play=_reclaim,
    rule="Nominal quota is a guarantee only if the queue may preempt borrowers, and `reclaimWithinCohort` is `Never` "
    "by default. Fair sharing then divides what is borrowed by weight; a weight alone grants nothing.",
    then_try="Set the policy to Any (LowerPriority does nothing among equals). Then turn on fair sharing "
    "and raise the weight.",
)


def _volcano_queue(name: str, weight: int, capability: int | None = None) -> VolcanoQueue:
    spec = {"weight": weight, "capability": {} if capability is None else {"cpu": capability}}
    return record(VolcanoQueue, "v1beta1", name, spec=spec, status={"state": "Open"})


def _volcano_jobs(queue: str, count: int) -> Iterator[Object]:
    """Each is one pod of 1 CPU."""
    for name in (f"{queue}-{n:02}" for n in range(1, count + 1)):
        yield namespaced(VolcanoPodGroup, "v1beta1", name, spec={"queue": queue, "minMember": 1})
        meta = {"annotations": {"scheduling.k8s.io/group-name": name}}
        yield from pods(name, 1, {"cpu": 1}, meta, schedulerName="volcano")


def _volcano_shares(asked: int, weight: int, capability: int | None) -> Result:
    idle = cluster(node("node-1", _CORES), _volcano_queue("train", weight), _volcano_queue("batch", 1, capability))
    report = submit(idle, [*_volcano_jobs("train", asked), *_volcano_jobs("batch", _CORES)])
    rows = {row.queue: row for row in report.volcano.rows if row.resource == "cpu"}
    deserved = rows["batch"].deserved or 0
    why = [f"{name}: {why_deserved(report.index, rows[name])}" for name in ("train", "batch")]
    return Result(report, deserved // whole_unit("cpu"), f"batch deserves {human('cpu', deserved)}", why)


VOLCANO_SHARES = Exercise(
    title="Volcano's shares",
    teaser="A weight is not a quota: shares follow demand.",
    given=(
        f"The nodes hold {_CORES} CPUs, and Volcano runs its stock proportion plugin.",
        "The queue train has weight 3, and its pods ask for 6 CPUs.",
        f"The queue batch has weight 1, and its pods ask for {_CORES} CPUs.",
    ),
    question="How many CPUs does batch deserve?",
    choices=(6, 12, 18, 24),
    dials=(
        Dial("asked", "CPUs that train asks for", range(0, _CORES + 1, 2), 6),
        Dial("weight", "Weight of train", range(1, 6), 3),
        Dial("capability", "CPU capability of batch", (*range(4, _CORES + 1, 4), None), None),
    ),
    play=_volcano_shares,
    rule="The proportion plugin divides the nodes by weight among queues that have jobs. No queue deserves more than "
    "it asks for or than its `capability`, and what it leaves goes to the others. The capacity plugin ignores weights "
    "and reads `spec.deserved` instead.",
    then_try="Let train ask for everything: only then do the weights decide.",
)
