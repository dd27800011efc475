"""The table of the worker clusters that a MultiKueue queue sends its jobs to."""

from collections.abc import Sequence

from dashboard.queries.workers import QueueWorker
from dashboard.ui.markup import Content
from dashboard.ui.palette import GOOD, STUCK, UNKNOWN
from dashboard.ui.widgets import badge, section, table

_MEANINGS = {True: GOOD, False: STUCK, None: UNKNOWN}


def worker_table(workers: Sequence[QueueWorker]) -> None:
    def row(worker: QueueWorker) -> Sequence[Content]:
        state = badge(_MEANINGS[worker.active], worker.state.capitalize()), " ", worker.reason
        return worker.cluster, state, f"{worker.admitted:,}", f"{worker.offered:,}"

    if workers:
        columns = ("Worker", "State", "Jobs admitted", "Jobs on offer")
        section("Worker clusters", "MultiKueue runs this queue's jobs there", table(columns, map(row, workers)))
