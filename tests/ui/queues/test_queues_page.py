import pytest

from dashboard.diagnosis.report import analyse
from dashboard.sources.demo import read_demo
from tests.support import volcano
from tests.support.build import listing
from tests.support.hostile import NAME, NAME_AS_SHOWN, hostile_objects
from tests.support.kueue import cluster_queue, flavor, group, kueue_cluster
from tests.support.pages import html_of, links_of, run_page, text_of

DEMO = analyse(read_demo())


def queues_linked(app):
    return [href.partition("ref=")[2] for href in links_of(app) if href.startswith("./queues?ref=")]


def test_the_list_narrows_by_kind_and_search_and_sorts():
    found = queues_linked(run_page("queues", DEMO, kind="Volcano Queue", sort="-running"))
    assert found == [f"Queue/{name}" for name in ("analytics", "genomics", "default", "sandbox")]
    assert "No queue matches" in text_of(run_page("queues", DEMO, q="no such queue"))


def test_a_count_links_to_those_very_jobs():
    assert "./jobs?state=running&queue=LocalQueue/llm/training" in links_of(run_page("queues", DEMO, q="llm"))
    assert "llm/pretrain-8b" in text_of(
        run_page("jobs", DEMO, state="running", queue="LocalQueue/llm/training")
    ).replace("pretrain-8b llm", "llm/pretrain-8b")


def test_a_queue_shows_its_line_in_order_then_what_runs_its_quota_and_its_policies():
    text = text_of(run_page("queues", DEMO, ref="ClusterQueue/llm"))
    order = (
        "3 running, 3 pending",
        "pretrain-30b",
        "eval-harness",
        "tokenizer-ablation",
        "sft-chat",
        "h100 nvidia.com/gpu 32 16 0 4 60",
        "Nothing passes",
    )
    places = [text.index(part) for part in order]
    assert places == sorted(places)


def test_queues_of_two_schedulers_with_one_name_stay_apart():
    snapshot = volcano.cluster(flavor(), cluster_queue("default", 4))
    assert "default Volcano Queue" in text_of(run_page("queues", snapshot, ref="Queue/default"))
    assert "default ClusterQueue" in text_of(run_page("queues", snapshot, ref="ClusterQueue/default"))


def test_a_flavor_shows_its_labels_hardware_queues_and_nodes():
    app = run_page("flavors", DEMO, flavor="l4")
    assert "example.com/pool=l4" in text_of(app)
    assert "GPUs ▲ Exceeds the nodes Quota used 19 Quota 32 Nodes hold 16" in text_of(app)
    assert queues_linked(app) == ["ClusterQueue/inference", "ClusterQueue/search"]
    assert len({href for href in links_of(app) if href.startswith("./nodes?node=")}) == 4


def test_a_flavor_that_queues_name_and_that_does_not_exist_says_so():
    snapshot = kueue_cluster(cluster_queue("a", groups=[group(gone=4)]))
    assert "gone ✕ Missing" in text_of(run_page("flavors", snapshot))


@pytest.mark.parametrize(("page", "params"), [("queues", {"ref": "ClusterQueue/lmm"}), ("flavors", {"flavor": "h10"})])
def test_a_link_to_what_is_gone_and_an_empty_page_say_why(page, params):
    assert "in what was read" in text_of(run_page(page, DEMO, **params))
    assert "are not in the input" in text_of(run_page(page, listing()))


@pytest.mark.parametrize(
    ("page", "params"), [("queues", {"ref": f"ClusterQueue/{NAME}"}), ("flavors", {"flavor": NAME})]
)
def test_hostile_names_stay_text(page, params):
    app = run_page(page, listing(*hostile_objects()), **params)
    assert NAME_AS_SHOWN in text_of(app)
    assert "<b>x" not in html_of(app)
