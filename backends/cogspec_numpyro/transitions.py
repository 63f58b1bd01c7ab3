"""NumPyro's NUTS, as one function that makes a batch of transitions and so is compiled once."""

from collections.abc import Callable
from typing import Any

import jax
from jax import lax
from jax import numpy as jnp
from numpyro.infer.hmc_util import build_tree

from cogspec.plugin import MOST_DEPTH, Metric, StepSize


def run_transitions(
    density: Callable[[Any], tuple[Any, Any]],
    position: Any,
    metric: Metric,
    step: Any,
    noise: Any,
    keys: Any,
    request: Any,
) -> tuple[Any, Any]:
    """A row of (position, force, log density, diverging, steps) for each transition, and the new step size."""
    count, depth, target_accept = request[0].astype(int), request[1].astype(int), request[2]

    def leapfrog(step_size: Any, _: Any, state: Any) -> Any:
        point, momentum, value, force = metric.leapfrog(density, step_size, state[0], state[1], state[3])
        return point, momentum, jnp.where(value < jnp.inf, -value, jnp.inf), force

    def transition(index: Any, carried: Any) -> Any:
        # Index -1 is one step of length 0 from a huge energy. It finds the first gradient, so that the
        # density is traced and compiled once and not twice.
        point, energy, force, step, rows = carried
        is_real, row = index >= 0, jnp.maximum(index, 0)
        tree = build_tree(
            leapfrog,
            lambda _, momentum: 0.5 * jnp.sum(momentum**2),
            (point, noise[row], energy, force),
            jnp.ones_like(point),
            jnp.where(is_real, jnp.exp(step[0]), 0.0),
            jax.random.wrap_key_data(keys[row], impl="philox4x32"),
            max_tree_depth=(jnp.where(is_real, depth, 1), MOST_DEPTH),
        )
        adapted = StepSize(*step).after(tree.sum_accept_probs / tree.num_proposals, target_accept)
        step = jnp.where(is_real & (target_accept > 0), jnp.stack(adapted), step)
        figures = jnp.stack([-tree.z_proposal_pe, tree.diverging, tree.num_proposals])
        rows = rows.at[row].set(jnp.concatenate([tree.z_proposal, tree.z_proposal_grad, figures]))
        return tree.z_proposal, tree.z_proposal_pe, tree.z_proposal_grad, step, rows

    start = position, jnp.array(1e300), jnp.zeros_like(position), step, jnp.zeros((len(noise), 2 * position.size + 3))
    *_, step, rows = lax.fori_loop(-1, count, transition, start)
    return rows, step
