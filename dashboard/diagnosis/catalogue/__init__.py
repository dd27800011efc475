"""Every code, with its meaning, detection, fix and limits. `explain`, the pages and the docs all read this."""

from collections.abc import Mapping

from dashboard.diagnosis.catalogue import gang, kueue, numa, unknown, volcano
from dashboard.diagnosis.catalogue.entry import CauseEntry, Entry, FindingEntry

_FAMILIES = (kueue, volcano, gang, numa)

CAUSES: Mapping[str, CauseEntry] = {entry.code: entry for family in (*_FAMILIES, unknown) for entry in family.CAUSES}
FINDINGS: Mapping[str, FindingEntry] = {entry.code: entry for family in _FAMILIES for entry in family.FINDINGS}
ENTRIES: Mapping[str, Entry] = {**CAUSES, **FINDINGS}
