"""A NUTS transition in NumPy, for chains that must alternate with Metropolis updates."""

import math
from dataclasses import dataclass

import numpy as np

from cogspec.inference.backend import Density
from cogspec.inference.windows import Chain
from cogspec.ir.primitives import Array

_DIVERGENCE = 1000.0

type _State = tuple[Array, Array, float, Array]
"""Position, momentum, log density and force."""


@dataclass
class _Tree:
    near: _State
    far: _State
    choice: _State
    log_weight: float
    momentum: Array


class Transition:
    """Multinomial NUTS (Betancourt, 2017) from `position`, with the chain's metric and step size."""

    def __init__(self, chain: Chain, density: Density, position: Array, most_depth: int) -> None:
        self._chain, self._density = chain, density
        self.steps, self.diverging, self._acceptances = 0, False, 0.0
        value, gradient = density(position)
        momentum = chain.rng.standard_normal(position.size)
        start = position, momentum, value, chain.metric.force(gradient)
        self._energy = 0.5 * momentum @ momentum - value
        tree, direction = _Tree(start, start, start, 0.0, momentum), 1
        for depth in range(most_depth):
            if chain.rng.random() < 0.5:
                tree.near, tree.far, direction = tree.far, tree.near, -direction
            added = self._build(tree.far, direction * math.exp(chain.step.current), depth)
            if added is None or not self._merge(tree, added, tree.log_weight):
                break
        self.position, _, self.log_density, self.force = tree.choice
        self.acceptance = self._acceptances / self.steps

    def _build(self, state: _State, step: float, depth: int) -> _Tree | None:
        if depth:
            first = self._build(state, step, depth - 1)
            second = first and self._build(first.far, step, depth - 1)
            if first is None or second is None:
                return None
            return first if self._merge(first, second, np.logaddexp(first.log_weight, second.log_weight)) else None
        leaf = self._chain.metric.leapfrog(self._density, step, state[0], state[1], state[3])
        gain = self._energy + leaf[2] - 0.5 * leaf[1] @ leaf[1]
        self.steps += 1
        if not -_DIVERGENCE < gain < math.inf:
            self.diverging = True
            return None
        self._acceptances += math.exp(min(gain, 0))
        return _Tree(leaf, leaf, leaf, gain, leaf[1])

    def _merge(self, tree: _Tree, added: _Tree, against: float) -> bool:
        """Extends the tree, and says whether it has yet to turn back."""
        if self._chain.rng.random() < math.exp(min(added.log_weight - against, 0)):
            tree.choice = added.choice
        tree.far, tree.momentum = added.far, tree.momentum + added.momentum
        tree.log_weight = np.logaddexp(tree.log_weight, added.log_weight)
        return bool(tree.momentum @ tree.near[1] > 0 and tree.momentum @ tree.far[1] > 0)
