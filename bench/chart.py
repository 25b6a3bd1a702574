"""Draws bench.json as an SVG file: `chart.py BENCH_JSON SVG`."""

import json
import math
import sys
from pathlib import Path

from report import Figures, speedup

WIDTH, LEFT, RIGHT, TOP, PITCH = 640, 140, 580, 56, 26
AHEAD, SHORT, INK = "#2b6cb0", "#c05621", "#333"


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'


def line(x: float, top: float, bottom: float, colour: str, width: int = 1) -> str:
    return f'<path d="M{x:.0f} {top:.0f}V{bottom:.0f}" stroke="{colour}" stroke-width="{width}"/>'


def draw(table: list[Figures]) -> str:
    """The scale is logarithmic, so that twice and half the speed lie equally far from the peer."""
    rows = [(row, ratio) for row in table if (ratio := speedup(row))]
    powers = [math.log2(x) for row, ratio in rows for x in (1, ratio, row["target"])]
    low, high = math.floor(min(powers)), math.ceil(max(powers))
    bottom = TOP + PITCH * len(rows)

    def place(ratio: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log2(ratio) - low) / max(high - low, 1)

    parts = [text(LEFT, 24, "Speed against the fastest peer. A tick is the target.")]
    for ratio in (2.0**power for power in range(low, high + 1)):
        parts.append(line(place(ratio), TOP - 14, bottom - 8, "#ddd"))
        parts.append(text(place(ratio), bottom + 10, f"{ratio:g}×", "middle"))
    for i, (row, ratio) in enumerate(rows):
        y, (start, end) = TOP + PITCH * i, sorted((place(1), place(ratio)))
        colour = AHEAD if ratio >= row["target"] else SHORT
        parts += [
            text(LEFT - 10, y + 4, row["name"], "end"),
            f'<path d="M{start:.0f} {y}H{end:.0f}" stroke="{colour}" stroke-width="14"/>',
            line(place(row["target"]), y - 10, y + 10, INK, 2),
            text(max(end, place(row["target"])) + 8, y + 4, f"{ratio:.2f}×"),
        ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 24}" '
            f'font-family="sans-serif" font-size="13" fill="{INK}">',
            '<rect width="100%" height="100%" fill="white"/>',
            *parts,
            "</svg>\n",
        ]
    )


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(draw(json.loads(Path(sys.argv[1]).read_text())))
