"""Links to views. `static/links.js` follows them without a reload."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from dashboard.model.sentence import Mention
from dashboard.queries.explain import CodeView
from dashboard.ui.addresses import amended, url
from dashboard.ui.markup import Content, Html, tag


class NamedJob(Protocol):
    @property
    def ref(self) -> str: ...
    @property
    def title(self) -> str: ...


def link(label: Content, page: str, /, **params: str | Sequence[str]) -> Html:
    return tag("a.link", label, href=url(page, **params))


def amending_link(label: Content, change: Mapping[str, str], style: str = "", /, **attributes: str | None) -> Html:
    """A link to this same view with some parameters set, or dropped where they are empty.

    The browser takes only those from it, because its own address can be a keystroke ahead of the server's copy.
    """
    return tag(f"a.link.{style}", label, href=amended(change), data_sets=" ".join(change), **attributes)


def job_link(job: NamedJob, label: Content = None) -> Html:
    return link(label or job.title, "job", ref=job.ref)


def object_link(ref: str, label: str = "") -> Content:
    """A link to the page that shows the object, or plain text where none does."""
    return Mention(ref, label or ref)


def lesson_link(entry: CodeView) -> Html | None:
    return link("Learn why\N{NO-BREAK SPACE}→", "learn", lesson=entry.lesson) if entry.lesson else None
