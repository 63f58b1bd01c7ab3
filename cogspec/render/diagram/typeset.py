"""Sets the supported LaTeX as glyphs, by a simplified form of TeX's rules. Lengths are in ems, and y points up."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from cogspec.render import equations_markup as markup
from cogspec.render.diagram.fonts import RULE, Glyph, glyph, named_glyph
from cogspec.render.equations_markup import Markup

_DISPLAY, _TEXT, _SCRIPT, _SCRIPT_SCRIPT = range(4)
_SIZES = (1.0, 1.0, 0.7, 0.55)
_WIDENING = (1.0, 1.0, 1.1, 1.2)
"""TeX's small fonts are wider than scaled large ones."""
_AXIS, _BAR, _THIN = 0.25, 0.04, 3 / 18
_FENCE_NAMES = {"(": "parenleft", ")": "parenright", "[": "bracketleft", "]": "bracketright"}
_FENCE_NAMES |= {"{": "braceleft", "}": "braceright", "⌊": "floorleft", "⌋": "floorright"}
_KINDS = dict.fromkeys(markup.RELATIONS, "relation") | dict.fromkeys(markup.OPERATORS, "binary")
_KINDS |= dict.fromkeys(markup.OPENING, "opening") | dict.fromkeys(markup.CLOSING, "closing")
_KINDS |= dict.fromkeys(",;", "comma") | dict.fromkeys((r"\sum", r"\prod"), "function")


class Placed(NamedTuple):
    glyph: Glyph
    x: float
    y: float
    x_scale: float
    y_scale: float


@dataclass(frozen=True)
class Box:
    width: float = 0
    top: float = 0
    bottom: float = 0
    glyphs: tuple[Placed, ...] = ()
    kind: str = "ordinary"
    overhang: float = 0
    """The part of the width that a slanted letter leans over, and that a subscript tucks under."""


class _Style(NamedTuple):
    level: int = _DISPLAY
    font: str = "math"

    @property
    def size(self) -> float:
        return _SIZES[self.level]

    def smaller(self, least: int) -> "_Style":
        return _Style(min(max(self.level + 1, least), _SCRIPT_SCRIPT), self.font)


@lru_cache(maxsize=1024)
def typeset(latex: str) -> Box:
    return _set(markup.parse_markup(latex.replace("\n", " ")), _Style())


def _set(item: Markup, style: _Style) -> Box:
    match item:
        case str():
            return _token(item, style)
        case list():
            return _spaced([_set(part, style) for part in item], style)
        case markup.Words():
            return _words(item.text, item.font, style)
        case markup.Scripted():
            return _scripted(item, style)
        case markup.Fenced():
            inside = _set(item.inside, style)
            opening, closing = (_fence(side, inside, style) for side in (item.opening, item.closing))
            return replace(_row([opening, inside, closing]), kind="opening-closing")
        case markup.Table():
            return _table(item)
    return _command(item, style)


def _combine(parts: Iterable[tuple[Box, float, float]], width: float, kind: str = "ordinary") -> Box:
    placed = list(parts)
    glyphs = tuple(Placed(g.glyph, g.x + x, g.y + y, *g[3:]) for box, x, y in placed for g in box.glyphs)
    top = max((box.top + y for box, _, y in placed), default=0)
    return Box(width, top, min((box.bottom + y for box, _, y in placed), default=0), glyphs, kind)


def _row(boxes: Iterable[Box]) -> Box:
    parts, x = [], 0.0
    for box in boxes:
        parts.append((box, x, 0.0))
        x += box.width
    return _combine(parts, x)


def _single(shape: Glyph, x_scale: float, y_scale: float, y: float = 0) -> Box:
    placed = (Placed(shape, 0, y, x_scale, y_scale),) if shape.contours else ()
    return Box(shape.advance * x_scale, shape.top * y_scale + y, shape.bottom * y_scale + y, placed)


def _centred(shape: Glyph, x_scale: float, y_scale: float, style: _Style) -> Box:
    return _single(shape, x_scale, y_scale, _AXIS * style.size - (shape.top + shape.bottom) / 2 * y_scale)


def _words(text: str, font: str, style: _Style) -> Box:
    x_scale = style.size * _WIDENING[style.level]
    box = _row(_single(glyph(character, font), x_scale, style.size) for character in text)
    if not text or font not in ("math", "italic", "script"):
        return box
    last = glyph(text[-1], font)
    overhang = max(0, last.right + 0.025 - last.advance) * x_scale
    return replace(box, width=box.width + overhang, overhang=overhang)


def _token(token: str, style: _Style) -> Box:
    if token in markup.SPACES:
        return Box(markup.SPACES[token] * style.size, kind="space")
    if token in markup.FUNCTIONS:
        return replace(_words(token[1:], "roman", style), kind="function")
    character = markup.SYMBOLS.get(token, token)
    if character in "∑∏":
        size = style.size * (1.35 if style.level == _DISPLAY else 1)
        box = _centred(glyph(character, "roman"), size, size, style)
    elif character == "≠":
        equals, slash = _words("=", "roman", style), _words("/", "roman", style)
        box = _combine([(equals, 0, 0), (slash, (equals.width - slash.width) / 2, 0)], equals.width)
    else:
        box = _words(character, style.font, style)
    return replace(box, kind=_KINDS.get(token, "ordinary"))


def _spaced(boxes: list[Box], style: _Style) -> Box:
    parts: list[Box] = []
    before = "start"
    for box in boxes:
        kind = box.kind
        if kind == "binary" and (before in ("start", "binary", "relation", "opening", "comma") or box is boxes[-1]):
            kind = "ordinary"
        if kind != "space":
            parts.append(Box(_gap(before, kind, style) * style.size))
            before = kind
        parts.append(box)
    return _row(parts)


def _gap(before: str, after: str, style: _Style) -> float:
    if before in ("start", "opening"):
        return 0
    if style.level < _SCRIPT:
        for kind, gap in (("relation", 5 / 18), ("binary", 4 / 18)):
            if kind in (before, after):
                return gap
        if before == "comma":
            return _THIN
    word_follows = before == "function" and after in ("ordinary", "function")
    return _THIN if word_follows or after == "function" else 0


def _scripted(item: markup.Scripted, style: _Style) -> Box:
    base, size = _set(item.base, style), style.size
    below, above = (Box() if s is None else _set(s, style.smaller(_SCRIPT)) for s in (item.below, item.above))
    if item.base in (r"\sum", r"\prod") and style.level == _DISPLAY and item.above is None:
        width = max(base.width, below.width)
        under = (below, (width - below.width) / 2, base.bottom - 0.17 - below.top)
        return _combine([(base, (width - base.width) / 2, 0), under], width, base.kind)
    rise = max(0.39 * size, base.top - 0.39 * size, 0.11 * size - above.bottom)
    drop = max(0.15 * size, below.top - 0.345 * size, 0 if isinstance(item.base, str) else -base.bottom - 0.05)
    if item.base in (r"\sum", r"\prod"):
        drop = 0.3 * size
    if below.glyphs and above.glyphs:
        drop = max(drop, 0.25 * size, below.top + 0.14 * size - rise - above.bottom)
    scripts = [(below, base.width - base.overhang, -drop), (above, base.width, rise)]
    scripts = [script for script in scripts if script[0].glyphs]
    width = max((x + box.width for box, x, _ in scripts), default=base.width) + 0.05
    return _combine([(base, 0, 0), *scripts], width, base.kind)


def _command(item: markup.Command, style: _Style) -> Box:
    size = style.size
    if item.name == r"\frac":
        upper, lower = (_set(part, style.smaller(_TEXT)) for part in item.arguments)
        bar, gap, is_large = max(upper.width, lower.width), 0.13 * size, style.level == _DISPLAY
        rise = max((0.68 if is_large else 0.39) * size, _AXIS * size + gap - upper.bottom)
        drop = max((0.69 if is_large else 0.35) * size, lower.top + gap - _AXIS * size)
        parts = [(box, 0.12 + (bar - box.width) / 2, y) for box, y in ((upper, rise), (lower, -drop))]
        return _combine([*parts, (_single(RULE, bar, _BAR), 0.12, _AXIS * size - _BAR / 2)], bar + 0.24)
    font = "bold" if item.name == r"\boldsymbol" else markup.MATH_FONTS.get(item.name, style.font)
    inside = _set(item.arguments[0], _Style(style.level, font))
    if item.name in markup.ACCENTS:
        accent = _words(markup.ACCENTS[item.name], "roman", style)
        place = ((inside.width - accent.width) / 2 + 0.04 * size, max(0, inside.top - 0.44 * size))
        return _combine([(inside, 0, 0), (accent, *place)], inside.width)
    if item.name in (r"\sqrt", r"\overline"):
        roof, sign = inside.top + 0.15 * size, Box()
        if item.name == r"\sqrt":
            radical = glyph("√", "roman")
            stretch = max(size, roof - inside.bottom + 0.1 * size)
            sign = _single(radical, size, stretch, roof + _BAR - radical.top * stretch)
        parts = [(sign, 0, 0), (inside, sign.width, 0), (_single(RULE, inside.width, _BAR), sign.width, roof)]
        return _combine(parts, sign.width + inside.width)
    return replace(inside, kind="function") if item.name == r"\operatorname" else inside


def _fence(character: str, inside: Box, style: _Style) -> Box:
    axis = _AXIS * style.size
    height = 1.85 * max(inside.top - axis, axis - inside.bottom)
    if height <= 1.05 * style.size or character not in _FENCE_NAMES:
        return _centred(glyph(character, "roman"), style.size, max(height, style.size), style)
    sizes = (("big", 1.2), ("Big", 1.8), ("bigg", 2.4), ("Bigg", 3.0))
    suffix, natural = next((size for size in sizes if size[1] >= height), sizes[-1])
    return _centred(named_glyph("cmex10", _FENCE_NAMES[character] + suffix), 1, max(1, height / natural), style)


def _table(table: markup.Table) -> Box:
    """`aligned` sets its first column flush right against the second; `cases` sets both flush left."""
    style = _Style(_TEXT if table.is_cases else _DISPLAY)
    rows = [(_set(row[0], style), _set([[], *row[-1]] if row[1:] else [], style)) for row in table.rows]
    first_width = max(first.width for first, _ in rows)
    second_x = first_width + (1 if table.is_cases else 0)
    parts, y = [], 0.0
    for first, second in rows:
        y -= max(first.top, second.top, 0.9)
        parts += [(first, 0 if table.is_cases else first_width - first.width, y), (second, second_x, y)]
        y += min(first.bottom, second.bottom, -0.35) - (0.1 if table.is_cases else 0.35)
    block = _combine(parts, second_x + max(second.width for _, second in rows))
    block = _combine([(block, 0, _AXIS - (block.top + block.bottom) / 2)], block.width)
    if not table.is_cases:
        return block
    return _row([_fence("{", replace(block, top=block.top + 0.2), style), block, Box(0.12)])
