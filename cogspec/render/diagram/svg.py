"""A picture as SVG. Letters are outlines, so it needs no fonts and looks the same everywhere."""

from cogspec.render.diagram.fonts import Glyph
from cogspec.render.diagram.geometry import Point
from cogspec.render.diagram.picture import DASH, LINE_WIDTH, Frame, Head, Line, Mark, Picture, Text
from cogspec.render.escape import xml_text

_UNITS_PER_EM = 500
_PIXELS_PER_POINT = 1.6
_EMBOLDENING = 5
"""In glyph units. Without it, Computer Modern's hairlines vanish on a screen."""


def to_svg(picture: Picture) -> str:
    left, top, right, bottom, _ = picture.page
    width, height = right - left, bottom - top
    glyphs = {p.glyph.key: p.glyph for mark in picture.marks if isinstance(mark, Text) for p in mark.glyphs()}
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" viewBox="{left:.1f} {top:.1f} {width:.1f} {height:.1f}" '
        f'width="{width * _PIXELS_PER_POINT:.0f}" height="{height * _PIXELS_PER_POINT:.0f}" '
        f'stroke-width="{LINE_WIDTH}">',
        f"<title>{xml_text(picture.title)}</title>",
        "<defs>" + "".join(f'<path id="{key}" d="{_outline(glyph)}"/>' for key, glyph in glyphs.items()) + "</defs>",
        f'<rect x="{left:.1f}" y="{top:.1f}" width="{width:.1f}" height="{height:.1f}" fill="#fff"/>',
        *map(_element, picture.marks),
        "</svg>\n",
    ]
    return "\n".join(lines)


def _element(mark: Mark) -> str:
    match mark:
        case Frame(shape=(left, top, right, bottom, radius)):
            fill = "none" if mark.fill is None else _grey(mark.fill)
            title = f"<title>{xml_text(mark.title)}</title>" if mark.title else ""
            return (
                f'<rect x="{left:.1f}" y="{top:.1f}" width="{right - left:.1f}" height="{bottom - top:.1f}" '
                f'rx="{radius:.1f}" fill="{fill}" stroke="{_grey(mark.stroke)}">{title}</rect>'
            )
        case Line():
            dashes = f' stroke-dasharray="{DASH}"' if mark.is_dashed else ""
            return f'<polyline points="{_points(mark.points)}" fill="none" stroke="#000"{dashes}/>'
        case Head():
            return f'<polygon points="{_points(mark.points)}"/>'
    assert isinstance(mark, Text)
    return _text(mark)


def _text(text: Text) -> str:
    """Glyphs of one size share a group, which keeps the file small."""
    groups: dict[str, list[str]] = {}
    for glyph, x, y, x_scale, y_scale in text.glyphs():
        across, down = float(f"{x_scale / _UNITS_PER_EM:.4g}"), float(f"{y_scale / _UNITS_PER_EM:.4g}")
        if across:
            use = f'<use href="#{glyph.key}" x="{x / across:.0f}" y="{y / down:.0f}"/>'
            groups.setdefault(f"scale({across} {down})", []).append(use)
    inside = "".join(f'<g transform="{scale}">{"".join(uses)}</g>' for scale, uses in groups.items())
    return f'<g aria-label="{xml_text(text.latex)}" stroke="#000" stroke-width="{_EMBOLDENING}">{inside}</g>'


def _outline(glyph: Glyph) -> str:
    """Path data in whole, relative steps."""
    steps, x, y, last = [], 0, 0, ""
    for contour in glyph.contours:
        for number, segment in enumerate(contour):
            points = [(round(px * _UNITS_PER_EM), round(py * _UNITS_PER_EM)) for px, py in segment]
            command = "m" if number == 0 else "l" if len(points) == 1 else "q"
            steps.append((" " if command == last else command) + " ".join(f"{px - x} {py - y}" for px, py in points))
            (x, y), last = points[-1], command
    return "".join(steps).replace(" -", "-")


def _points(points: list[Point]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _grey(level: int) -> str:
    return "#" + f"{level:02x}" * 3
