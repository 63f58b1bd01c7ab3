"""The path of an arrow: straight if it can be, else one bend, else the shortest way round what is in between."""

import heapq
import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

from cogspec.render.diagram.geometry import Point, Rectangle, between, bounds, curve
from cogspec.render.diagram.spacing import STEPS

_CLEARANCE = 3
_MOST_OBSTACLES = 10
_BENDS = (24, -24, 40, -40, 56, -56, 76, -76, 100, -100, 130, -130)


def route(
    start: Rectangle, end: Rectangle, nodes: Sequence[Rectangle], captions: Sequence[Rectangle], must_bend: bool
) -> list[Point]:
    """From the border of one node to that of another, never through a third."""
    if start is end:
        return _trim(_loop(start), start, end)
    others = [node.grown(_CLEARANCE) for node in nodes if node is not start and node is not end]
    obstacles = [*others, *captions]
    a, b = start.centre, end.centre
    (middle_x, middle_y), length = between(a, b, 0.5), math.dist(a, b)
    for bend in _BENDS if must_bend else (0, *_BENDS):
        control = (middle_x + bend * (b[1] - a[1]) / length, middle_y - bend * (b[0] - a[0]) / length)
        line = curve(a, control, b, 24) if bend else [a, b]
        if abs(bend) < 0.8 * length and _is_clear(line, obstacles):
            return _trim(line, start, end)
    line = _detour(a, b, obstacles) or _round_the_side(start, end, nodes)
    return _trim(_rounded(line, others), start, end)


def _in_the_way(line: list[Point], obstacles: Sequence[Rectangle]) -> Iterator[Rectangle]:
    reach = bounds(line)
    return (obstacle for obstacle in obstacles if obstacle.meets(reach) and obstacle.is_crossed(line))


def _is_clear(line: list[Point], obstacles: Sequence[Rectangle]) -> bool:
    return next(_in_the_way(line, obstacles), None) is None


def _loop(node: Rectangle) -> list[Point]:
    """A small circle round the upper right of the node."""
    inset = node.radius * (1 - math.sqrt(0.5)) + (0 if node.radius else 1)
    angles = (math.radians(135 + 15 * step) for step in range(25))
    return [(node.right - inset + 1 + 7 * math.cos(a), node.top + inset - 1 + 7 * math.sin(a)) for a in angles]


def _detour(start: Point, end: Point, obstacles: Sequence[Rectangle]) -> list[Point]:
    """Considers only the obstacles that earlier tries have run into, and gives up (empty) if they are many."""
    known: list[Rectangle] = []
    line = [start, end]
    while line and (hit := list(_in_the_way(line, obstacles))):
        known += hit
        line = _shortest(start, end, known) if len(known) <= _MOST_OBSTACLES else []
    return line


def _round_the_side(start: Rectangle, end: Rectangle, nodes: Sequence[Rectangle]) -> list[Point]:
    """Always open: along the gap below one row, past the nearer side of the figure, and back above the other row."""
    (x0, y0), (x1, y1) = start.centre, end.centre
    sides = min(node.left for node in nodes) - STEPS[0], max(node.right for node in nodes) + STEPS[0]
    side, gap = min(sides, key=lambda x: abs(x - x0) + abs(x - x1)), STEPS[1] / 2
    return [(x0, y0), (x0, y0 + gap), (side, y0 + gap), (side, y1 - gap), (x1, y1 - gap), (x1, y1)]


def _shortest(start: Point, end: Point, obstacles: Sequence[Rectangle]) -> list[Point]:
    """A* over the obstacles' corners. A step is checked only when it is the most promising."""
    waiting = {end, *(corner for obstacle in obstacles for corner in obstacle.grown(_CLEARANCE).corners)}
    queue: list[tuple[float, float, list[Point]]] = [(0, 0, [start])]
    waiting.add(start)
    while queue:
        _, length, line = heapq.heappop(queue)
        if line[-1] not in waiting or not _is_clear(line[-2:], obstacles):
            continue
        if line[-1] == end:
            return line
        waiting.remove(line[-1])
        for point in waiting:
            longer = length + math.dist(line[-1], point)
            heapq.heappush(queue, (longer + math.dist(point, end), longer, [*line, point]))
    return []


def _rounded(line: list[Point], obstacles: Sequence[Rectangle]) -> list[Point]:
    result = [line[0]]
    for before, corner, after in zip(line, line[1:], line[2:], strict=False):
        shares = (0.5, 0.25, 0.1)
        arcs = (curve(between(corner, before, share), corner, between(corner, after, share), 6) for share in shares)
        result += next((arc for arc in arcs if _is_clear(arc, obstacles)), [corner])
    return [*result, line[-1]]


def _trim(line: list[Point], start: Rectangle, end: Rectangle) -> list[Point]:
    return _leave(_leave(line, start)[::-1], end.grown(0.5))[::-1]


def _leave(line: list[Point], node: Rectangle) -> list[Point]:
    """The line from where it first comes out of the node."""
    number, (inside, outside) = next((n, pair) for n, pair in enumerate(pairwise(line)) if not node.holds(pair[1]))
    for _ in range(16):
        middle = between(inside, outside, 0.5)
        inside, outside = (middle, outside) if node.holds(middle) else (inside, middle)
    return [outside, *line[number + 1 :]]
