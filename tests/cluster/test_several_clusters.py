"""One server follows two real API servers, and a third cluster whose login plugin never answers."""

import re
import sys
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from dashboard.ui.whatif.address import written
from dashboard.whatif.stack.changes import Drain
from tests.cluster.test_refresh import too_large
from tests.support.browser import drawn, follow, get, visit
from tests.support.build import namespace, node
from tests.support.cluster import Cluster, write_kubeconfig
from tests.support.cluster_server import ControlPlane, eventually
from tests.support.clusters import merged_kubeconfig

# It ends with the server that started it.
_HANGS = "import os, time\nparent = os.getppid()\nwhile os.getppid() == parent: time.sleep(0.2)"


@pytest.fixture
def second(control_plane, tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("second-control-plane")) as server:
        yield Cluster(server)


def test_one_is_stopped_and_the_others_pages_stay_current(cluster, second, serve, tab, tmp_path):
    cluster.restore([namespace("team"), node("n1", cpu=4), too_large("only-in-east")])
    second.restore([namespace("team"), node("n1", cpu=4), too_large("only-in-west")])
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": ["-c", _HANGS]}
    kubeconfig = merged_kubeconfig(
        tmp_path / "merged",
        hung=write_kubeconfig(tmp_path / "hung", cluster.server.url, {"exec": plugin}),
        west=second.account().kubeconfig,
        east=cluster.account().kubeconfig,
    )
    contexts = [f"--context={name}" for name in ("hung", "west", "east")]
    url = serve("--kubeconfig", kubeconfig, *contexts, "--history", tmp_path / "history.db")
    visit(tab, f"{url}/jobs?cluster=west")
    expect(tab.locator("tbody")).to_contain_text("only-in-west")

    # The pause stays behind.
    tab.get_by_text("Pause", exact=True).click()
    expect(tab.get_by_text("Paused")).to_be_visible()
    tab.get_by_role("button", name="Switch cluster").click()
    tab.get_by_role("navigation", name="Clusters").get_by_role("link", name="east").click()
    expect(tab.locator("tbody")).to_contain_text("only-in-east")
    expect(tab).to_have_url(f"{url}/jobs?cluster=east")
    expect(tab.locator(".ql-source")).to_contain_text(re.compile("Live.*east"))

    second.server.stop_api_server()
    eventually(lambda: 'queuelens_data_stale{cluster="west"} 1' in get(f"{url}/metrics"), "west to be stale")
    cluster.restore([too_large("came-later")])
    expect(tab.locator("tbody")).to_contain_text("came-later")
    expect(tab.locator(".ql-source")).to_contain_text(re.compile("Live.*east"))
    assert 'queuelens_data_stale{cluster="east"} 0' in get(f"{url}/metrics")
    assert get(f"{url}/readyz") == "ready\n"

    tab.get_by_role("link", name="Clusters").click()
    expect(tab.locator("tbody tr")).to_contain_text(
        [re.compile(row) for row in ("hung.*No data", "west.*Stale", "east")]
    )

    def asked(command, name):
        return get(f"{url}/api/v1/{command}?cluster={name}")

    # Both write to one database, and each answers from its own rows.
    eventually(lambda: "came-later" in asked("changes", "east"), "east's history")
    assert "came-later" not in asked("changes", "west")
    assert "only-in-west" in asked("jobs", "west") and "only-in-west" not in asked("jobs", "east")

    visit(tab, f"{url}/search?cluster=west&q=came-later")
    tab.get_by_role("link", name="team/came-later").click()
    expect(tab).to_have_url(f"{url}/job?cluster=east&ref=Pod/team/came-later")
    drawn(tab)
    follow(tab, "/whatif?" + urlencode({"cluster": "east", "change": written([Drain(("n1",))])}, doseq=True))
    expect(tab.locator("code", has_text="kubectl").first).to_contain_text("--context=east")
