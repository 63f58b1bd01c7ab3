"""The forward algorithm, for discrete cells that share factors only with their neighbours, as in a hidden Markov model.

A link is a cell together with the one before it. One axis lists the joint states of every link at once: the cells at
even places of a chain take one digit of the state's number, and those at odd places the other.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cogspec.data import keys
from cogspec.ir import shapes
from cogspec.ir.core import Op, Shape, const, variable
from cogspec.ir.functions import logsumexp_first, where
from cogspec.ir.primitives import Array
from cogspec.ir.ranges import HUGE
from cogspec.ir.recurrence import Unknown, solve
from cogspec.ir.structure import spans


@dataclass(frozen=True, eq=False)
class Chains:
    """Links lie one chain after another. A chain with no cell has one link, with one state."""

    link_of_cell: Array
    chain: Array
    """For each link, as is `sizes`: how many values its cell can take."""
    sizes: Array

    @classmethod
    def through(cls, component: Array, sizes: Array, count: int) -> "Chains":
        """One chain for each component, through its cells in order."""
        lengths = np.maximum(np.bincount(component, minlength=count), 1)
        links = (np.cumsum(lengths) - lengths)[component] + keys.ranks_within(component)
        own = np.ones(lengths.sum(), dtype=np.int64)
        own[links] = sizes
        return cls(links, np.repeat(np.arange(count), lengths), own)

    @property
    def width(self) -> int:
        return int(self.sizes.max())

    @cached_property
    def places(self) -> Array:
        return keys.ranks_within(self.chain)

    @cached_property
    def ends(self) -> Array:
        return np.cumsum(np.bincount(self.chain)) - 1

    def joint_state(self, before: Array, own: Array, is_odd: Array) -> Array:
        return np.where(is_odd, before * self.width + own, own * self.width + before)

    def digits(self) -> Array:
        """(joint states, cells)"""
        numbers = np.arange(self.width**2)[:, None]
        return np.where(self.places[self.link_of_cell] % 2, numbers % self.width, numbers // self.width)

    def links_of(
        self, factors: Sequence[Op], source: Op, inner: Mapping[Op, Array], chain_of_inner: Array
    ) -> tuple[dict[Op, Array], dict[Op, Array], Array] | None:
        """Each element's link and whether it reads two cells, and each inner component's link.

        None if anything reaches beyond one link. `inner` gives each element's inner component, or -1.
        """
        reach = spans(factors, source, self.link_of_cell)
        least, most = np.full(chain_of_inner.size, np.inf), np.full(chain_of_inner.size, -np.inf)
        for factor, labels in inner.items():
            np.minimum.at(least, labels[labels >= 0], reach[factor][labels >= 0, 0])
            np.maximum.at(most, labels[labels >= 0], reach[factor][labels >= 0, 1])
        gaps = {factor: own[:, 1] - own[:, 0] for factor, own in reach.items()}
        if any((gap > 1).any() for gap in (most - least, *gaps.values())):
            return None
        links = {factor: np.maximum(own[:, 1], -1).astype(np.int64) for factor, own in reach.items()}
        inner_links = np.where(most >= 0, most, self.ends[chain_of_inner]).astype(np.int64)
        return links, {factor: gap > 0 for factor, gap in gaps.items()}, inner_links

    def _steps(self, of_links: Op, of_cells: Op, outer: Shape) -> Op:
        """(earlier value, own value, every outer state's links)"""
        width, copies = self.width, math.prod(outer)
        before, own = np.arange(width)[:, None, None], np.arange(width)[:, None]
        places, sizes = np.tile(self.places, copies), np.tile(self.sizes, copies)
        links, cells = (shapes.flat(table, (table.shape[0], *outer, self.chain.size)) for table in (of_links, of_cells))
        steps = _at(links, self.joint_state(before, own, places % 2 > 0), places.size) + _at(cells, own, places.size)
        return where(const((own < sizes) & ((before == 0) | (places > 0))), steps, -math.inf)

    def _solved(self, define: Callable[[Op], Op], order: Array) -> Op:
        """A weight for each value at each link, as a vector. `order` numbers every outer state's links in time."""
        size = self.width * order.size
        unknown = variable("chain weights", (size,), (-math.inf, HUGE))
        lanes = np.resize(self.chain, size) + np.arange(size) // self.chain.size * self.ends.size
        definition = shapes.flat(define(unknown), (self.width, order.size))
        return solve([Unknown(unknown, definition, np.tile(order, self.width), lanes)])[0]

    def forward(self, of_links: Op, of_cells: Op) -> tuple[Op, Op]:
        """From log weights by joint state and by one cell's state, both shaped (states, outer states..., links).

        Returns the weights of each link's (earlier value, own value) with all that precedes it summed out, and
        those of each chain's last value.
        """
        width, outer = self.width, np.broadcast_shapes(of_links.shape[1:-1], of_cells.shape[1:-1])
        steps, places = self._steps(of_links, of_cells, outer), np.tile(self.places, math.prod(outer))

        def extended(weights: Op) -> Op:
            reached = _at(weights, np.arange(width)[:, None, None], places.size, -1 * (places > 0))
            return shapes.broadcast(steps + where(const(places > 0), reached, 0.0), (width, width, places.size))

        weights = self._solved(lambda unknown: logsumexp_first(extended(unknown)), places)
        last = np.arange(weights.size).reshape(width, *outer, -1)[..., self.ends]
        links = shapes.reshape(extended(weights), (width * width, *outer, self.chain.size))
        return links, shapes.broadcast(shapes.take(weights, last), last.shape)

    def smoothed(self, of_links: Op) -> Op:
        """The log weights of each link's joint states, with the rest of its chain summed out: (states, links)."""
        width, count = self.width, self.chain.size
        of_cells, remaining = const(np.zeros((width, count))), self.ends[self.chain] - np.arange(count)
        steps = shapes.flat(self._steps(of_links, of_cells, ()), (width, width, count))
        following, own, onward = np.arange(width)[:, None, None], np.arange(width)[:, None], 1 * (remaining > 0)

        def ahead(weights: Op) -> Op:
            paths = _at(steps, own * width + following, count, onward) + _at(weights, following, count, onward)
            return where(const(remaining > 0), logsumexp_first(shapes.broadcast(paths, (width, width, count))), 0.0)

        behind = shapes.flat(self.forward(of_links, of_cells)[0], (width * width, count))
        first, second = np.divmod(np.arange(width * width)[:, None], width)
        before, own_value = np.where(self.places % 2 > 0, [first, second], [second, first])
        return _at(behind, before * width + own_value, count) + _at(self._solved(ahead, remaining), own_value, count)

    def backward(self, before: Array, last: Array) -> Array:
        """Each link's joint state, from a draw of the earlier value for each own value and a draw of the last one.

        `before` is (own values, links, draws), and `last` is (chains, draws).
        """
        own, draws = np.empty(before.shape[1:], dtype=np.int64), np.arange(last.shape[-1])
        own[self.ends] = last
        earlier, now = np.empty_like(own), self.ends
        while now.size:
            earlier[now] = before[own[now], now[:, None], draws]
            now = now[self.places[now] > 0]
            own[now - 1] = earlier[now]
            now = now - 1
        return self.joint_state(earlier, own, self.places[:, None] % 2 > 0)


def _at(vector: Op, states: Array, links: int, shift: Array | int = 0) -> Op:
    """From a table of (states, links) that lies flat: these states, at each link or at a neighbour of it."""
    return shapes.take(vector, states * links + np.arange(links) + shift)
