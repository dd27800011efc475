"""The forms that add a change. Keys and places do not depend on the data, so a refresh keeps what is typed."""

from collections.abc import Callable, Iterable, Sequence
from typing import get_args

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from dashboard.model.core import Node
from dashboard.model.kueue import ClusterQueue, Cohort, Workload
from dashboard.model.meta import Object
from dashboard.model.pod import Pod
from dashboard.model.volcano import VolcanoQueue
from dashboard.model.words import is_gpu
from dashboard.queries.shares import shares
from dashboard.queries.stack import Choices, choices, settings, stack, unfinished_jobs
from dashboard.ui.markup import show, tag
from dashboard.ui.palette import ERROR
from dashboard.ui.sessions import discard
from dashboard.ui.viewer import ask, current_report
from dashboard.ui.whatif.address import MOST_CHANGES, save
from dashboard.ui.whatif.manifests import read_pasted
from dashboard.ui.widgets import card, nothing, why_none
from dashboard.whatif.edit import EditError
from dashboard.whatif.stack.changes import (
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
    with_change,
)

_MOST_JOBS = 200
_ADDED = "changes added"


def add_form(changes: Sequence[Change]) -> None:
    there = ask(choices, changes)
    forms: dict[str, tuple[Callable[[Sequence[Change], Choices], None], object, tuple[type[Object], ...]]] = {
        "Kueue quota": (_quota, there.holders, (ClusterQueue, Cohort)),
        "Volcano queue": (_queue, there.volcano_queues, (VolcanoQueue,)),
        "Finish a job": (_finish, there.has_jobs, (Pod, Workload)),
        "Add nodes": (_add_nodes, there.nodes, (Node,)),
        "Drain nodes": (_drain, there.nodes, (Node,)),
        "Manifests": (_manifests, True, ()),
    }
    first = next(kind for kind, (_, possible, _) in forms.items() if possible)
    kind = st.pills(
        "Kind of change",
        list(forms),
        default=st.session_state.setdefault("first kind of change", first),
        required=True,
        key="kind",
        bind="query-params",
        label_visibility="collapsed",
        wrap=True,
    )
    form, possible, needs = forms[kind or first]
    if possible:
        form(changes, there)
    else:
        show(nothing("Nothing of this kind to change", *why_none(current_report().snapshot, *needs)))


def choose_one(label: str, key: str, options: Iterable[str]) -> str | None:
    """A choice stays when its object is gone, so that a refresh never moves it to another."""
    chosen = filter(None, (st.query_params.get(key), st.session_state.get(key)))
    offered = list(dict.fromkeys((*options, *chosen)))
    return st.selectbox(label, offered, index=None, key=key, bind="query-params", placeholder="Choose or type")


def problem(message: str) -> None:
    show(card(tag("p", message, role="alert"), meaning=ERROR))


def _quota(changes: Sequence[Change], there: Choices) -> None:
    holders = there.holders
    ref = choose_one("ClusterQueue or Cohort", "holder", holders)
    if ref is None:
        return
    quotas = [setting for setting in ask(settings, changes, ref) if isinstance(setting, SetQuota)]
    if not quotas:
        problem(f"{ref} lists no quota; a manifest can give it some." if ref in holders else f"{ref} is not there.")
        return
    left, right = st.columns(2)
    with left:
        flavor = _part("Flavor", "flavor", [quota.flavor for quota in quotas])
    with right:
        resource = _part("Resource", "resource", _gpus_first(q.resource for q in quotas if q.flavor == flavor))
    field = st.selectbox("Setting", get_args(QuotaField), key="field", bind="query-params")
    _value(changes, lambda value: SetQuota(ref, flavor, resource, field, value), removable=field != "nominalQuota")


def _queue(changes: Sequence[Change], there: Choices) -> None:
    name = choose_one("Volcano queue", "queue", there.volcano_queues)
    if name is None:
        return
    left, right = st.columns(2)
    field = left.selectbox("Setting", get_args(QueueField), key="setting", bind="query-params")
    resource = ""
    if field in PER_RESOURCE:
        own = (setting.resource for setting in ask(settings, changes, f"Queue/{name}"))
        with right:
            offered = (*own, *ask(shares).by_resource, "cpu", "memory")
            resource = _part("Resource", "resource", [each for each in offered if each])
    _value(changes, lambda value: SetQueue(name, field, resource, value), removable=True)


def _value(changes: Sequence[Change], setting: Callable[[str], Setting], *, removable: bool) -> None:
    now = ask(stack, [setting("")])[0].present or "not set"
    with st.form("setting form", border=False):
        hint = f"Now {now}{'; leave empty to unset' if removable and now != 'not set' else ''}"
        value = st.text_input("New value", key="new value", placeholder=hint)
        _submit(changes, lambda: setting(value.strip()))


def _finish(changes: Sequence[Change], there: Choices) -> None:
    query = st.text_input("Find a job", key="q", bind="query-params", type="search", live=True)
    found = ask(unfinished_jobs, query, _MOST_JOBS)
    titles = [job.title for job in found]
    refs = {job.title if titles.count(job.title) == 1 else job.ref: job.ref for job in found}
    label = f"Job (the first {_MOST_JOBS}; search for more)" if len(found) == _MOST_JOBS else "Job, running ones first"
    chosen = choose_one(label, "job", refs)
    if st.button("Add the change", type="primary", disabled=chosen is None) and chosen:
        _add(changes, lambda: Finish(refs.get(chosen, chosen)))  # the choice may have left the list since


def _add_nodes(changes: Sequence[Change], there: Choices) -> None:
    like = choose_one("Copies of this node", "like", there.nodes)
    if like is not None:
        with st.form("nodes form", border=False):
            count = st.text_input("How many", "1", key="count")
            _submit(changes, lambda: AddNodes(like, count.strip()))


def _drain(changes: Sequence[Change], there: Choices) -> None:
    with st.form("drain form", border=False):
        nodes = st.multiselect("Nodes to cordon and empty", there.nodes, key="drained", placeholder="Choose or type")
        _submit(changes, lambda: Drain(tuple(nodes)))


def _manifests(changes: Sequence[Change], there: Choices) -> None:
    # New widgets follow each added change, or what was pasted or uploaded for it would join the next one.
    turn = st.session_state.get(_ADDED) or ""
    with st.form("manifests form", border=False):
        text = st.text_area("A new job, or queues and Cohorts, as YAML or JSON", key=f"pasted{turn}", height=170)
        uploads = st.file_uploader("Or files", accept_multiple_files=True, key=f"uploaded{turn}")
        files = [(upload.getvalue(), upload.name) for upload in uploads]
        files += [(text.encode(), "the pasted text")] if text.strip() else []
        _submit(changes, lambda: read_pasted(there.config_maps, files), uploads)
    show(tag("p.small.muted", "Environment values and arguments are dropped, so the page's address never holds them."))


def _part(label: str, key: str, options: Sequence[str]) -> str:
    return st.selectbox(label, list(dict.fromkeys(options)), key=key, bind="query-params")


def _gpus_first(resources: Iterable[str]) -> list[str]:
    return sorted(resources, key=lambda resource: not is_gpu(resource))


def _submit(changes: Sequence[Change], change: Callable[[], Change], uploads: Sequence[UploadedFile] = ()) -> None:
    if st.form_submit_button("Add the change", type="primary"):
        _add(changes, change, uploads)


def _add(changes: Sequence[Change], change: Callable[[], Change], uploads: Sequence[UploadedFile] = ()) -> None:
    try:
        changes = with_change(changes, change())
    except EditError as error:
        problem(str(error))
        return
    if len(changes) > MOST_CHANGES:
        problem(f"A what-if holds {MOST_CHANGES} changes at most. Paste manifests to change more at once.")
    elif refusal := ask(stack, changes)[-1].problem:
        problem(refusal)
    else:
        st.session_state[_ADDED] = st.session_state.get(_ADDED, 0) + 1
        for upload in uploads:
            discard(upload)
        save(changes)
        st.rerun()
