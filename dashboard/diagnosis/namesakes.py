"""The note for an object that is missing from a job's namespace while another namespace has one of its name."""

from collections.abc import Sequence

from dashboard.model.sentence import SOME_NAMESPACES, Mention, say
from dashboard.model.words import listed


def namesake_notes(namespaces: Sequence[str]) -> tuple[str, ...]:
    """All of it is one Mention, because even without the names it would tell a tenant that the object exists."""
    note = f"One of that name is in {listed(namespaces)}, where it does not count."
    return (say(Mention(SOME_NAMESPACES, note, quoted=True)),) if namespaces else ()
