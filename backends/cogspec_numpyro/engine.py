"""Runs chains on threads, all through one compiled executable."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from typing import Any

import jax
import numpy as np

from cogspec import plugin
from cogspec.plugin import Array, Chain, Metric, Program, Request, Setup, StepSize, Trace, Tuning
from cogspec_numpyro.executables import compiled
from cogspec_numpyro.vocabulary import VOCABULARY, load

_KEY_WORDS = 2


class NumPyroEngine:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._printed = printed = plugin.print_function([program.log_density], VOCABULARY)
        self._tunable = [name for name in printed.variables if name not in program.slices]
        self._identity = repr(
            (printed.source, [program.slices.get(name) for name in printed.variables], program.free_size)
        )
        arrays = [array.astype(np.int32) if array.dtype.kind == "i" else array for array in printed.arrays]
        self._constants = jax.device_put((printed.numbers, arrays))
        self._batch = max(8, min(plugin.MOST_TRANSITIONS, 200_000 // program.size))
        self._threads = ThreadPoolExecutor(os.cpu_count())
        self._transitions: Callable[..., Any] | None = None

    def _data(self, tuning: Tuning) -> Any:
        return jax.device_put([tuning[name] for name in self._tunable]), *self._constants

    def _value_and_gradient(self, data: Any, position: Any) -> tuple[Any, Any]:
        tuning, slices = dict(zip(self._tunable, data[0], strict=True)), self._program.slices

        def value(point: Any) -> Any:
            inputs = [point[slices[name]] if name in slices else tuning[name] for name in self._printed.variables]
            return load(self._printed)(inputs, *data[1:])[0]

        return jax.value_and_grad(value)(position)

    @cached_property
    def _density(self) -> Callable[..., Any]:
        def joined(data: Any, position: Any) -> Any:
            value, gradient = self._value_and_gradient(data, position)
            return jax.numpy.append(gradient[: self._program.free_size], value)

        return compiled(
            joined, "density" + self._identity, self._data(self._program.tuning), np.zeros(self._program.size)
        )

    def density(self, tuning: Tuning) -> plugin.Density:
        function = partial(self._density, self._data(tuning))

        def density(position: Array) -> tuple[float, Array]:
            result = np.asarray(function(position))
            return float(result[-1]), result[:-1]

        return density

    def start(self, positions: Array, setup: Setup) -> plugin.Chains:
        kernel = _Kernel(self, self._data(setup.tuning))
        return plugin.WindowedChains(kernel, positions, self._program.free_size, setup)

    def transitions(self, *arguments: Any) -> Callable[..., Any]:
        def run(data: Any, position: Any, metric: Any, *rest: Any) -> Any:
            from cogspec_numpyro.transitions import run_transitions  # NumPyro's import is saved by the cache

            return run_transitions(partial(self._value_and_gradient, data), position, Metric(*metric), *rest)

        self._transitions = self._transitions or compiled(run, "transitions" + self._identity, *arguments)
        return self._transitions


class _Kernel:
    def __init__(self, engine: NumPyroEngine, data: Any) -> None:
        self._engine, self._data = engine, data

    def _arguments(self, chain: Chain, count: int, request: Request) -> tuple[Any, ...]:
        size, room = chain.position.size, self._engine._batch
        # One stream, read a row at a time, so that the draws do not depend on how they are batched.
        random = np.zeros((room, size + _KEY_WORDS))
        random[:count] = chain.rng.standard_normal((count, size + _KEY_WORDS))
        keys = (random[:, size:].copy().view(np.uint64) >> np.uint64(8)).astype(np.uint32)
        settings = np.array([count, request.depth, request.target_accept or 0.0])
        return self._data, chain.position, tuple(chain.metric), np.array(chain.step), random[:, :size], keys, settings

    def _advance(self, chain: Chain, request: Request) -> Array:
        pieces, room = [], self._engine._batch
        for done in range(0, request.count, room):
            count = min(room, request.count - done)
            arguments = self._arguments(chain, count, request)
            rows, step = map(np.asarray, self._engine.transitions(*arguments)(*arguments))
            chain.position, chain.step = rows[count - 1, : chain.position.size], StepSize(*step)
            pieces.append(rows[:count])
        return np.concatenate(pieces)

    def advance(self, chains: list[Chain], request: Request) -> tuple[Trace, Array]:
        self._engine.transitions(*self._arguments(chains[0], 0, request))
        rows = np.stack(list(self._engine._threads.map(partial(self._advance, request=request), chains)))
        size = chains[0].position.size
        trace = Trace(rows[..., :size].copy(), rows[..., -3].copy(), rows[..., -2] > 0, rows[..., -1].astype(int))
        return trace, rows[..., size:-3]
