import pytest

from dashboard.diagnosis.codes import Lesson
from dashboard.sources.demo import read_demo
from dashboard.ui.learn.incidents import INCIDENTS
from tests.support.build import listing
from tests.support.kueue import cluster_queue, holder, kueue_cluster
from tests.support.pages import links_of, run_page, text_of
from tests.support.quota_tree import lines_of, nested_cluster

# The answer to the question; then controls to move, each with the headline worked out by hand.
WALKS = {
    Lesson.COHORT_QUOTA_ADDS: (4 + 2 + 2, [("org", "0", "team-a runs 4 of"), ("team_b", "3", "team-a runs 5 of")]),
    Lesson.LIMITS: (4 + 2, [("lending", "unset", "team-a runs 7 of"), ("borrowing", "unset", "team-a runs 10 of")]),
    Lesson.NESTED_COHORTS: (2 + 2 + 1, [("busy", "2", "vision runs 3 of"), ("fence", "unset", "vision runs 12 of")]),
    Lesson.RECLAIM: (
        0,
        [
            ("policy", "Any", "team-a runs 4 jobs, and team-b keeps 8"),
            ("fair", "on", "team-a runs 6 jobs, and team-b keeps 6"),
            ("weight", "3", "team-a runs 7 jobs, and team-b keeps 5"),
        ],
    ),
    Lesson.QUOTA_IS_NOT_HARDWARE: (
        16,
        [("nodes", "3", "admits 16 jobs, and 12 of them run"), ("quota", "6", "admits 6 jobs, and 6 of them run")],
    ),
    Lesson.FRAGMENTATION: (0, [("members", "4", "4 of the gang's 4 pods start"), ("taken", "7", "0 of the gang's 4")]),
    Lesson.NUMA_ZONE: (
        5 + 5,
        [
            ("count", "4", "node-0 has 15 CPUs in use, and node-1 has 5 CPUs"),
            ("cpus", "9", "node-0 has 9 CPUs in use, and node-1 has 9 CPUs"),
        ],
    ),
    Lesson.CLAIMED_DEVICES: (0, [("memory", "80G", "4 of the 6 pods start"), ("count", "3", "1 of the 6 pods")]),
    Lesson.AUTOSCALING: (2 * 8, [("size", "4", "has 5 nodes, and 20 jobs run")]),
    Lesson.RACKS: (0, [("pods", "4", "r1 8 of 40 GPUs free")]),
    Lesson.VOLCANO_SHARES: (
        24 - 6,
        [("asked", "24", "batch deserves 6 CPUs"), ("weight", "2", "batch deserves 8 CPUs")],
    ),
}


def move(app, key, value):
    (control,) = [each for each in (*app.select_slider, *app.radio) if each.key.startswith(key)]
    control.set_value(value).run()
    assert not app.exception


@pytest.mark.parametrize("lesson", Lesson)
def test_a_control_changes_the_engines_answer(lesson):
    answer, moves = WALKS[lesson]
    app = run_page("learn", listing(), lesson=lesson.value, guess=str(answer))
    assert f"Right: {answer}" in text_of(app)
    for key, value, headline in moves:
        assert headline not in text_of(app)
        move(app, key, value)
        assert headline in text_of(app)
    assert all(href.startswith("./learn") for href in links_of(app))


@pytest.mark.parametrize("lesson", Lesson)
def test_the_result_waits_for_a_prediction_and_the_answer_is_on_offer(lesson):
    app = run_page("learn", listing(), lesson=lesson.value)
    assert "The rule" not in text_of(app)
    assert not app.select_slider
    assert f"./learn?lesson={lesson}&guess={WALKS[lesson][0]}" in links_of(app)


def test_a_wrong_guess_is_corrected_and_sliders_reopen_from_the_address():
    text = text_of(run_page("learn", listing(), lesson="cohort-quota-adds", guess="4", org="1"))
    assert "No: it is 8" in text
    assert "1 of the Cohort itself + 2 of team-a + 2 of team-b = 5 CPUs" in text


def test_the_contents_link_to_everything_and_name_what_is_missing():
    app = run_page("learn", listing(), lesson="gone")
    assert "There is no lesson or case named gone" in text_of(app)
    assert len(set(links_of(app))) == len(Lesson) + 2 + 5


@pytest.mark.parametrize(
    ("case", "recording", "answers"),
    [
        (
            "cohort-admits-more",
            "",
            ["4 of the Cohort itself + 2 of team-a-cq + 2 of team-b-cq = 8", "If 4 CPUs was meant"],
        ),
        ("cohort-admits-more", "additive-full-0.19.2", ["= 8 CPUs", "team-a/team-a-job-2 is waiting"]),
        ("idle-nodes", "", ["quota counts cores, not nodes", "Nodes hold 32,614.4", "to 20,480 CPUs"]),
        (
            "launcher-in-wrong-pool",
            "",
            ["Node gke-default-1 pi-launcher-7dq7q ▲ Outside the flavor", "bug in mpi-operator"],
        ),
        (
            "both-on-zone-zero",
            "",
            ["the scheduler picks only the node", "node-0 pinned 10 of 36", "node-1 pinned 0 of 36"],
        ),
        ("quick-start-pending", "", ["older (1.5 or before) than its controller"]),
        (
            "quick-start-pending",
            "tutorial-queue-never-made",
            ["queue test, which does not exist", "To start default/job-1"],
        ),
    ],
)
def test_an_incident_gives_its_answer_and_links_to_nothing_of_the_viewers(case, recording, answers):
    app = run_page("learn", listing(), case=case, recording=recording)
    assert [answer for answer in answers if answer not in text_of(app)] == []
    assert all(href.startswith("./learn") for href in links_of(app))


def test_an_incident_can_be_opened_on_every_page():
    app = run_page("learn", listing(), case="idle-nodes")
    app.button[0].click().run()
    assert app.session_state["viewer"].dump.snapshot.source.name in INCIDENTS["idle-nodes"].recordings


def test_my_cohort_on_a_nested_tree_with_limits():
    app = run_page("learn", nested_cluster(), lesson="my-cohort", guess="20000")
    text = text_of(app)
    assert "how much could vision get? 2 4 10 20 ▲ No: it is 10".replace(" ", "") in text.replace(" ", "")
    assert "vision can get 1 CPU more now, and 10 in all at most" in text
    assert "Cohort research holds 2 of the Cohort itself + 4 of speech + 4 of vision = 10 CPUs" in text
    assert "The borrowingLimit of research lets it use at most 3 more" in text
    assert "4 own + 1 from speech + 2 from Cohort research itself + 3 that Cohort research may borrow = 10" in text

    move(app, "Cohort/research/borrowingLimit", "unset")
    assert "vision can get 8 CPUs more now, and 17 in all at most" in text_of(
        app
    )  # all 20, less the 3 that speech keeps
    move(app, "Cohort/research/nominalQuota", "5")
    assert "vision can get 11 CPUs more now, and 20 in all at most" in text_of(app)
    move(app, "ClusterQueue/vision/borrowingLimit", "6")
    assert "vision can get 1 CPU more now, and 10 in all at most" in text_of(app)
    assert any(href.startswith("./whatif?change=") for href in links_of(app))


def test_my_cohort_offers_the_lending_limit_that_holds_a_queue_back():
    snapshot = kueue_cluster(cluster_queue("a", 4, "org"), cluster_queue("b", 6, "org", lend=2), holder("x", "a", 6))
    app = run_page("learn", snapshot, lesson="my-cohort", queue="a", guess="skip")
    move(app, "ClusterQueue/b/lendingLimit", "5")
    assert "a can get 3 CPUs more now, and 9 in all at most" in text_of(app)


def test_my_cohort_hides_the_answer_until_a_guess_and_follows_the_chosen_queue():
    app = run_page("learn", read_demo(), lesson="my-cohort")
    assert lines_of(app)["vision"] == {"Nominal": "8", "Used": "24"}
    app.selectbox[0].select("data-eng").run()
    assert "how much could data-eng get?" in text_of(app)


def test_my_cohort_says_why_there_is_nothing_to_explain():
    assert "No ClusterQueue with quota to explain" in text_of(run_page("learn", listing(), lesson="my-cohort"))
    assert "No ClusterQueue named x has quota" in text_of(
        run_page("learn", nested_cluster(), lesson="my-cohort", queue="x")
    )
