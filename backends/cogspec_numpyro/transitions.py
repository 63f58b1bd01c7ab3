"""The core's NUTS in JAX, as one function that makes a batch of transitions and so is compiled once."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
from jax import lax
from jax import numpy as jnp

from cogspec.plugin import Metric, Point, StepSize, transition


class _Tracer:
    """A `Machine`. A shelf is one matrix, because XLA's compile time goes by the number of arrays."""

    xp: Any = jnp
    loop = staticmethod(lax.while_loop)

    def __init__(self, seed: Any) -> None:
        self._seed = seed

    def choose(self, condition: Any, if_true: Any, if_false: Any) -> Any:
        return jax.tree.map(partial(lax.select, condition), if_true, if_false)

    def shelf(self, count: int, like: Any) -> Any:
        return lax.broadcast(_packed(like), (count,))

    def put(self, shelf: Any, place: Any, value: Any) -> Any:
        return lax.dynamic_update_index_in_dim(shelf, _packed(value), place, 0, allow_negative_indices=False)

    def get(self, shelf: Any, place: Any, like: Any) -> Any:
        leaves, structure = jax.tree.flatten(like)
        pieces = lax.split(_row(shelf, place), list(map(np.size, leaves)))
        return structure.unflatten(map(lax.reshape, pieces, map(np.shape, leaves)))

    def uniform(self, label: Any) -> Any:
        """SplitMix64, which compiles in a fraction of the time that JAX's own generators take."""
        word = self._seed + label.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            word = (word ^ word >> shift) * np.uint64(factor)
        return (word >> 11).astype(float) * 2.0**-53


def _packed(value: Any) -> Any:
    return lax.concatenate([jnp.asarray(leaf, float).reshape(-1) for leaf in jax.tree.leaves(value)], 0)


def _row(matrix: Any, place: Any) -> Any:
    return lax.dynamic_index_in_dim(matrix, place, keepdims=False, allow_negative_indices=False)


def run_transitions(
    density: Callable[[Any], tuple[Any, Any]], position: Any, metric: Metric, step: Any, noise: Any, request: Any
) -> Any:
    """A row of (position, force, log density, soundness, steps, step size) for each transition.

    A row of `noise` is a momentum, and then a number whose bits seed the transition's other choices.
    """
    count, depth, target_accept = request[0].astype(int), request[1].astype(int), request[2]

    def advance(index: Any, carried: Any) -> Any:
        # Index -1 is one step of length 0 from a huge energy. It finds the first gradient, so that the
        # density is traced and compiled once and not twice.
        point, step, rows = carried
        is_real, place = index >= 0, jnp.maximum(index, 0)
        random = _row(noise, place)
        machine = _Tracer(lax.bitcast_convert_type(random[-1], np.uint64))
        length, most_depth = jnp.where(is_real, jnp.exp(step[0]), 0.0), jnp.where(is_real, depth, 1)
        made = transition(machine, density, metric, length, most_depth, point, random[:-1])
        adapted = StepSize(*step).after(made.acceptances / made.steps, target_accept)
        step = jnp.where(is_real & (target_accept > 0), _packed(adapted), step)
        return made.point, step, machine.put(rows, place, (made.point, made.is_sound, made.steps, step))

    rows = jnp.zeros((len(noise), 2 * position.size + 3 + step.size))
    return lax.fori_loop(-1, count, advance, (Point(position, jnp.zeros_like(position), -1e300), step, rows))[-1]
