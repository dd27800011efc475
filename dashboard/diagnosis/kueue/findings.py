from collections.abc import Iterator

from dashboard.diagnosis.index import Index
from dashboard.diagnosis.verdict import Finding, Unchecked


def findings(index: Index) -> Iterator[Finding | Unchecked]:
    yield Unchecked("these findings are not written yet")
