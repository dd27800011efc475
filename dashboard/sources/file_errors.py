"""What to tell someone whose file cannot be read."""

from dashboard.model.core import Lease
from dashboard.model.kinds import KINDS
from dashboard.sources.errors import SourceError


def _resource_pattern() -> str:
    plurals: dict[str, list[str]] = {}
    for kind in (kind for kind in KINDS if kind is not Lease):
        plurals.setdefault(kind.GROUP, []).append(kind.PLURAL)
    core = plurals.pop("")
    grouped = (
        f"({'|'.join(names)}).{group}" if len(names) > 1 else f"{names[0]}.{group}" for group, names in plurals.items()
    )
    return "|".join([*core, *grouped])


# `kubectl get` fails outright on a kind that is not installed, so the cluster is asked which ones it has.
# It lists one kind after another. Leases go last, or after a slow dump they would all seem to have lapsed.
DUMP_COMMAND = (
    f"kubectl get \"$(kubectl api-resources -o name | grep -xE '{_resource_pattern()}' | paste -sd, -),leases\""
    " -A -o json > dump.json"
)


class Unreadable(Exception):
    """A text has no faithful reading. Whoever knows the file's name turns this into `refusal`."""

    def __init__(self, problem: str, offset: int = 0, lines_below: int = 0, text: bytes = b"") -> None:
        super().__init__(problem)
        self._offset, self._lines_below, self._text = offset, lines_below, text

    def line_in(self, data: bytes | bytearray) -> int:
        """The place is some lines below the first `text` from `offset` on."""
        return data.count(b"\n", 0, max(data.find(self._text, self._offset), 0)) + 1 + self._lines_below


def refusal(place: str, problem: str) -> SourceError:
    return SourceError(
        f"Cannot read {place}: {problem}.\n"
        f"To make a good dump, run `queuelens snapshot dump.json.gz` against the cluster, or:\n  {DUMP_COMMAND}"
    )
