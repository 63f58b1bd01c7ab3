"""The integral of a density by bridge sampling (Meng and Wong, 1996), with its error (Frühwirth-Schnatter, 2004)."""

import math
from collections.abc import Callable

import numpy as np

from cogspec.analysis.evidence.estimate import Estimate, Unknown, effective_size, log_mean_exp, variance_of_mean
from cogspec.analysis.evidence.proposal import Proposal
from cogspec.ir.primitives import Array

type Density = Callable[[Array], Array]
"""From points, (coordinates, count), to their unnormalised log densities."""

_FIRST, _BATCH = 2000, 4000
_MOST_KEPT = 8000
_MOST_COORDINATES = 3000
_NO_OVERLAP = 0.3
"""An error above this is itself underestimated, often by far."""


def fit_proposal(points: Array) -> Proposal:
    if len(points) > _MOST_COORDINATES:
        raise Unknown(f"bridge sampling cannot cover {len(points):,} parameters that depend on each other")
    points = points[:, :: 1 + (points.shape[1] - 1) // _MOST_KEPT]
    some = points[:: 1 + len(points) // 12]
    # Spreads and correlations are what is fitted, and a chain's squares mix more slowly than its values.
    worth = np.median([effective_size((row[None] - row.mean()) ** 2) for row in some])
    return Proposal(points, 0.75 * worth)


def split(draws: Array) -> tuple[Proposal, Array]:
    """A proposal from the first half of each chain, and draws from the second halves, which it has never seen."""
    size, chains, count = draws.shape
    later = draws[..., count // 2 :: 1 + (chains * count // 2 - 1) // _MOST_KEPT]
    return fit_proposal(draws[..., : count // 2].reshape(size, -1)), later


def bridge(
    density: Density, proposal: Proposal, draws: Array, rng: np.random.Generator, aim: float, most: int
) -> Estimate:
    """Draws from the proposal until the error is down to `aim`, or there are `most` draws."""
    points = draws.reshape(len(draws), -1)
    ours = (density(points) - proposal.to_noise(points)[1]).reshape(draws.shape[1:])
    worth, theirs, wanted = effective_size(ours), np.zeros(0), _FIRST
    while True:
        batches = [theirs]
        for _ in range(-((theirs.size - wanted) // _BATCH)):
            fresh, heights = proposal.from_noise(rng.standard_normal((proposal.size, min(wanted, _BATCH))))
            batches.append(density(fresh) - heights)
        theirs = np.concatenate(batches)
        log, error = _solve(ours, theirs, worth)
        if not error > aim or theirs.size >= most:
            break
        wanted = int(min(most, theirs.size * np.clip(1.3 * (error / aim) ** 2, 1.5, 6)))
    if not error < _NO_OVERLAP:
        raise Unknown("the posterior is too irregular, or has too many parameters, for bridge sampling")
    return Estimate(log, {object(): error}, frozenset(["bridge"]))


def _solve(ours: Array, theirs: Array, worth: float) -> tuple[float, float]:
    """From log ratios of the density to the proposal, at the density's draws and at the proposal's."""
    log, odds = float(np.median(ours)), math.log(worth / theirs.size)
    if not (np.isfinite(ours).all() and math.isfinite(theirs.max())):
        return math.nan, math.nan
    for _ in range(200):
        above, below = -np.logaddexp(odds, log - theirs), -np.logaddexp(odds + ours - log, 0)
        means = log_mean_exp(above), log_mean_exp(below)
        log += means[0] - means[1]
        if abs(means[0] - means[1]) < 1e-6:
            variance = np.exp(above - means[0]).var() / theirs.size + variance_of_mean(np.exp(below - means[1]))
            return log, math.sqrt(variance)
    return math.nan, math.nan
