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
from cogspec_numpyro.executables import compiled, find_device
from cogspec_numpyro.vocabulary import VOCABULARY, load

_KEY_WORDS = 2
_BUFFER_NUMBERS = 200_000


class NumPyroEngine:
    def __init__(self, program: Program, device: str) -> None:
        self._program, self._device = program, find_device(device)
        self._printed = printed = plugin.print_function([program.log_density], VOCABULARY)
        self._tunable = [name for name in printed.variables if name not in program.slices]
        places = [program.slices.get(name) for name in printed.variables]
        self._identity = repr((printed.source, places, program.free_size))
        arrays = [array.astype(np.int32) if array.dtype.kind == "i" else array for array in printed.arrays]
        self._constants = jax.device_put((printed.numbers, arrays), self._device)
        self._room = max(8, min(plugin.MOST_TRANSITIONS, _BUFFER_NUMBERS // program.size))
        self._transitions = None if program.held else self._compile_transitions()

    def _data(self, tuning: Tuning) -> Any:
        return jax.device_put([tuning[name] for name in self._tunable], self._device), *self._constants

    def _value_and_gradient(self, data: Any, position: Any) -> tuple[Any, Any]:
        tuning, slices = dict(zip(self._tunable, data[0], strict=True)), self._program.slices

        def value(point: Any) -> Any:
            inputs = [point[slices[name]] if name in slices else tuning[name] for name in self._printed.variables]
            return load(self._printed)(inputs, *data[1:])[0]

        return jax.value_and_grad(value)(position)

    def _compile(self, function: Callable[..., Any], *example: Any) -> Callable[..., Any]:
        data = self._data(self._program.tuning)
        return compiled(function, function.__name__ + self._identity, self._device, data, *example)

    def _compile_transitions(self) -> Callable[..., Any]:
        def transitions(data: Any, position: Any, metric: Any, *rest: Any) -> Any:
            from cogspec_numpyro.transitions import run_transitions  # a cached executable saves NumPyro's import

            return run_transitions(partial(self._value_and_gradient, data), position, Metric(*metric), *rest)

        chain = Chain.at(np.zeros(self._program.size), self._program.free_size, np.random.default_rng(0))
        return self._compile(transitions, *_arguments(chain, Request(0, 0, None), self._room))

    @cached_property
    def _density(self) -> Callable[..., Any]:
        def gradient_then_value(data: Any, position: Any) -> Any:
            value, gradient = self._value_and_gradient(data, position)
            return jax.numpy.append(gradient[: self._program.free_size], value)

        return self._compile(gradient_then_value, np.zeros(self._program.size))

    def density(self, tuning: Tuning) -> plugin.Density:
        function = partial(self._density, self._data(tuning))

        def density(position: Array) -> tuple[float, Array]:
            result = np.asarray(function(position))
            return float(result[-1]), result[:-1]

        return density

    def start(self, positions: Array, setup: Setup) -> plugin.Chains:
        assert self._transitions
        kernel = _Kernel(partial(self._transitions, self._data(setup.tuning)), self._room)
        return plugin.WindowedChains(kernel, positions, self._program.free_size, setup)


def _arguments(chain: Chain, request: Request, room: int) -> tuple[Any, ...]:
    size = chain.position.size
    # One stream, read a row at a time, so that the draws do not depend on how they are batched.
    random = np.zeros((room, size + _KEY_WORDS))
    random[: request.count] = chain.rng.standard_normal((request.count, size + _KEY_WORDS))
    keys = (random[:, size:].copy().view(np.uint64) >> np.uint64(8)).astype(np.uint32)
    settings = np.array([request.count, request.depth, request.target_accept or 0.0])
    return chain.position, tuple(chain.metric), np.array(chain.step), random[:, :size], keys, settings


class _Kernel:
    def __init__(self, transitions: Callable[..., Any], room: int) -> None:
        self._transitions, self._room = transitions, room
        self._threads = ThreadPoolExecutor(os.cpu_count())

    def _advance(self, chain: Chain, request: Request) -> Array:
        pieces = []
        for done in range(0, request.count, self._room):
            part = Request(min(self._room, request.count - done), request.depth, request.target_accept)
            rows, step = map(np.asarray, self._transitions(*_arguments(chain, part, self._room)))
            chain.position, chain.step = rows[part.count - 1, : chain.position.size], StepSize(*step)
            pieces.append(rows[: part.count])
        return np.concatenate(pieces)

    def advance(self, chains: list[Chain], request: Request) -> tuple[Trace, Array]:
        rows = np.stack(list(self._threads.map(partial(self._advance, request=request), chains)))
        size = chains[0].position.size
        trace = Trace(rows[..., :size].copy(), rows[..., -3].copy(), rows[..., -2] > 0, rows[..., -1].astype(int))
        return trace, rows[..., size:-3]
