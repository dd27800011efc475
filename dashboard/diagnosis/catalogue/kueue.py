from dashboard.diagnosis.catalogue.entry import CauseEntry, FindingEntry

CAUSES: tuple[CauseEntry, ...] = ()
FINDINGS: tuple[FindingEntry, ...] = ()
