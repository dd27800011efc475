"""Volcano's vGPUs. Every node has two cards of 16,000 MiB and ten shares each, and the figures are worked by hand."""

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.model.vgpu import CORES, MEMORY, NUMBER, REGISTER
from dashboard.queries.headroom import headroom
from dashboard.queries.scope import WHOLE_CLUSTER
from dashboard.sources.files import read_bytes
from dashboard.sources.redaction import redacted_bytes
from dashboard.whatif.fixes.search import fixes_for
from dashboard.whatif.outcome import baseline, has_started
from tests.support.build import verdict_for
from tests.support.vgpu import asking, on_card, shared, t4
from tests.support.volcano import gang

SHOULD_FIT, CANNOT_TELL = "unknown/should-fit", "unknown/cannot-tell"


HALF_FULL = (on_card("a", 9000), on_card("b", 9000))
CASES = {
    "as many vGPUs as cards": ([asking(cards=2, memory=16000)], SHOULD_FIT, None, {}),
    "more vGPUs than cards": (
        [asking(cards=3, memory=1)],
        "node/pod-too-large",
        "stuck",
        {"resource": NUMBER, "short_by": "1"},
    ),
    "more memory than a card": ([asking(memory=17000)], "node/pod-too-large", "stuck", {"largest": "16000"}),
    "more memory than the node": ([asking(memory=40000)], "node/pod-too-large", "stuck", {"largest": "16000"}),
    "more cores than a card": ([asking(memory=1, cores=150)], "node/pod-too-large", "stuck", {"resource": CORES}),
    "what is left of one card": ([*HALF_FULL, asking(memory=7000)], SHOULD_FIT, None, {}),
    "memory split over two cards": (
        [*HALF_FULL, asking(memory=8000)],
        "node/fragmented",
        "waiting",
        {"resource": MEMORY, "pods_fit": "0"},
    ),
    "memory counts on each card": (
        [*HALF_FULL, asking(cards=2, memory=8000)],
        "node/insufficient-free",
        "waiting",
        {"resource": MEMORY, "short_by": "2000"},
    ),
    "no memory means a whole card": ([on_card("a", 1), on_card("b", 1), asking()], "node/fragmented", "waiting", {}),
    "all cores means alone": (
        [on_card("a", 1), on_card("b", 1), asking(memory=1, cores=100)],
        "node/fragmented",
        "waiting",
        {"resource": CORES},
    ),
    "a card whose cores are all taken": (
        [on_card("a", 1, 100), asking(cards=2, memory=1)],
        "node/fragmented",
        "waiting",
        {"pods_fit": "0"},
    ),
    "a gang that idle cards cannot hold": (
        [asking(memory=10000, count=3)],
        "node/fragmented",
        "stuck",
        {"pods_fit": "2"},
    ),
    "MIG": ([t4("mig"), asking(cards=3, memory=1)], CANNOT_TELL, None, {}),
    "a plugin that has gone": (
        [t4(**{"volcano.sh/node-vgpu-handshake": "Deleted_2026"}), asking()],
        CANNOT_TELL,
        None,
        {},
    ),
    "a register that cannot be read": ([t4(**{REGISTER: "a,b:"}), asking()], CANNOT_TELL, None, {}),
    "cards chosen by type": ([asking(annotations={"nvidia.com/use-gputype": "A100"})], CANNOT_TELL, None, {}),
    "cards chosen by UUID": ([asking(annotations={"volcano.sh/vgpu-use-gpuuuid": "GPU-x"})], CANNOT_TELL, None, {}),
}


@pytest.mark.parametrize(("parts", "code", "outlook", "facts"), CASES.values(), ids=CASES)
def test_the_cause_survives_redaction(parts, code, outlook, facts):
    snapshot = shared(*parts)
    redacted = read_bytes(redacted_bytes(snapshot), "redacted")
    for report in map(analyse, (snapshot, redacted)):
        (verdict,) = report.verdicts
        assert (verdict.cause.code, verdict.outlook) == (code, outlook or "unknown"), verdict.cause.summary
        assert facts.items() <= verdict.cause.facts.strings().items()
    assert "secret" not in repr(redacted.objects)


@pytest.mark.parametrize(("policy", "code"), [("binpack", SHOULD_FIT), ("spread", "node/fragmented")])
def test_the_policy_decides_which_card_a_pod_gets(policy, code):
    """Two small pods share one card or take one each, and only the first leaves a card for a whole one."""
    small = asking("small", memory=1000, count=2, on="t4")
    snapshot = shared(small, asking(memory=16000), SchedulePolicy=policy)
    for each in (snapshot, read_bytes(redacted_bytes(snapshot), "redacted")):
        assert [verdict.cause.code for verdict in analyse(each).verdicts] == [code]


def test_a_replay_fills_the_cards():
    index = baseline(analyse(shared(*(asking(name, memory=10000) for name in ("x", "y", "z"))))).index
    assert sum(has_started(index, job) for job in index.jobs) == 2


@pytest.mark.parametrize(("shape", "pods"), [(f"{MEMORY}=4000", 2), (f"{MEMORY}=8000", 0), (f"{MEMORY}=1000", 14)])
def test_headroom_counts_card_by_card(shape, pods):
    answer = headroom(analyse(shared(*HALF_FULL)), WHOLE_CLUSTER, "default", f"{NUMBER}=1,{shape}")
    assert answer.headroom.by_nodes == pods


@pytest.mark.parametrize(
    ("parts", "starts"),
    [([*HALF_FULL, asking(memory=8000)], {"Add 1 node like t4", "Delete team/on-a"})],
)
def test_fixes_are_checked_against_the_cards(parts, starts):
    report = analyse(shared(*parts))
    checked = [fix.summary for fix in fixes_for(report, report.verdicts[0].job) if fix.checked]
    assert all(any(summary.startswith(start) for summary in checked) for start in starts), checked


def test_an_old_release_ignores_what_no_node_lists():
    job = gang("job", cpu=1, **{NUMBER: 1, f"{MEMORY}-percentage": 50})
    assert verdict_for(shared(job, version="v1.12.2"), "job").cause.code == CANNOT_TELL
