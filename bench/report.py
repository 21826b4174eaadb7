"""Tables of results, in Markdown, and the targets that they meet or miss."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    what: str
    measured: float
    bound: float
    unit: str = ""
    is_floor: bool = False

    @property
    def met(self) -> bool:
        return self.measured >= self.bound if self.is_floor else self.measured <= self.bound

    def row(self) -> list[str]:
        bound = f"{'≥' if self.is_floor else '≤'} {number(self.bound)} {self.unit}"
        measured = f"{number(self.measured)} {self.unit}"
        return [self.what, bound.strip(), measured.strip(), "met" if self.met else "MISSED"]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_table(title: str, heads: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """The first column is aligned left and the others right."""
    widths = [max(4, *map(len, column)) for column in zip(heads, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    print(f"\n### {title}\n")
    for row in (heads, rule, *rows):
        cells = [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


def print_targets(targets: Sequence[Target]) -> None:
    print_table("Targets", ["", "target", "measured", "verdict"], [t.row() for t in targets])
