"""Addresses of views. Each reopens its view from a cold start; `static/links.js` follows them without a reload."""

from collections.abc import Sequence
from urllib.parse import urlencode

from dashboard.diagnosis.catalogue.entry import Entry
from dashboard.diagnosis.job import Job
from dashboard.model.groups import Group
from dashboard.model.kinds import KINDS
from dashboard.model.kueue import Workload
from dashboard.model.owners import Owner, Replicated
from dashboard.model.pod import Pod
from dashboard.ui.markup import Content, Html, tag

_SHOWN_ON = {
    "ClusterQueue": ("quotas", "queue"),
    "Queue": ("quotas", "queue"),
    "Cohort": ("quotas", "cohort"),
    "Node": ("nodes", "node"),
    "NodeResourceTopology": ("nodes", "node"),
}
_JOB_KINDS = {k.KIND for k in KINDS if issubclass(k, Owner | Group | Workload | Pod) and not issubclass(k, Replicated)}


def url(page: str, /, **params: str | Sequence[str]) -> str:
    """Relative, so that it also works behind a proxy's prefix. Empty parameters are left out."""
    query = urlencode({key: value for key, value in params.items() if value}, doseq=True, safe="/")
    path = "./" if page == "overview" else f"./{page}"
    return f"{path}?{query}" if query else path


def link(label: Content, page: str, /, **params: str | Sequence[str]) -> Html:
    return tag("a.link", label, href=url(page, **params))


def job_link(job: Job, label: Content = None) -> Html:
    return link(label or job.title, "job", ref=job.ref)


def queue_link(queue: str) -> Content:
    return link(queue, "quotas", queue=queue) if queue else "–"


def object_link(ref: str) -> Content:
    """To the page that shows the object, or plain text where none does."""
    kind, _, name = ref.partition("/")
    if kind in _SHOWN_ON:
        page, key = _SHOWN_ON[kind]
        return link(ref, page, **{key: name})
    return link(ref, "job", ref=ref) if kind in _JOB_KINDS else ref


def lesson_link(entry: Entry) -> Html | None:
    return link("Learn why →", "learn", lesson=entry.lesson) if entry.lesson else None
