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
