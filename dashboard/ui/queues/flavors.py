"""The table of flavors, and one flavor with its nodes and queues."""

from collections.abc import Mapping, Sequence

from dashboard.model.sentence import Mention
from dashboard.model.words import listed, plural
from dashboard.queries.amount import Amount
from dashboard.queries.flavors import FlavorView
from dashboard.queries.nodes import fleet
from dashboard.queries.queues import queues
from dashboard.queries.quota import findings_about
from dashboard.ui.findings import finding_cards
from dashboard.ui.jobs.table import quantities, size
from dashboard.ui.links import link, object_link
from dashboard.ui.markup import Content, joined, show, tag
from dashboard.ui.numa.table import node_table
from dashboard.ui.palette import STUCK, UNKNOWN, WARNING
from dashboard.ui.queues.pools import pool_table
from dashboard.ui.queues.table import queue_table
from dashboard.ui.quotas.hardware import hardware_of
from dashboard.ui.tables import Column, long_table
from dashboard.ui.viewer import ask
from dashboard.ui.widgets import amounts, badge, banner, card, heading, section


def flavor_table(flavors: Sequence[FlavorView]) -> None:
    columns: list[Column[FlavorView]] = [
        Column("flavor", "Flavor", lambda flavor: flavor.name, _name),
        Column("labels", "Node labels", lambda f: ",".join(_labels(f)), lambda f: _codes(_labels(f))),
        Column(
            "taints",
            "Taints" * any(f.taints for f in flavors),
            lambda f: ",".join(f.taints),
            lambda f: _codes(f.taints),
        ),
        Column("nodes", "Nodes", lambda flavor: None if flavor.nodes is None else len(flavor.nodes), numeric=True),
        Column(
            "queues", "Queues", lambda f: " ".join(f.queues), lambda f: _mentions(f.queues, 3), lambda f: len(f.queues)
        ),
        Column("used", "Quota used", lambda f: quantities(f.used), lambda f: _lines(f.used), lambda f: size(f.used)),
        Column("quota", "Quota", lambda f: quantities(f.quota), lambda f: _lines(f.quota), lambda f: size(f.quota)),
        Column(
            "hardware",
            "Nodes hold",
            lambda flavor: quantities(flavor.hardware or {}),
            lambda flavor: _unseen(flavor) if flavor.hardware is None else _lines(flavor.hardware),
            lambda flavor: size(flavor.hardware or {}),
        ),
    ]
    long_table(flavors, columns, "flavors")


def flavor_view(flavor: FlavorView) -> None:
    onwards: list[Content] = [
        "ResourceFlavor",
        link("← All flavors", "flavors"),
        link("Who is borrowing? →", "quotas", flavor=flavor.name) if flavor.queues else None,
        link("Running jobs →", "jobs", state="running", flavor=flavor.name),
    ]
    show(heading(flavor.name, joined(onwards), level=1), _settings(flavor), hardware_of(flavor))
    pool_table(flavor.pools)
    users = set(flavor.queues)
    cohorts = _mentions([ref for ref in flavor.queues if ref.startswith("Cohort/")], 12)
    section(
        "Queues with quota of it",
        None if users else "none",
        cohorts and tag("p", "Cohorts that add their own: ", cohorts),
    )
    queue_table([queue for queue in ask(queues).queues if queue.ref in users], prefix="queue-")
    if flavor.nodes:
        names = set(flavor.nodes)
        section("Nodes", plural(len(names), "node"))
        node_table([node for node in ask(fleet).nodes if node.node in names], prefix="node-")
    show(finding_cards(ask(findings_about, {flavor.ref})))


def _settings(flavor: FlavorView) -> Content:
    if flavor.exists is None:
        return banner(UNKNOWN, "Queues name this flavor, but it was not read")
    if not flavor.exists:
        return banner(STUCK, "This flavor does not exist, so the ClusterQueues that name it admit nothing")
    facts = {
        "It stands for the nodes labelled ": _codes(_labels(flavor)),
        "A job gets it only if it tolerates ": _codes(flavor.taints),
        "Kueue adds tolerations for ": _codes(flavor.tolerations),
        "Pods are placed by the Topology ": flavor.topology,
    }
    unlabelled = None if flavor.labels else tag("p", "It has no node labels, so it stands for every node.")
    if flavor.on_workers:
        unlabelled = tag("p", "Only MultiKueue queues use it, so it stands for nodes of their worker clusters.")
    return card(unlabelled, [tag("p", lead, fact) for lead, fact in facts.items() if fact])


def _name(flavor: FlavorView) -> Content:
    over = any(map(flavor.exceeds, flavor.resources))
    flag = (
        badge(STUCK, "Missing")
        if flavor.exists is False
        else badge(WARNING, "Quota exceeds the nodes")
        if over
        else None
    )
    return object_link(flavor.ref, flavor.name), flag and tag("div", flag)


def _unseen(flavor: FlavorView) -> str:
    return "On workers" if flavor.on_workers else "Not known"


def _labels(flavor: FlavorView) -> list[str]:
    return [f"{key}={value}" for key, value in flavor.labels.items()]


def _codes(texts: Sequence[str]) -> Content:
    return joined((tag("code", text) for text in texts), " ")


def _mentions(refs: Sequence[str], most: int) -> str:
    return listed([Mention(ref, ref.partition("/")[2]) for ref in refs], most)


def _lines(values: Mapping[str, Amount]) -> Content:
    return tag("span.small", amounts(values) or "–")
