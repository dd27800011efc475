import json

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
        "Zone node-0 pinned 10 of 36 CPUs 26 free",
        "Zone node-1 pinned 0 of 36 CPUs",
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
