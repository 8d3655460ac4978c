"""Printing ratios against their targets, and drawing them."""

from dataclasses import dataclass, field
from html import escape
from pathlib import Path

from benchmarks.load import Timing


@dataclass
class Report:
    rates: dict[str, dict[str, float]] = field(default_factory=dict)
    """For the chart: by panel, each contestant's requests a second."""

    def section(self, title: str) -> None:
        print(f"\n{title}", flush=True)

    def timing(self, name: str, timing: Timing, panel: str | None = None) -> Timing:
        print(f"  {name:<44}{timing}", flush=True)
        if panel:
            self.rates.setdefault(panel, {})[name] = timing.rate
        return timing

    def note(self, text: str) -> None:
        print(f"  {text}", flush=True)

    def at_least(self, name: str, value: float, target: float) -> None:
        self.note(f"=> {name}: {value:,.3g} (target: at least {target:.3g}, {_verdict(value >= target)})")

    def at_most(self, name: str, value: float, target: float) -> None:
        self.note(f"=> {name}: {value:,.3g} (target: at most {target:.3g}, {_verdict(value <= target)})")

    def draw(self, file: Path) -> None:
        shapes, y = [], 0
        for panel, rates in self.rates.items():
            y += 30
            shapes.append(f'<text x="12" y="{y}" font-weight="600">{escape(panel)}</text>')
            for name, rate in rates.items():
                y += 24
                width = max(1, 400 * rate / max(rates.values()))
                colour = "#1f6feb" if name.startswith("notestore") else "#8c959f"
                shapes += [
                    f'<text x="200" y="{y}" text-anchor="end">{escape(name)}</text>',
                    f'<rect x="210" y="{y - 13}" width="{width:.0f}" height="16" rx="2" fill="{colour}"/>',
                    f'<text x="{216 + width:.0f}" y="{y}">{rate:,.0f}</text>',
                ]
            y += 8
        size = f'width="690" height="{y + 12}"'
        head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
        file.write_text("\n".join([head, f'<rect {size} fill="#fff"/>', *shapes, "</svg>", ""]))


def _verdict(met: bool) -> str:
    return "met" if met else "MISSED"
