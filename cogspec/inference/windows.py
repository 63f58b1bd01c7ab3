"""Warms up and continues chains, for any kernel that can make NUTS transitions with a given metric."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cogspec.inference.adaptation import Metric, StepSize, fit_metrics, plain_metric
from cogspec.inference.backend import Setup, Trace
from cogspec.inference.nuts import MOST_DEPTH
from cogspec.ir.primitives import Array

MOST_TRANSITIONS = 128
"""The most that a kernel is asked for at once."""

_REFITS = (0.02, 0.04, 0.07, 0.11, 0.17, 0.25, 0.37, 0.55, 0.8)
"""When the metric is fitted again, as shares of the warm-up."""
_EARLY_DEPTH = 6
_PATIENCE = 0.2


@dataclass(eq=False)
class Chain:
    position: Array
    metric: Metric
    step: StepSize
    rng: np.random.Generator

    @staticmethod
    def at(position: Array, free_size: int, rng: np.random.Generator) -> "Chain":
        return Chain(position, plain_metric(free_size), StepSize.near(-3.0), rng)


@dataclass(frozen=True)
class Request:
    count: int
    depth: int
    target_accept: float | None
    """None keeps the step size fixed."""


class Kernel(Protocol):
    def advance(self, chains: list[Chain], request: Request) -> tuple[Trace, Array]:
        """Moves the chains, and gives the draws with their forces. How a run is split must not change its draws."""


class WindowedChains:
    def __init__(self, kernel: Kernel, positions: Array, free_size: int, setup: Setup) -> None:
        self._kernel, self._batch, self._depth = kernel, 2, setup.depth
        generators = np.random.default_rng(setup.seed).spawn(len(positions))
        self._chains = [Chain.at(position, free_size, rng) for position, rng in zip(positions, generators, strict=True)]
        history = np.zeros((2, len(positions), 0, free_size))
        done = 0
        for end in sorted({max(5, round(share * setup.warmup)) for share in _REFITS}):
            depth = _EARLY_DEPTH if end < max(0.2 * setup.warmup, min(0.4 * setup.warmup, 50)) else MOST_DEPTH
            traces, batches = zip(*self._advance(end - done, depth, setup.target_accept), strict=True)
            # Whole windows, because BLAS rounds differently for batches, whose lengths follow the clock.
            forces, visited = np.concatenate(batches, axis=1), Trace.join(traces).positions[..., :free_size]
            gradients = [chain.metric.gradients(own) for chain, own in zip(self._chains, forces, strict=True)]
            history = np.concatenate([history, [visited, gradients]], axis=2)
            history, done = history[:, :, -min(max(end - done, end * 3 // 5), 400) :], end
            metrics = [chain.metric for chain in self._chains]
            for chain, metric in zip(self._chains, fit_metrics(history[0], history[1], metrics), strict=True):
                chain.metric = metric
                chain.step = StepSize.near(chain.step.average if end > 0.1 * setup.warmup else -2.0)
        for _ in self._advance(setup.warmup - done, MOST_DEPTH, setup.target_accept):
            pass
        for chain in self._chains:
            chain.step = StepSize.near(chain.step.average)

    def extend(self, draws: int) -> Iterator[Trace]:
        return (trace for trace, _ in self._advance(draws, MOST_DEPTH, None))

    def _advance(self, count: int, depth: int, target_accept: float | None) -> Iterator[tuple[Trace, Array]]:
        """In batches that are short enough for Ctrl-C to be heard."""
        while count > 0:
            began, batch = time.monotonic(), min(count, self._batch)
            yield self._kernel.advance(self._chains, Request(batch, min(depth, self._depth), target_accept))
            affordable = int(_PATIENCE * batch / max(time.monotonic() - began, 1e-6))
            self._batch = max(1, min(affordable, 4 * self._batch, MOST_TRANSITIONS))
            count -= batch
