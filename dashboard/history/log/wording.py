"""The summary of an edit. Each is one clause and a full stop, so that it can also follow `It has waited since`."""

import json
from contextlib import suppress
from typing import Any

from dashboard.history.log.fields import Difference, dotted
from dashboard.history.records import Item, Path, mention
from dashboard.model.meta import Object
from dashboard.model.pod import Taint
from dashboard.model.quantity import parse_quantity
from dashboard.model.sentence import Mention, Part, Sentence, say

_LONGEST_VALUE = 160


def edit_summary(obj: Object, difference: Difference, by: str) -> Sentence:
    verb, what, values = _action(obj.ref, difference)
    subject = say(obj.KIND, " ", mention(obj.ref))
    if by:
        return say(by, f" {verb} the {what} of ", subject, *values, ".")
    return say(subject, f" had its {what} {verb}", *values, ".")


def field_words(path: Path) -> str:
    """Returns a field by the names along its path, which tell more than the positions in its lists."""
    names = [step.value for step in path if isinstance(step, Item) and step.key == "name"]
    match path:
        case ("spec", "resourceGroups", Item(), "flavors", Item(), "resources", Item(), limit):
            return f"{limit} for {names[1]} in flavor {names[0]}"
        case ("metadata", "labels", key):
            return f"label {key}"
        case ("status", "allocatable", resource):
            return f"allocatable {resource}"
        case ("status", "conditions", Item(value=condition), "status"):
            return f"{condition} condition"
    inner = path[2:] if path[0] == "data" and path[2:] else path[1:] if path[0] in ("spec", "status") else path
    return dotted(inner) + (f" ({names[-1]})" if names else "")


def value_words(path: Path, value: Any) -> str:
    if path[-1] == "taints" and value:
        text = ", ".join(str(Taint(**taint)) for taint in value)
    elif isinstance(value, dict) and value and all(isinstance(each, str) for each in value.values()):
        text = ", ".join(f"{key}={each}" for key, each in value.items())
    else:
        text = value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "…"


def _action(ref: str, difference: Difference) -> tuple[str, str, tuple[Part, ...]]:
    """Returns the verb, the field and the values."""
    path, before, after = difference
    old, new = (Mention(ref, value_words(path, value), quoted=True) for value in (before, after))
    if before is None:
        return "set", field_words(path), (" to ", new)
    if after is None:
        return "removed", field_words(path), (" (it was ", old, ")")
    verb = "changed"
    with suppress(ValueError):
        if path[0] != "metadata":
            verb = "cut" if parse_quantity(str(after)).nano < parse_quantity(str(before)).nano else "raised"
    return verb, field_words(path), (" from ", old, " to ", new)
