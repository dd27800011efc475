"""A fix as JSON and as text."""

from typing import TYPE_CHECKING

from dashboard.model.codec import Json
from dashboard.model.words import listed, printable
from dashboard.whatif.fixes.fix import Fix

if TYPE_CHECKING:
    from rich.console import RenderableType

_DIFF_STYLES = {"+": "green", "-": "red"}


def fix_json(fix: Fix) -> Json:
    patches = [
        {
            "apiVersion": patch.obj.api_version,
            "kind": patch.obj.KIND,
            "namespace": patch.obj.namespace or None,
            "name": patch.obj.name,
            "jsonPatch": patch.json_patch,
        }
        for patch in fix.patches
    ]
    return {
        "summary": fix.summary,
        "checked": fix.checked,
        "starts": [job.ref for job in fix.starts],
        "evicts": [job.ref for job in fix.evicts],
        "patches": patches,
        "manifests": fix.manifests,
        "commands": fix.commands,
        "diff": fix.diff or None,
        "managedBy": fix.manager or None,
        "shrinks": fix.shrinks,
        "notes": [*fix.notes, fix.cluster_note] if fix.cluster_note else fix.notes,
    }


def fix_text(fix: Fix) -> "RenderableType":
    """All but the commands, which a terminal must not wrap: `print_commands` follows it."""
    from rich.console import Group
    from rich.padding import Padding

    from dashboard.cli.terminal import text

    details = [text(note) for note in fix.notes]
    if len(fix.starts) > 1:
        details.append(text("Starts ", listed([job.title for job in fix.starts], 5), "."))
    if fix.evicts:
        details.append(text(("Evicts ", "warning"), listed([job.title for job in fix.evicts], 5), "."))
    if fix.manager or not fix.patches:
        details += [text((line, _DIFF_STYLES.get(line[:1], "dim"))) for line in fix.diff.splitlines()]
    label = ("CHECKED", "bold green") if fix.checked else ("ADVICE", "warning")
    return Group(text(label, "  ", fix.summary), Padding(Group(*details), (0, 0, 0, 2), expand=False))


def print_commands(fix: Fix, indent: int) -> None:
    for line in fix.script:
        print(" " * indent + printable(line))
