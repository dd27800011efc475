"""What a benchmark reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    most: float | None = None
    """The target, where there is one."""
    detail: str = ""

    @property
    def missed(self) -> bool:
        return self.most is not None and self.value > self.most

    def __str__(self) -> str:
        verdict = "" if self.most is None else f"{'MISSED' if self.missed else 'ok'}, at most {_rounded(self.most)}"
        return f"  {self.name:<44}{_rounded(self.value):>8} {self.unit:<4} {verdict:<22}{self.detail}".rstrip()


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def ratio(name: str, ours: float, baseline: float, unit: str, most: float | None) -> Figure:
    return Figure(name, ours / baseline, "×", most, f"{ours:.4g} against {baseline:.4g} {unit}")
