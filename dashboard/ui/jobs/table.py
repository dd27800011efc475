"""The table of jobs. A selection is a job's ref in the address, so no refresh can move it to another row."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

import streamlit as st

from dashboard.model.sentence import Mention
from dashboard.model.words import duration, is_gpu, listed
from dashboard.queries.amount import Amount
from dashboard.queries.engine import Outlook, Progress
from dashboard.queries.errors import QueryError
from dashboard.queries.glossary import TERMS
from dashboard.queries.job import job_details
from dashboard.queries.jobs import JobRow, JobState
from dashboard.ui.glossary import explained, with_names
from dashboard.ui.links import amending_link, job_link, object_link
from dashboard.ui.markup import Content, Html, prose, show, tag
from dashboard.ui.palette import GOOD, NOTICE, OUTLOOKS, UNKNOWN, WARNING, Meaning
from dashboard.ui.tables import Column, long_table
from dashboard.ui.viewer import ask
from dashboard.ui.widgets import age, amounts, badge, card

NOT_PENDING: Mapping[Progress, Meaning] = {
    Progress.RUNNING: replace(GOOD, label="Running"),
    Progress.ELSEWHERE: replace(GOOD, label="In another cluster"),
    Progress.CRASH_LOOPING: replace(WARNING, label="Crash-looping", explanation=""),
    Progress.RETRYING: replace(NOTICE, label="Retrying", explanation="Its owner is about to replace lost pods."),
    Progress.EVICTED: replace(WARNING, label="Evicted", explanation="It holds its quota until its pods are gone."),
    Progress.OWNERLESS: replace(WARNING, label="Runs nothing", explanation="It holds quota, and has no owner."),
    Progress.UNSEEN: replace(UNKNOWN, label="Pods not read", explanation=""),
    Progress.SUSPENDED: replace(NOTICE, label="Suspended", explanation="It waits for its owner to resume it."),
    Progress.ENDED: replace(NOTICE, label="Finished", explanation=""),
}
_URGENCY = {meaning.label: rank for rank, meaning in enumerate((*OUTLOOKS.values(), *NOT_PENDING.values()))}


def job_table(rows: Sequence[JobRow], now: datetime, name: str = "jobs", sort: str = "", prefix: str = "") -> None:
    """It leaves out the columns that none of these states has, and the CSV has them all."""
    selected = st.query_params.get("selected", "")
    above = st.container()
    states = {row.state for row in rows}
    page = long_table(rows, _columns(states, now, selected), name, sort=sort, prefix=prefix)
    if selected and all(row.ref != selected for row in page):
        with above:
            show(_selected_elsewhere(selected))


def standing(row: JobRow) -> Meaning:
    return OUTLOOKS[row.outlook] if isinstance(row.outlook, Outlook) else NOT_PENDING[row.progress]


def queue_link(row: JobRow) -> Content:
    return object_link(row.queue_refs[0], row.queue) if row.queue else None


def _columns(states: Collection[JobState], now: datetime, selected: str) -> list[Column[JobRow]]:
    pending, placed = JobState.PENDING in states, bool(set(states) - {JobState.PENDING})
    return [
        Column("job", "Job", lambda row: row.name, _name),
        Column("namespace", "", lambda row: row.namespace),
        Column("ref", "", lambda row: row.ref),
        Column(
            "state", "State", lambda r: r.state, lambda r: badge(standing(r)), lambda r: _URGENCY[standing(r).label]
        ),
        Column("outlook", "", lambda row: row.outlook),
        Column(
            "cause",
            "Cause" * pending,
            lambda row: row.cause,
            lambda row: _cause(row, row.ref == selected, brief=placed),
            lambda row: row.cause_title,
        ),
        Column("summary", "", lambda row: row.summary),
        Column(
            "requests",
            "Requests",
            lambda row: quantities(row.requests),
            lambda row: amounts(row.requests),
            lambda row: size(row.requests),
            help="Of all its pods",
        ),
        Column("queue", "Queue", lambda row: row.queue, _queue),
        Column("position", "Position" * (not placed), lambda row: row.position, help=TERMS["position"]),
        Column("scheduler", "", lambda row: row.scheduler),
        Column(
            "flavors", "Flavors" * placed, lambda r: " ".join(r.flavors), lambda r: _links("ResourceFlavor", r.flavors)
        ),
        Column("nodes", "Nodes" * placed, lambda row: " ".join(row.nodes), lambda row: _links("Node", row.nodes)),
        Column("priority", "Priority", lambda row: row.priority, numeric=True),
        Column("since", "", lambda row: row.since),
        Column(
            "waited",
            "Age",
            lambda row: row.since and duration(now - row.since),
            lambda row: age(row.since, now),
            lambda row: row.since and (now - row.since).total_seconds(),
            numeric=True,
            help="How long it has been pending, running or finished",
        ),
    ]


def _name(row: JobRow) -> Content:
    namespace = object_link(f"Namespace/{row.namespace}", row.namespace)
    return tag("div", job_link(row, row.name)), tag("div.small.muted.quiet", namespace)


def _queue(row: JobRow) -> Content:
    return tag("div", queue_link(row) or "–"), tag("div.small.muted", row.scheduler)


def _links(kind: str, names: Sequence[str]) -> Content:
    return listed([Mention(f"{kind}/{name}", name) for name in names], 2)


def quantities(requests: Mapping[str, Amount]) -> str:
    return ",".join(f"{resource}={amount.quantity}" for resource, amount in sorted(requests.items()))


def size(requests: Mapping[str, Amount]) -> tuple[float, ...]:
    """What requests are sorted by: GPUs, then CPUs, then memory."""
    gpus = sum(float(amount.value) for resource, amount in requests.items() if is_gpu(resource))
    return gpus, *(float(requests[r].value) if r in requests else 0 for r in ("cpu", "memory"))


def _cause(row: JobRow, chosen: bool, *, brief: bool) -> Content:
    if row.cause_title is None:
        return None
    toggle = amending_link(
        "›",
        {"selected": "" if chosen else row.ref},
        "select",
        aria_label=f"{'Deselect' if chosen else 'Select'} {row.title}",
        aria_expanded=str(chosen).lower(),
    )
    story = _detail(row) if chosen else None if brief else tag("div.small.muted", with_names(row.summary or ""))
    return tag("div", toggle, tag("b", prose(row.cause_title), title=row.cause)), story


def _detail(row: JobRow) -> Html:
    try:
        pending = ask(job_details, row.ref).pending
    except QueryError:  # several jobs share the ref, and its link offers each
        pending = None
    notes, said = (pending.verdict.cause.notes, pending.verdict.scheduler_said) if pending else ((), "")
    return tag(
        "div.stack",
        tag("p", explained(row.summary or "")),
        [tag("p.small.muted", explained(note)) for note in notes],
        tag("div.quote", said, title="The scheduler's own words") if said else None,
        job_link(row, "Open the job for its fixes →"),
    )


def _selected_elsewhere(ref: str) -> Html:
    name: Content
    try:
        answer = ask(job_details, ref)
    except QueryError:
        name, news = ref, "It is gone from the data."
    else:
        elsewhere = "It is still pending, on another page or outside these filters."
        name, news = job_link(answer.job), elsewhere if answer.pending else answer.summary
    clear = tag("span.end", amending_link("Deselect", {"selected": ""}))
    return card(tag("div.row", tag("b", "Selected: ", name), tag("span", news), clear))
