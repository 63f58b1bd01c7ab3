"""A figure as the few kinds of mark that every file format draws."""

import math
import textwrap
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from cogspec.model.graph import Graph
from cogspec.render.diagram.geometry import Point, Rectangle, between, bounds
from cogspec.render.diagram.layout import CAPTION_SIZE, FONT_SIZE, INNER_BORDER, Layout, PlacedNode, lay_out
from cogspec.render.diagram.structure import structure_of
from cogspec.render.diagram.typeset import Placed, typeset
from cogspec.render.equations import equations_latex
from cogspec.render.equations_symbols import upright

LINE_WIDTH, DASH = 0.6, 2.5
WHITE = 255
"""Colours are grey levels, from 0 for black."""
_FILLS = {"latent": WHITE, "partly observed": 232, "observed": 196}
_PLATE_GREY, _MARGIN, _EQUATION_GAP, _HEAD_LENGTH, _HEAD_HALF_WIDTH = 90, 6, 24, 6, 2.1


@dataclass(frozen=True)
class Frame:
    shape: Rectangle
    stroke: int = 0
    fill: int | None = None
    title: str = ""


@dataclass(frozen=True)
class Line:
    points: list[Point]
    is_dashed: bool


@dataclass(frozen=True)
class Head:
    """The filled tip of an arrow."""

    points: list[Point]


@dataclass(frozen=True)
class Text:
    latex: str
    x: float
    baseline: float
    size: float
    is_centred: bool = False

    @property
    def extent(self) -> Rectangle:
        box = typeset(self.latex)
        left = self.x - self.is_centred * box.width * self.size / 2
        top, bottom = self.baseline - box.top * self.size, self.baseline - box.bottom * self.size
        return Rectangle(left, top, left + box.width * self.size, bottom)

    def glyphs(self) -> Iterator[Placed]:
        """In the picture's coordinates, so the vertical scale is negative."""
        left, size = self.extent.left, self.size
        for glyph, x, y, x_scale, y_scale in typeset(self.latex).glyphs:
            yield Placed(glyph, left + x * size, self.baseline - y * size, x_scale * size, -y_scale * size)


type Mark = Frame | Line | Head | Text


@dataclass(frozen=True)
class Picture:
    title: str
    marks: list[Mark]
    page: Rectangle


def draw(graph: Graph, partly_observed: Collection[str] = (), equations: bool = True) -> Picture:
    layout = lay_out(structure_of(graph, partly_observed))
    marks: list[Mark] = [Frame(plate.shape._replace(radius=5), _PLATE_GREY) for plate in layout.plates]
    for link, points in layout.arrows.items():
        marks += _arrow(points, link.is_lagged)
    for plate in layout.plates:
        place = plate.caption_place
        marks.append(Text(plate.caption, place.centre[0], place.bottom - 2.5, CAPTION_SIZE, is_centred=True))
    for node in layout.nodes:
        marks += _node(node)
    diagram = _extent(marks)
    if equations and not all(node.is_input for node in graph.nodes.values()):
        baseline = diagram.centre[1] + FONT_SIZE / 4
        marks.append(Text(equations_latex(graph), diagram.right + _EQUATION_GAP, baseline, FONT_SIZE))
    whole = _extent(marks)
    letters = max(40, int((whole.right - whole.left) / 4.2))
    for number, line in enumerate(line for note in _notes(layout) for line in textwrap.wrap(note, letters)):
        marks.append(Text(upright(line), whole.left, whole.bottom + 16 + 11 * number, CAPTION_SIZE - 1))
    return Picture(graph.spec.title, marks, _extent(marks).grown(_MARGIN))


def _notes(layout: Layout) -> Iterator[str]:
    if any(link.is_lagged for link in layout.arrows):
        yield "A dashed arrow carries the previous value."
    if split := layout.split_plates:
        yield f"Boxes with the same caption are parts of one plate: {', '.join(split)}."


def _node(node: PlacedNode) -> Iterator[Mark]:
    variable = node.variable
    yield Frame(node.shape, fill=_FILLS[variable.shading], title=variable.name)
    if variable.is_deterministic:
        yield Frame(node.shape.grown(-INNER_BORDER))
    box, (x, y) = typeset(variable.symbol), node.shape.centre
    yield Text(variable.symbol, x, y + (box.top + box.bottom) / 2 * node.font_size, node.font_size, is_centred=True)


def _arrow(points: list[Point], is_dashed: bool) -> Iterator[Mark]:
    tip, shaft = points[-1], points[:-1]
    while len(shaft) > 1 and math.dist(shaft[-1], tip) < _HEAD_LENGTH:
        shaft.pop()
    x, y = between(tip, shaft[-1], _HEAD_LENGTH / math.dist(shaft[-1], tip))
    aside = _HEAD_HALF_WIDTH / _HEAD_LENGTH
    dx, dy = (y - tip[1]) * aside, (tip[0] - x) * aside
    notch = between((x, y), tip, 0.2)
    yield Line([*shaft, notch], is_dashed)
    yield Head([tip, (x + dx, y + dy), notch, (x - dx, y - dy)])


def _extent(marks: list[Mark]) -> Rectangle:
    def points(mark: Mark) -> list[Point]:
        if isinstance(mark, Line | Head):
            return mark.points
        return (mark.shape if isinstance(mark, Frame) else mark.extent).corners

    return bounds(point for mark in marks for point in points(mark))
