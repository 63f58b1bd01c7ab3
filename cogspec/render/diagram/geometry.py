"""Rectangles and lines, in points, with y pointing down."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

type Point = tuple[float, float]


class Rectangle(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float
    radius: float = 0
    """Of the corners. A square with the largest radius is a circle."""

    @property
    def centre(self) -> Point:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    @property
    def corners(self) -> list[Point]:
        return [(self.left, self.top), (self.right, self.top), (self.right, self.bottom), (self.left, self.bottom)]

    def grown(self, by: float) -> "Rectangle":
        radius = self.radius + by if self.radius else 0
        return Rectangle(self.left - by, self.top - by, self.right + by, self.bottom + by, radius)

    def meets(self, other: "Rectangle") -> bool:
        return (
            self.left < other.right and other.left < self.right and self.top < other.bottom and other.top < self.bottom
        )

    def encloses(self, other: "Rectangle") -> bool:
        return all(map(self.holds, other.corners))

    def holds(self, point: Point) -> bool:
        core = self.grown(-self.radius)
        dx, dy = (
            max(core.left - point[0], 0, point[0] - core.right),
            max(core.top - point[1], 0, point[1] - core.bottom),
        )
        return math.hypot(dx, dy) <= self.radius

    def is_crossed(self, line: Sequence[Point]) -> bool:
        return any(self._is_crossed(start, end) for start, end in pairwise(line))

    def _is_crossed(self, start: Point, end: Point) -> bool:
        """Clips the segment to the sides, and then looks along what is left for a point within the rounded corners."""
        enter, leave = 0.0, 1.0
        for a, b, low, high in ((start[0], end[0], self.left, self.right), (start[1], end[1], self.top, self.bottom)):
            if max(a, b) <= low or min(a, b) >= high:
                return False
            if a != b:
                first, second = sorted(((low - a) / (b - a), (high - a) / (b - a)))
                enter, leave = max(enter, first), min(leave, second)
        shares = (enter + (leave - enter) * step / 8 for step in range(9))
        return enter < leave and any(self.holds(between(start, end, share)) for share in shares)

    def outline(self) -> list[Point]:
        if not self.radius:
            return self.corners
        return [
            (x + self.radius * math.cos(angle), y + self.radius * math.sin(angle))
            for quarter, (x, y) in enumerate(self.grown(-self.radius).corners)
            for angle in (math.pi / 2 * (2 + quarter + step / 24) for step in range(25))
        ]


def between(start: Point, end: Point, share: float) -> Point:
    return start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])


def curve(start: Point, control: Point, end: Point, pieces: int) -> list[Point]:
    """Points along a quadratic Bezier curve."""
    shares = (step / pieces for step in range(pieces + 1))
    return [between(between(start, control, t), between(control, end, t), t) for t in shares]


def bounds(points: Iterable[Point]) -> Rectangle:
    xs, ys = zip(*points, strict=True)
    return Rectangle(min(xs), min(ys), max(xs), max(ys))
