"""Samples with nutpie. Each chain has its own sampler, because one sampler cannot be given several starts."""

from collections.abc import Callable, Iterator
from ctypes import POINTER, c_double
from functools import partial
from typing import Any

import numpy as np
import pyarrow

from cogspec.plugin import Array, Chains, Density, Program, Setup, Trace, Tuning
from cogspec_pymc.callbacks import copy_callback, density_callback

_MOST_LOW_RANK = 100
"""nutpie's low-rank adaptation pays for itself only in small models."""


class PyMCEngine:
    def __init__(self, program: Program) -> None:
        self._program, self._density, self._copy = program, density_callback(program), copy_callback()

    def _tuned(self, tuning: Tuning) -> Array:
        return np.concatenate([np.zeros(0), *(tuning[name] for name in self._program.tuning)])

    def density(self, tuning: Tuning) -> Density:
        free, tuned = self._program.free_size, self._tuned(tuning)

        def density(position: Array) -> tuple[float, Array]:
            given, found = np.concatenate([position, tuned]), np.full(free + 1, np.nan)
            parts = given, found, found[free:], given[free:]
            self._density.ctypes(free, *(part.ctypes.data_as(POINTER(c_double)) for part in parts))
            return float(found[free]), found[:free]

        return density

    def start(self, positions: Array, setup: Setup) -> Chains:
        from nutpie.compile_pymc import CompiledPyMCModel

        size = self._program.size
        model = partial(
            CompiledPyMCModel,
            compiled_logp_func=self._density,
            compiled_expand_func=self._copy,
            user_data=self._tuned(setup.tuning),
            _n_dim=size,
            n_expanded=size,
            shape_info=(["position"], [slice(size)], [(size,)]),
            _shapes={"position": (size,)},
            **dict.fromkeys(("dims", "_coords", "shared_data", "shared_var_keys", "logp_func", "expand_func")),
        )
        return _Chains(model, positions, setup)


class _Chains:
    """nutpie cannot resume a finished run, so every extension warms up again from the last draws."""

    def __init__(self, model: Callable[..., Any], positions: Array, setup: Setup) -> None:
        self._model, self._positions, self._setup = model, positions, setup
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
        import nutpie

        def start(seed: int) -> Array:
            # nutpie refuses a start at which a gradient is exactly 0, as at an optimum, and then asks for another.
            return position + 1e-6 * np.random.default_rng(seed).standard_normal(position.size)

        is_low_rank = self._setup.is_retry and 1 < position.size <= _MOST_LOW_RANK
        return nutpie.sample(
            self._model(initial_point_func=start),
            draws=draws,
            tune=self._setup.warmup,
            maxdepth=self._setup.depth,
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

        size = self._positions.shape[1]
        positions = [draws["position"].flatten().to_numpy().reshape(-1, size)[kept] for draws, _ in batches]
        figures = (np.stack([column(stats, name) for _, stats in batches]) for name in ("logp", "diverging", "n_steps"))
        return Trace(np.stack(positions), *figures)
