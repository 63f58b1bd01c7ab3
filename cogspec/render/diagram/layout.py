"""Where everything in a plate diagram stands."""

import math
from collections import Counter
from dataclasses import dataclass

from cogspec.render.diagram.geometry import Point, Rectangle
from cogspec.render.diagram.grid import Cell, arrange
from cogspec.render.diagram.panels import Panel, panels_of
from cogspec.render.diagram.routing import route
from cogspec.render.diagram.spacing import CAPTION_HEIGHT, STEPS, spread
from cogspec.render.diagram.structure import Link, Structure, Variable
from cogspec.render.diagram.typeset import typeset

FONT_SIZE, CAPTION_SIZE = 10, 9
INNER_BORDER = 2.2
_RADIUS, _HALF_SIDE, _SMALLEST_SIZE = 16.5, 15, 8
_INSET = 4
_ON_ARROW, _ON_BORDER = 5, 20
_MOST_WIDENED = 12


@dataclass(frozen=True)
class PlacedNode:
    variable: Variable
    shape: Rectangle
    font_size: float


@dataclass(frozen=True)
class PlacedPlate:
    name: str
    shape: Rectangle
    caption: str
    caption_place: Rectangle


@dataclass(frozen=True)
class Layout:
    nodes: list[PlacedNode]
    plates: list[PlacedPlate]
    arrows: dict[Link, list[Point]]

    @property
    def split_plates(self) -> list[str]:
        return sorted(name for name, count in Counter(plate.name for plate in self.plates).items() if count > 1)


def lay_out(structure: Structure) -> Layout:
    cells = arrange(structure)
    panels = panels_of(structure, cells)
    font_sizes, halves = zip(*map(_fit, structure.variables), strict=True)
    captions = [structure.captions[panel.plate] for panel in panels]
    widths = [typeset(caption).width * CAPTION_SIZE for caption in captions]
    centres, frames, places = _make_room(structure, cells, list(halves), panels, widths)
    shapes = [
        Rectangle(x - width, y - height, x + width, y + height, 0 if variable.is_discrete else height)
        for variable, (x, y), (width, height) in zip(structure.variables, centres, halves, strict=True)
    ]
    pairs = {(link.parent, link.child) for link in structure.links}
    arrows = {
        link: route(shapes[link.parent], shapes[link.child], shapes, places, (link.child, link.parent) in pairs)
        for link in structure.links
    }
    plates = list(map(PlacedPlate, (panel.plate for panel in panels), frames, captions, places))
    return Layout(list(map(PlacedNode, structure.variables, shapes, font_sizes)), plates, arrows)


def _fit(variable: Variable) -> tuple[float, Point]:
    """The font size and the node's half width and height. A long symbol shrinks a little, then widens its node."""
    box = typeset(variable.symbol)
    half_width, half_height = box.width / 2, (box.top - box.bottom) / 2
    margin = 1.5 + INNER_BORDER * variable.is_deterministic
    half = _HALF_SIDE if variable.is_discrete else _RADIUS
    extent = max(half_width, half_height) if variable.is_discrete else math.hypot(half_width, half_height)
    size = min(FONT_SIZE, (half - margin) / max(extent, 0.1))
    if size >= _SMALLEST_SIZE:
        return size, (half, half)
    size = min(CAPTION_SIZE, (half - 2 * margin) / max(half_height, 0.1))
    return size, (max(half, (half_width + half_height * (not variable.is_discrete)) * size + margin + 1), half)


def _make_room(
    structure: Structure, cells: list[Cell], halves: list[Point], panels: list[Panel], widths: list[float]
) -> tuple[list[Point], list[Rectangle], list[Rectangle]]:
    """The nodes' centres, the plates and their captions. A plate widens if that takes its caption out of the way."""

    def attempt(reaches: list[tuple[float, float]]) -> tuple[list[int], list[Point], list[Rectangle], list[Rectangle]]:
        centres, frames = spread(cells, halves, panels, reaches)
        lines = [[centres[link.parent], centres[link.child]] for link in structure.links]
        found = [_caption_place(frame, width, frames, lines) for frame, width in zip(frames, widths, strict=True)]
        return [trouble for trouble, _ in found], centres, frames, [place for _, place in found]

    spans = [STEPS[0] * (panel.high[0] - panel.low[0]) for panel in panels]
    reaches = [((width + 2 * _INSET - span) / 2,) * 2 for width, span in zip(widths, spans, strict=True)]
    best = attempt(reaches)
    for number, width in enumerate(widths[:_MOST_WIDENED]):
        beside_arrow, beside_node = width + 2.5 * _INSET, width + 2 * _INSET + 2 * _RADIUS
        for reach in ((0, beside_arrow), (beside_arrow, 0), (0, beside_node), (beside_node, 0)):
            wider = [*reaches[:number], reach, *reaches[number + 1 :]]
            if best[0][number] >= _ON_ARROW and sum((tried := attempt(wider))[0]) < sum(best[0]):
                best, reaches = tried, wider
    return best[1:]


def _caption_place(
    frame: Rectangle, width: float, frames: list[Rectangle], lines: list[list[Point]]
) -> tuple[int, Rectangle]:
    """Along the plate's lower border, in a corner if possible; with a score for the arrows and plates that it meets."""
    first, last = frame.left + _INSET, max(frame.left + _INSET, frame.right - _INSET - width)
    top, bottom = frame.bottom - CAPTION_HEIGHT + 1, frame.bottom - 1.5
    lefts = [last, first, *(last + (first - last) * step / 16 for step in range(1, 16))]
    band = Rectangle(frame.left, top, frame.right, bottom).grown(2)
    rivals = [other for other in frames if other is not frame and other.meets(band) and not other.encloses(frame)]
    lines = [line for line in lines if band.is_crossed(line)]

    def trouble(place: Rectangle) -> int:
        room = place.grown(1.4)
        borders = sum(1 if other.encloses(room) else _ON_BORDER for other in rivals if other.meets(room))
        return borders + _ON_ARROW * sum(room.is_crossed(line) for line in lines)

    place = min((Rectangle(left, top, left + width, bottom) for left in lefts), key=trouble)
    return trouble(place), place
