"""The forms that add a change. Keys and places do not depend on the data, so a refresh keeps what is typed."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import get_args

import streamlit as st

from dashboard.diagnosis.lookup import find_jobs
from dashboard.diagnosis.progress import Progress
from dashboard.model.core import Node
from dashboard.model.kueue import ClusterQueue, Cohort, Workload
from dashboard.model.meta import Object
from dashboard.model.pod import Pod
from dashboard.model.volcano import VolcanoQueue
from dashboard.model.words import is_gpu
from dashboard.ui.filters import matching
from dashboard.ui.markup import show, tag
from dashboard.ui.meanings import ERROR
from dashboard.ui.whatif.changes import (
    PER_RESOURCE,
    AddNodes,
    Change,
    Drain,
    Finish,
    QueueField,
    QuotaField,
    SetQueue,
    SetQuota,
    Setting,
    present_value,
    settings_of,
    with_change,
)
from dashboard.ui.whatif.draft import MOST_CHANGES, Draft, draft_of, save
from dashboard.ui.whatif.pasted import read_pasted
from dashboard.ui.widgets import card, nothing, why_none
from dashboard.whatif.edit import EditError

_MOST_JOBS = 200


def add_form(draft: Draft) -> None:
    snapshot = draft.report.snapshot
    first = next((kind for kind, (_, needs) in _FORMS.items() if any(map(snapshot.all, needs))), "Manifests")
    kind = st.pills(
        "Kind of change",
        list(_FORMS),
        default=st.session_state.setdefault("first kind of change", first),
        required=True,
        key="kind",
        bind="query-params",
        label_visibility="collapsed",
        wrap=True,
    )
    form, needs = _FORMS[kind or first]
    if needs and not any(map(draft.snapshot.all, needs)):
        show(nothing("Nothing of this kind to change", *why_none(snapshot, *needs)))
    else:
        form(draft)


def choose_one(label: str, key: str, options: Iterable[str]) -> str | None:
    """A choice stays when its object is gone, so that a refresh never moves it to another."""
    chosen = filter(None, (st.query_params.get(key), st.session_state.get(key)))
    offered = list(dict.fromkeys((*options, *chosen)))
    return st.selectbox(label, offered, index=None, key=key, bind="query-params", placeholder="Choose or type")


def problem(message: str) -> None:
    show(card(tag("p", message, role="alert"), meaning=ERROR))


def _quota(draft: Draft) -> None:
    holders = {obj.ref: obj for kind in (ClusterQueue, Cohort) for obj in draft.snapshot.all(kind)}
    ref = choose_one("ClusterQueue or Cohort", "holder", holders)
    if ref is None:
        return
    quotas = [setting for setting in settings_of(holders.get(ref)) if isinstance(setting, SetQuota)]
    if not quotas:
        problem(f"{ref} lists no quota; a manifest can give it some." if ref in holders else f"{ref} is not there.")
        return
    left, right = st.columns(2)
    with left:
        flavor = _part("Flavor", "flavor", [quota.flavor for quota in quotas])
    with right:
        resource = _part("Resource", "resource", _gpus_first(q.resource for q in quotas if q.flavor == flavor))
    field = st.selectbox("Setting", get_args(QuotaField), key="field", bind="query-params")
    _value(draft, lambda value: SetQuota(ref, flavor, resource, field, value), removable=field != "nominalQuota")


def _queue(draft: Draft) -> None:
    name = choose_one("Volcano queue", "queue", (queue.name for queue in draft.snapshot.all(VolcanoQueue)))
    if name is None:
        return
    left, right = st.columns(2)
    field = left.selectbox("Setting", get_args(QueueField), key="setting", bind="query-params")
    resource = ""
    if field in PER_RESOURCE:
        own = (setting.resource for setting in settings_of(draft.snapshot.get(VolcanoQueue, name)))
        with right:
            offered = (*own, *draft.report.volcano.resources, "cpu", "memory")
            resource = _part("Resource", "resource", [each for each in offered if each])
    _value(draft, lambda value: SetQueue(name, field, resource, value), removable=True)


def _value(draft: Draft, setting: Callable[[str], Setting], *, removable: bool) -> None:
    try:
        now = present_value(setting(""), draft.report.snapshot)
    except EditError:
        now = "not set"
    with st.form("setting form", border=False):
        hint = f"Now {now}{'; leave empty to unset' if removable and now != 'not set' else ''}"
        value = st.text_input("New value", key="new value", placeholder=hint)
        _submit(draft, lambda: setting(value.strip()))


def _finish(draft: Draft) -> None:
    progress = draft.report.index.progress
    query = st.text_input("Find a job", key="q", bind="query-params", type="search", live=True)
    unended = (
        job
        for pending in (False, True)
        for job, state in progress.items()
        if state is not Progress.ENDED and (state is Progress.PENDING) == pending
    )
    found = list(islice((job for job in unended if not query or matching(query, job.title, job.ref)), _MOST_JOBS))
    titles = [job.title for job in found]
    refs = {job.title if titles.count(job.title) == 1 else job.ref: job.ref for job in found}
    label = f"Job (the first {_MOST_JOBS}; search for more)" if len(found) == _MOST_JOBS else "Job, running ones first"
    chosen = choose_one(label, "job", refs)
    if st.button("Add the change", type="primary", disabled=chosen is None) and chosen:
        named = find_jobs(draft.report.index, chosen)  # the choice may have left the list since
        _add(draft, lambda: Finish(refs.get(chosen) or (named[0].ref if len(named) == 1 else chosen)))


def _add_nodes(draft: Draft) -> None:
    like = choose_one("Copies of this node", "like", (node.name for node in draft.report.snapshot.all(Node)))
    if like is not None:
        with st.form("nodes form", border=False):
            count = st.text_input("How many", "1", key="count")
            _submit(draft, lambda: AddNodes(like, count.strip()))


def _drain(draft: Draft) -> None:
    with st.form("drain form", border=False):
        names = [node.name for node in draft.report.snapshot.all(Node)]
        nodes = st.multiselect("Nodes to cordon and empty", names, key="drained", placeholder="Choose or type")
        _submit(draft, lambda: Drain(tuple(nodes)))


def _manifests(draft: Draft) -> None:
    with st.form("manifests form", border=False):
        text = st.text_area("A new job, or queues and Cohorts, as YAML or JSON", key="pasted", height=170)
        uploads = st.file_uploader("Or files", accept_multiple_files=True, key="uploaded")
        files = [(upload.getvalue(), upload.name) for upload in uploads]
        files += [(text.encode(), "the pasted text")] if text.strip() else []
        _submit(draft, lambda: read_pasted(draft.snapshot, files))
    show(tag("p.small.muted", "Environment values and arguments are dropped, so the page's address never holds them."))


def _part(label: str, key: str, options: Sequence[str]) -> str:
    return st.selectbox(label, list(dict.fromkeys(options)), key=key, bind="query-params")


def _gpus_first(resources: Iterable[str]) -> list[str]:
    return sorted(resources, key=lambda resource: not is_gpu(resource))


def _submit(draft: Draft, change: Callable[[], Change]) -> None:
    if st.form_submit_button("Add the change", type="primary"):
        _add(draft, change)


def _add(draft: Draft, change: Callable[[], Change]) -> None:
    try:
        changes = with_change(draft.changes, change())
    except EditError as error:
        problem(str(error))
        return
    if len(changes) > MOST_CHANGES:
        problem(f"A what-if holds {MOST_CHANGES} changes at most. Paste manifests to change more at once.")
    elif refusal := draft_of(draft.report, changes).entries[-1].problem:
        problem(refusal)
    else:
        save(changes)
        st.rerun()


_FORMS: dict[str, tuple[Callable[[Draft], None], tuple[type[Object], ...]]] = {
    "Kueue quota": (_quota, (ClusterQueue, Cohort)),
    "Volcano queue": (_queue, (VolcanoQueue,)),
    "Finish a job": (_finish, (Pod, Workload)),
    "Add nodes": (_add_nodes, (Node,)),
    "Drain nodes": (_drain, (Node,)),
    "Manifests": (_manifests, ()),
}
"""Each with the kinds of which it needs an object."""
