import json

from dashboard.diagnosis.report import analyse
from tests.support.build import listing, node, paste, pod
from tests.support.hostile import NAME, NAME_AS_SHOWN
from tests.support.numa import nrt, two_zones, zone
from tests.support.pages import html_of, links_of, run_page, text_of
from tests.support.recordings import recorded_report

INCIDENT = recorded_report("numa/two-pods-on-zone-zero")


def map_of(app):
    return app.get("plotly_chart")[0].proto.spec


def shares(app):
    return json.loads(map_of(app))["data"][0]["z"]


def nodes_linked(app):
    return [link.removeprefix("./nodes?node=") for link in links_of(app) if link.startswith("./nodes?node=")]


def test_the_fleet_draws_both_zones_and_explains_the_incident():
    app = run_page("nodes", INCIDENT)
    assert shares(app) == [[28], [0]]
    assert "LeastAllocated, ranks nodes" in text_of(app)


def test_one_node():
    text = text_of(run_page("nodes", INCIDENT, node="worker-node-a"))
    for expected in (
        "NUMA zone node-0 pinned 10 of 36 CPUs 26 free",
        "NUMA zone node-1 pinned 0 of 36 CPUs",
        "2 pods",
        "Current",
    ):
        assert expected in text
    assert "node-0 takes 5 more pods" in text


def test_stranded_capacity_and_stale_data_are_marked():
    apart = text_of(run_page("nodes", recorded_report("numa/gpus-and-cpus-apart"), node="gpu-1"))
    assert "Stranded 26 CPUs free, but no GPU left" in apart
    stopped = text_of(run_page("nodes", recorded_report("numa/exporter-stopped"), node="cpu-1"))
    assert "Stale The exporter's pod fingerprint does not match" in stopped


def test_the_url_holds_the_resource_the_map_and_the_search():
    snapshot = listing(
        *(node(name, cpu=16, gpu=4) for name in "ab"),
        nrt("a", zone(cpu=(8, 2), gpu=2), zone(cpu=8, gpu=2)),
        nrt("b", zone(cpu=8, gpu=(2, 1)), zone(cpu=8, gpu=2), policy="best-effort"),
        pod("p", on="b", cpu=4),
    )
    assert shares(run_page("nodes", snapshot)) == [[75, 50], [0, 0]]
    by_gpu = run_page("nodes", snapshot, resource="nvidia.com/gpu")
    assert (shares(by_gpu), nodes_linked(by_gpu)[1:3]) == ([[50, 0], [0, 0]], ["b", "a"])
    assert shares(run_page("nodes", snapshot, map="Whole nodes")) == [[25, 0]]
    assert shares(run_page("nodes", snapshot, q="best-effort")) == [[50], [0]]
    assert "No node matches" in text_of(run_page("nodes", snapshot, q="stale"))


def test_where_a_shape_fits():
    app = run_page("nodes", INCIDENT, view="fit", fit="cpu=27")
    assert "The kubelet would pick node-1." in text_of(app)
    assert "The kubelet would pick node-0." in text_of(app.text_input(key="fit").set_value("cpu=26").run())
    assert "not a Kubernetes quantity" in text_of(app.text_input(key="fit").set_value("cpu=lots").run())
    fleet = run_page("nodes", listing(*two_zones("a"), *two_zones("b", 7, 7)), view="fit", fit="cpu=8")
    assert "fits 1 of 2 nodes" in text_of(fleet)


def test_nodes_without_zones_still_show_their_requests():
    app = run_page("nodes", listing(node("a", cpu=8), pod("p", on="a", cpu=6)))
    assert shares(app) == [[75]]
    assert "No NUMA zones to show" in text_of(app)
    assert "6 of 8 CPUs 2 free" in text_of(app)


def test_an_empty_page_says_why():
    assert "Nodes and NodeResourceTopologies are not in the input" in text_of(run_page("nodes", paste(pod("p"))))


def test_a_link_to_a_node_that_is_gone():
    assert "Did you mean 'worker-node-a'?" in text_of(run_page("nodes", INCIDENT, node="worker-node-b"))


def test_a_large_fleet_sends_under_a_megabyte_and_says_what_it_left_out():
    names = (f"gke-prod-europe-west4-gpu-pool-a3-highgpu-8g-{i:05}" for i in range(2500))
    app = run_page("nodes", listing(*(o for i, name in enumerate(names) for o in two_zones(name, i % 17, 16))))
    assert len(map_of(app)) + len(html_of(app)) < 1_000_000
    assert "the first 2,000 of 2,500 nodes" in text_of(app)
    assert shares(app)[0][0] == 100


def test_a_name_stays_text():
    snapshot = listing(*two_zones(NAME))
    fleet = run_page("nodes", snapshot)
    assert NAME_AS_SHOWN in text_of(fleet)
    assert "<b>x" not in json.dumps(json.loads(map_of(fleet))) + html_of(fleet)
    assert NAME_AS_SHOWN in text_of(run_page("nodes", snapshot, node=NAME))


def pools(*pods):
    """Pool a has two nodes of 8 GPUs and one that is cordoned, and pool b one node of 4."""
    nodes = [
        node(name, cpu=16, gpu=4 if name == "b1" else 8, labels={"x/pool": name[0]})
        for name in ("a1", "a2", "a3", "b1")
    ]
    nodes[2]["spec"] = {"unschedulable": True}
    return analyse(listing(*nodes, *pods))


BUSY = pod("p", on="a1", gpu=6), pod("q", on="a2", gpu=2)


def test_the_emptiest_come_first_on_request_and_idle_gpus_are_counted():
    report = pools(*BUSY)
    assert nodes_linked(run_page("nodes", report)) == ["a1", "a2", "a3", "b1"]
    assert nodes_linked(run_page("nodes", report, order="Emptiest first")) == ["b1", "a2", "a1", "a3"]
    assert nodes_linked(run_page("nodes", report, sort="-idle")) == ["a2", "b1", "a1", "a3"]
    assert "Idle GPUs 12 of 28 On 3 nodes" in text_of(run_page("nodes", report))


def test_nodes_group_by_pool_with_each_pools_gpus():
    app = run_page("nodes", pools(*BUSY), order="Most idle GPUs first", **{"by-pool": "true"})
    assert nodes_linked(app) == ["a2", "a1", "a3", "b1"]
    assert "a 24 8 a2 8 6" in text_of(app)
    assert nodes_linked(run_page("nodes", pools(), pool="b")) == ["b1"]


def test_a_node_with_no_pod_slot_left_is_full():
    full = node("full", cpu=100)
    full["status"]["allocatable"]["pods"] = "2"
    app = run_page("nodes", listing(full, *(pod(name, on="full", cpu="500m") for name in "pq")))
    assert shares(app) == [[100]]
    assert "2 of 2 pods" in text_of(app)


def test_a_refresh_brings_new_figures_and_keeps_the_search_and_the_order():
    app = run_page("nodes", pools(*BUSY), q="a", order="Emptiest first")
    assert nodes_linked(app) == ["a2", "a1", "a3"]
    app.session_state["viewer"].shown = pools(pod("q", on="a2", gpu=8))
    assert nodes_linked(app.run()) == ["a1", "a2", "a3"]
    assert "Idle GPUs 12 of 28 On 2 nodes" in text_of(app)
