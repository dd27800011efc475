import pytest

from dashboard.diagnosis.schedulers.volcano.findings import findings
from dashboard.diagnosis.schedulers.volcano.health import volcano_health
from dashboard.diagnosis.verdict import Finding
from tests.support.build import GPU, index_of, listing, node, paste
from tests.support.volcano import CAPACITY, TREE, cluster, conf, gang, program, queue

OLD = [program("scheduler", "v1.8.1"), program("controller", "v1.8.1"), node("n1", gpu=8, **{"rdma/hca": 2})]
CASES = {
    "stock": ([], None),
    "tags differ": ([program("controller", "v1.14.0")], "volcano-version-skew"),
    "latest, cached": ([program("scheduler", "latest"), program("controller", "latest")], "volcano-version-skew"),
    "latest, pulled": ([program(role, "latest", pull="Always") for role in ("scheduler", "controller")], None),
    "deserved under proportion": ([queue("a", deserved={"cpu": "2"})], "queue-field-ignored"),
    "deserved for the webhook": ([queue("a", deserved={"cpu": "2000m"}, guarantee={"cpu": "2"})], None),
    "weight under capacity": ([conf(CAPACITY), queue("a", weight=2)], "queue-field-ignored"),
    "weight 1 under capacity": ([conf(CAPACITY), queue("a", weight=1, deserved={"cpu": "2"})], None),
    "parent, no hierarchy": ([queue("a", parent="default")], "queue-field-ignored"),
    "parent root": ([queue("a", parent="root")], None),
    "zero memory": ([queue("a", capability={"memory": "0"})], "capability-zero-is-unlimited"),
    "zero GPUs": ([queue("a", capability={GPU: "0"})], None),
    "device left out": ([*OLD, queue("a", capability={GPU: "4"})], "capability-omits-resource"),
    "no device listed": ([*OLD, queue("a", capability={"cpu": "4"})], None),
    "device left out, new release": ([OLD[2], queue("a", capability={GPU: "4"})], None),
    "gates in two tiers": ([conf(["resourcequota"], ["proportion"])], "enqueue-gate-shadowed"),
    "first gate off": ([conf([{"name": "overcommit", "enableJobEnqueued": False}], ["proportion"])], None),
    "unknown plugin": ([conf(["proportions"])], "volcano-unknown-plugin"),
    "unknown action": ([conf(actions="allocat")], "volcano-conf-rejected"),
    "bad YAML": ([conf(text="actions: [")], "volcano-conf-rejected"),
    "actions as a list": ([conf(text="actions: [enqueue]")], "volcano-conf-rejected"),
    "empty tier and arguments": (
        [conf(text="actions: allocate\ntiers:\n- plugins:\n- plugins:\n  - name: gang\n    arguments:\n")],
        None,
    ),
    "guarantee above the nodes": ([queue("a", guarantee={"cpu": "17"})], "guarantee-exceeds-cluster"),
    "a child's guarantee is its parent's": (
        [conf(TREE), queue("a", guarantee={"cpu": "16"}), queue("b", parent="a", guarantee={"cpu": "16"})],
        None,
    ),
}


@pytest.mark.parametrize(("parts", "code"), CASES.values(), ids=CASES)
def test_finding(parts, code):
    assert [found.code for found in findings(index_of(cluster(*parts)))] == ([f"config/{code}"] if code else [])


def test_guarantees_are_not_compared_with_nodes_that_were_not_read():
    (result,) = findings(index_of(paste(queue("a", guarantee={"cpu": "17"}))))
    assert not isinstance(result, Finding)
    assert [kind.KIND for kind in result.kinds] == ["Node"]


def test_health():
    assert volcano_health(index_of(listing())) is None
    well = volcano_health(index_of(cluster()))
    assert (well.scheduler_ready, well.controller_ready, well.version, well.problem) == (True, True, "v1.15.1", "")
    assert volcano_health(index_of(paste(queue("a")))).scheduler_ready is None
    assert "controller is down" in volcano_health(index_of(cluster(program("controller", ready=False)))).problem
    assert "for 10 min" in volcano_health(index_of(cluster(gang("x", cpu=1, group={"heartbeat": 600})))).problem
