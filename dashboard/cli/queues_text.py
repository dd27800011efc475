"""The text of `queuelens queues`."""

from collections.abc import Iterable, Mapping, Sequence

from dashboard.cli.sections import print_finding
from dashboard.cli.terminal import Terminal, table, text
from dashboard.model.words import is_gpu, listed, plural
from dashboard.queries.amount import Amount
from dashboard.queries.flavors import FlavorView
from dashboard.queries.jobs import JobRow
from dashboard.queries.pools import PoolView
from dashboard.queries.queues import QueueDetail, QueuesAnswer, QueueView

_MOST_JOBS = 20
_NUMBERS = (
    "Pending",
    "Running",
    "Nodes",
    "Queues",
    "Position",
    "Priority",
    "Used",
    "Quota",
    "Nodes hold",
    "Admitted",
    "On offer",
)


def print_queues(answer: QueuesAnswer) -> None:
    out = Terminal()
    out.header(answer)
    if answer.named:
        for queue, detail in zip(answer.queues, answer.details, strict=True):
            _print_queue(out, queue, detail)
        for flavor in answer.flavors:
            if flavor.ref in answer.named:
                _print_flavor(out, flavor)
    else:
        if not answer.queues:
            out.say("No queue to show.")
        columns = ("Queue", "Parent", "State", "Pending", "Running", "Use")
        _print_table(out, "Queues", columns, map(_queue_row, answer.queues))
        figures = ("Flavor", "Nodes", "Queues", "Resource", "Used", "Quota", "Nodes hold")
        _print_table(out, "Flavors", figures, map(_flavor_row, answer.flavors))
        _print_pools(out, answer.pools)
    for finding in answer.findings:
        print_finding(out, finding)
    out.footer(answer)


def _print_queue(out: Terminal, queue: QueueView, detail: QueueDetail) -> None:
    out.heading(f"{queue.ref} is {queue.state}{f', because {queue.reason}' if queue.reason else ''}.")
    below = listed([ref.partition("/")[2] for ref in detail.children], 8)
    _print_facts(out, {"Parent": queue.parent, "Queues below it": below, "Use": ", ".join(_use(queue))})
    workers = ((w.cluster, w.state, f"{w.admitted:,}", f"{w.offered:,}", w.reason or "") for w in detail.workers)
    _print_table(out, "Worker clusters", ("Worker", "State", "Admitted", "On offer", ""), workers)
    waiting = (
        (_count(row.position, "-"), *_job(row), row.cause or row.progress) for row in detail.waiting[:_MOST_JOBS]
    )
    running = ((*_job(row), ", ".join(row.flavors)) for row in detail.running[:_MOST_JOBS])
    _print_table(
        out, _counted("Waiting", detail.waiting), ("Position", "Job", "Priority", "Requests", "Cause"), waiting
    )
    _print_table(out, _counted("Running", detail.running), ("Job", "Priority", "Requests", "Flavors"), running)
    if detail.others:
        out.say()
        out.say(detail.others)
    if queue.pending == queue.running == 0:
        out.say()
        out.say("No job runs or waits in it.")
    _print_table(out, "Policies", ("", ""), ((policy.field, policy.summary) for policy in detail.policies))


def _print_flavor(out: Terminal, flavor: FlavorView) -> None:
    out.heading(flavor.ref)
    facts = {
        "Node labels": ", ".join(f"{key}={value}" for key, value in flavor.labels.items()) or "none, so every node",
        "Jobs must tolerate": ", ".join(flavor.taints),
        "Kueue adds tolerations for": ", ".join(flavor.tolerations),
        "Topology": flavor.topology,
        "Nodes": flavor.without_nodes if flavor.nodes is None else listed(flavor.nodes, 8) or "none",
        "Queues": listed(flavor.queues, 8) or "none",
    }
    _print_facts(out, facts)
    columns = ("Resource", "Used", "Quota", "Nodes hold")
    _print_table(out, "Quota beside hardware", columns, (_beside(flavor, each) for each in flavor.resources))
    _print_pools(out, flavor.pools)


def _print_pools(out: Terminal, pools: Sequence[PoolView]) -> None:
    rows = ((pool.name, pool.autoscaler, pool.state, f"{pool.nodes:,}", pool.usage) for pool in pools)
    _print_table(out, "Node pools", ("Pool", "Autoscaler", "State", "Nodes", "Size against limit"), rows)


def _print_facts(out: Terminal, facts: Mapping[str, str | None]) -> None:
    for label, fact in facts.items():
        if fact:
            out.say((f"{label}: ", "dim"), fact, indent=2)


def _print_table(out: Terminal, title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    grid = table(*columns, right=_NUMBERS)
    for row in rows:
        grid.add_row(*map(text, row))
    if grid.row_count:
        out.heading(title)
        out.show(grid, indent=2)


def _queue_row(queue: QueueView) -> Sequence[str]:
    counts = _count(queue.pending), _count(queue.running)
    return queue.ref, queue.parent or "", queue.state, *counts, "".join(_use(queue)[:1])


def _flavor_row(flavor: FlavorView) -> Sequence[str]:
    nodes = "missing" if flavor.exists is False else _count(None if flavor.nodes is None else len(flavor.nodes))
    return (
        flavor.name,
        nodes,
        _count(len(flavor.queues)),
        *(_beside(flavor, flavor.resources[0]) if flavor.resources else ()),
    )


def _beside(flavor: FlavorView, resource: str) -> Sequence[str]:
    def shown(amounts: Mapping[str, Amount] | None) -> str:
        return "?" if amounts is None else amounts[resource].number(resource) if resource in amounts else "-"

    return resource, shown(flavor.used), shown(flavor.quota), shown(flavor.hardware)


def _use(queue: QueueView) -> list[str]:
    """`12 of 40 GPUs` for each resource that it uses or has quota of, GPUs first."""
    return [
        f"{used.number(resource)} of {whole.human(resource)}"
        if (whole := queue.quota.get(resource))
        else used.human(resource)
        for resource, used in _gpus_first(queue.used or {})
        if used or queue.quota.get(resource)
    ]


def _gpus_first(amounts: Mapping[str, Amount]) -> list[tuple[str, Amount]]:
    return sorted(amounts.items(), key=lambda each: (not is_gpu(each[0]), each[0]))


def _job(row: JobRow) -> Sequence[str]:
    return (
        row.title,
        str(row.priority),
        ", ".join(amount.human(resource) for resource, amount in _gpus_first(row.requests)),
    )


def _counted(title: str, rows: Sequence[JobRow]) -> str:
    rest = f"; these are the first {_MOST_JOBS}, and `queuelens jobs --queue` lists all" * (len(rows) > _MOST_JOBS)
    return f"{title}: {plural(len(rows), 'job')}{rest}"


def _count(count: int | None, absent: str = "?") -> str:
    return absent if count is None else f"{count:,}"
