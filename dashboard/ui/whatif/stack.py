"""The changes made so far, each to edit or remove."""

from collections.abc import Callable, Sequence
from dataclasses import replace as replace_field
from hashlib import sha256

import msgspec
import streamlit as st
from msgspec.structs import replace

from dashboard.model.codec import Json
from dashboard.model.meta import Object
from dashboard.model.words import listed, plural
from dashboard.queries.stack import StackEntry, choices
from dashboard.ui.links import job_link
from dashboard.ui.markup import Content, show, tag
from dashboard.ui.palette import ERROR, WARNING
from dashboard.ui.text import literal
from dashboard.ui.viewer import ask
from dashboard.ui.whatif.address import save, written
from dashboard.ui.whatif.forms import problem
from dashboard.ui.whatif.manifests import as_yaml, read_pasted
from dashboard.ui.widgets import badge, banner, more
from dashboard.whatif.edit import Create, Delete, Edit, EditError, Patch, Target
from dashboard.whatif.link import from_token, to_token
from dashboard.whatif.stack.changes import (
    AddNodes,
    Change,
    Linked,
    Manifests,
    SetQueue,
    SetQuota,
    created_by,
)

_MOST_LINES = 6
_MOST_AS_YAML = 20
_LONGEST_SAFE_URL = 7000
"""Proxies commonly refuse a request line of 8 KiB."""

Put = Callable[[Change], None]


def change_list(entries: Sequence[StackEntry], unreadable: int) -> None:
    changes = [entry.change for entry in entries]
    if unreadable:
        why = "Chat and mail programs sometimes cut a long address. Open the fix again, or make the change below."
        show(banner(ERROR, f"{plural(unreadable, 'change')} in this link could not be read", why))
    for position, entry in enumerate(entries):
        _card(entry, changes[:position], changes[position + 1 :])
    if sum(map(len, written(changes))) > _LONGEST_SAFE_URL:
        show(tag("p.small", badge(WARNING, "Long address"), " A proxy or a chat may refuse a link to this what-if."))


def _card(entry: StackEntry, earlier: Sequence[Change], later: Sequence[Change]) -> None:
    change = entry.change
    # Not the position, so that removing a change never hands what was typed in it to the next.
    key = f"{_digest(change.title)}-{[other.title for other in earlier].count(change.title)}"

    def put(edited: Change) -> None:
        save([*earlier, edited, *later])

    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
            show(tag("b", ("Finish ", job_link(entry.job)) if entry.job else change.title))
            st.button("Remove", key=f"remove-{key}", type="tertiary", on_click=save, args=([*earlier, *later],))
        if isinstance(change, SetQuota | SetQueue | AddNodes):
            _input(_label(entry), change.value, key, lambda value: put(replace(change, value=value)))
        elif isinstance(change, Linked):
            _linked(from_token(change.token), key, put)
        elif isinstance(change, Manifests):
            _yaml_editor(change.records, key, put)
        if standing := _standing(entry):
            show(standing)


def _label(entry: StackEntry) -> str:
    if not isinstance(entry.change, SetQuota | SetQueue):
        return "How many"
    return f"From {entry.present} to" if entry.present else "To"  # a number, so it holds no Markdown


def _standing(entry: StackEntry) -> Content:
    if entry.problem:
        outdated = " The link is older than the data: open the fix again." * isinstance(entry.change, Linked)
        return tag("p.small", badge(ERROR, "Left out"), " ", entry.problem, outdated, role="alert")
    skipped = entry.change.skipped if isinstance(entry.change, Manifests) else ()
    notes = (
        "" if entry.effective else "This changes nothing: it is already so.",
        f"Not read, so left out: {listed(skipped, 8)}." if skipped else "",
    )
    return [tag("p.small.muted", note) for note in notes if note]


def _input(label: str, value: str, key: str, changed: Callable[[str], None]) -> None:
    key = f"value-{key}"
    if st.session_state.get(key) != value:  # only then, or a refresh would overwrite what is being typed
        st.session_state[key] = value
    st.text_input(label, key=key, placeholder="not set", on_change=lambda: changed(st.session_state[key].strip()))


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]


def _linked(edit: Edit, key: str, put: Put) -> None:
    writes = [
        (operation, step)
        for operation in edit.operations
        if isinstance(operation, Patch)
        for step in operation.json_patch
        if step["op"] != "test"
    ]
    editable = [(operation, step) for operation, step in writes if "value" in step][:_MOST_LINES]
    for number, (operation, step) in enumerate(editable):
        _patch_input(edit, operation, step, f"{key}-{number}", put)
    lines = [
        *(f"{operation.target.ref}: remove {step['path']}" for operation, step in writes if "value" not in step),
        *Edit(tuple(op for op in edit.operations if isinstance(op, Create | Delete))).describe(),
    ]
    unlisted = len(lines[_MOST_LINES:]) + sum("value" in step for _, step in writes) - len(editable)
    if lines or unlisted:
        show(tag("ul.small", [tag("li", line) for line in lines[:_MOST_LINES]], more(unlisted, "more")))

    def put_objects(manifests: Manifests) -> None:
        new = {Target.of(record): Create(record) for record in manifests.records}
        kept = [new.pop(op.target, None) if isinstance(op, Create) else op for op in edit.operations]
        put(Linked(to_token(Edit((*filter(None, kept), *new.values())))))

    _yaml_editor(created_by(edit), key, put_objects)


def _patch_input(edit: Edit, operation: Patch, step: Json, key: str, put: Put) -> None:
    is_text = isinstance(step["value"], str)

    def changed(text: str) -> None:
        try:
            value = text if is_text else msgspec.json.decode(text)
        except msgspec.DecodeError:
            value = text  # the object's own type then says what is wrong with it
        steps = tuple(other | {"value": value} if other is step else other for other in operation.json_patch)
        patch = replace_field(operation, json_patch=steps)
        put(Linked(to_token(Edit(tuple(patch if other is operation else other for other in edit.operations)))))

    shown = step["value"] if is_text else msgspec.json.encode(step["value"]).decode()
    label = f"{operation.target.ref} {step['path']}" if edit.targets[1:] else step["path"]
    _input(literal(label), shown, key, changed)


def _yaml_editor(objects: Sequence[Object], key: str, put: Callable[[Manifests], None]) -> None:
    if not 0 < len(objects) <= _MOST_AS_YAML:
        return
    with st.expander("Edit as YAML", key=f"open-{key}"), st.form(f"form-{key}", border=False):
        text = as_yaml(objects)
        text = st.text_area("Only the fields that queuelens reads", text, height=280, key=f"{key}-{_digest(text)}")
        if st.form_submit_button("Try this"):
            try:
                put(read_pasted(ask(choices, ()).config_maps, [(text.encode(), "the edited text")]))
            except EditError as error:
                problem(str(error))
            else:
                st.rerun()
