"""The parts of a job's page that need no verdict: where its pods are, whose quota it holds, and what has happened."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from dashboard.model import words
from dashboard.queries.job import JobAnswer, OnNode, QuotaHeld, Waiter
from dashboard.queries.lifecycle import Moment
from dashboard.queries.preemption import Exposure
from dashboard.ui.glossary import explained, term
from dashboard.ui.jobs.table import quantities, size, standing
from dashboard.ui.links import job_link, object_link
from dashboard.ui.markup import Content, Html, tag
from dashboard.ui.palette import BORROWED, GOOD, OWN, UNKNOWN, WARNING
from dashboard.ui.tables import Column, long_table
from dashboard.ui.widgets import amount, amounts, badge, banner, more, table, timestamp

_MOST_ROWS = 30
_POSSIBLE = {True: (WARNING, "Yes"), False: (GOOD, "No"), None: (replace(UNKNOWN, explanation=""), "Cannot tell")}


def state_banner(answer: JobAnswer) -> Html:
    return banner(standing(answer.job), explained(answer.summary))


def placement_table(nodes: Sequence[OnNode]) -> None:
    columns: list[Column[OnNode]] = [
        Column("node", "Node", lambda on: on.node, lambda on: object_link(f"Node/{on.node}", on.node)),
        Column("pods", "Pods", lambda on: " ".join(on.pods), lambda on: words.listed(on.pods, 4)),
        Column(
            "requests",
            "Requests",
            lambda on: quantities(on.requests),
            lambda on: amounts(on.requests),
            lambda on: size(on.requests),
        ),
        Column("numa_zones", "NUMA zone" * any(on.numa_zones for on in nodes), lambda on: on.numa_zones),
    ]
    long_table(nodes, columns, "pods", size=30)


def quota_table(held: Sequence[QuotaHeld]) -> Content:
    def row(each: QuotaHeld) -> Sequence[Content]:
        whole: Content = badge(OWN, "Within its nominal quota")
        if each.borrowed and each.cohort:
            cohort = object_link(f"Cohort/{each.cohort}", each.cohort)
            whole = badge(BORROWED, f"Borrows {each.borrowed.human(each.resource)}"), " in ", cohort
        flavor = object_link(f"ResourceFlavor/{each.flavor}", each.flavor)
        queue = object_link(f"ClusterQueue/{each.cluster_queue}", each.cluster_queue)
        return amount(each.resource, each.amount), flavor, queue, whole

    return table(("Holds", term("flavor", "Flavor"), "Queue", "The queue as a whole"), map(row, held))


def exposure_table(exposures: Sequence[Exposure]) -> Html:
    def row(each: Exposure) -> Sequence[Content]:
        return (
            (each.by, tag("div.small.muted", each.scheduler)),
            badge(*_POSSIBLE[each.possible]),
            explained(each.reason),
        )

    return table(("By", "Can they?", "Why"), map(row, exposures))


def waiter_table(waiters: Sequence[Waiter]) -> Content:
    rows = [(job_link(each.job), explained(each.protected_by or "")) for each in waiters[:_MOST_ROWS]]
    return table(("Job", "Does not preempt it, because"), rows), more(len(waiters) - _MOST_ROWS, "more")


def timeline(now: datetime, moments: Sequence[Moment]) -> Content:
    def row(moment: Moment) -> Sequence[Content]:
        what = badge(WARNING, moment.what) if moment.warning else tag("b", moment.what)
        when = tag("span.amount", timestamp(moment.time), title=f"{words.duration(now - moment.time)} ago")
        return when, what, tag("span.muted", moment.ref), moment.message

    rows = table(("When", "What", "Object", "Message"), map(row, moments[-_MOST_ROWS:]))
    return tag("div.small.timeline", rows), more(len(moments) - _MOST_ROWS, "earlier")
