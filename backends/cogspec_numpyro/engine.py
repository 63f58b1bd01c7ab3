"""Runs chains on threads, all through one compiled executable."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from typing import Any

import numpy as np

from cogspec import plugin
from cogspec.plugin import Array, Chain, Program, Request, Setup, StepSize, Trace, Tuning
from cogspec_numpyro.executables import open_device
from cogspec_numpyro.words import VOCABULARY

_BUFFER_NUMBERS = 200_000
_FIGURES = 3 + len(StepSize._fields)


class NumPyroEngine:
    def __init__(self, program: Program, device: str) -> None:
        self._program, self._kind, self._device = program, device, open_device(device)
        self._printed = printed = plugin.print_function([program.log_density], VOCABULARY)
        self._tunable = [name for name in printed.variables if name not in program.slices]
        arrays = [array.astype(np.int32) if array.dtype.kind == "i" else array for array in printed.arrays]
        self._constants = [printed.numbers, *arrays]
        self._placed = list(map(self._device.put, self._constants))
        self._room = room = max(8, min(plugin.MOST_TRANSITIONS, _BUFFER_NUMBERS // program.size))
        if not program.held:
            chain = Chain.at(np.zeros(program.size), program.free_size, np.random.default_rng(0))
            example = _arguments(chain, Request(0, 0, None), room)
            self._transitions = self._function("transitions", example, (room, 2 * program.size + _FIGURES))

    def _function(self, name: str, leading: list[Array], shape: tuple[int, ...]) -> Callable[[Sequence[Any]], Array]:
        program, printed = self._program, self._printed
        example = [*leading, *(program.tuning[name] for name in self._tunable), *self._constants]

        def compile_it() -> bytes:
            from cogspec_numpyro.tracing import compile_function

            return compile_function(name, program, printed, example, self._kind)

        places, layouts = list(map(program.slices.get, printed.variables)), [(a.shape, a.dtype) for a in example]
        return self._device.function(repr((name, printed.source, places, layouts, shape)), compile_it, shape)

    def _bound(self, function: Callable[[Sequence[Any]], Array], tuning: Tuning) -> Callable[..., Array]:
        put = self._device.put
        data = [*(put(tuning[name]) for name in self._tunable), *self._placed]
        return lambda *leading: function([*map(put, leading), *data])

    @cached_property
    def _density(self) -> Callable[[Sequence[Any]], Array]:
        return self._function("gradient_then_value", [np.zeros(self._program.size)], (self._program.free_size + 1,))

    def density(self, tuning: Tuning) -> plugin.Density:
        function = self._bound(self._density, tuning)

        def density(position: Array) -> tuple[float, Array]:
            result = function(position)
            return float(result[-1]), result[:-1]

        return density

    def start(self, positions: Array, setup: Setup) -> plugin.Chains:
        kernel = _Kernel(self._bound(self._transitions, setup.tuning), self._room)
        return plugin.WindowedChains(kernel, positions, self._program.free_size, setup)


def _arguments(chain: Chain, request: Request, room: int) -> list[Array]:
    # One stream, read a row at a time, so that the draws do not depend on how they are batched.
    noise = np.zeros((room, chain.position.size + 1))
    chain.rng.standard_normal(out=noise[: request.count])
    settings = np.array([request.count, request.depth, request.target_accept or 0.0])
    return [chain.position, *chain.metric, np.array(chain.step), noise, settings]


class _Kernel:
    def __init__(self, transitions: Callable[..., Array], room: int) -> None:
        self._transitions, self._room = transitions, room
        self._threads = ThreadPoolExecutor(os.cpu_count())

    def _advance(self, chain: Chain, request: Request) -> Array:
        pieces = []
        for done in range(0, request.count, self._room):
            part = Request(min(self._room, request.count - done), request.depth, request.target_accept)
            pieces.append(self._transitions(*_arguments(chain, part, self._room))[: part.count])
            last = pieces[-1][-1]
            chain.position, chain.step = last[: chain.position.size], StepSize(*last[3 - _FIGURES :])
        return np.concatenate(pieces)

    def advance(self, chains: list[Chain], request: Request) -> tuple[Trace, Array]:
        rows = np.stack(list(self._threads.map(partial(self._advance, request=request), chains)))
        positions, forces, figures = np.split(rows, np.array([1, 2]) * chains[0].position.size, axis=-1)
        return Trace(
            positions.copy(), figures[..., 0].copy(), figures[..., 1] == 0, figures[..., 2].astype(int)
        ), forces
