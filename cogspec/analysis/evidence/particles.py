"""Draws from a density that no chain has visited, such as a slice or a far tail of the posterior.

It needs no gradient and no compile step. Particles are drawn from a proposal, tempered towards the density and moved
by preconditioned Crank-Nicolson steps; the proposal is then fitted to them, and the round repeats.
"""

import math
from collections.abc import Callable

import numpy as np

from cogspec.analysis.evidence.bridge import Density, fit_proposal
from cogspec.analysis.evidence.estimate import Unknown
from cogspec.analysis.evidence.proposal import Proposal
from cogspec.ir.primitives import Array

type Restricted = Callable[[Array], tuple[Array, Array]]
"""Log densities, and how far each point is from the allowed region: 0 inside it."""

_COUNT, _SCOUTS = 2000, 400
_WIDE = 2.0
_KEPT = 0.15
"""The share of particles nearest to the region that each round keeps, until it is reached."""
_MOST_ROUNDS, _MOST_STAGES, _MOST_MOVES = 150, 60, 150
_FORGOTTEN = 0.1
"""Particles count as draws once their correlation with where they were resampled is this low."""
MISSED = "the chains missed a mode of the posterior, so the whole fit is in doubt; try another seed"
NOWHERE = "no parameter values were found under which it holds and the data are possible"


def confined(target: Restricted, slack: float = 0.0) -> Density:
    def density(points: Array) -> Array:
        heights, distances = target(points)
        return np.where(distances <= slack, heights, -np.inf)

    return density


def settle(target: Restricted, start: Array, rng: np.random.Generator) -> tuple[Proposal, Array]:
    """A proposal for the target, and draws of the target that it was not fitted to, (coordinates, 1, count)."""
    points, stages = start, math.inf
    for _ in range(_MOST_ROUNDS):
        swarm = _Swarm(target, fit_proposal(points), rng)
        slack = swarm.scatter()
        before, stages = stages, swarm.temper()
        points = swarm.points
        if slack:
            stages = math.inf
        elif stages == 1 or stages >= before:
            break
    else:
        raise Unknown("it lies too far in a tail to be reached")
    swarm.move(1.0, 0.3, 30)
    return polish(target, swarm.points, rng)


def polish(target: Restricted, near: Array, rng: np.random.Generator) -> tuple[Proposal, Array]:
    """As `settle`, from points that are almost draws of the target already."""
    near = near[:, np.isfinite(confined(target)(near))]
    if near.shape[1] < _SCOUTS:
        raise Unknown(NOWHERE)
    kept = min(_COUNT, near.shape[1] // 2)
    swarm = _Swarm(target, fit_proposal(near[:, :-kept]), rng)
    swarm.adopt(near[:, -kept:])
    if not swarm.move(1.0, _FORGOTTEN):
        raise Unknown("the model that it leaves is too irregular to sample")
    return swarm.proposal, swarm.points[:, None]


def finds_other_mode(density: Density, draws: Array, proposal: Proposal, rng: np.random.Generator) -> bool:
    """Whether particles from a wide start end up as high as the draws, where the draws' proposal never goes."""
    points = _WIDE * rng.standard_normal((len(draws), _SCOUTS))
    try:
        for _ in range(2):
            swarm = _Swarm(lambda x: (density(x), np.zeros(x.shape[1])), fit_proposal(points), rng, _SCOUTS)
            swarm.scatter()
            swarm.temper(moves=3)
            points = swarm.points
    except Unknown:
        return False
    usual, heights = density(draws), density(points)
    excess = heights - proposal.to_noise(points)[1] - (usual - proposal.to_noise(draws)[1]).max()
    return bool(((heights > np.quantile(usual, 0.1)) & (excess > 8)).mean() > 0.05)


class _Swarm:
    def __init__(self, target: Restricted, proposal: Proposal, rng: np.random.Generator, count: int = _COUNT) -> None:
        self.target, self.density, self.proposal, self.rng = target, confined(target), proposal, rng
        self.count, self.stride = count, 1.0

    def adopt(self, points: Array) -> None:
        self.noise, heights = self.proposal.to_noise(points)
        self.points, self.ratios = points.copy(), self.density(points) - heights

    def scatter(self) -> float:
        """Draws from the proposal, and returns how much the region had to be widened to hold enough of them."""
        for widening in (1, 2, 4, 8):
            self.noise = widening * self.rng.standard_normal((self.proposal.size, self.count))
            self.points, own = self.proposal.from_noise(self.noise)
            heights, distances = self.target(self.points)
            if (possible := np.isfinite(heights + distances)).any():
                near = distances[possible]
                slack = float(np.quantile(near, _KEPT, method="lower"))
                # Where the distance is flat, as for a count, only the points beyond the plateau make progress.
                slack = float(near[near < slack].max(initial=near.min())) if (near == slack).mean() > _KEPT else slack
                self.density = confined(self.target, slack)
                self.ratios = np.where(possible & (distances <= slack), heights - own, -np.inf)
                return slack
        raise Unknown(NOWHERE)

    def temper(self, moves: int = 10) -> int:
        """Returns the number of stages that it took."""
        power = 0.0
        for stage in range(1, _MOST_STAGES):
            step, alive = 1 - power, np.isfinite(self.ratios).sum()
            while (weights := np.exp(step * (self.ratios - self.ratios.max()))).sum() ** 2 < 0.3 * alive * (
                weights @ weights
            ):
                step *= 0.7
            # In order, so that copies stay together and their likeness shows as autocorrelation.
            marks = (np.arange(self.count) + self.rng.random()) / self.count
            running = np.cumsum(weights)
            chosen = np.searchsorted(running / running[-1], marks)
            self.noise, self.points, self.ratios = self.noise[:, chosen], self.points[:, chosen], self.ratios[chosen]
            power += step
            self.move(power, 0.6, moves)
            if power > 1 - 1e-12:
                return stage
        return _MOST_STAGES

    def move(self, power: float, likeness: float, most: int = _MOST_MOVES) -> bool:
        """Metropolis steps, until the correlation with the start is down to `likeness`. False if it never is."""
        origin = self.noise - self.noise.mean(axis=1, keepdims=True)
        origin = origin.clip(-3, 3)
        spread = (origin**2).sum() + 1e-300
        for _ in range(most):
            fresh = self.rng.standard_normal(self.noise.shape)
            noise = math.sqrt(1 - self.stride**2) * self.noise + self.stride * fresh
            points, heights = self.proposal.from_noise(noise)
            ratios = self.density(points) - heights
            taken = power * (ratios - self.ratios) > -self.rng.standard_exponential(ratios.size)
            for own, new in ((self.noise, noise), (self.points, points), (self.ratios, ratios)):
                np.copyto(own, new, where=taken)
            self.stride = min(1.0, self.stride * math.exp(2 * (taken.mean() - 0.3)))
            if taken.any() and (origin * self.noise.clip(-3, 3)).sum() < likeness * spread:
                return True
        return False
