"""Turns grid cells into coordinates, opening up columns and rows just enough for borders and captions.

Along each axis, every grid line and every border of a panel is a stop, and each requirement is a least distance
from one stop to a later one.
"""

from collections import defaultdict
from itertools import combinations, pairwise

from cogspec.render.diagram.geometry import Point, Rectangle
from cogspec.render.diagram.grid import Cell
from cogspec.render.diagram.panels import Panel

type Stop = tuple[float, int]
"""A place on the grid, and a rank among the borders that share it; 0 is a line of nodes."""

CAPTION_HEIGHT = 13
STEPS = (29, 56)
_NODE_GAP, _PADDING, _BORDER_GAP = 19, 8, 6
_APART = (2, 1)
"""How many columns, or rows, leave room for a border between two nodes."""


class _Axis:
    def __init__(self, axis: int, cells: list[Cell], panels: list[Panel]) -> None:
        reach = _APART[axis] * 0.4
        self.nodes: list[Stop] = [(cell[axis], 0) for cell in cells]
        self.lows: list[Stop] = [(panel.low[axis] - reach, -rank) for rank, panel in enumerate(panels, 1)]
        self.highs: list[Stop] = [(panel.high[axis] + reach, rank) for rank, panel in enumerate(panels, 1)]
        self.before: dict[Stop, dict[Stop, float]] = defaultdict(dict)
        self.after: dict[Stop, dict[Stop, float]] = defaultdict(dict)
        for first, second in pairwise(sorted(set(self.nodes))):
            self.keep(first, second, STEPS[axis] * (second[0] - first[0]))

    def keep(self, one: Stop, other: Stop, distance: float) -> None:
        first, second = sorted((one, other))
        self.before[second][first] = self.after[first][second] = max(distance, self.after[first].get(second, 0))

    def solve(self) -> dict[Stop, float]:
        """Lines lie midway between their earliest and latest places, and borders hug what they enclose."""
        stops = sorted({*self.nodes, *self.lows, *self.highs})
        earliest: dict[Stop, float] = {}
        latest: dict[Stop, float] = {}
        for stop in stops:
            earliest[stop] = max((earliest[s] + d for s, d in self.before[stop].items()), default=0)
        for stop in reversed(stops):
            latest[stop] = min((latest[s] - d for s, d in self.after[stop].items()), default=0)
        places = {stop: (earliest[stop] + latest[stop]) / 2 for stop in self.nodes}
        for stop in sorted(self.highs):
            places[stop] = max(places[s] + d for s, d in self.before[stop].items())
        for stop in sorted(self.lows, reverse=True):
            places[stop] = min(places[s] - d for s, d in self.after[stop].items())
        return places


def spread(
    cells: list[Cell], halves: list[Point], panels: list[Panel], reaches: list[tuple[float, float]]
) -> tuple[list[Point], list[Rectangle]]:
    """The centres of nodes whose half widths and heights are given, and the rectangles of the panels.

    `reaches` holds, for each panel, how far at least its left and right borders lie from its nodes' centres.
    """
    across, down = axes = _Axis(0, cells, panels), _Axis(1, cells, panels)
    for a, b in combinations(range(len(cells)), 2):
        way = int(cells[a][1] != cells[b][1])
        axes[way].keep(axes[way].nodes[a], axes[way].nodes[b], halves[a][way] + halves[b][way] + _NODE_GAP)
    for number, panel in enumerate(panels):
        for node, cell in enumerate(cells):
            width, height = halves[node]
            if node in panel.members:
                for border, reach in zip((across.lows[number], across.highs[number]), reaches[number], strict=True):
                    across.keep(border, across.nodes[node], max(width + _PADDING, reach))
                down.keep(down.lows[number], down.nodes[node], height + _PADDING)
                down.keep(down.highs[number], down.nodes[node], height + CAPTION_HEIGHT + 3)
            else:
                axis = _separating_axis(panel, cell, cell)
                assert axis is not None
                line = axes[axis]
                border = line.lows[number] if cell[axis] < panel.low[axis] else line.highs[number]
                line.keep(border, line.nodes[node], halves[node][axis] + _PADDING + 3)
    for a, b in combinations(range(len(panels)), 2):
        axis = _separating_axis(panels[a], panels[b].low, panels[b].high)
        if axis is None:
            for stops, line in ((across.lows, across), (across.highs, across), (down.lows, down)):
                line.keep(stops[a], stops[b], _BORDER_GAP)
            down.keep(down.highs[a], down.highs[b], CAPTION_HEIGHT + 1)
        else:
            line = axes[axis]
            line.keep(min(line.highs[a], line.highs[b]), max(line.lows[a], line.lows[b]), _PADDING)
    xs, ys = across.solve(), down.solve()
    centres = [(xs[column], ys[row]) for column, row in zip(across.nodes, down.nodes, strict=True)]
    sides = zip(across.lows, down.lows, across.highs, down.highs, strict=True)
    return centres, [Rectangle(xs[left], ys[top], xs[right], ys[bottom]) for left, top, right, bottom in sides]


def _separating_axis(panel: Panel, low: Cell, high: Cell) -> int | None:
    gaps = (max(low[axis] - panel.high[axis], panel.low[axis] - high[axis]) for axis in (0, 1))
    return next((axis for axis, gap in enumerate(gaps) if gap >= _APART[axis]), None)
