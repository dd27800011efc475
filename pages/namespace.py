"""One namespace: what its team is running, and what it can still get."""

import streamlit as st

from dashboard.model.words import plural
from dashboard.queries.amount import Amount
from dashboard.queries.errors import NotFound
from dashboard.queries.jobs import JobState
from dashboard.queries.namespace import Allowance, NamespaceAnswer, namespace_view
from dashboard.ui.glossary import explained
from dashboard.ui.jobs.table import job_table
from dashboard.ui.links import link, object_link
from dashboard.ui.markup import Content, show, tag
from dashboard.ui.tables import Column, long_table
from dashboard.ui.viewer import ask
from dashboard.ui.widgets import amount, amounts, heading, not_checked, nothing, section, tile, tiles


def through(row: Allowance) -> Content:
    kind, *_, name = row.ref.split("/")
    onward = (" → ", object_link(f"ClusterQueue/{row.cluster_queue}", row.cluster_queue)) if row.cluster_queue else None
    return tag("span.muted", f"{kind} "), object_link(row.ref, name), onward


def figure(row: Allowance, value: Amount | None) -> Content:
    return "–" if value is None else amount(row.resource, value, bare=True)


def number(value: Amount | None) -> float | None:
    return None if value is None else float(value.value)


COLUMNS: list[Column[Allowance]] = [
    Column("through", "Through", lambda row: row.ref, through),
    Column(
        "flavor",
        "Flavor",
        lambda r: r.flavor,
        lambda r: r.flavor and object_link(f"ResourceFlavor/{r.flavor}", r.flavor),
    ),
    Column("resource", "Resource", lambda row: row.resource),
    Column("used", "Uses", lambda row: number(row.used), lambda row: figure(row, row.used), numeric=True),
    Column(
        "available",
        "Can still get",
        lambda r: number(r.available),
        lambda r: tag("b", figure(r, r.available)),
        numeric=True,
    ),
]
NOTE: Column[Allowance] = Column(
    "note", "Note", lambda r: r.note, lambda r: r.note and tag("span.small", explained(r.note))
)


def draw(answer: NamespaceAnswer) -> None:
    def count(state: JobState) -> Content:
        found = sum(row.state is state for row in answer.jobs)
        return link(plural(found, "job"), "jobs", state=state, namespace=answer.name) if found else "No jobs"

    show(
        heading(answer.name, "Namespace", level=1),
        tiles(
            tile("Running", count(JobState.RUNNING), amounts(answer.running)),
            tile("Pending", count(JobState.PENDING), amounts(answer.wanted)),
        ),
    )
    none = None if answer.allowances else tag("p.muted", "No queue or quota was seen for it.")
    section("What it can still get", "by quota, now; queues may share it, and nodes must also have room", none)
    columns = [*COLUMNS, NOTE] if any(row.note for row in answer.allowances) else COLUMNS
    long_table(answer.allowances, columns, "quota", size=12, prefix="quota-")
    finished = link(f"and {answer.finished:,} finished", "jobs", state="finished", namespace=answer.name)
    section("Its jobs", finished if answer.finished else None)
    job_table(answer.jobs, answer.taken_at)
    show(None if answer.jobs else tag("p.muted", "None is pending or running."), not_checked(answer.source.unchecked))


name = st.query_params.get("name", "")
try:
    draw(ask(namespace_view, name))
except NotFound as error:
    problem = str(error) if name else "Find a namespace with the search box, or follow its name from a job."
    show(heading("No such namespace" if name else "Namespace", level=1), nothing(problem))
