"""History on a real API server, in a real browser, across a restart."""

from playwright.sync_api import expect

from dashboard.model.kueue import ClusterQueue
from tests.support import kueue
from tests.support.browser import drawn, served, visit
from tests.support.build import namespace, node
from tests.support.cli import run, run_json
from tests.support.cluster_server import eventually

CUT = "argocd-controller cut the nominalQuota for cpu in flavor default of ClusterQueue q from 48 to 12"


def finds_the_cut_and_the_moment_before_it(tab, url):
    visit(tab, f"{url}/job?ref=train")
    expect(tab.get_by_text(f"It has waited since {CUT}").first).to_be_visible()
    expect(tab.get_by_text("Undo the change made at").first).to_be_visible()

    tab.get_by_role("link", name="Open the moment before it").click()
    expect(tab.get_by_text("This is how things were at")).to_be_visible()
    drawn(tab)
    expect(tab.get_by_test_id("stMain")).to_contain_text("48")
    tab.get_by_role("link", name="Jobs", exact=True).click()
    expect(tab.get_by_text("1 pending job").first).to_be_visible()
    expect(tab.get_by_text("This is how things were at")).to_be_visible()
    expect(tab.get_by_text("Larger than the queue can ever get")).to_have_count(0)

    tab.get_by_role("link", name="Back to the present").click()
    expect(tab.get_by_text("Larger than the queue can ever get").first).to_be_visible()


def test_a_cut_is_named_and_the_moment_before_it_opens_also_after_a_restart(cluster, tab, tmp_path):
    queue, waiting = kueue.cluster_queue("q", 48), kueue.workload("train", "q", 16)
    cluster.restore([namespace("team"), node("n1", cpu=64), kueue.flavor(), kueue.local_queue("q"), waiting])
    cluster.install(ClusterQueue, "v1beta2")
    cluster.create({key: queue[key] for key in ("apiVersion", "kind", "spec")} | {"metadata": {"name": "q"}})
    source = "--kubeconfig", cluster.account().kubeconfig
    env = {"XDG_STATE_HOME": str(tmp_path), "QUEUELENS_HISTORY": ""}

    with served(*source, env=env) as url:
        eventually(lambda: run("changes", *source, env=env, status=None).exit_code == 0, "the first write")
        path = "/apis/kueue.x-k8s.io/v1beta2/clusterqueues/q?fieldManager=argocd-controller"
        cluster.call("PATCH", path, {"spec": {"resourceGroups": [kueue.group(default=12)]}})
        finds_the_cut_and_the_moment_before_it(tab, url)

    with served(*source, env=env) as url:  # the first was killed
        finds_the_cut_and_the_moment_before_it(tab, url)
        answer = run_json("changes", "--type", "edited", *source, env=env)

    assert [change["summary"] for change in answer["changes"]] == [f"{CUT}."]
    assert len(answer["gaps"]) == 1
