"""Where everything in a plate diagram stands."""

import math
from collections import Counter
from dataclasses import dataclass

from cogspec.render.diagram.geometry import Point, Rectangle
from cogspec.render.diagram.grid import arrange
from cogspec.render.diagram.panels import panels_of
from cogspec.render.diagram.routing import route
from cogspec.render.diagram.spacing import CAPTION_HEIGHT, spread
from cogspec.render.diagram.structure import Link, Structure, Variable
from cogspec.render.diagram.typeset import typeset

FONT_SIZE, CAPTION_SIZE = 10, 9
INNER_BORDER = 2.2
_RADIUS, _HALF_SIDE, _SMALLEST_SIZE = 16.5, 15, 8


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
    centres, frames = spread(cells, list(halves), panels, widths)
    shapes = [
        Rectangle(x - width, y - height, x + width, y + height, 0 if variable.is_discrete else height)
        for variable, (x, y), (width, height) in zip(structure.variables, centres, halves, strict=True)
    ]
    lines = [[centres[link.parent], centres[link.child]] for link in structure.links]
    places = [_caption_place(frame, width, frames, lines) for frame, width in zip(frames, widths, strict=True)]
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


def _caption_place(frame: Rectangle, width: float, frames: list[Rectangle], lines: list[list[Point]]) -> Rectangle:
    """Along the plate's lower border: in a corner if possible, clear of arrows and of other plates."""
    first, last = frame.left + 4, max(frame.left + 4, frame.right - 4 - width)
    top, bottom = frame.bottom - CAPTION_HEIGHT + 1, frame.bottom - 1.5
    lefts = [last, first, *(last + (first - last) * step / 16 for step in range(1, 16))]
    band = Rectangle(frame.left, top, frame.right, bottom).grown(2)
    rivals = [other for other in frames if other is not frame and other.meets(band) and not other.encloses(frame)]
    lines = [line for line in lines if band.is_crossed(line)]

    def trouble(place: Rectangle) -> int:
        room = place.grown(1.4)
        borders = sum(1 if other.encloses(room) else 20 for other in rivals if other.meets(room))
        return borders + 5 * sum(room.is_crossed(line) for line in lines)

    return min((Rectangle(left, top, left + width, bottom) for left in lefts), key=trouble)
