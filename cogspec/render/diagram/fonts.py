"""Glyph outlines from the Computer Modern fonts that matplotlib ships. Importing matplotlib itself is too slow."""

import importlib.util
import logging
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from fontTools.pens.basePen import BasePen
from fontTools.ttLib import TTFont

from cogspec.render.escape import GREEK

type Point = tuple[float, float]
type Contour = list[tuple[Point, ...]]
"""A starting point, then segments: an end point, or a quadratic curve's control point and end point."""

_FILES = {"roman": "cmr10", "math": "cmmi10", "italic": "cmti10", "bold": "cmb10", "script": "cmsy10", "sans": "cmss10"}
_FALLBACKS = ("STIXGeneral", "DejaVuSans")
_VARIANTS = {f"var{name}": f"{name}1" for name in ("phi", "theta", "pi", "rho", "sigma")}
_VARIANTS |= {"varepsilon": "epsilon", "epsilon": "epsilon1"}
_SAME_IN_TEXT_FONTS = " !#%&()*+,-./:;=?@[]"


def _named(file: str, characters: str, names: str) -> dict[str, tuple[str, str]]:
    return {character: (file, name) for character, name in zip(characters, names.split(), strict=True)}


_SPECIAL = {
    **{
        letter: ("cmr10", name) if name[0].isupper() else ("cmmi10", _VARIANTS.get(name, name))
        for name, letter in GREEK.items()
    },
    **_named("cmr10", "ˆ˜¯˙'$", "circumflex tilde macron dotaccent quoteright dollar"),
    **_named("cmmi10", "<>ℓ∂⋆", "less greater lscript partialdiff star"),
    **_named(
        "cmsy10", "≤≥∼∈←→|−∗", "lessequal greaterequal similar element arrowleft arrowright bar minus asteriskmath"
    ),
    **_named("cmsy10", "×·±{}⌊⌋", "multiply periodcentered plusminus braceleft braceright floorleft floorright"),
    **_named("cmsy10", "∞′†∘⊤•\\√", "infinity prime dagger openbullet latticetop bullet backslash radical"),
    **_named("cmex10", "∑∏", "summationtext producttext"),
}


@dataclass(frozen=True, eq=False)
class Glyph:
    """Lengths are in ems, and y points up."""

    key: str
    contours: list[Contour]
    advance: float
    left: float
    right: float
    bottom: float
    top: float


class _Pen(BasePen):
    def __init__(self, glyphs: Any, units: int) -> None:
        super().__init__(glyphs)
        self.units = units
        self.contours: list[Contour] = []

    def _moveTo(self, point: Point) -> None:
        self.contours.append([])
        self._qCurveToOne(point)

    def _qCurveToOne(self, *points: Point) -> None:
        self.contours[-1].append(tuple((x / self.units, y / self.units) for x, y in points))

    _lineTo = _qCurveToOne


@cache
def _font(file: str) -> TTFont:
    package = importlib.util.find_spec("matplotlib")
    assert package and package.origin
    # The fonts' creation dates are wrong, and fontTools would say so for each.
    logging.getLogger("fontTools.ttLib.tables._h_e_a_d").setLevel(logging.ERROR)
    return TTFont(Path(package.origin).parent / "mpl-data" / "fonts" / "ttf" / f"{file}.ttf")


@cache
def named_glyph(file: str, name: str) -> Glyph:
    font = _font(file)
    glyphs, units = font.getGlyphSet(), font["head"].unitsPerEm
    pen = _Pen(glyphs, units)
    glyphs[name].draw(pen)
    xs, ys = zip(*[point for contour in pen.contours for part in contour for point in part] or [(0, 0)], strict=True)
    key = f"{file.removeprefix('cm').removesuffix('10')}{font.getGlyphID(name)}"
    return Glyph(key, pen.contours, glyphs[name].width / units, min(xs), max(xs), min(ys), max(ys))


@cache
def glyph(character: str, font: str) -> Glyph:
    if character in _SPECIAL:
        return named_glyph(*_SPECIAL[character])
    is_letter = character.isascii() and character.isalpha()
    if is_letter or character in "0123456789" + _SAME_IN_TEXT_FONTS:
        is_lacking = font == "math" and not is_letter or font == "script" and not character.isupper()
        files: tuple[str, ...] = ("cmr10" if is_lacking else _FILES[font],)
    else:
        files = ("STIXGeneralItalic",) * (font == "italic") + _FALLBACKS
    for file in files:
        if name := _font(file).getBestCmap().get(ord(character)):
            return named_glyph(file, name)
    return named_glyph(_FALLBACKS[-1], ".notdef")


RULE = Glyph("rule", [[((0, 0),), ((0, 1),), ((1, 1),), ((1, 0),)]], 1, 0, 1, 0, 1)
"""A filled unit square, to be stretched into a bar."""
