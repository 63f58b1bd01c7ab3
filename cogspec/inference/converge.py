"""Samples, retunes and continues until the chains have converged or the budget ends."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from cogspec.inference import starts
from cogspec.inference.assessment import FAR_APART, FEWEST_TO_JUDGE, MOST_DIVERGENT, Assessment, Assessor
from cogspec.inference.backend import Backend, Chains, Engine, Setup, Trace
from cogspec.inference.diagnostics import LEAST_ESS, MOST_RHAT
from cogspec.inference.metropolis import MixedKernel
from cogspec.inference.modes import optimised
from cogspec.inference.windows import WindowedChains
from cogspec.ir.core import work_of
from cogspec.ir.primitives import Array
from cogspec.passes.compiler import Compiled
from cogspec.passes.program import Tuning

FIRST_DRAWS = 1000
MOST_DRAWS = 64_000
MOST_STORED = 100_000_000
"""Sampled numbers over all chains."""
MOST_SECONDS = 1800

_MOST_SD_ERROR, _MOST_FOR_PRECISION = 0.04, 16_000
_CHEAP_WORK, _NOTICEABLE_WORK, _COSTLY_WORK = 1000, 15_000, 100_000
"""Array elements in one evaluation of the density."""
_WARMUP = 300
_PILOT_WARMUP, _PILOT_DRAWS, _PILOT_DEPTH = 120, 60, 6
_FAR_BELOW = 20
"""In log density."""
_LADDER = (0.8, 0.9, 0.97, 0.995)
_MOST_RESTARTS = 3

_thread_pools = cache(ThreadpoolController)

type Progress = Callable[[str], None]


@dataclass(frozen=True)
class Settings:
    """None leaves the choice to the run."""

    chains: int = 4
    seed: int = 0
    draws: int | None = None
    warmup: int | None = None
    target_accept: float | None = None
    device: str = "cpu"


@dataclass(frozen=True, eq=False)
class Run:
    trace: Trace
    log_density: Array
    """The model's own, without Jacobians."""
    setup: Setup
    assessment: Assessment
    interrupted: bool
    notes: list[str]
    compile_seconds: float


def converge(compiled: Compiled, backend: Backend, settings: Settings, progress: Progress) -> Run:
    # Chains have the cores, and BLAS's threads would only spin against them on matrices this small.
    with _thread_pools().limit(limits=1, user_api="blas"):
        return _Controller(compiled, backend, settings, progress).run()


class _Controller:
    def __init__(self, compiled: Compiled, backend: Backend, settings: Settings, progress: Progress) -> None:
        self.compiled, self.program, self.settings, self.progress = compiled, compiled.program, settings, progress
        self.work = work_of([self.program.log_density])
        self.rng, self.assessor = np.random.default_rng(settings.seed), Assessor(compiled, self.work < _CHEAP_WORK)
        self.positions = self.finite(starts.jittered(compiled, settings.chains, self.rng), self.program.tuning)
        self.began = time.monotonic()
        progress("compiling")
        self.engine: Engine | None = backend.compile(self.program, settings.device) if self.program.free else None
        self.compile_seconds = time.monotonic() - self.began
        # While a gradient is cheap, caution and spare draws cost less than compiling does.
        is_noticeable, is_costly = self.work > _NOTICEABLE_WORK, self.work > _COSTLY_WORK
        is_delicate = bool(compiled.tightened or (compiled.centrings and not is_costly))
        self.first_draws = settings.draws or FIRST_DRAWS // (1 + is_noticeable)
        warmup = settings.warmup or _WARMUP // (1 + is_noticeable)
        self.setup = Setup(0, warmup, settings.target_accept or _LADDER[is_delicate], self.program.tuning)
        self.pieces: list[Trace] = []
        self.notes: list[str] = []
        self.restarts = 0

    def run(self) -> Run:
        interrupted = False
        try:
            found = self.sample()
        except KeyboardInterrupt:
            if not self.pieces:
                raise
            interrupted, found = True, self.assessor.assess(self.trace, self.setup.tuning)
        height = self.assessor.log_density(self.trace, self.setup.tuning)
        return Run(self.trace, height, self.setup, found, interrupted, self.notes, self.compile_seconds)

    @property
    def trace(self) -> Trace:
        if len(self.pieces) > 1:
            self.pieces = [Trace.join(self.pieces)]
        return self.pieces[0]

    @property
    def has_time(self) -> bool:
        return time.monotonic() - self.began < MOST_SECONDS

    def finite(self, positions: Array, tuning: Tuning) -> Array:
        return starts.with_finite_density(self.compiled, positions, tuning, self.rng)

    def start(self, setup: Setup) -> Chains:
        self.progress("tuning")
        setup = replace(setup, seed=int(self.rng.integers(2**31)))
        if self.engine and not self.program.held:
            return self.engine.start(self.positions, setup)
        density = self.engine.density(setup.tuning) if self.engine else None
        kernel = MixedKernel(self.compiled, density, setup.tuning, setup.seed + 1)
        return WindowedChains(kernel, self.positions, self.program.free_size, setup)

    def extend(self, chains: Chains, total: int) -> None:
        done = sum(map(len, self.pieces))
        for piece in chains.extend(total - done):
            self.pieces.append(piece)
            done += len(piece)
            self.progress(f"sampling: {done:,} of {total:,} draws a chain")

    def sample(self) -> Assessment:
        if self.engine:
            self.pilot()
        room = MOST_STORED // (self.settings.chains * max(1, self.program.size))
        most = self.settings.draws or max(min(MOST_DRAWS, room), FIRST_DRAWS)
        while True:
            chains, total = self.start(self.setup), self.first_draws
            while True:
                self.extend(chains, total)
                found = self.assessor.assess(self.trace, self.setup.tuning)
                if not self.has_time or (found.converged and not self.wants_precision(found)):
                    return found
                if not found.converged and self.retune(found):
                    break
                is_hopeless = found.heights_differ or (not found.poor and found.divergent_share > 2 * MOST_DIVERGENT)
                if total >= most or is_hopeless:
                    return found
                shortfall = max(LEAST_ESS / max(found.ess, 1), (found.sd_error / _MOST_SD_ERROR) ** 2 * found.converged)
                limit = min(most, _MOST_FOR_PRECISION) if found.converged else most
                total = min(limit, 100 * math.ceil(total * np.clip(1.2 * shortfall, 1.5, 3) / 100))

    def wants_precision(self, found: Assessment) -> bool:
        """Reasons to go on after converging, where draws cost little."""
        if len(self.trace) >= _MOST_FOR_PRECISION or self.work > _COSTLY_WORK:
            return False
        # With a heavy tail, the sd of a few thousand draws can be off by a third either way.
        if found.sd_error > _MOST_SD_ERROR:
            return True
        return not found.unidentified and self.assessor.derived_rhat(self.trace, self.setup.tuning) > MOST_RHAT

    def pilot(self) -> None:
        """A short run that finds the bulk of the posterior and the shape of the transforms."""
        depth = _PILOT_DEPTH - (self.work > _COSTLY_WORK)
        while True:
            chains = self.start(replace(self.setup, warmup=_PILOT_WARMUP, target_accept=_LADDER[0], depth=depth))
            trace = self.without_stragglers(Trace.join(list(chains.extend(_PILOT_DRAWS))))
            if not (self.assessor.heights_differ(trace, self.setup.tuning) and self.restart(trace)):
                return self.recentre(trace)

    def without_stragglers(self, trace: Trace) -> Trace:
        """If most chains agree, one that is still far below them takes a leader's draws, in reverse order."""
        heights, spread = trace.log_density.mean(axis=1), np.median(trace.log_density.std(axis=1))
        is_behind = heights < heights.max() - max(_FAR_BELOW, 4 * spread)
        leaders = np.flatnonzero(~is_behind)
        if not 0 < is_behind.sum() < leaders.size or self.assessor.heights_differ(trace.of(leaders), self.setup.tuning):
            return trace
        self.notes[:] = ["A chain was stuck far below the others while tuning, so it was restarted from among them."]
        return Trace.join([trace.of(leaders), trace.of(leaders[: is_behind.sum()], slice(None, None, -1))], axis=0)

    def restart(self, trace: Trace) -> bool:
        if not self.engine or self.restarts == _MOST_RESTARTS:
            return False
        self.progress("searching for the best mode")
        self.restarts += 1
        density, tuning = self.engine.density(self.setup.tuning), self.setup.tuning
        self.positions = optimised(self.compiled, density, tuning, trace.positions[:, -1], self.rng)
        self.notes[:] = ["The chains first settled in different modes, so they were restarted from optimised starts."]
        self.pieces, self.setup = [], replace(self.setup, is_retry=True)
        return True

    def retune(self, found: Assessment) -> bool:
        """Prepares a fresh attempt, if one is more promising than more draws."""
        setup, trace = self.setup, self.trace
        if len(trace) < FEWEST_TO_JUDGE:
            return False
        higher = [accept for accept in _LADDER if accept > setup.target_accept and not self.settings.target_accept]
        warmup = self.settings.warmup or 1000
        if (found.heights_differ or found.rhat > FAR_APART) and self.restart(trace):
            return True
        if found.divergent_share > MOST_DIVERGENT and higher:
            setup = replace(setup, target_accept=higher[0 if found.divergent_share < 0.02 else min(1, len(higher) - 1)])
        elif found.ess > min(LEAST_ESS / 4, trace.log_density.size / 20) or setup.warmup == warmup or not self.engine:
            return False
        self.pieces, self.setup = [], replace(setup, warmup=warmup, is_retry=True)
        self.recentre(trace)
        return True

    def recentre(self, trace: Trace) -> None:
        """Fits the centrings to the draws, and goes on from where the chains are."""
        columns = trace.columns[:, :: 1 + trace.log_density.size // 1000]
        inputs, tuning = self.program.inputs(columns, self.setup.tuning), dict(self.setup.tuning)
        positions = trace.positions[:, -1].copy()
        for centring in self.compiled.centrings:
            tuning |= centring.fit(inputs, columns.shape[1])
            own = positions[:, self.program.slices[centring.site]]
            own[:] = self.rng.uniform(-0.5, 0.5, own.shape)
        self.positions, self.setup = self.finite(positions, tuning), replace(self.setup, tuning=tuning)
