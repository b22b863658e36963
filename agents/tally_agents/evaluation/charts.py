"""Small SVG charts, so that a report needs no plotting library and no script."""

import math
from collections.abc import Sequence
from html import escape

import numpy as np

from tally_env.jit import Array

COLOURS = ("#17753c", "#2463c2", "#c2571a", "#8a3fb0", "#b3261e", "#0b7f8a", "#7a6a00", "#c2368c")
WIDTH, LEFT, RIGHT = 760, 170, 30
Series = tuple[list[float], list[float]]


class Axis:
    """Maps values to pixels, with round ticks."""

    def __init__(self, values: Sequence[float] | Array, start: float, end: float) -> None:
        low, high = float(np.min(values)), float(np.max(values))
        pad = (high - low) * 0.04 or 1
        self.low, self.high, self.start, self.end = low - pad, high + pad, start, end
        rough = (self.high - self.low) / 7
        step = next(s for m in (1, 2, 5, 10) if (s := m * 10 ** math.floor(math.log10(rough))) >= rough)
        self.ticks = [n * step for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]

    def __call__(self, value: float) -> float:
        return round(self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start), 1)


def _number(value: float) -> str:
    return f"{value / 1e6:g}M" if abs(value) >= 1e6 else f"{value:,g}"


def _text(x: float, y: float, words: str, anchor: str = "end", colour: str = "#39424b", room: int = 24) -> str:
    shown = words if len(words) <= room else "…" + words[1 - room :]
    tip = f"<title>{escape(words)}</title>" * (shown != words)
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{escape(shown)}{tip}</text>'


def _line(x1: float, y1: float, x2: float, y2: float, colour: str = "#e3e7eb", style: str = "") -> str:
    return f'<line x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}" stroke="{colour}" {style}/>'


def _chart(label: str, x: Axis, height: float, parts: list[str]) -> str:
    """A chart whose horizontal axis lies at `height`."""
    grid = [_line(x(t), 0, x(t), height) + _text(x(t), height + 16, _number(t), "middle") for t in x.ticks]
    title = _text((x.start + x.end) / 2, height + 36, label, "middle", room=100)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height + 44}" role="img" '
        f'aria-label="{escape(label)}" font-family="system-ui, sans-serif" font-size="12">'
        f'<rect width="100%" height="100%" fill="white"/>{"".join([*grid, title, *parts])}</svg>'
    )


def intervals(label: str, rows: dict[str, tuple[float, float, float]], mark: tuple[str, float] | None) -> str:
    """A dot for each (mean, low, high), and a dashed line at the mark."""
    x, height = (
        Axis([*np.ravel(list(rows.values())), *(mark[1:] if mark else ())], LEFT, WIDTH - RIGHT),
        28 * len(rows) + 22,
    )
    parts = []
    if mark:
        parts += [_line(x(mark[1]), 16, x(mark[1]), height, "#39424b", 'stroke-dasharray="4 3"')]
        parts += [_text(x(mark[1]), 11, mark[0], "middle")]
    for i, (name, (mean, low, high)) in enumerate(rows.items()):
        y, colour = 34 + 28 * i, COLOURS[i % len(COLOURS)]
        parts += [_text(LEFT - 10, y + 4, name), _line(x(low), y, x(high), y, colour, 'stroke-width="3"')]
        parts.append(f'<circle cx="{x(mean)}" cy="{y}" r="4" fill="{colour}"/>')
    return _chart(label, x, height, parts)


def histograms(label: str, samples: dict[str, Array]) -> str:
    """One histogram under another, over the same bins. Those are a multiple of ten wide, as scores tend to be."""
    low, high = min(s.min() for s in samples.values()), max(s.max() for s in samples.values())
    width = 10 * max(1, math.ceil((high - low) / 600))
    edges = np.arange(low // width, high // width + 2) * width
    x, parts = Axis(edges, LEFT, WIDTH - RIGHT), []
    for i, (name, values) in enumerate(samples.items()):
        counts, base = np.histogram(values, edges)[0], 56 * (i + 1)
        steps = "".join(
            f"V{base - 48 * n / counts.max():.1f}H{x(edge)}" for n, edge in zip(counts, edges[1:], strict=True)
        )
        parts.append(
            f'<path d="M{x(edges[0])} {base}{steps}V{base}Z" fill="{COLOURS[i % len(COLOURS)]}" opacity=".85"/>'
        )
        parts.append(_text(LEFT - 10, base - 4, name))
    return _chart(label, x, 56 * len(samples) + 4, parts)


def curves(label: str, lines: dict[str, Series], levels: dict[str, float]) -> str:
    """Learning curves, with dashed reference levels. Names stand at the right, nudged apart."""
    height, right = 300, WIDTH - 210
    x = Axis([0, *(step for steps, _ in lines.values() for step in steps)], 56, right)
    y = Axis([*(value for _, values in lines.values() for value in values), *levels.values()], height, 8)
    parts = [_line(56, y(t), right, y(t)) + _text(48, y(t) + 4, _number(t)) for t in y.ticks]
    parts += [_line(56, y(level), right, y(level), "#6b7580", 'stroke-dasharray="4 3"') for level in levels.values()]
    names = [(y(level), name, "#6b7580") for name, level in levels.items()]
    for i, (name, (steps, values)) in enumerate(lines.items()):
        colour, points = COLOURS[i % len(COLOURS)], [(x(s), y(v)) for s, v in zip(steps, values, strict=True)]
        path = " ".join(f"{a},{b}" for a, b in points)
        parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts += [f'<circle cx="{a}" cy="{b}" r="2" fill="{colour}"/>' for a, b in points]
        names.append((points[-1][1], name, colour))
    place = -math.inf
    for wanted, name, colour in sorted(names):
        place = max(wanted + 4, place + 14)
        parts.append(_text(right + 8, place, name, "start", colour, room=30))
    return _chart(f"{label} by training steps", x, max(height, place), parts)
