"""Panels in a grid, with a key, as a standalone SVG."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from cogspec.render.escape import xml_text
from cogspec.render.plots.panel import INK, Panel

WIDTH = 880
_LETTER = 6.3
"""The usual width of a character, in pixels."""
_LONGEST_LABEL, _GAP, _TITLE_HEIGHT, _KEY_HEIGHT = 20, 16, 22, 20


@dataclass(frozen=True)
class Key:
    label: str
    colour: str
    shape: Literal["box", "line", "dashes", "dot"] = "box"
    opacity: float = 1


@dataclass(frozen=True)
class Figure:
    name: str
    """The stem of its file."""
    title: str
    caption: str
    panels: Sequence[Panel]
    keys: Sequence[Key] = ()

    def svg(self) -> str:
        left = max(map(_left_margin, self.panels))
        across = left + max(panel.width for panel in self.panels) + _GAP
        down = _TITLE_HEIGHT + max(panel.height + _bottom_margin(panel) for panel in self.panels)
        rows = math.ceil(len(self.panels) / max(1, int((WIDTH + 60) // across)))
        columns = math.ceil(len(self.panels) / rows)
        width = max(columns * across, min(WIDTH, left + sum(map(_key_width, self.keys))))
        keys, top = _keys(self.keys, left, width)
        height = top + rows * down
        parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" viewBox="0 0 {width:.0f} {height:.0f}" '
            f'width="{width:.0f}" height="{height:.0f}" font-family="Helvetica, Arial, sans-serif" font-size="11" '
            f'fill="{INK}"><title>{xml_text(self.title)}</title><desc>{xml_text(self.caption)}</desc>',
            '<rect width="100%" height="100%" fill="#fff"/>',
            *keys,
        ]
        for index, panel in enumerate(self.panels):
            row, column = divmod(index, columns)
            x, y = left + column * across, top + _TITLE_HEIGHT + row * down
            # Neighbours with the same axis title need it only once.
            needs_y_title = not column or self.panels[index - 1].y.title != panel.y.title
            parts += [f'<g transform="translate({x:.0f} {y:.0f})">', *_panel(panel, needs_y_title), "</g>"]
        return "\n".join([*parts, "</svg>\n"])

    _repr_svg_ = svg

    def __repr__(self) -> str:
        return f"<cogspec figure: {self.title}>"


def _short(text: str, most: int = _LONGEST_LABEL) -> str:
    """The middle goes, since labels tend to differ at their ends."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


def _text(x: float, y: float, text: str, anchor: str = "middle", turn: int = 0, style: str = "") -> str:
    place = f'transform="translate({x:.1f} {y:.1f}) rotate({turn})"' if turn else f'x="{x:.1f}" y="{y:.1f}"'
    return f'<text {place} text-anchor="{anchor}"{style}>{xml_text(text)}</text>'


def _widest(ticks: Sequence[tuple[float, str]]) -> float:
    return _LETTER * max((len(_short(label)) for _, label in ticks), default=0)


def _y_ticks(panel: Panel) -> list[tuple[float, str]]:
    return panel.y.ticks(max(3, int(panel.height / (24 if panel.y.labels is None else 11.5))))


def _x_ticks(panel: Panel) -> tuple[list[tuple[float, str]], bool]:
    """And whether they must slant to fit."""
    if panel.x.labels is None:
        for most in range(max(3, int(panel.width / 32)), 1, -1):
            ticks = panel.x.ticks(most)
            if np.diff(panel.pixels([place for place, _ in ticks], 0)[0]).min(initial=WIDTH) > _widest(ticks) + 7:
                break
        return ticks, False
    ticks = panel.x.ticks(int(panel.width / 16))
    halves = [_widest([tick]) / 2 for tick in ticks]
    return ticks, len(ticks) * (max(map(sum, pairwise(halves)), default=0) + 3) > panel.width


def _left_margin(panel: Panel) -> float:
    return 10 + 1.1 * _widest(_y_ticks(panel)) + 19 * bool(panel.y.title)


def _tick_depth(panel: Panel) -> float:
    ticks, is_slanted = _x_ticks(panel)
    return 14 + 0.72 * _widest(ticks) if is_slanted else 17 if ticks else 2


def _bottom_margin(panel: Panel) -> float:
    return _tick_depth(panel) + 10 + 15 * bool(panel.x.title)


def _panel(panel: Panel, needs_y_title: bool) -> Iterator[str]:
    width, height = panel.width, panel.height
    yield f'<svg width="{width:.0f}" height="{height:.0f}">{"".join(panel.marks)}</svg>'
    yield _text(0, -8, _short(panel.title, int((width + _GAP) / 7)), "start", style=' font-size="12" font-weight="600"')
    frame = f"M0 {height:.0f}H{width:.0f}" + (f"M0 0V{height:.0f}" if _y_ticks(panel) else "")
    ticks, is_slanted = _x_ticks(panel)
    for place, label in ticks:
        x = float(panel.pixels(place, 0)[0])
        frame += f"M{x:.1f} {height:.0f}v3.5"
        yield (
            _text(x + 3, height + 12, _short(label), "end", -45) if is_slanted else _text(x, height + 15, _short(label))
        )
    for place, label in _y_ticks(panel):
        y = float(panel.pixels(0, place)[1])
        frame += f"M0 {y:.1f}h-3.5"
        yield _text(-6, y + 3.8, _short(label), "end")
    yield f'<path d="{frame}" fill="none" stroke="#444" stroke-width="0.8"/>'
    if panel.x.title:
        yield _text(width / 2, height + _tick_depth(panel) + 14, _short(panel.x.title, int(width / 5.5)))
    if panel.y.title and needs_y_title:
        yield _text(14 - _left_margin(panel), height / 2, _short(panel.y.title, int(height / 5)), turn=-90)


def _key_width(key: Key) -> float:
    return 36 + _LETTER * len(_short(key.label, 40))


def _keys(keys: Sequence[Key], left: float, width: float) -> tuple[list[str], float]:
    """The marks, and the height that they take."""
    marks, x, y = [], left, 11.0
    for key in keys:
        if x > left and x + _key_width(key) > width + 1:
            x, y = left, y + _KEY_HEIGHT
        start, length, style = {
            "box": (3, 11, 'stroke-width="11"'),
            "line": (0, 16, 'stroke-width="2"'),
            "dashes": (0, 16, 'stroke-width="1.5" stroke-dasharray="4 2"'),
            "dot": (9, 0, 'stroke-width="6" stroke-linecap="round"'),
        }[key.shape]
        paint = f'stroke="{key.colour}" stroke-opacity="{key.opacity}" {style}'
        marks += [
            f'<path d="M{x + start:.0f} {y}h{length}" {paint}/>',
            _text(x + 20, y + 4, _short(key.label, 40), "start"),
        ]
        x += _key_width(key)
    return marks, y + 13 if keys else 0
