import re
from urllib.parse import parse_qsl, urlsplit

import pytest

from dashboard.diagnosis.report import analyse
from dashboard.model.volcano import VolcanoQueue
from dashboard.sources.demo import read_demo
from dashboard.ui.viewer import Viewer
from dashboard.whatif.link import from_token
from tests.support import volcano
from tests.support.build import listing, node, paste
from tests.support.hostile import NAME, TEXT
from tests.support.kueue import cluster_queue, cohort, configuration, flavor, group, holder, kueue_cluster
from tests.support.pages import html_of, links_of, run_page, text_of
from tests.support.quota_tree import bar_of, figure_links, lines_of, nested_cluster, plain
from tests.support.recordings import recorded_report


def query_of(href):
    return dict(parse_qsl(urlsplit(href).query))


def opened(app):
    (reason,) = re.findall(r'<div class="ql-reason" aria-current="true">(.*?)</div>', html_of(app))
    return plain(reason)


def changes_offered(app, snapshot):
    tokens = [query["edit"] for query in map(query_of, links_of(app)) if "edit" in query]
    return [analyse(from_token(token).apply(snapshot)) for token in tokens]


def test_the_tree_has_each_number_of_a_nested_cohort():
    app = run_page("quotas", nested_cluster())
    # vision: 4 own + 1 from speech + 2 from research + 3 that research may borrow = 10, and it runs 9.
    assert lines_of(app) == {
        "company": {"Nominal": "20", "Used": "9"},
        "research": {"Nominal": "10", "Used": "9", "Borrowed": "⇄ 2"},
        "speech": {"Nominal": "4", "Used": "0", "Available": "4", "Ceiling": "13"},
        "vision": {"Nominal": "4", "Used": "9", "Borrowed": "⇄ 5", "Available": "1", "Ceiling": "10"},
        "ads": {"Nominal": "10", "Used": "0", "Available": "8", "Ceiling": "17"},
    }
    assert bar_of(app, "vision") == {"Own": "4", "Borrowed": "5"}
    assert bar_of(app, "ads") == {"Free": "8", "Lent, no way back": "2"}
    assert "vision borrows 5 CPUs on flavor default Lent with no way back: ads (2)." in text_of(app)


def test_every_number_opens_its_own_derivation():
    report = analyse(nested_cluster(configuration(fairSharing={})))
    queries = [query for query in map(query_of, figure_links(run_page("quotas", report))) if "number" in query]
    reasons = {(q.get("queue") or q["cohort"], q["number"]): opened(run_page("quotas", report, **q)) for q in queries}
    assert len(reasons) == 2 + 4 + 5 + 6 + 5
    assert all(reason.lower().startswith(number) for (_, number), reason in reasons.items())
    assert "4 own + 1 from speech + 2 from Cohort research itself + 3 that" in reasons["vision", "ceiling"]
    assert "9 drawn from it − 7 that it and its members pool = 2 CPUs" in reasons["research", "borrowed"]
    assert "1000 × 5 CPUs borrowed ÷ 10 lendable ÷ weight 1 rounds to 500" in reasons["vision", "share"]


def test_a_cohorts_own_quota_is_drawn_as_a_sum_with_the_way_to_get_what_was_meant():
    text = text_of(run_page("quotas", recorded_report("quota/additive-0.11.4")))
    assert "4 of the Cohort itself + 2 of team-a-cq + 2 of team-b-cq = 8 CPUs If 4 CPUs was meant" in text
    assert "If 4 CPUs was meant as the total, set the Cohort's own nominalQuota for cpu to 0" in text


def test_a_queue_shows_its_users_and_what_became_of_its_guarantee():
    reclaiming = cluster_queue("b", 6, "org", preemption={"reclaimWithinCohort": "Any"})
    snapshot = kueue_cluster(cluster_queue("a", 4, "org"), reclaiming, holder("x", "a", 7), holder("y", "b", 1))
    text = text_of(run_page("quotas", snapshot, queue="b"))
    assert "What has become of its 6 CPUs 1 in use 2 free now 3 lent but reclaimable" in text
    assert "team/y ▲ Runs nothing b 0 1 CPU" in text
    assert "team/x" not in text


def test_quota_stands_beside_the_nodes_or_says_that_they_were_not_read():
    queue = cluster_queue("a", 20)
    with_nodes = text_of(run_page("quotas", kueue_cluster(queue, node("n1", cpu=8), holder("x", "a", 3))))
    assert "Exceeds the nodes Quota used 3 Quota 20 Nodes hold 8" in with_nodes
    without = text_of(run_page("quotas", paste(queue)))
    assert "its nodes were not read" in without
    assert "Nodes hold" not in without
    assert "No queue is borrowing" not in without


def test_what_if_links_carry_the_change():
    snapshot = nested_cluster()
    doubled, lifted = changes_offered(run_page("quotas", snapshot, queue="speech"), snapshot)
    assert [(row.nominal, row.lending_limit) for r in (doubled, lifted) for row in r.kueue.queues[:1]] == [
        (8000, 1000),
        (4000, None),
    ]
    _, reclaiming = changes_offered(run_page("quotas", snapshot, queue="ads"), snapshot)
    assert reclaiming.kueue.queues[-1].guarantee.reclaimable == 2000


@pytest.mark.parametrize(
    ("query", "lead"),
    [
        ({}, "vision borrows 16 GPUs on flavor h100"),
        ({"flavor": "a100"}, "3 queues are borrowing GPUs on flavor a100 vision (3), ranking (2) and speech (2)"),
        (
            {"cohort": "research", "flavor": "a100"},
            "on flavor a100 in cohort research vision (3) and speech (2)",
        ),
        ({"queue": "data-eng"}, "No queue is borrowing CPUs on flavor n2-standard-32"),
        ({"queue": "llm", "flavor": "l4"}, "There is no quota of l4 here, so this is nvidia.com/gpu on h100"),
        ({"queue": "visoin"}, "No queue named visoin is in what was read"),
        ({"queue": "genomics"}, "genomics Volcano queue"),
    ],
)
def test_the_address_chooses_the_view(query, lead):
    assert lead in text_of(run_page("quotas", read_demo(), **query))


def test_a_cohort_opens_on_the_quota_that_it_adds():
    queues = [cluster_queue(name, parent="org", groups=[group(default=2, spot=2)]) for name in "ab"]
    snapshot = kueue_cluster(flavor("spot"), cohort("org", 4), *queues, holder("x", "a", 3, on="spot"))
    assert "on flavor spot" in text_of(run_page("quotas", snapshot))
    assert "The quota of Cohort org is added" in text_of(run_page("quotas", snapshot, cohort="org"))


def test_a_refresh_does_not_change_the_flavor():
    def borrowing_on(name):
        queues = [cluster_queue(q, parent="org", groups=[group(default=2, spot=2)]) for q in "ab"]
        return analyse(kueue_cluster(flavor("spot"), *queues, holder("x", "a", 3, on=name)))

    app = run_page("quotas", borrowing_on("spot"))
    app.session_state["viewer"] = Viewer(borrowing_on("default"))
    assert "No queue is borrowing CPUs on flavor spot" in text_of(app.run())


def test_a_thousand_queues_show_borrowers_first_and_can_be_searched():
    queues = [cluster_queue(f"q{n:03}", 2, "org") for n in range(1000)]
    report = analyse(kueue_cluster(*queues, holder("x", "q777", 5)))
    first = lines_of(run_page("quotas", report))
    assert "q777" in first
    assert len(first) == 11
    assert list(lines_of(run_page("quotas", report, q="q555"))) == ["org", "q555"]
    assert "q999" in lines_of(run_page("quotas", report, queue="q999"))
    assert "No queue matches" in text_of(run_page("quotas", report, q="nothing"))


def test_a_queue_under_a_cycle_says_that_it_admits_nothing():
    snapshot = kueue_cluster(cohort("x", 1, "y"), cohort("y", 1, "x"), cluster_queue("a", 2, "x"))
    app = run_page("quotas", snapshot, queue="a")
    assert lines_of(app)["✕ a"]["Available"] == "0"
    assert "Admits nothing because the Cohorts x → y → x form a cycle" in text_of(app)


def test_volcano_shares_stand_beside_what_is_allocated_and_reserved():
    snapshot = volcano.cluster(
        volcano.queue("a", weight=3),
        volcano.queue("b", weight=1),
        volcano.gang("early", "b", count=10, on="n1", cpu=1),
        volcano.gang("late", "a", count=12, cpu=1),
    )
    app = run_page("quotas", snapshot, queue="b", number="deserved")
    # 16 CPUs by 3:1 are 12 and 4.
    assert lines_of(app)["a"] == {
        "Allocated": "0",
        "Reserved": "12",
        "Requested": "12",
        "Deserved": "12",
        "Limit": "16",
    }
    assert bar_of(app, "b") == {"Own": "4", "Borrowed": "6"}
    assert "Holding more CPUs than deserved: b (6)" in text_of(app)
    assert "weight 1 of 4" in opened(app)
    (heavier,) = changes_offered(app, snapshot)
    assert heavier.snapshot.get(VolcanoQueue, "b").spec.weight == 2


def test_many_volcano_queues_with_a_cycle_among_them():
    queues = [volcano.queue(f"q{n:02}", parent=f"q{n ^ 1:02}") for n in range(30)]
    snapshot = volcano.cluster(volcano.conf(volcano.FIRST_TIER, volcano.TREE), *queues)
    assert "q29" in lines_of(run_page("quotas", snapshot, queue="q29"))


def test_a_name_that_both_schedulers_use_opens_either():
    snapshot = volcano.cluster(flavor(), cluster_queue("default", 4))
    app = run_page("quotas", snapshot, queue="default")
    assert "default ClusterQueue" in text_of(app)
    assert "./quotas?view=volcano&queue=default" in links_of(app)
    assert "default Volcano queue" in text_of(run_page("quotas", snapshot, queue="default", view="volcano"))


def test_with_no_queue_it_says_why():
    assert "are not in the input" in text_of(run_page("quotas", paste(node("n1"))))
    assert "No queues to show" in text_of(run_page("quotas", listing()))


@pytest.mark.parametrize("view", ["kueue", "volcano"])
def test_hostile_names_stay_text_in_the_figure(view):
    queues = [cluster_queue(name, 4, NAME) for name in ("<b>$x$</b>", TEXT)]
    snapshot = volcano.cluster(flavor(), *queues, volcano.queue("<b>$x$</b>"), volcano.queue(TEXT))
    app = run_page("quotas", snapshot, view=view)
    assert "<b>$x$</b>" in lines_of(app)
    assert "<b>$x" not in html_of(app)
    assert "<img" not in html_of(app)


@pytest.mark.parametrize("queue", ["llm", "genomics"])
def test_each_what_if_link_opens_that_page_on_this_queue(queue):
    report = analyse(read_demo())
    *changes, form = [query_of(href) for href in links_of(run_page("quotas", report, queue=queue)) if "whatif" in href]
    assert changes
    for change in changes:
        assert queue in text_of(run_page("whatif", report, **change))
    assert any(queue in str(box.value) for box in run_page("whatif", report, **form).selectbox)


def two_flavors():
    """Two divisions of 15 queues each. The first has quota of flavor default, and the second of spot."""
    queues = [
        cluster_queue(f"team-{n:02}", parent=f"division-{n // 15}", groups=[group(**{("default", "spot")[n // 15]: 2})])
        for n in range(30)
    ]
    return analyse(kueue_cluster(flavor("spot"), *(cohort(f"division-{n}", 0, "org") for n in range(2)), *queues))


def test_the_search_covers_every_flavor_and_the_cohorts_above_a_queue():
    report = two_flavors()
    app = run_page("quotas", report, flavor="default", q="team-23")
    assert list(lines_of(app)) == ["org", "division-1", "team-23"]
    assert "on flavor spot" in text_of(app)
    assert "team-15" in lines_of(run_page("quotas", report, flavor="default", q="division-1"))
    assert "./quotas?flavor=spot&q=team-1" in links_of(run_page("quotas", report, flavor="default", q="team-1"))


def test_long_names_that_differ_in_the_middle_are_shown_whole():
    names = [f"research-department-{n}-large-language-models" for n in range(10)]
    assert list(lines_of(run_page("quotas", kueue_cluster(*(cluster_queue(name, 1) for name in names))))) == names


def test_the_root_of_volcanos_hierarchy_is_no_borrower():
    text = text_of(run_page("quotas", recorded_report("volcano/healthy-capacity-borrowing")))
    assert "Holding more GPUs than deserved: team-a (6) Queue" in text


def test_a_refresh_brings_new_numbers_and_keeps_the_queue_and_the_opened_number():
    def using(cpus):
        return analyse(
            kueue_cluster(cluster_queue("a", 4, "org"), cluster_queue("b", 4, "org"), holder("x", "a", cpus))
        )

    app = run_page("quotas", using(5), queue="b", number="available")
    assert "= 3 CPUs" in opened(app)
    app.session_state["viewer"].shown = using(7)
    assert "= 1 CPU" in opened(app.run())
