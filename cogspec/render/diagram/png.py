"""A picture as a greyscale PNG, drawn large and then reduced to smooth its edges."""

import io
import math
from functools import lru_cache
from itertools import pairwise

from PIL import Image, ImageChops, ImageDraw

from cogspec.render.diagram.fonts import Glyph
from cogspec.render.diagram.geometry import Point, between, curve
from cogspec.render.diagram.picture import DASH, LINE_WIDTH, WHITE, Frame, Head, Line, Picture

_DOTS_PER_INCH = 300
_OVERSAMPLING = 3
_MOST_PIXELS = 120e6


def to_png(picture: Picture) -> bytes:
    left, top, right, bottom, _ = picture.page
    scale = min(_DOTS_PER_INCH * _OVERSAMPLING / 72, math.sqrt(_MOST_PIXELS / ((right - left) * (bottom - top))))
    image = Image.new("L", (math.ceil((right - left) * scale), math.ceil((bottom - top) * scale)), WHITE)
    pen, width = ImageDraw.Draw(image), max(1, round(LINE_WIDTH * scale))

    def pixels(points: list[Point]) -> list[Point]:
        return [((x - left) * scale, (y - top) * scale) for x, y in points]

    for mark in picture.marks:
        if isinstance(mark, Frame):
            outer = mark.shape.grown(LINE_WIDTH / 2)
            corners = [round(value) for point in pixels(outer.corners[::2]) for value in point]
            pen.rounded_rectangle(corners, outer.radius * scale, mark.fill, mark.stroke, width)
        elif isinstance(mark, Line):
            for part in _dashes(mark.points) if mark.is_dashed else [mark.points]:
                pen.line(pixels(part), 0, width, joint="curve")
        elif isinstance(mark, Head):
            pen.polygon(pixels(mark.points), 0)
        else:
            for glyph, x, y, x_scale, y_scale in mark.glyphs():
                ((column, row),) = pixels([(x + glyph.left * x_scale, y + glyph.top * y_scale)])
                image.paste(0, (round(column), round(row)), _stencil(glyph, x_scale * scale, y_scale * scale))
    file = io.BytesIO()
    image.reduce(_OVERSAMPLING).save(file, "PNG", dpi=(72 * scale / _OVERSAMPLING,) * 2)
    return file.getvalue()


@lru_cache(maxsize=512)
def _stencil(glyph: Glyph, x_scale: float, y_scale: float) -> Image.Image:
    """Each contour inverts what it covers, which leaves the holes of letters open."""
    size = (int((glyph.right - glyph.left) * abs(x_scale)) + 1, int((glyph.bottom - glyph.top) * y_scale) + 1)
    stencil = Image.new("1", size)
    for contour in glyph.contours:
        points: list[Point] = []
        for segment in contour:
            points += curve(points[-1], segment[0], segment[1], 4) if len(segment) == 2 else segment
        if len(points) > 2:
            layer = Image.new("1", size)
            corners = [((x - glyph.left) * x_scale, (y - glyph.top) * y_scale) for x, y in points]
            ImageDraw.Draw(layer).polygon(corners, 1)
            stencil = ImageChops.logical_xor(stencil, layer)
    return stencil


def _dashes(points: list[Point]) -> list[list[Point]]:
    dashes, travelled = [], 0.0
    for start, end in pairwise(points):
        length = math.dist(start, end)
        for number in range(int(travelled / (2 * DASH)), math.ceil((travelled + length) / (2 * DASH))):
            first, last = max(0, 2 * DASH * number - travelled), min(length, DASH * (2 * number + 1) - travelled)
            if first < last:
                dashes.append([between(start, end, first / length), between(start, end, last / length)])
        travelled += length
    return dashes
