"""HTML that is safe by construction: a plain string is always text, and only `tag` makes markup."""

import html
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import streamlit as st

from dashboard.model.sentence import Mention, Sentence
from dashboard.model.words import printable
from dashboard.ui.addresses import address_of


@dataclass(frozen=True, slots=True)
class Html:
    source: str


Content: TypeAlias = "Html | str | Mention | Iterable[Content] | None"


def tag(element: str, /, *children: Content, **attributes: str | None) -> Html:
    """`tag("p.muted", name, aria_label="…")`: classes follow dots, and an empty attribute is left out."""
    name, *classes = element.split(".")
    named = {"class": " ".join(f"ql-{c}" for c in classes if c), **attributes}
    written = "".join(
        f' {key.replace("_", "-")}="{html.escape(printable(value))}"' for key, value in named.items() if value
    )
    return Html(f"<{name}{written}>{render(children)}</{name}>")


def render(content: Content) -> str:
    """Each object that a Sentence mentions becomes a link."""
    if isinstance(content, Html):
        return content.source
    if isinstance(content, Mention):
        address = None if content.quoted else address_of(content.ref)
        return render(tag("a.link", content.text, href=address) if address else content.text)
    if isinstance(content, Sentence):
        return render(content.parts)
    if isinstance(content, str):
        return html.escape(printable(content), quote=False)
    return "".join(map(render, content or ()))


def joined(parts: Iterable[Content], separator: Content = " · ") -> list[Content]:
    """Leaves out the empty parts."""
    return [piece for part in parts if part for piece in (separator, part)][1:]


def prose(text: str) -> list[Content]:
    """Our own sentences, such as the catalogue's, in which backticks mark code."""
    return [tag("code", part) if odd % 2 else part for odd, part in enumerate(text.split("`"))]


def show(*content: Content) -> None:
    st.html(tag("div.block", content).source)
