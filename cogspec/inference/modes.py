"""Searches for the best mode of a posterior that has poor local optima.

Blocks of parameters that share no factor, such as subjects who are fitted apart, each keep their own best. A search
over the whole would need every block to be lucky at once.
"""

import numpy as np

from cogspec.inference.backend import Density
from cogspec.ir import shapes
from cogspec.ir.core import const, variable, variables_of
from cogspec.ir.evaluate import Evaluator
from cogspec.ir.primitives import Array
from cogspec.ir.structure import components
from cogspec.passes.collapse import Summer
from cogspec.passes.compiler import Compiled
from cogspec.passes.program import Tuning

_LEAST_HOPS, _MOST_HOPS = 12, 80
_SAME_HEIGHT = 1.0
_RIVAL = 3.0
"""A mode that is less than this below the best may hold a twentieth of the mass, so no chain abandons it."""


class _Landscape:
    def __init__(self, compiled: Compiled, density: Density, tuning: Tuning) -> None:
        self._program, self._density, self._tuning = compiled.program, density, tuning
        terms = [shapes.flat(term, term.shape) for term in compiled.terms]
        used = variables_of(*terms)
        sites = [used.get(name, variable(name, (size,))) for name, size in self._program.free.items()]
        labels = components(terms, sites)
        blocks = np.concatenate([labels[site] for site in sites])
        count, summer = int(blocks.max()) + 1, Summer(collapse=True)
        held = np.zeros(self._program.size - blocks.size, dtype=int)
        if held.size:
            # Held values tie the blocks together, and a chain's must stay its own.
            blocks, count, labels = np.zeros_like(blocks), 1, {term: np.zeros(term.size, int) for term in terms}
        heights = const(np.zeros(count))
        for term in terms:
            if (own := np.flatnonzero(labels[term] >= 0)).size:
                heights += summer.by_segment(shapes.take(term, own), labels[term][own], count)
        self.blocks, self._heights = np.concatenate([blocks, held]), Evaluator([shapes.broadcast(heights, (count,))])

    def heights(self, positions: Array) -> Array:
        """(positions, blocks)"""
        (found,) = self._heights(self._program.inputs(positions.T, self._tuning), len(positions))
        return np.where(np.isfinite(found), found, -np.inf).T

    def choose(self, takes_first: Array, first: Array, second: Array) -> Array:
        return np.where(takes_first[..., self.blocks], first, second)

    def climb(self, position: Array) -> Array:
        from scipy.optimize import minimize

        free, held = np.split(position, [self._program.free_size])

        def descent(point: Array) -> tuple[float, Array]:
            value, gradient = self._density(np.concatenate([point, held]))
            return (-value, -gradient) if np.isfinite(value + gradient.sum()) else (1e300, np.zeros(free.size))

        found = minimize(descent, free, jac=True, method="L-BFGS-B", options={"maxfun": 300, "ftol": 1e-6})
        return np.concatenate([found.x, held])

    def hop(self, peak: Array, rng: np.random.Generator) -> Array:
        start = peak.copy()
        redrawn = np.flatnonzero(rng.random(self._program.free_size) < rng.choice([0.1, 0.25, 0.5, 1.0]))
        start[redrawn] = rng.standard_normal(redrawn.size) * np.exp(rng.uniform(-3, 0))
        other = self.climb(self.choose(np.isfinite(self.heights(start[None])[0]), start, peak))
        return self.choose(np.greater(*self.heights(np.stack([other, peak]))), other, peak)


def optimised(compiled: Compiled, density: Density, tuning: Tuning, current: Array, rng: np.random.Generator) -> Array:
    """Each chain hops between optima until it is as high as any has been.

    They search apart, so that equally good modes are all found and none is mistaken for the whole posterior.
    """
    landscape = _Landscape(compiled, density, tuning)
    first = np.array([landscape.climb(position) for position in current])
    peaks = first.copy()
    for hop in range(_MOST_HOPS):
        heights = landscape.heights(peaks)
        for chain in np.flatnonzero((heights < heights.max(axis=0) - _SAME_HEIGHT).any(axis=1) | (hop < _LEAST_HOPS)):
            peaks[chain] = landscape.hop(peaks[chain], rng)
    heights = landscape.heights(peaks)
    highest, summit = heights.max(axis=0), peaks[heights.argmax(axis=0)[landscape.blocks], np.arange(peaks.shape[1])]
    found = landscape.choose(heights >= highest - _SAME_HEIGHT, peaks, summit)
    for site in compiled.program.free:
        mirrored = summit.copy()
        mirrored[compiled.program.slices[site]] *= -1
        if np.allclose(landscape.heights(mirrored[None]), highest, rtol=0, atol=1e-6):
            found[:2] = summit, mirrored
    left = landscape.heights(first)
    return landscape.choose((left > highest - _RIVAL) & (left < highest - _SAME_HEIGHT / 2), first, found)
