from dashboard.diagnosis.report import analyse
from dashboard.queries.idle import ANY_POOL, idle_capacity
from tests.support.build import GPU, listing, node, obj, paste, pod

A, B = {"example.com/pool": "a"}, {"example.com/pool": "b"}


def pools(*objects):
    idle = idle_capacity(analyse(listing(*objects)))
    return {pool.pool: (pool.allocatable.value, pool.idle.value, pool.wanted.value) for pool in idle.pools}


def test_idle_gpus_stand_beside_the_demand_for_their_own_pool():
    assert pools(
        node("a1", labels=A, gpu=8),
        node("b1", labels=B, gpu=4),
        node("cpu-only", cpu=4),
        pod("runs", on="a1", gpu=6),
        pod("done", on="b1", phase="Succeeded", gpu=4),
        pod("wants-a", gpu=3, spec={"nodeSelector": A}),
        pod("wants-any", gpu=5),
    ) == {"a": (8, 2, 3), "b": (4, 4, 0), ANY_POOL: (0, 0, 5)}


def test_a_node_out_of_service_is_not_idle():
    nodes = node("up", gpu=1), node("cordoned", gpu=2, cordoned=True), node("down", gpu=4, ready=False)
    assert pools(*nodes, pod("cpu-only", on="up")) == {"all nodes": (7, 1, 0)}


def test_a_node_that_two_flavors_select_counts_once_under_the_narrower():
    def flavor(name, labels):
        return obj("kueue.x-k8s.io/v1beta2", "ResourceFlavor", name, spec={"nodeLabels": labels})

    spot = A | {"spot": "yes"}
    nodes = node("a1", labels=A, gpu=8), node("a2", labels=spot, gpu=2)
    assert pools(*nodes, flavor("any", A), flavor("spot", spot), pod("p", on="a1")) == {
        "any": (8, 8, 0),
        "spot": (2, 2, 0),
    }


def test_cpus_stand_in_only_where_no_node_has_a_gpu():
    running = pod("p", on="n", cpu="1500m")
    idle = idle_capacity(analyse(listing(node("n", cpu=4), running)))
    assert (idle.resource, idle.idle.quantity) == ("cpu", "2500m")
    assert idle_capacity(analyse(listing(node("n", cpu=4, gpu=1), running))).resource == GPU


def test_nothing_is_called_idle_without_the_pods():
    assert idle_capacity(analyse(paste(node("n", gpu=8)))) is None
