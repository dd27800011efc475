import re

from tests.support.cli import run, run_json
from tests.support.recordings import dump_path

ADDITIVE = dump_path("quota/example-2-additive")
NESTED = dump_path("quota/example-5-subtree-limit")


def figures(row, *keys):
    return [row[key] for key in keys]


def test_json_of_a_cohort_with_quota_of_its_own():
    answer = run_json("quota", "--from", ADDITIVE)
    keys = ("clusterQueue", "nominal", "used", "borrowed", "available", "ceiling", "limitedBy")
    assert [figures(row, *keys) for row in answer["quotas"]] == [
        ["a", "2", "4", "2", "2", "8", "cohort"],
        ["b", "2", "2", "0", "2", "8", "cohort"],
    ]
    assert [figures(row, "cohort", "parent", "own", "total", "used") for row in answer["cohorts"]] == [
        ["org", None, "4", "8", "6"]
    ]


def test_the_text_draws_the_sum_and_says_how_to_get_what_was_meant():
    text = run("quota", "--from", ADDITIVE).stdout
    assert "4 of the Cohort itself + 2 of a + 2 of b = 8 CPUs" in text
    assert "config/cohort-quota-is-additive" in text


def test_a_nested_tree_is_drawn_with_the_limit_that_binds():
    lines = [line.strip() for line in run("quota", "--from", NESTED).stdout.splitlines() if re.search("[├└]", line)]
    names = [re.match(r"[│├└ ]*\S+", line)[0] for line in lines]
    assert names == ["├ dept", "│ ├ a", "│ └ b", "└ c"]
    (a,) = [line for line in lines if "├ a " in line]
    assert re.search(r"a +2 +4 +2 +1 +5 .* borrowingLimit of dept", a)


def test_a_named_queue_comes_with_the_cohorts_above_it_and_its_derivations():
    answer = run_json("quota", "a", "--from", NESTED)
    assert [row["clusterQueue"] for row in answer["quotas"]] == ["a"]
    assert [row["cohort"] for row in answer["cohorts"]] == ["org", "dept"]
    assert re.search(r"Ceiling: 2 own \+ 2 from b \+ 1 .* = 5 CPUs", run("quota", "a", "--from", NESTED).stdout)


def test_a_named_cohort_stands_for_the_queues_below_it():
    assert [row["clusterQueue"] for row in run_json("quota", "Cohort/dept", "--from", NESTED)["quotas"]] == ["a", "b"]


def test_a_volcano_queue():
    rows = run_json("quota", "genomics", "--demo")["volcanoQueues"]
    assert {row["queue"] for row in rows} == {"genomics"}
    assert [row["limit"] for row in rows if row["resource"] == "cpu"] == ["96"]
    assert "Deserved: " in run("quota", "genomics", "--demo").stdout


def test_a_namespace_shows_the_queues_that_it_uses():
    answer = run_json("quota", "--demo", "-n", "llm")
    assert ({row["clusterQueue"] for row in answer["quotas"]}, answer["volcanoQueues"]) == ({"llm"}, [])


def test_a_mistyped_queue_gets_a_suggestion():
    assert "Did you mean 'ClusterQueue/vision'?" in run("quota", "visoin", "--demo", status=2).stderr


def test_a_named_queue_leads_with_what_binds_and_leaves_out_other_flavors():
    lines = run("quota", "llm", "--demo").stdout.splitlines()
    assert lines[1] == "ClusterQueue/llm can get 4 GPUs more on flavor h100 now, and 60 in all at most."
    assert len(lines) < 40
    assert not [line for line in lines if re.search("a100|l4|n2-standard", line)]


def test_a_flavor_and_a_resource_narrow_the_answer():
    rows = run_json("quota", "--flavor", "l4", "--resource", "gpu", "--demo")
    assert [figures(row, "clusterQueue", "flavor", "resource") for row in rows["quotas"]] == [
        [name, "l4", "nvidia.com/gpu"] for name in ("inference", "search")
    ]
    assert rows["volcanoQueues"] == []
    assert "864 CPUs more on flavor h100" in run("quota", "llm", "--resource", "cpu", "--demo").stdout
    assert "no quota on flavor l4" in run("quota", "llm", "--flavor", "l4", "--demo", status=2).stderr


def test_a_local_queue_stands_for_its_cluster_queue():
    for name in (["ranking/training"], ["LocalQueue/ranking/training"], ["training", "-n", "ranking"]):
        answer = run_json("quota", *name, "--demo")
        assert {row["clusterQueue"] for row in answer["quotas"]} == {"ranking"}
        assert "sends its jobs to ClusterQueue/ranking" in answer["notes"][0]
    assert "6 LocalQueues are named 'training'" in run("quota", "training", "--demo", status=2).stderr


def test_the_root_of_volcanos_hierarchy_deserves_what_its_children_do():
    """Its children are default, which deserves nothing, and ml, with 32 CPUs, 64 GiB and 12 GPUs."""
    rows = run_json("quota", "root", "--from", dump_path("volcano/healthy-capacity-borrowing"))["volcanoQueues"]
    assert [row["deserved"] for row in rows] == ["32", "64Gi", "12"]
