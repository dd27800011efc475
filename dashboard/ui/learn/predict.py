"""Asks for a prediction before a result is shown. The guess is in the URL."""

from collections.abc import Mapping

import streamlit as st

from dashboard.ui.addresses import url
from dashboard.ui.glossary import explained
from dashboard.ui.links import link
from dashboard.ui.markup import Html, tag
from dashboard.ui.palette import GOOD, WARNING
from dashboard.ui.quotas.controls import chip
from dashboard.ui.widgets import badge, card

_SKIP = "skip"


def has_guessed() -> bool:
    return bool(st.query_params.get("guess"))


def prediction(question: str, choices: Mapping[int, str], answer: int, **view: str) -> Html:
    """`choices` are values with their labels, the answer among them. `view` is the rest of the page's address."""
    guess = st.query_params.get("guess", "")
    options = [chip(label, url("learn", **view, guess=str(n)), chosen=guess == str(n)) for n, label in choices.items()]
    if not guess:
        remark = link("Just show me →", "learn", **view, guess=_SKIP)
    elif guess == str(answer):
        remark = badge(GOOD, f"Right: {choices[answer]}")
    elif guess == _SKIP:
        remark = tag("b", f"The answer is {choices[answer]}.")
    else:
        remark = badge(WARNING, f"No: it is {choices[answer]}")
    return card(tag("div.pickers.guess", tag("span.lead", explained(question)), tag("div.chips", options), remark))


def reset_link(**view: str) -> Html:
    """A link holds no slider's setting, so following it puts them all back."""
    return link("Reset the sliders", "learn", **view, guess=st.query_params.get("guess", _SKIP))
