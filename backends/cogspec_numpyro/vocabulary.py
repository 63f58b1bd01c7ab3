"""The functions that the words for JAX call."""

from collections.abc import Callable
from typing import Any

import jax
from jax import lax
from jax import numpy as jnp

from cogspec.plugin import Printed
from cogspec_numpyro.words import VOCABULARY as VOCABULARY

jax.config.update("jax_enable_x64", True)


@jax.custom_jvp
def _softplus(x: Any) -> Any:
    return jnp.maximum(x, 0) + jnp.log1p(jnp.exp(-jnp.abs(x)))


@_softplus.defjvp
def _softplus_slope(primals: Any, tangents: Any) -> Any:
    """The slope shares the value's exponential."""
    (x,), (change,) = primals, tangents
    small = jnp.exp(-jnp.abs(x))
    return jnp.maximum(x, 0) + jnp.log1p(small), jnp.where(x > 0, 1, small) / (1 + small) * change


def _take(x: Any, index: Any) -> Any:
    """Without the barrier, XLA computes the source again for every element that reads it."""
    count = x.shape[-1]
    if index.size >= max(256, 16 * count):
        # Neighbours read different copies, since in the gradient each addition to a place waits for the last.
        x, index = jnp.tile(x, 4), index + (lax.iota(index.dtype, index.size) % 4 * count).reshape(index.shape)
    return lax.optimization_barrier(x).at[..., index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def scan(step: Callable[..., Any], stepped: list[Any], fixed: list[Any], shape: tuple[int, int]) -> Any:
    def advance(carried: Any, rows: list[Any]) -> tuple[Any, Any]:
        following = step(carried, *rows, *fixed)
        return following, following

    return lax.scan(advance, jnp.zeros(shape[1]), stepped, length=shape[0])[1]


def _probit(x: Any) -> Any:
    from jax.scipy.special import ndtri

    return ndtri(x)


def load(printed: Printed) -> Callable[..., list[Any]]:
    helpers = {"softplus": _softplus, "probit": _probit, "take": _take, "scan": scan}
    return printed.load({"jnp": jnp, "lax": lax, **helpers})
