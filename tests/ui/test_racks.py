"""The drawing of blocks and racks, and the command that prints the same."""

import pytest

from tests.support.build import listing, node
from tests.support.cli import run, run_json
from tests.support.pages import html_of, links_of, run_page, text_of
from tests.support.racks import gang, host, outsider, owned, rack_cluster, racks
from tests.support.recordings import dump_path

SLICES = "topology/slices-do-not-fit-the-racks"
BUSY = rack_cluster(
    *racks(b1_r1=3, b1_r2=2),
    host("b1-r2-3", ready=False),
    outsider("b1-r1-1", 2),
    node("loose", cpu=8),
    *owned(gang(3, required="rack")),
)


def test_each_rack_shows_its_free_room():
    assert any("view=racks" in link for link in links_of(run_page("nodes", BUSY)))
    page = run_page("nodes", BUSY, view="racks")
    text = text_of(page)
    assert "r1 22 of 24 CPUs free 2 of 3 nodes idle r2 16 of 16 CPUs free 2 of 2 nodes idle 1 out of service" in text
    assert "Kueue ignores loose" in text
    assert "b1-r1-1: 6 of 8 CPUs free" in html_of(page)


def test_a_cluster_without_a_topology_has_no_racks():
    plain = listing(node("n", cpu=1))
    assert not any("view=racks" in link for link in links_of(run_page("nodes", plain)))
    assert "No blocks or racks to show" in text_of(run_page("nodes", plain, view="racks"))


def test_a_jobs_page_shows_how_near_each_rack_comes():
    text = text_of(run_page("job", BUSY, ref="Job/team/job"))
    assert text.index("b1 / r1 room for 2 of 3") < text.index("Once jobs end") < text.index("b1 / r2 room for 2 of 3")
    assert "Too small: 2 when empty" in text


@pytest.mark.parametrize("viewer", [[], ["--as-tenant", "team-a"]])
def test_the_command_counts_whole_slices(viewer):
    (found,) = run_json("racks", "moe-1", "--from", dump_path(SLICES), *viewer)["gangs"]
    nearest = found["domains"][0]
    assert (found["podsNeeded"], nearest["podsFit"], nearest["parts"]) == (8, 4, {"r1": 5, "r2": 3})


def test_the_command_prints_the_racks_and_the_job():
    text = run("racks", "moe-1", "--from", dump_path(SLICES)).stdout
    assert "r1: 5 and r2: 3" in text
    assert "40 of 40 GPUs" in text


def test_without_the_pods_a_rack_is_still_too_small_but_its_free_room_is_unknown():
    found = run_json("racks", "pretrain", "--from", dump_path("topology/failed-node-evicts-the-job"))
    assert [(each["podsWhenEmpty"], each["fitsWhenEmpty"]) for each in found["gangs"][0]["domains"]] == [(2, False)] * 2
    assert found["topologies"][0]["whole"]["free"] is None


def test_a_tenant_cannot_ask_about_anothers_job():
    result = run("racks", "moe-1", "--from", dump_path(SLICES), "--as-tenant", "other", status=2)
    assert "team-a" not in result.output
