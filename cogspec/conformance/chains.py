"""Checks `Engine.start` and its chains, on a density whose every moment is known."""

import math
from dataclasses import replace
from functools import cache, partial

import numpy as np

from cogspec.conformance.outcome import Checks, require, require_close, require_no_compile
from cogspec.inference.diagnostics import ess_of_mean
from cogspec.ir import shapes
from cogspec.ir.core import const, variable
from cogspec.ir.evaluate import evaluate
from cogspec.ir.functions import absolute, square, where
from cogspec.plugin import Array, Backend, Program, Setup, Trace

_SCALES = np.array([0.1, 3.0])
_WALL = 2.0
_MODE = 20.0
_STARTS = np.array([[0.1, 0.5, 0.2, _MODE + 0.3], [-0.1, 1.0, -0.4, -_MODE - 0.2]])
_MOST_ERRORS, _LEAST_ESS = 5.0, 200
_INSTANT = 0.25
"""Processor seconds for twenty transitions. No library compiles a sampler in less."""


def require_moments(what: str, draws: Array, mean: float, sd: float) -> None:
    """`draws` is (chains, draws). Monte Carlo error sets the tolerance, and a stuck chain may not widen it."""
    powers = np.stack([draws, (draws - mean) ** 2])
    ess = ess_of_mean(powers)
    require(ess.min() > _LEAST_ESS, f"{what} has only {ess.min():.0f} effective draws of {draws.size}")
    for name, own, count, expected in zip(("mean", "variance"), powers, ess, (mean, sd**2), strict=True):
        require_close(f"the {name} of {what}", own.mean(), expected, 0, _MOST_ERRORS * own.std() / math.sqrt(count))


def _program() -> Program:
    """Two normals around a tunable centre, one that is undefined beyond a wall, and one with two distant modes."""
    normal, walled, modal = variable("normal", (2,)), variable("walled", (1,)), variable("modal", (1,))
    terms = {
        "normal": -0.5 * square((normal - variable("centre", (2,))) / const(_SCALES)),
        "walled": where(walled < _WALL, -0.5 * square(walled), math.nan),
        "modal": -0.5 * square(absolute(modal) - _MODE),
    }
    factors = {name: shapes.total(term) for name, term in terms.items()}
    total = shapes.total(shapes.stack(list(factors.values())))
    return Program({"normal": 2, "walled": 1, "modal": 1}, {}, {"centre": np.zeros(2)}, factors, total, {})


class _Runs:
    def __init__(self, backend: Backend) -> None:
        self.program = _program()
        self.engine = backend.compile(self.program)
        self.setup = Setup(seed=1, warmup=300, target_accept=0.8, tuning={"centre": np.array([0.5, -4.0])})
        chains = self.engine.start(_STARTS.copy(), self.setup)
        self.parts = [Trace.join(list(chains.extend(count))) for count in (1501, 999)]
        self.trace = Trace.join(self.parts)

    def short(self, starts: Array = _STARTS, **changed: object) -> Array:
        setup = replace(self.setup, **{"warmup": 50} | changed)  # type: ignore[arg-type]
        return Trace.join(list(self.engine.start(starts.copy(), setup).extend(10))).positions

    def shapes(self) -> None:
        for part, count in zip(self.parts, (1501, 999), strict=True):
            found = [array.shape for array in (part.positions, part.log_density, part.diverging, part.steps)]
            require(found == [(2, count, 4), *[(2, count)] * 3], f"{count} draws of 2 chains have the shapes {found}")
        require(self.trace.diverging.dtype == bool, "diverging must be boolean")
        require(self.trace.steps.mean() >= 1, "steps must count the gradients of each transition")

    def log_density(self) -> None:
        inputs = self.program.inputs(self.trace.columns, self.setup.tuning)
        expected = evaluate(self.program.log_density, inputs, self.trace.log_density.size)
        require_close("the log density of a draw", self.trace.log_density.ravel(), expected, absolute=1e-9)

    def moments(self) -> None:
        for index, (mean, sd) in enumerate(zip(self.setup.tuning["centre"], _SCALES, strict=True)):
            require_moments(f"normal[{index}]", self.trace.positions[..., index], mean, sd)

    def wall(self) -> None:
        draws = self.trace.positions[..., 2]
        require(draws.max() < _WALL, "a chain went where the density is NaN")
        require(self.trace.diverging.any(), "no transition into the wall was reported as diverging")
        hazard = math.exp(-(_WALL**2) / 2) / math.sqrt(math.pi / 2) / math.erfc(-_WALL / math.sqrt(2))
        require_moments("a truncated normal", draws, -hazard, math.sqrt(1 - _WALL * hazard - hazard**2))

    def starts(self) -> None:
        for starts in (_STARTS, _STARTS[[1, 1, 0]]):
            sides = np.sign(self.short(starts)[:, -1, 3])
            require(np.array_equal(sides, np.sign(starts[:, 3])), "a chain is not in the mode of its own start")

    def seeds(self) -> None:
        twins = _STARTS[[0, 0]]
        first = self.short(twins)
        require(np.array_equal(first, self.short(twins)), "the same seed gave other draws")
        require(not np.array_equal(first, self.short(twins, seed=2)), "another seed gave the same draws")
        require(not np.array_equal(*first), "two chains from one start gave the same draws")

    def extension(self) -> None:
        earlier, later = (part.positions[:, 100:110] for part in self.parts)
        require(not np.array_equal(earlier, later), "a second extend repeated the draws of the first")

    def retuning(self) -> None:
        require_no_compile(lambda new: self.short(_STARTS[:1], warmup=10, tuning={"centre": np.full(2, new)}), _INSTANT)


def checks(backend: Backend) -> Checks:
    runs = cache(partial(_Runs, backend))
    yield "the shapes of a trace", lambda: runs().shapes()
    if not runs.cache_info().currsize:
        return
    yield "log densities in a trace", runs().log_density
    yield "tuned means and variances", runs().moments
    yield "NaN as zero density", runs().wall
    yield "a start for each chain", runs().starts
    yield "seeds", runs().seeds
    yield "extending", runs().extension
    yield "tuning without a compile", runs().retuning
