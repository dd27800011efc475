"""Which changes are blamed for a pending job, on clusters small enough to work out by hand."""

from dashboard.diagnosis.report import analyse
from dashboard.history.records import SETTING_CHANGES
from dashboard.history.suspects import find_suspects
from dashboard.queries.gate import ask
from dashboard.queries.scope import WHOLE_CLUSTER, Scope
from dashboard.queries.suspects import job_suspects
from tests.support import kueue
from tests.support.build import batch_job, node, pod
from tests.support.history import at, logged, recorded

TAINT = {"key": "broken", "effect": "NoSchedule"}
BASE = (kueue.flavor(), kueue.local_queue("q"), node("n1", cpu=100, memory="100Gi"), kueue.workload("w", "q", 16))


def lived(stages, apart=60):
    """Each stage is the whole cluster, `apart` seconds after the one before. Returns the last Report, and history."""
    snapshots = [at(number * apart, *objects) for number, objects in enumerate(stages)]
    return analyse(snapshots[-1]), recorded(*snapshots)


def found(*stages, name="w", apart=60, scope=WHOLE_CLUSTER):
    report, history = lived(stages, apart)
    return ask(job_suspects, report, scope, lambda: history, name)


def edits(result):
    return [(suspect.before, suspect.after) for suspect in result.suspects]


def quotas(*cpus, beside=(), **options):
    return found(*([*BASE, *beside, kueue.cluster_queue("q", cpu)] for cpu in cpus), **options)


def test_a_cut_is_blamed_and_its_undoing_is_a_checked_fix():
    result = quotas(48, 12)

    assert edits(result) == [(48, 12)]
    assert result.undo.checked
    assert (
        '"op":"replace","path":"/spec/resourceGroups/0/flavors/0/resources/0/nominalQuota","value":48'
        in result.undo.commands[0]
    )


def test_a_raise_is_never_blamed_though_its_old_value_would_help():
    assert edits(quotas(20, 48, 12)) == [(48, 12)]
    assert edits(quotas(8, 12)) == []


def test_a_cut_is_still_blamed_after_a_raise_that_was_too_small():
    assert edits(quotas(48, 12, 14)) == [(48, 12)]


def test_a_cut_that_was_taken_back_is_not_blamed():
    assert edits(quotas(48, 12, 48, 10)) == [(48, 10)]


def test_a_cut_is_not_blamed_for_a_job_that_never_fitted():
    assert edits(quotas(15, 12)) == []


def test_cuts_at_different_times_that_leave_a_job_stuck_only_together_are_blamed_together():
    def cohort(own, peers):
        return [*BASE, kueue.cluster_queue("q", own, "all"), kueue.cluster_queue("peer", peers, "all")]

    assert edits(found(cohort(8, 8), cohort(4, 8), cohort(4, 2))) == [(8, 4), (8, 2)]


def test_a_cut_that_only_deepens_a_shortage_says_so():
    (suspect,) = quotas(40, 30, beside=[kueue.holder("h", "q", 30)]).suspects

    assert suspect.blame.startswith("Its wait has been worse since")
    assert "the job lacks less" in suspect.proof


def test_of_one_write_only_the_harmful_fields_are_blamed_even_if_neither_helps_alone():
    both = kueue.cluster_queue("q", 12, stopPolicy="Hold", queueingStrategy="StrictFIFO")

    result = found([*BASE, kueue.cluster_queue("q", 48)], [*BASE, both])

    assert sorted(suspect.field.rpartition(".")[2] for suspect in result.suspects) == ["nominalQuota", "stopPolicy"]
    assert result.undo.checked


def test_the_undoing_finds_a_flavor_that_has_moved_in_its_list():
    def queue(**flavors):
        return [*BASE, kueue.flavor("spot"), kueue.cluster_queue("q", groups=[kueue.group(**flavors)])]

    result = found(queue(default=48, spot=1), queue(default=12, spot=1), queue(spot=1, default=12))

    assert edits(result)[0] == (48, 12)
    assert "/flavors/1/resources/0/nominalQuota" in result.undo.commands[0]


def test_a_deleted_local_queue_is_blamed_and_its_creation_is_not():
    flavor, local, *rest = (*BASE, kueue.cluster_queue("q", 48), kueue.local_queue("other", "q"))

    result = found([flavor, *rest], [flavor, local, *rest], [flavor, *rest])

    assert [(suspect.type, suspect.ref) for suspect in result.suspects] == [("deleted", "LocalQueue/team/q")]
    assert result.undo.commands == ()


def test_of_many_tainted_nodes_only_the_pool_that_the_job_needs_is_blamed():
    def nodes(taints):
        return [
            *(node(f"gpu-{n}", gpu=8, taints=taints) for n in range(5)),
            *(node(f"cpu-{n}", cpu=8, taints=taints) for n in range(5)),
        ]

    job = pod("train", gpu=8)

    result = found([job, *nodes([])], [job, *nodes([TAINT])], name="train")

    assert {suspect.ref for suspect in result.suspects} == {f"Node/gpu-{n}" for n in range(5)}


def test_the_undoing_of_a_taint_leaves_later_taints_alone():
    soft, job = {"key": "old", "effect": "PreferNoSchedule"}, pod("train", cpu=1)

    result = found(*([job, node("n", cpu=8, taints=taints)] for taints in ([], [TAINT], [soft, TAINT])), name="train")

    assert edits(result) == [(None, [TAINT])]
    assert result.undo.commands[0].endswith('{"op":"remove","path":"/spec/taints/1"}]\'')


def test_a_lost_node_is_blamed_unless_it_was_replaced():
    small, job = node("small", cpu=1), pod("train", cpu=8)
    before, busy = [job, small, node("old", cpu=8)], [node("new", cpu=8), pod("other", on="new", cpu=8)]

    assert [suspect.ref for suspect in found(before, [job, small], name="train").suspects] == ["Node/old"]
    assert found(before, [job, small, *busy], name="train").suspects == ()


def test_a_node_that_is_not_ready_is_blamed_but_gets_no_patch():
    job = pod("train", cpu=1)

    result = found([job, node("n", cpu=8)], [job, node("n", cpu=8, ready=False)], name="train")

    assert edits(result) == [("True", "False")]
    assert (result.undo.checked, result.undo.commands) == (False, ())


def test_a_schedulers_setting_is_blamed():
    job = batch_job("j", cpu=1, suspend=True, meta={"labels": {"kueue.x-k8s.io/queue-name": "q"}, "age": 999})
    rest = [job, *BASE[:3], kueue.cluster_queue("q", 48), kueue.holder("h", "q", 1)]
    stages = ([*rest, kueue.configuration(integrations={"frameworks": each})] for each in (["batch/job"], ["pod"]))

    result = found(*stages, name="j")

    assert [suspect.field for suspect in result.suspects] == [
        "data[controller_manager_config.yaml].integrations.frameworks"
    ]


def test_an_old_cut_is_blamed_for_a_stuck_job_but_not_for_an_ordinary_wait():
    def days_later(cpu, *beside):
        first = [at(seconds - 5 * 86400, *BASE[:3], kueue.cluster_queue("q", n)) for seconds, n in ((0, 48), (1, cpu))]
        last = at(0, *BASE, *beside, kueue.cluster_queue("q", cpu))
        history = recorded(*first, last)
        return edits(job_suspects(analyse(last), WHOLE_CLUSTER, lambda: history, "w"))

    assert (days_later(12), days_later(20, kueue.holder("h", "q", 10))) == ([(48, 12)], [])


def test_a_tenant_sees_a_cut_to_its_queue():
    assert edits(quotas(48, 12, scope=Scope(frozenset(["team"])))) == [(48, 12)]


def teams(count, cpu):
    """Each has a queue of its own, and a job that needs 16 CPUs there."""
    yield from (kueue.flavor(), node("n1", cpu=100, memory="100Gi"))
    for number in range(count):
        name = f"q{number}"
        yield from (kueue.local_queue(name), kueue.cluster_queue(name, cpu), kueue.workload(f"w{number}", name, 16))


def searched(*stages):
    report, history = lived(stages)
    return find_suspects(report, report.verdicts, logged(history, *SETTING_CHANGES))


def blamed(suspicion):
    return {job.name: [c.ref for each in own for c in each.changes] for job, own in suspicion.suspects.items()}


def test_of_one_write_to_many_queues_each_job_blames_its_own():
    suspicion = searched(teams(20, 48), teams(20, 12))

    assert blamed(suspicion) == {f"w{number}": [f"ClusterQueue/q{number}"] for number in range(20)}
    assert not suspicion.untried


def test_the_bound_holds_within_one_burst_and_blames_nothing_unproved(monkeypatch):
    monkeypatch.setattr("dashboard.history.suspects._MOST_WORK", 0)
    monkeypatch.setattr("dashboard.history.suspects._WORK_TO_FINISH", 10_000)

    suspicion = searched(teams(60, 48), teams(60, 12))

    assert suspicion.untried
    assert 0 < len(blamed(suspicion)) < 60
    assert all(refs == [f"ClusterQueue/q{name[1:]}"] for name, refs in blamed(suspicion).items())


def test_a_queue_that_left_the_cohort_is_blamed_by_the_job_that_borrowed_from_it():
    def peer_in(cohort):
        return [*BASE, kueue.cluster_queue("q", 8, "all"), kueue.cluster_queue("peer", 8, cohort)]

    assert [suspect.ref for suspect in found(peer_in("all"), peer_in("other")).suspects] == ["ClusterQueue/peer"]
