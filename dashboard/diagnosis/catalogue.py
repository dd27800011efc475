"""Every code, with its meaning, detection, fix and limits. `explain` and the docs read this.

The types are gathered from the modules that define them, so there is no list in which to forget a new one.
"""

from collections.abc import Mapping
from importlib import import_module
from pkgutil import walk_packages
from typing import Any

from dashboard import diagnosis
from dashboard.diagnosis.codes import CauseType, Entry, FindingType, Stage


def _entries() -> list[Entry]:
    """The causes in the order in which a job meets them, then the findings."""
    modules = [import_module(found.name) for found in walk_packages(diagnosis.__path__, f"{diagnosis.__name__}.")]
    entries = {value for module in modules for value in vars(module).values() if isinstance(value, Entry)}
    stages = [*Stage, None]
    return sorted(entries, key=lambda e: (stages.index(e.stage) if isinstance(e, CauseType) else len(stages), e.code))


ENTRIES: Mapping[str, Entry] = {entry.code: entry for entry in _entries()}
CAUSES: Mapping[str, CauseType[Any]] = {code: e for code, e in ENTRIES.items() if isinstance(e, CauseType)}
FINDINGS: Mapping[str, FindingType] = {code: e for code, e in ENTRIES.items() if isinstance(e, FindingType)}
