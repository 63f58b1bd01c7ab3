"""Estimates that condition each posterior draw on a curve through it, and so do not mind many parameters.

One coordinate runs along the curve and the others follow it by regression. The curve is visited at evenly spaced
quantiles of a reference distribution, of which the draw itself is one. That makes both a probability on the curve
and the reciprocal of its integral unbiased, whatever the reference.
"""

from collections.abc import Callable, Iterator

import numpy as np

from cogspec.analysis.evidence.bridge import Density
from cogspec.analysis.evidence.space import Block
from cogspec.ir.primitives import Array

_STOPS = 6


class Curves:
    def __init__(self, block: Block, row: int, profile: Callable[[Array], Array]) -> None:
        """The other coordinates are linear in the `profile` of the one in `row`."""
        self._block, self._row, self._profile = block, row, profile
        points = block.points
        own = profile(points[row])
        centred = own - own.mean()
        slopes = points @ centred / (centred @ centred + 1e-300)
        # Slopes that chance explains would only add noise.
        clarity = slopes**2 * (centred @ centred) / (points.var(axis=1) + 1e-300)
        self._slopes = np.where(block.is_discrete, 0, slopes * (1 - 6 / np.maximum(clarity, 6)))[:, None]
        self.origins = points - self._slopes * own
        """Where the profile is 0."""

    def _stops(self) -> Iterator[tuple[Array, Array]]:
        """Points, with the log of their density over that of the reference, which is logistic."""
        along = self._block.points[self._row]
        middle, scale = np.median(along), 0.6 * along.std()
        rank = (1 + np.tanh((along - middle) / scale / 2)) / 2
        for stop in range(_STOPS):
            share = ((rank + stop / _STOPS) % 1).clip(1e-300, 1 - 1e-16)
            value = middle + scale * (np.log(share) - np.log1p(-share)) if stop else along
            points = self.origins + self._slopes * self._profile(value)
            points[self._row] = value
            distance = np.abs(value - middle) / scale
            log_reference = -distance - 2 * np.log1p(np.exp(-distance)) - np.log(scale)
            yield points, self._block.log_density(points) - log_reference

    def log_integrals(self) -> Array:
        return np.logaddexp.reduce([weights for _, weights in self._stops()]) - np.log(_STOPS)

    def log_probabilities(self, log_chance: Density) -> Array:
        weights, chances = np.swapaxes([(own, log_chance(points)) for points, own in self._stops()], 0, 1)
        return np.logaddexp.reduce(weights + chances) - np.logaddexp.reduce(weights)
