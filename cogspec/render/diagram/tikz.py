"""A picture as a standalone LaTeX document, whose text stays LaTeX that an author can edit."""

import unicodedata

from cogspec.render.diagram.geometry import Point
from cogspec.render.diagram.layout import FONT_SIZE
from cogspec.render.diagram.picture import DASH, LINE_WIDTH, WHITE, Frame, Head, Line, Mark, Picture, Text

_ACCENTS = "\u0300\u0301\u0302\u0303\u0308\u030a\u0327\u030c"


def to_tikz(picture: Picture) -> str:
    body = "\n".join(map(_command, picture.marks))
    lines = [
        r"\documentclass[tikz, border=6pt]{standalone}",
        r"\usepackage{amsmath}",
        *map(_stand_in, sorted(filter(_is_foreign, set(body)))),
        r"\begin{document}",
        rf"\begin{{tikzpicture}}[x=1pt, y=-1pt, line width={LINE_WIDTH}pt, inner sep=0pt]",
        body,
        r"\end{tikzpicture}",
        "\\end{document}\n",
    ]
    return "\n".join(lines)


def _is_foreign(character: str) -> bool:
    """Whether pdfLaTeX's default fonts may lack it."""
    parts = unicodedata.normalize("NFD", character)
    is_accented = len(parts) == 2 and parts[0].isascii() and parts[1] in _ACCENTS and ord(character) < 0x180
    return not (character.isascii() or is_accented or character in "ßæÆœŒøØłŁ")


def _stand_in(character: str) -> str:
    """pdfLaTeX prints the code in place of stopping; engines that read Unicode skip this."""
    code = f"{ord(character):04X}"
    return rf"\ifdefined\DeclareUnicodeCharacter\DeclareUnicodeCharacter{{{code}}}{{[U+{code}]}}\fi"


def _command(mark: Mark) -> str:
    match mark:
        case Frame(shape=(left, top, right, bottom, radius)):
            options = _grey(mark.stroke) + ("" if mark.fill is None else f", fill={_grey(mark.fill)}")
            if abs(right - left - 2 * radius) < 0.01:
                return rf"\draw[{options}] {_path([mark.shape.centre])} circle[radius={radius:.1f}pt];"
            options += f", rounded corners={radius:.1f}pt" if radius else ""
            return rf"\draw[{options}] {_path([(left, top)])} rectangle {_path([(right, bottom)])};"
        case Line():
            dashes = f"[dash pattern=on {DASH}pt off {DASH}pt]" if mark.is_dashed else ""
            return rf"\draw{dashes} {_path(mark.points)};"
        case Head():
            return rf"\fill {_path(mark.points)} -- cycle;"
    assert isinstance(mark, Text)
    options = "anchor=base" if mark.is_centred else "anchor=base west"
    options += f", scale={mark.size / FONT_SIZE:.2f}" if mark.size != FONT_SIZE else ""
    return rf"\node[{options}] at {_path([(mark.x, mark.baseline)])} {{${mark.latex}$}};"


def _path(points: list[Point]) -> str:
    return " -- ".join(f"({x:.1f},{y:.1f})" for x, y in points)


def _grey(level: int) -> str:
    return f"black!{round(100 - 100 * level / WHITE)}"
