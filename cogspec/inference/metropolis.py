"""Samples programs with held sites: Metropolis updates of those, and NUTS on the rest with the backend's gradient."""

import numpy as np

from cogspec.inference.backend import Density, Trace
from cogspec.inference.nuts import Interpreter, Point, Transition, transition
from cogspec.inference.windows import Chain, Request
from cogspec.ir.evaluate import Evaluator
from cogspec.ir.primitives import Array
from cogspec.passes.compiler import Compiled
from cogspec.passes.program import Tuning
from cogspec.passes.walks import HeldSite, Walk

_MOST_UPDATES = 200
"""For one site, between two NUTS transitions."""


def propose(held: HeldSite, current: Array, elements: Array, rng: np.random.Generator) -> Array:
    """A symmetric proposal for `current`, which is (cells in a joint draw, the given elements, chains)."""
    size, shape = len(current), current.shape[1:]
    if held.move == "real":
        return current + rng.standard_normal(shape) * np.exp(rng.uniform(-6, 1.5, shape))
    if held.move == "whole":
        least, counts = held.start[0, elements, None], held.counts[elements, None]
        reach = np.where(counts < np.inf, np.maximum(counts, 2), 300)
        jump = np.floor(reach ** rng.random(shape)) * rng.choice([-1, 1], shape)
        moved = np.where(counts < np.inf, least + (current - least + jump) % reach, current + jump)
        # The density leaves out the checks that the site's range settles, so it cannot reject these itself.
        return np.where((moved >= held.site.range[0]) & (moved <= held.site.range[1]), moved, current)
    first = rng.integers(size, size=shape)
    second = (first + rng.integers(1, max(size, 2), size=shape)) % size
    if held.move == "transfer":
        cells = np.arange(size)[:, None, None]
        amount = np.floor((current.sum(axis=0) + 1) ** (rng.random(shape) ** 2))
        return current + amount * (cells == first) - amount * (cells == second)
    return reordered(current, first + 1, second + 1, rng.random(shape) < 0.5)


def reordered(current: Array, old: Array, new: Array, swap: Array | np.bool_) -> Array:
    """Ranks, after the item at `old` moves to `new`: it swaps with the one there, or else those between shift."""
    swapped = np.where(current == new, old, current)
    shifted = current + ((current >= new) & (current < old)) - ((current <= new) & (current > old))
    return np.where(current == old, new, np.where(swap, swapped, shifted))


class MixedKernel:
    def __init__(self, compiled: Compiled, density: Density | None, tuning: Tuning, seed: int) -> None:
        self._program, self._density, self._tuning = compiled.program, density, tuning
        self._walks = [(walk, Evaluator([walk.local])) for walk in compiled.walks]
        self._whole = Evaluator([compiled.program.log_density])
        self._rng = np.random.default_rng(seed)

    def advance(self, chains: list[Chain], request: Request) -> tuple[Trace, Array]:
        shape, free = (len(chains), request.count), self._program.free_size
        trace = Trace(
            np.zeros((*shape, self._program.size)), np.zeros(shape), np.zeros(shape, bool), np.zeros(shape, int)
        )
        forces = np.zeros((*shape, free))
        positions = np.stack([chain.position for chain in chains], axis=1)
        inputs = self._program.inputs(positions, self._tuning)
        for draw in range(request.count):
            for walk, evaluator in self._walks:
                self._sweep(walk, evaluator, inputs)
            for index, chain in enumerate(chains if free else ()):
                with np.errstate(all="ignore"):
                    made = self._transition(chain, positions[:, index], request)
                positions[:free, index], forces[index, draw] = made.point.position, made.point.force
                trace.log_density[index, draw], trace.steps[index, draw] = made.point.log_density, made.steps
                trace.diverging[index, draw] = not made.is_sound
            if not free:
                trace.log_density[:, draw] = self._whole(inputs, len(chains))[0]
            trace.positions[:, draw] = positions.T
        for chain, position in zip(chains, positions.T, strict=True):
            chain.position = position
        return trace, forces

    def _transition(self, chain: Chain, position: Array, request: Request) -> Transition:
        free, held = np.split(position, [self._program.free_size])

        def density(point: Array) -> tuple[float, Array]:
            assert self._density
            return self._density(np.concatenate([point, held]))

        value, gradient = density(free)
        start, momentum = Point(free, chain.metric.force(gradient), value), chain.rng.standard_normal(free.size)
        step = np.exp(chain.step.current)
        made = transition(Interpreter(chain.rng), density, chain.metric, step, request.depth, start, momentum)
        if request.target_accept:
            chain.step = chain.step.after(made.acceptances / made.steps, request.target_accept)
        return made

    def _sweep(self, walk: Walk, evaluator: Evaluator, inputs: dict[str, Array]) -> None:
        """Updates the site in place, for all chains at once."""
        held, rng = walk.held, self._rng
        values = inputs[held.site.attrs[0]].reshape(*held.start.shape, -1)
        chains = values.shape[-1]
        (current,) = evaluator(inputs, chains)
        repeats = len(values) if held.move != "real" and held.counts.max() <= 8 else 8
        order = rng.permutation(np.repeat(np.arange(len(walk.members)), repeats))[:_MOST_UPDATES]
        for members in walk.members[order]:
            components = np.flatnonzero(members >= 0)
            elements = members[components]
            old = values[:, elements]
            values[:, elements] = new = propose(held, old, elements, rng)
            (proposed,) = evaluator(inputs, chains)
            # Sitting some updates out keeps two equally likely values from alternating in step for ever.
            accepted = np.minimum(proposed - current, 0) > np.log(rng.random(current.shape) / 0.9)
            values[:, elements] = np.where(accepted[components], new, old)
            current = np.where(accepted, proposed, current)
