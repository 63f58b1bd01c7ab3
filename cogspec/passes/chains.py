"""The forward algorithm, for discrete cells that share factors only with their neighbours, as in a hidden Markov model.

A link is a cell together with the one before it. One axis lists the joint states of every link at once: the cells at
even places of a chain take one digit of the state's number, and those at odd places the other.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cogspec.data import keys
from cogspec.ir import shapes
from cogspec.ir.core import Op, const, variable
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

    def forward(self, of_links: Op, of_cells: Op) -> tuple[Op, Op]:
        """From log weights by joint state and by one cell's state, both shaped (states, outer states..., links).

        Returns the weights of each link's (earlier value, own value) with all that precedes it summed out, and
        those of each chain's last value.
        """
        width, count = self.width, self.chain.size
        outer = np.broadcast_shapes(of_links.shape[1:-1], of_cells.shape[1:-1])
        rest = math.prod(outer) * count
        before, own = np.arange(width)[:, None, None], np.arange(width)[:, None]
        columns, places = np.arange(rest), np.tile(self.places, math.prod(outer))
        sizes = np.tile(self.sizes, math.prod(outer))

        def at(table: Op, states: Array, shift: Array | int = 0) -> Op:
            vector = table if len(table.shape) == 1 else shapes.flat(table, (table.shape[0], *outer, count))
            return shapes.take(vector, states * rest + columns - shift)

        is_real = (own < sizes) & ((before == 0) | (places > 0))
        steps = at(of_links, self.joint_state(before, own, places % 2 > 0)) + at(of_cells, own)
        steps = where(const(is_real), steps, -math.inf)

        def extended(weights: Op) -> Op:
            reached = where(const(places > 0), at(weights, before, places > 0), 0.0)
            return shapes.broadcast(steps + reached, (width, width, rest))

        unknown = variable("forward weights", (width * rest,), (-math.inf, HUGE))
        definition = shapes.flat(logsumexp_first(extended(unknown)), (width, rest))
        lanes = np.tile(self.chain, width * math.prod(outer)) + np.arange(width * rest) // count * self.ends.size
        (weights,) = solve([Unknown(unknown, definition, np.tile(places, width), lanes)])
        last = np.arange(width * rest).reshape(width, *outer, count)[..., self.ends]
        links = shapes.reshape(extended(weights), (width * width, *outer, count))
        return links, shapes.broadcast(shapes.take(weights, last), last.shape)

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
