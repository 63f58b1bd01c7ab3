"""Draws from a density that no chain has visited, such as a slice or a far tail of the posterior.

It needs no gradient and no compile step. Particles are drawn from a proposal, tempered towards the density and moved
by Metropolis steps; the proposal is then fitted to them, and the round repeats.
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

FEW_COORDINATES = 15
"""In more, particles from a cold start settle so slowly that a bridge from them understates its error."""
NOWHERE = "no parameter values were found under which it holds and the data are possible"

_COUNT, _SCOUTS = 2000, 400
_SCOUTED_WIDTH = 2.0
_STIRS = 5
_KEPT = 0.15
"""The share of particles nearest to the region that each round keeps, until it is reached."""
_MOST_ROUNDS, _MOST_STAGES, _MOST_MOVES, _MOST_RESTS = 150, 60, 150, 12
_FORGOTTEN = 0.1
"""Particles count as draws once their correlation with where they were resampled is this low."""


class MissedMode(Unknown):
    def __init__(self) -> None:
        super().__init__("the chains missed a mode of the posterior, so the whole fit is in doubt; try another seed")


def confined(target: Restricted, slack: float = 0.0) -> Density:
    def density(points: Array) -> Array:
        heights, distances = target(points)
        return np.where(distances <= slack, heights, -np.inf)

    return density


def settle(target: Restricted, start: Array, rng: np.random.Generator) -> tuple[Proposal, Array]:
    """A proposal for the target, and draws of the target that it was not fitted to, (coordinates, 1, count)."""
    points, stages = start, math.inf
    for _ in range(_MOST_ROUNDS):
        swarm = _Swarm(target, fit_proposal(_widened(points)), rng)
        slack = swarm.scatter()
        before, stages = stages, swarm.temper()
        points = swarm.points
        if slack:
            stages = math.inf
        elif stages == 1 or stages >= before:
            break
    else:
        raise Unknown("it lies too far in a tail to be reached")
    for _ in range(_MOST_RESTS):
        before_rest = swarm.points.copy()
        swarm.move(1.0, 0.2, 20)
        if not _has_drifted(before_rest, swarm.points):
            return polish(target, swarm.points, rng)
        swarm = _Swarm(target, fit_proposal(_widened(points := swarm.points)), rng)
        swarm.adopt(points)
    raise Unknown("the model that it leaves is too irregular to sample")


def _widened(points: Array) -> Array:
    """A proposal that is too narrow gives particles that are too narrow, and each round would make that worse."""
    middle = points.mean(axis=1, keepdims=True)
    return middle + (points - middle) * (1 + min(0.5, 1 / len(points)))


def _has_drifted(before: Array, after: Array) -> bool:
    spread = after.std(axis=1)
    shift, growth = (after.mean(axis=1) - before.mean(axis=1)) / spread, before.std(axis=1) / spread - 1
    return bool(np.mean(shift**2 + 2 * growth**2) > 0.01)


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


def stirred(density: Density, draws: Array, proposal: Proposal, rng: np.random.Generator) -> Array:
    """The draws after a few steps of another kind, which reach ledges that a chain enters seldom and leaves late."""
    swarm = _Swarm(_everywhere(density), proposal, rng)
    swarm.adopt(draws.reshape(len(draws), -1))
    swarm.move(1.0, -math.inf, _STIRS)
    return swarm.points.reshape(draws.shape)


def _everywhere(density: Density) -> Restricted:
    return lambda points: (density(points), np.zeros(points.shape[1]))


def finds_other_mode(density: Density, draws: Array, proposal: Proposal, rng: np.random.Generator) -> bool:
    """Whether particles from a wide start end up as high as the draws, where the draws' proposal never goes."""
    points = _SCOUTED_WIDTH * rng.standard_normal((len(draws), _SCOUTS))
    swarm = _Swarm(_everywhere(density), fit_proposal(points), rng, _SCOUTS)
    try:
        swarm.scatter()
    except Unknown:
        return False
    swarm.temper(moves=2)
    usual, heights = density(draws), density(swarm.points)
    excess = heights - proposal.to_noise(swarm.points)[1] - (usual - proposal.to_noise(draws)[1]).max()
    return bool(((heights > np.quantile(usual, 0.1)) & (excess > 8)).mean() > 0.05)


class _Swarm:
    """Its density at a power is the proposal's times the ratio of the target's to it, raised to that power."""

    def __init__(self, target: Restricted, proposal: Proposal, rng: np.random.Generator, count: int = _COUNT) -> None:
        self.target, self.density, self.proposal, self.rng = target, confined(target), proposal, rng
        self.count, self.stride = count, 1.0

    def adopt(self, points: Array) -> None:
        self.noise, self.bases = self.proposal.to_noise(points)
        self.points, self.ratios = points.copy(), self.density(points) - self.bases

    def scatter(self) -> float:
        """Draws from the proposal, and returns how much the region had to be widened to hold enough of them."""
        for widening in (1, 2, 4, 8):
            self.noise = widening * self.rng.standard_normal((self.proposal.size, self.count))
            self.points, self.bases = self.proposal.from_noise(self.noise)
            heights, distances = self.target(self.points)
            if (possible := np.isfinite(heights + distances)).any():
                near = distances[possible]
                slack = float(np.quantile(near, _KEPT, method="lower"))
                # Where the distance is flat, as for a count, only the points beyond the plateau make progress.
                slack = float(near[near < slack].max(initial=near.min())) if (near == slack).mean() > _KEPT else slack
                self.density = confined(self.target, slack)
                self.ratios = np.where(possible & (distances <= slack), heights - self.bases, -np.inf)
                return slack
        raise Unknown(NOWHERE)

    def temper(self, moves: int = 10) -> int:
        """Returns the number of stages that it took."""
        power = 0.0
        for stage in range(1, _MOST_STAGES):
            step, least = 1 - power, 0.3 * np.isfinite(self.ratios).sum()
            while (weights := np.exp(step * (self.ratios - self.ratios.max()))).sum() ** 2 < least * weights @ weights:
                step *= 0.7
            # In order, so that copies stay together and their likeness shows as autocorrelation.
            marks = (np.arange(self.count) + self.rng.random()) / self.count
            running = np.cumsum(weights)
            chosen = np.searchsorted(running / running[-1], marks)
            self.noise, self.points, self.bases, self.ratios = (own[..., chosen] for own in self._state)
            power += step
            self.move(power, 0.5, moves)
            if power > 1 - 1e-12:
                return stage
        return _MOST_STAGES

    @property
    def _state(self) -> tuple[Array, Array, Array, Array]:
        return self.noise, self.points, self.bases, self.ratios

    def move(self, power: float, likeness: float, most: int = _MOST_MOVES) -> bool:
        """Metropolis steps, until the correlation with the start is down to `likeness`. False if it never is."""
        origin = (self.noise - self.noise.mean(axis=1, keepdims=True)).clip(-3, 3)
        spread = (origin**2).sum() + 1e-300
        for _ in range(most):
            share = self._follow_proposal(power)
            self.stride = min(1.0, self.stride * math.exp(2 * (share - 0.3)))
            if self.proposal.size <= FEW_COORDINATES:
                self._follow_each_other(power)
            if share and (origin * self.noise.clip(-3, 3)).sum() < likeness * spread:
                return True
        return False

    def _follow_proposal(self, power: float) -> float:
        """Preconditioned Crank-Nicolson steps, which do not mind many coordinates."""
        noise = math.sqrt(1 - self.stride**2) * self.noise + self.stride * self.rng.standard_normal(self.noise.shape)
        return self._accept(noise, *self.proposal.from_noise(noise), power, is_symmetric=False)

    def _follow_each_other(self, power: float) -> None:
        """Steps along the difference of two particles, which reach where the proposal's tails do not."""
        size, count = self.points.shape
        first, second = self.points[:, self.rng.integers(count, size=(2, count))].swapaxes(0, 1)
        points = self.points + (first - second) * self.rng.uniform(0.3, 2, count) / math.sqrt(size)
        noise, bases = self.proposal.to_noise(points)
        self._accept(noise, points, bases, power, is_symmetric=True)

    def _accept(self, noise: Array, points: Array, bases: Array, power: float, is_symmetric: bool) -> float:
        ratios = self.density(points) - bases
        gain = power * (ratios - self.ratios) + (bases - self.bases if is_symmetric else 0)
        taken = gain > -self.rng.standard_exponential(ratios.size)
        for own, new in zip(self._state, (noise, points, bases, ratios), strict=True):
            np.copyto(own, new, where=taken)
        return float(taken.mean())
