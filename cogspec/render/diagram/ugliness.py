"""Scores many arrangements on the grid at once. Whole numbers keep the result the same on every machine."""

import numpy as np
from numpy.typing import NDArray

from cogspec.render.diagram.structure import Structure

type Grid = NDArray[np.signedinteger]
"""The columns or the rows of the nodes: one row of the array for each node, one column for each arrangement."""

_FORBIDDEN = 10**9
_INTRUDER = 150
_THROUGH_NODE = 50
_UPWARD = 40
_STRANGERS_OVERLAP = 60
_CROSSING = 22
_SIDEWAYS = 16
_THROUGH_PLATE = 10
_UNEVEN, _UNEVEN_DATA = 6, 25
"""For two nodes of one kind that stand in different rows."""


def _count(flags: NDArray[np.bool_]) -> NDArray[np.int64]:
    """For each arrangement."""
    counter = np.uint16 if flags.size < 2**16 * flags.shape[-1] else np.uint32
    return flags.reshape(-1, flags.shape[-1]).view(np.uint8).sum(0, dtype=counter).astype(np.int64)


class Ugliness:
    def __init__(self, structure: Structure) -> None:
        variables = structure.variables
        links = sorted({(link.parent, link.child) for link in structure.links if link.parent < link.child})
        links += [(b, a) for a, b, _ in structure.links if a > b and (b, a) not in links]
        self.parents, self.children = np.array(links, dtype=int).reshape(-1, 2).T
        is_known = np.array([variable.shading != "latent" for variable in variables])
        is_input = is_known & ~np.isin(np.arange(len(variables)), self.children)
        # The book often sets a known value, such as a number of trials, beside its child.
        self.sideways = np.where(is_input[self.parents], 0, _SIDEWAYS)
        arrivals = (np.unique(self.children)[:, None] == self.children) & ~is_input[self.parents]
        self.arrivals = arrivals.astype(np.float32)
        self.members = [np.array(structure.members(plate)) for plate in structure.captions]
        inside = np.array([[p in v.plates for v in variables] for p in structure.captions], dtype=bool)
        self.outside = ~inside.reshape(-1, len(variables))
        self.strangers = np.nonzero(np.triu(~(~self.outside @ ~self.outside.T)))
        self.passers = np.nonzero(self.outside[:, self.parents] & self.outside[:, self.children])
        self.pairs = np.triu_indices(len(variables), 1)
        linked = np.zeros((len(variables), len(variables)), dtype=bool)
        linked[self.parents, self.children] = True
        kinds = [(v.plates, v.is_deterministic, is_known[n], is_input[n]) for n, v in enumerate(variables)]
        alike = np.array([[a == b for a in kinds] for b in kinds])
        self.peers = np.nonzero(np.triu(alike & (linked @ linked.T | linked.T @ linked | is_known) & ~linked, 1))
        self.uneven = np.where(is_known[self.peers[0]], _UNEVEN_DATA, _UNEVEN)

    def __call__(self, x: Grid, y: Grid) -> NDArray[np.int64]:
        first, second = self.pairs
        cost = _FORBIDDEN * _count((y[first] == y[second]) & (abs(x[first] - x[second]) < 2))
        cost += 2 * np.ptp(x, axis=0) + 7 * np.ptp(y, axis=0)
        first, second = self.peers
        cost += self.uneven @ (y[first] != y[second]) + 2 * _count(x[first] > x[second])
        return cost + self._links(x, y) + (self._plates(x, y) if self.members else 0)

    def _links(self, x: Grid, y: Grid) -> NDArray[np.int64]:
        x0, y0 = x[self.parents], y[self.parents]
        dx, dy = x[self.children] - x0, y[self.children] - y0
        squared = dx * dx + 4 * dy * dy
        cost = squared.sum(0) + _count(dx != 0) + _UPWARD * _count(dy < 0) + self.sideways @ (dy == 0)
        # A child looks best centred below its parents.
        lopsided = abs(self.arrivals @ (dx * (dy > 0)).astype(np.float32))
        cost += 3 * lopsided.sum(0).astype(np.int64)
        # Both arrays are indexed by link, node and arrangement. A row is as high as two columns are wide.
        to_x, to_y = x - x0[:, None], y - y0[:, None]
        side = dx[:, None] * to_y - dy[:, None] * to_x
        along = dx[:, None] * to_x + (4 * dy)[:, None] * to_y
        reach = (0.46 * np.sqrt(squared, dtype=np.float32)).astype(x.dtype)
        is_hit = (abs(side) <= reach[:, None]) & (along > 0) & (along < squared[:, None])
        sign = (side > 0).view(np.int8) - (side < 0).view(np.int8)
        straddles = sign[:, self.parents] * sign[:, self.children] < 0
        return cost + _THROUGH_NODE * _count(is_hit) + _CROSSING // 2 * _count(straddles & straddles.swapaxes(0, 1))

    def _plates(self, x: Grid, y: Grid) -> NDArray[np.int64]:
        xs, ys = [x[members] for members in self.members], [y[members] for members in self.members]
        left, right = np.array([v.min(0) for v in xs]), np.array([v.max(0) for v in xs])
        top, bottom = np.array([v.min(0) for v in ys]), np.array([v.max(0) for v in ys])
        cost = (right - left + 2 * (bottom - top)).sum(0)
        # Counting how deep an intruder stands shows the search the way out.
        across = np.minimum(x - left[:, None], right[:, None] - x) + 2
        down = 2 * np.minimum(y - top[:, None], bottom[:, None] - y) + 2
        depth = np.maximum(np.minimum(across, down), 0) * self.outside[:, :, None]
        cost += _INTRUDER * _count(depth > 0) + _INTRUDER // 10 * depth.sum((0, 1))
        a, b = self.strangers
        meet = (left[a] < right[b] + 2) & (left[b] < right[a] + 2) & (top[a] <= bottom[b]) & (top[b] <= bottom[a])
        plate, link = self.passers
        middle_x, middle_y = ((v[self.parents] + v[self.children])[link] for v in (x, y))
        passes = (middle_x >= 2 * left[plate] - 1) & (middle_x <= 2 * right[plate] + 1)
        passes &= (middle_y >= 2 * top[plate]) & (middle_y <= 2 * bottom[plate])
        return cost + _STRANGERS_OVERLAP * _count(meet) + _THROUGH_PLATE * _count(passes)
