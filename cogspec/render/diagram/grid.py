"""Gives each node a column and a row, by annealing a population of arrangements from a fixed seed.

Columns are half a node's spacing apart, so that a child can stand midway below two parents.
"""

import numpy as np
from numpy.typing import NDArray

from cogspec.render.diagram.structure import Structure
from cogspec.render.diagram.ugliness import Grid, Ugliness

type Cell = tuple[int, int]

_POPULATION = 128
_STEPS_PER_NODE = 90
_MOST_STEPS = 1400
_MOST_WORK = 15 * 10**7
"""Bounds steps x arrangements x links x nodes, so that a large model gets a rougher picture, and not a long wait."""
_HOT, _COLD = 22, 1
_SHORT_REACH = 40
"""Grids within this many columns and rows are scored in 16 bits, which is faster."""


def arrange(structure: Structure) -> list[Cell]:
    start = np.array(_in_blocks(structure))
    is_free = np.array([variable.hint is None for variable in structure.variables])
    if is_free.any():
        start = _anneal(structure, start, is_free)
    return [(int(column), int(row)) for column, row in start - start.min(0)]


def _in_blocks(structure: Structure) -> list[Cell]:
    """A start without overlaps: parents above children, and columns of their own for each set of plates."""
    variables = structure.variables
    heights = [0] * len(variables)
    for parent, child, _ in sorted(structure.links, key=lambda link: -link.child):
        if parent < child:
            heights[parent] = max(heights[parent], heights[child] + 1)
    cells = {number: variable.hint for number, variable in enumerate(variables) if variable.hint}
    taken = set(cells.values())
    first_column = 0
    for plates in sorted({v.plates for v in variables}, key=lambda own: [p in own for p in structure.captions]):
        for number, variable in enumerate(variables):
            if variable.plates == plates and number not in cells:
                column, row = first_column, max(heights) - heights[number]
                while any((column + offset, row) in taken for offset in (-1, 0, 1)):
                    column += 1
                cells[number] = (column, row)
                taken.add(cells[number])
        first_column = max(column for column, _ in taken) + 2
    return [cells[number] for number in range(len(variables))]


def _anneal(structure: Structure, start: NDArray[np.int64], is_free: NDArray[np.bool_]) -> NDArray[np.int64]:
    ugliness, count = Ugliness(structure), len(start)
    size = (count + len(structure.links)) * count
    population = int(np.clip(_MOST_WORK // (size * _MOST_STEPS), 4, _POPULATION))
    steps = min(_STEPS_PER_NODE * count, _MOST_STEPS, _MOST_WORK // (size * population))
    # The legacy generator is the one whose stream NumPy promises to keep.
    random = np.random.RandomState(0)
    low, high = -8, int(start.max()) + 8
    whole = np.int16 if high <= _SHORT_REACH else np.int32
    everyone: Grid = np.repeat(start.T[:, :, None], population, 2).astype(whole)
    x, y = everyone
    moves, cost = _Moves(ugliness, is_free), ugliness(x, y)
    best = (cost[0], start)
    for step in range(steps):
        temperature = _COLD + (_HOT - _COLD) * (1 - step / steps) ** 2
        new_x, new_y = (np.minimum(np.maximum(axis, low), high) for axis in moves.propose(x, y, random))
        new_cost = ugliness(new_x, new_y)
        is_kept = new_cost - cost <= temperature * random.standard_exponential(population)
        x, y, cost = np.where(is_kept, new_x, x), np.where(is_kept, new_y, y), np.where(is_kept, new_cost, cost)
        if cost[leader := cost.argmin()] < best[0]:
            best = (cost[leader], np.stack([x[:, leader], y[:, leader]], 1))
        if step % 20 == 19:
            ranked = cost.argsort(kind="stable")
            good, bad = ranked[: population // 6], ranked[::-1][: population // 6]
            x[:, bad], y[:, bad], cost[bad] = x[:, good], y[:, good], cost[good]
    return best[1]


class _Moves:
    """Proposes one change to each arrangement. Nodes with a position hint stay."""

    def __init__(self, ugliness: Ugliness, is_free: NDArray[np.bool_]) -> None:
        self.is_free = is_free[:, None]
        self.alone = np.eye(len(is_free), dtype=bool)
        above = self.alone.copy()
        above[ugliness.parents, ugliness.children] = True
        self.groups = np.concatenate([self.alone, self.alone, above, above.T, ~ugliness.outside.T], axis=1)
        self.neighbours = [np.flatnonzero(row) for row in above | above.T]
        most = max(map(len, self.neighbours))
        self.anchors = np.array([np.resize(row, 2 * most) for row in self.neighbours])

    def propose(self, x: Grid, y: Grid, random: np.random.RandomState) -> tuple[Grid, Grid]:
        each = np.arange(x.shape[1])
        draws = random.randint(0, 2**30, (5, len(each)))
        node, kind = draws[0] % len(x), random.randint(10)
        node_x, node_y = x[node, each], y[node, each]
        dx, dy = draws[1] % 5 - 2, draws[2] % 3 - 1
        if kind < 5:
            # One node steps aside, or jumps next to a neighbour, and changes places with any node that is there.
            anchor = self.anchors[node, draws[3] % self.anchors.shape[1]]
            to_x, to_y = x[anchor, each] + dx, y[anchor, each] + dy
            displaced = (y == to_y.astype(y.dtype)) & (abs(x - to_x.astype(x.dtype)) < 2)
            moved = self.alone[:, node]
            new_x = np.where(moved, to_x, np.where(displaced, node_x, x))
            new_y = np.where(moved, to_y, np.where(displaced, node_y, y))
        else:
            if kind < 8:
                moved = self.groups[:, draws[3] % self.groups.shape[1]]
                dx, dy = dx * (draws[4] % 3 > 0), dy * (draws[4] % 3 < 2)
            elif kind == 8:
                # Everything on one side of the node shifts, which opens or closes a gap.
                is_across = draws[4] % 3 > 0
                moved = np.where(is_across, x >= node_x, y >= node_y)
                dx, dy = dx * is_across, dy * ~is_across
            else:
                # The rows on one side of the node shift sideways, or turn over.
                moved = np.where(draws[3] % 3 == 0, y == node_y, y <= node_y)
                dx, dy = dx + 2 * (node_x - x) * (draws[4] % 2), 0 * dy
            new_x, new_y = x + moved * dx, y + moved * dy
        return np.where(self.is_free, new_x, x).astype(x.dtype), np.where(self.is_free, new_y, y).astype(y.dtype)
