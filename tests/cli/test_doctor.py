from dashboard.cli.affected_answers import AFFECTED_ANSWERS
from dashboard.model.kinds import KINDS
from tests.support import build
from tests.support.cli import run, run_json, saved


def test_every_kind_says_what_it_is_read_for():
    assert AFFECTED_ANSWERS.keys() == set(KINDS)


def test_a_whole_dump_lacks_nothing():
    assert "No kind or right is missing." in run("doctor", "--demo").output


def test_a_paste_is_told_what_it_lacks_and_how_to_make_a_dump(tmp_path):
    path = saved(tmp_path, build.pod("waiting"))

    answer = run_json("doctor", "--from", path)
    text = run("doctor", "--from", path).output

    rows = {row["resource"]: row for row in answer["kinds"]}
    assert (rows["pods"]["state"], rows["pods"]["objects"]) == ("partial", 1)
    assert rows["nodes"]["state"] == "not in the input"
    assert "fit on nodes" in rows["nodes"]["suffers"]
    assert (answer["missingRights"], answer["clusterRole"]) == ([], None)
    assert "kubectl get" in text
    assert "ClusterRole" not in text
