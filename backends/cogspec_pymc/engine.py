"""Samples with nutpie. Each chain has its own sampler, because one sampler cannot be given several starts."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import nutpie
import pyarrow

from cogspec.plugin import Array, Chains, Density, Program, Setup, Trace, Tuning
from cogspec_pymc.model import build_model

_MOST_LOW_RANK = 100
"""nutpie's low-rank adaptation pays for itself only in small models."""


class PyMCEngine:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._compiled = nutpie.compile_pymc_model(build_model(program, program.tuning, with_values=False))
        self._shared = {variable.name: variable for variable in self._compiled.shared_var_keys}

    def density(self, tuning: Tuning) -> Density:
        slices, free = self._program.slices, self._program.free_size
        held = [(self._shared[name], slices[name]) for name in self._program.held if name in self._shared]
        tuned = [(self._shared[name], value) for name, value in tuning.items() if name in self._shared]

        def density(position: Array) -> tuple[float, Array]:
            for variable, value in (*tuned, *((variable, position[place]) for variable, place in held)):
                variable.container.storage[0] = np.ascontiguousarray(value)
            value, gradient = self._compiled.logp_func(position[:free])
            return float(value), gradient

        return density

    def start(self, positions: Array, setup: Setup) -> Chains:
        tuning = {name: value for name, value in setup.tuning.items() if name in self._shared}
        return _Chains(self._compiled.with_data(**tuning), self._program, positions, setup)


class _Chains:
    """nutpie cannot resume a finished run, so every extension warms up again from the last draws."""

    def __init__(self, compiled: Any, program: Program, positions: Array, setup: Setup) -> None:
        self._compiled, self._program, self._positions, self._setup = compiled, program, positions, setup
        self._rng = np.random.default_rng(setup.seed)

    def extend(self, draws: int) -> Iterator[Trace]:
        samplers = [self._launch(position, draws) for position in self._positions]
        results = []
        try:
            for sampler in samplers:
                results.append(sampler.wait())
        except KeyboardInterrupt:
            results += [sampler.abort() for sampler in samplers[len(results) :]]
            if len(trace := self._trace(results)):
                yield trace
            raise
        trace = self._trace(results)
        self._positions = trace.positions[:, -1]
        yield trace

    def _launch(self, position: Array, draws: int) -> Any:
        def start(seed: int) -> Array:
            # nutpie refuses a start at which a gradient is exactly 0, as at an optimum, and then asks for another.
            return position + 1e-6 * np.random.default_rng(seed).standard_normal(position.size)

        is_low_rank = self._setup.is_retry and 1 < position.size <= _MOST_LOW_RANK
        return nutpie.sample(
            replace(self._compiled, initial_point_func=start),
            draws=draws,
            tune=self._setup.warmup,
            chains=1,
            cores=1,
            seed=int(self._rng.integers(2**31)),
            target_accept=self._setup.target_accept,
            adaptation="low_rank" if is_low_rank else "diag",
            progress_bar=False,
            return_raw_trace=True,
            blocking=False,
        )

    def _trace(self, results: list[Any]) -> Trace:
        batches = [[pyarrow.record_batch(side[0]) for side in result.get_arrow_trace()] for result in results]
        kept = slice(self._setup.warmup, min(stats.num_rows for _, stats in batches))

        def column(table: Any, name: str) -> Array:
            return table[name].to_numpy(zero_copy_only=False)[kept]

        def site(table: Any, name: str, size: int) -> Array:
            return table[name].flatten().to_numpy().reshape(-1, size)[kept]

        positions = [np.hstack([site(draws, *free) for free in self._program.free.items()]) for draws, _ in batches]
        figures = (np.stack([column(stats, name) for _, stats in batches]) for name in ("logp", "diverging", "n_steps"))
        return Trace(np.stack(positions), *figures)
