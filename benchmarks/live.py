"""The command and the service against a real API server."""

import time
from collections.abc import Iterator
from functools import partial
from statistics import median
from urllib.parse import parse_qsl, urlencode, urlsplit

from benchmarks.bench import QUEUELENS, Bench, Command
from benchmarks.churn import Churn, renew_leases, repeating
from benchmarks.figure import Figure, ratio
from benchmarks.site import Dashboard, Site, dashboard, live_site
from benchmarks.sizes import SIZES
from benchmarks.viewer import addresses, browsing, connected

_IDLE_SECONDS, _SETTLING_SECONDS, _VIEWERS = 120, 30, 4


def live(bench: Bench) -> Iterator[Figure]:
    """`why` on a typical cluster from process start, against `curl` and `kubectl` of the same lists."""
    with live_site(bench, "typical") as site:
        source = ("--kubeconfig", site.account.kubeconfig)
        ours, curl, kubectl = bench.side_by_side([QUEUELENS, "why", *source], _curl(site), _kubectl(bench, site))
        yield ratio("against curl", ours.wall, curl.wall, "s", 1.5)
        yield ratio("against kubectl get -o json", ours.wall, kubectl.wall, "s", 1 / 5)
        yield bench.wrong_verdicts("typical", site.causes, *source)


def idle(bench: Bench) -> Iterator[Figure]:
    """The server's CPU use on a typical cluster in which nothing changes but Leases."""
    with (
        live_site(bench, "typical") as site,
        repeating(partial(renew_leases, site.cluster, SIZES["typical"].nodes), 1),
        dashboard(bench, "--kubeconfig", site.account.kubeconfig) as server,
    ):
        time.sleep(5)
        before = server.cpu_seconds()
        time.sleep(_IDLE_SECONDS)
        yield Figure("share of a core", 100 * (server.cpu_seconds() - before) / _IDLE_SECONDS, "%", 2)


def memory(bench: Bench) -> Iterator[Figure]:
    """The memory of the server and its workers on a large cluster under churn, while viewers open every page."""
    with (
        live_site(bench, "large") as site,
        dashboard(bench, "--kubeconfig", site.account.kubeconfig) as server,
        Churn(site).running() as churn,
    ):
        yield Figure("no viewer: peak", max(_sampled(server, _SETTLING_SECONDS)[0]), "MiB")
        # A first page raises the memory once, which is not growth.
        with connected(server.url) as viewer:
            for view in addresses(site.causes):
                viewer.open(view)
        with browsing(server.url, site.causes, _VIEWERS):
            samples, alone = _sampled(server, round(bench.minutes * 60))
    yield Figure(f"{_VIEWERS} viewers: peak", max(samples), "MiB", 1024)
    yield _growth(f"{_VIEWERS} viewers", samples)
    yield _growth("the server alone", alone)
    yield churn.rate()


def _growth(name: str, samples: list[float]) -> Figure:
    length = len(samples) // 5
    fifths = [median(samples[n * length : (n + 1) * length]) for n in range(5)]
    detail = f"{', '.join(f'{mib:.0f}' for mib in fifths)} MiB"
    return Figure(f"{name}: last fifth against second", fifths[4] / fifths[1], "×", 1.05, detail)


def _sampled(server: Dashboard, seconds: int) -> tuple[list[float], list[float]]:
    """In MiB, with the workers and without."""
    samples, alone = [], []
    for _ in range(seconds):
        time.sleep(1)
        samples.append(server.memory_mib())
        alone.append(server.own_memory_mib())
    return samples, alone


def _lists(site: Site) -> list[str]:
    """What queuelens has asked for, by the audit log, without its paging."""
    asked = (
        urlsplit(event["requestURI"]) for event in site.cluster.requests_of(site.account) if event["verb"] == "list"
    )
    unpaged = (
        f"{url.path}?{urlencode([pair for pair in parse_qsl(url.query) if pair[0] not in ('limit', 'continue')])}"
        for url in asked
    )
    return list(dict.fromkeys(unpaged))


def _curl(site: Site) -> Command:
    server = site.cluster.server
    # The API server indents its answers to a client that calls itself curl, which would slow the baseline.
    access = ["--cacert", server.certificate, "--oauth2-bearer", site.account.token, "--user-agent", "baseline"]
    return ["curl", "--silent", "--fail", "--fail-early", *access, *(server.url + path for path in _lists(site))]


def _kubectl(bench: Bench, site: Site) -> Command:
    """Without the ConfigMaps, which this account may read only by name."""
    kinds = (event["objectRef"] for event in site.cluster.requests_of(site.account) if event["verb"] == "list")
    names = {f"{kind['resource']}.{kind.get('apiGroup', '')}" for kind in kinds if "name" not in kind}
    access = ["--kubeconfig", site.account.kubeconfig, "--cache-dir", str(bench.folder / "kubectl")]
    return ["kubectl", *access, "get", ",".join(sorted(names)), "--all-namespaces", "--output=json"]
