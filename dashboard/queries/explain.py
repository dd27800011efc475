"""What each code of a cause or a finding means, and each term."""

from functools import cache

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from dashboard.diagnosis.catalogue import ENTRIES
from dashboard.diagnosis.codes import CauseType, FindingType, Lesson, Party, Severity, Stage, Trait
from dashboard.diagnosis.verdict import Outlook
from dashboard.queries.answer import SCHEMA_VERSION, View
from dashboard.queries.errors import not_found
from dashboard.queries.glossary import TERMS


class CodeView(View, frozen=True):
    """Its texts are ours, in Markdown with code spans only. A finding has a severity, and a cause the other keys."""

    code: str
    title: str
    meaning: str
    detected: str
    fix: str
    limits: str
    lesson: Lesson | None
    stage: Stage | UnsetType | None = UNSET
    outlook: Outlook | UnsetType | None = UNSET
    party: Party | UnsetType = UNSET
    deliberate: bool | UnsetType = UNSET
    severity: Severity | UnsetType = UNSET

    @property
    def standing(self) -> str:
        """A finding's severity or a cause's outlook."""
        return self.severity or self.outlook or "varies"

    @property
    def sections(self) -> list[tuple[str, str]]:
        bodies = {"Meaning": self.meaning, "Detected": self.detected, "Usual fix": self.fix, "Limits": self.limits}
        return [(heading, body) for heading, body in bodies.items() if body]


class TermView(View, frozen=True):
    term: str
    meaning: str


class ExplainAnswer(View, frozen=True):
    """It needs no cluster, so it has no source."""

    schema_version: int
    codes: tuple[CodeView, ...]
    terms: tuple[TermView, ...]


def explain(name: str | None = None) -> ExplainAnswer:
    """`name` is a whole code, its family, its second half, a term or `glossary`. Without one, all is explained."""
    codes = tuple(code_view(code) for code in ENTRIES if not name or name.strip().lower() in (code, *code.split("/")))
    everything = not name or _folded(name) == "glossary"
    terms = tuple(TermView(*each) for each in TERMS.items() if everything or _folded(each[0]) == _folded(name or ""))
    if name and not codes and not terms:
        raise not_found("code or term", name, [*ENTRIES, *TERMS])
    return ExplainAnswer(SCHEMA_VERSION, codes, terms)


def _folded(term: str) -> str:
    """`NUMA zones`, `numa-zone` and `ResourceFlavor` all find their term."""
    return "".join(filter(str.isalpha, term.lower())).removesuffix("s").replace("resourceflavor", "flavor")


@cache
def code_view(code: str) -> CodeView:
    entry = ENTRIES[code]
    view = CodeView(code, entry.title, entry.meaning, entry.detected, entry.fix, entry.limits, entry.lesson)
    if isinstance(entry, FindingType):
        return replace(view, severity=entry.severity)
    assert isinstance(entry, CauseType)
    deliberate = Trait.DELIBERATE in entry.traits
    return replace(view, stage=entry.stage, outlook=entry.outlook, party=entry.party, deliberate=deliberate)
