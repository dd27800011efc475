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
        verdict = "" if self.most is None else f"{'MISSED' if self.missed else 'ok'}, at most {self.most:.3g}"
        return f"  {self.name:<44}{self.value:>8.3g} {self.unit:<4} {verdict:<22}{self.detail}".rstrip()


def ratio(name: str, ours: float, baseline: float, unit: str, most: float | None) -> Figure:
    return Figure(name, ours / baseline, "×", most, f"{ours:.4g} against {baseline:.4g} {unit}")
