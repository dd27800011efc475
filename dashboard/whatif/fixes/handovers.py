"""Steps for a hand-over that has stalled, and for an owner that waits for its own gang."""

from collections.abc import Iterator

from dashboard.diagnosis.gang.pods import GatedPods
from dashboard.diagnosis.gang.staged_start import deadlock_of
from dashboard.model.kueue import ADMISSION_GATE, QUEUE_NAME
from dashboard.model.owners import MPIJob
from dashboard.model.words import plural
from dashboard.whatif.edit import Edit
from dashboard.whatif.edits import set_field
from dashboard.whatif.fixes.queueing import start_over
from dashboard.whatif.fixes.step import Cost, FixCase, Step
from dashboard.whatif.patches import pointer


def label_gated_pods(case: FixCase[GatedPods]) -> Iterator[Step]:
    workload = case.job.workload
    pods = [pod for pod in case.job.pods if pod.spec.scheduling_gates and QUEUE_NAME not in pod.labels]
    if workload and pods and case.facts.gate == ADMISSION_GATE:
        queue = workload.spec.queue_name
        yield Step(
            f"Give {plural(len(pods), 'gated pod')} the label {QUEUE_NAME}: {queue}",
            Cost.MEND,
            sum((set_field(pod, pointer("metadata", "labels", QUEUE_NAME), queue) for pod in pods), Edit()),
            sum((set_field(pod, "/spec/schedulingGates", None) for pod in pods), Edit()),
            notes=("Put that label in the pod template too.",),
            doubt="only Kueue's log would show whether something else keeps it from the pods",
        )


def replace_finished_workload(case: FixCase) -> Iterator[Step]:
    if case.job.workload and case.job.suspended:
        yield from start_over(case)


def launch_at_startup(case: FixCase) -> Iterator[Step]:
    deadlock = deadlock_of(case.job)
    if deadlock and isinstance(owner := deadlock.owner, MPIJob):
        yield Step(
            f"Set the launcherCreationPolicy of {owner.ref} to AtStartup, so that its gang is complete",
            Cost.MEND,
            set_field(owner, "/spec/launcherCreationPolicy", "AtStartup"),
        )
