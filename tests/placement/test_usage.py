from dashboard.diagnosis.report import analyse
from dashboard.model.core import Node
from dashboard.model.pod import PodSpec
from dashboard.placement.fleet import Fleet
from dashboard.placement.usage import NodeUsage, Occupant
from tests.support.build import listing, node, pod


def test_slots_after_small_changes_are_right_and_keep_the_tightest_node_first():
    fleet = Fleet(listing(*(node(f"n{i:02}", cpu=4) for i in range(64))).all(Node), ())
    cpu = {"cpu": 1000}
    first, second, third = (
        Occupant(n, "team", {}, PodSpec(), {"cpu": m}) for n, m in [("n09", 4000), ("n30", 2000), ("n20", 2000)]
    )
    before = NodeUsage(fleet, [first])
    filled = before.changed(add=[second]).changed(add=[third])
    rest = [(f"n{i:02}", 4) for i in range(64) if i not in (9, 20, 30)]
    assert list(filled.slots(fleet.names, cpu).items()) == [("n20", 2), ("n30", 2), *rest]
    freed = filled.changed(remove=[first, third])
    assert list(freed.slots(fleet.names, cpu).items()) == [("n30", 2), *sorted([*rest, ("n09", 4), ("n20", 4)])]
    assert sum(before.slots(fleet.names, cpu).values()) == 63 * 4


def test_pods_share_an_arrangement_only_where_the_same_rules_bind_them():
    def apart_from(app):
        term = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": "kubernetes.io/hostname"}
        return {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}

    def waiting(name, app, shuns):
        return pod(name, spec=apart_from(shuns), meta={"labels": {"app": app, "run": name}}, cpu=1)

    running = pod("running", on="n", spec=apart_from("shunned"), meta={"labels": {"app": "db"}}, cpu=1)
    pods = waiting("a", "web", "x"), waiting("b", "shunned", "x"), waiting("c", "web", "db"), waiting("d", "web", "x")
    report = analyse(listing(node("n", cpu=8), running, *pods))
    held = [verdict.job.name for verdict in report.verdicts if verdict.cause.code == "node/spread-conflict"]
    assert sorted(held) == ["b", "c"]
