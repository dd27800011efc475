"""One budget for all uploads, which holds for as long as the memory does."""

import gc
import json

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.service.capacity import Capacity
from dashboard.service.uploads import LEAST_BYTES, Budget, NoRoom, weigh
from dashboard.service.workers import Pool
from dashboard.sources.errors import SourceError
from tests.support.build import pod
from tests.support.recordings import dump_path, recorded_snapshot

MIB = 2**20
POOL = Pool(Capacity(workers=1, worker_seconds=120, worker_bytes=512 * MIB, upload_bytes=0))


def weighed(data, most_bytes=512 * MIB):
    return POOL.submit(lambda: weigh(data, "mine.json", most_bytes)).result()


def test_an_upload_gives_the_answers_of_the_same_file():
    report = weighed(dump_path("mixed/showcase").read_bytes()).opened(Budget(64 * MIB))
    direct = analyse(recorded_snapshot("mixed/showcase"))
    assert [v.cause.summary for v in report.verdicts] == [v.cause.summary for v in direct.verdicts]
    assert report.findings == direct.findings
    assert report.snapshot.source.name == "mine.json"


def test_room_is_taken_until_the_report_is_gone():
    small, budget = weighed(json.dumps(pod("a", cpu=1)).encode()), Budget(2 * LEAST_BYTES + MIB)
    small = type(small)(small.saved, LEAST_BYTES)
    reports = [small.opened(budget), small.opened(budget)]
    with pytest.raises(NoRoom, match="leave 1 MiB of the 9 MiB that all share, and this needs at least 4 MiB"):
        small.opened(budget)
    reports.pop()
    gc.collect()
    assert budget.free_bytes == 5 * MIB


def test_a_dump_is_charged_for_its_memory_and_one_that_cannot_fit_is_not_analysed():
    labels = {f"label-{i}": f"value-{i}" for i in range(40)}
    pods = [pod("p", cpu=1) | {"metadata": {"name": f"p{i}", "labels": labels}} for i in range(2000)]
    data = json.dumps({"kind": "List", "items": pods}).encode()
    found = weighed(data, most_bytes=LEAST_BYTES)
    assert found.size > 2000 * 40 * len("value-00") * 7  # Python adds 49 bytes to each string
    assert not found.saved
    with pytest.raises(NoRoom, match="all uploads together may take 4 MiB"):
        Budget(LEAST_BYTES).require(found.size, LEAST_BYTES)


def test_files_that_wait_to_be_read_count_too():
    budget = Budget(10 * MIB)
    budget.unread_bytes = lambda: 7 * MIB
    with budget.holding(2 * MIB), pytest.raises(NoRoom, match="leave 1 MiB"):
        budget.charge(2 * MIB)
    assert budget.free_bytes == 3 * MIB


def test_a_bad_file_is_explained_from_the_worker():
    with pytest.raises(SourceError, match=r"Cannot read mine\.json"):
        weighed(b'{"kind": "Pod", ')
