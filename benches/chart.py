"""Draws ratios as an SVG bar chart with a logarithmic scale."""

import math
from html import escape

LEFT: int = 130
WIDTH: int = 480
TOP: int = 44
ROW: int = 22


def bar_chart(title: str, bars: dict[str, float]) -> str:
    """One bar for each ratio, from 1; a ratio beyond the scale ends at its edge."""
    ticks: list[int] = [1, 2, 5, 10, 20, 50, 100]
    bottom: int = TOP + ROW * len(bars)

    def position(ratio: float) -> float:
        return LEFT + WIDTH * math.log(min(max(ratio, 1), ticks[-1])) / math.log(ticks[-1])

    parts: list[str] = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + WIDTH + 80}" '
        f'height="{bottom + 30}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT}" y="24" font-weight="bold">{escape(title)}</text>',
    ]
    for tick in ticks:
        x: float = position(tick)
        parts.append(f'<path d="M{x:.0f} {TOP - 4}V{bottom}" stroke="#ddd"/>')
        parts.append(f'<text x="{x:.0f}" y="{bottom + 18}" text-anchor="middle">{tick}</text>')
    for row, (name, ratio) in enumerate(bars.items()):
        y: int = TOP + ROW * row
        end: float = position(ratio)
        label: str = f"over {ticks[-1]}" if ratio > ticks[-1] else f"{ratio:.1f}"
        parts += [
            f'<text x="{LEFT - 8}" y="{y + 13}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{end - LEFT:.0f}" height="16" fill="#2f6fb0"/>',
            f'<text x="{end + 5:.0f}" y="{y + 13}">{label}</text>',
        ]
    return "\n".join([*parts, "</svg>", ""])
