"""One colour per meaning, on every page. Each comes with a word and a sign, so colour is never the only signal.

The hues are Okabe and Ito's, which colour-blind readers can tell apart, in tones that suit both themes.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from dashboard.queries.engine import Outlook, Severity
from dashboard.queries.verdicts import OUTLOOK_MEANS

_VERMILION, _AMBER, _SKY, _GREEN, _GREY = "#DC4F1E", "#E69F00", "#3D9FDB", "#009E73", "#8A93A3"


@dataclass(frozen=True, slots=True)
class Meaning:
    label: str
    colour: str
    sign: str
    explanation: str = ""
    pattern: str = ""
    """A Plotly `marker_pattern_shape`."""


STUCK = Meaning("Stuck", _VERMILION, "✕", OUTLOOK_MEANS[Outlook.STUCK], "/")
WAITING = Meaning("Waiting", _SKY, "◔", OUTLOOK_MEANS[Outlook.WAITING])
UNKNOWN = Meaning("Unknown", _GREY, "?", OUTLOOK_MEANS[Outlook.UNKNOWN])
GOOD = Meaning("Healthy", _GREEN, "✓")

ERROR = Meaning("Error", _VERMILION, "✕", "Something does not work.")
WARNING = Meaning("Warning", _AMBER, "▲", "It works, but probably not as was meant.")
NOTICE = Meaning("Notice", _SKY, "●", "Worth knowing; it may well be intended.")

USED = Meaning("Used", "#4468D4", "■", "Taken by running work.")
OWN = Meaning("Own", USED.colour, "■", "Used from its own nominal quota.")
BORROWED = Meaning("Borrowed", "#CC79A7", "⇄", "Used above its nominal quota, from its cohort.", "/")
LENT = Meaning("Lent", "#C9B458", "▧", "Its unused quota, which others in the cohort are using.", "\\")
LOST = Meaning("Lent, no way back", LENT.colour, "▩", "Lent, and it returns only when the borrowers finish.", "x")
RESERVED = Meaning("Reserved", "#9DB1EE", "▦", "Booked by groups that are in the queue but not yet running.", ".")
FREE = Meaning("Free", "rgba(138, 147, 163, 0.4)", "□", "Not in use.")
IDLE = Meaning("Idle", FREE.colour, FREE.sign, "Requested by no pod, on a node that is in service.")

OUTLOOKS: Mapping[Outlook, Meaning] = {Outlook.STUCK: STUCK, Outlook.UNKNOWN: UNKNOWN, Outlook.WAITING: WAITING}
SEVERITIES: Mapping[Severity, Meaning] = {Severity.ERROR: ERROR, Severity.WARNING: WARNING, Severity.NOTICE: NOTICE}
