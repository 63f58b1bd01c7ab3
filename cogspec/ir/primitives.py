"""The primitive operations, and what each computes in NumPy.

Here every array has one extra trailing axis, the batch, so the same table folds constants and evaluates
thousands of draws at once.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


def _special(name: str) -> Callable[..., Array]:
    def call(*operands: Array) -> Array:
        import scipy.special  # slow to import, and most models never need it

        return getattr(scipy.special, name)(*operands)

    return call


def _scalar_or_special(scalar: Callable[[float], float], name: str, above: float) -> Callable[[Array], Array]:
    """Small inputs skip SciPy's import, which would be a tenth of a whole run."""

    def call(x: Array) -> Array:
        if x.size > 2000 or not np.all((x > above) & (x < 1e300)):
            return _special(name)(x)
        return np.array([scalar(value) for value in x.ravel().tolist()], dtype=float).reshape(x.shape)

    return call


def _softplus(x: Array) -> Array:
    """In place, since fresh memory for each step costs more than the arithmetic."""
    result = np.copysign(x, -1.0)
    np.log1p(np.exp(result, out=result), out=result)
    return np.add(result, np.maximum(x, 0), out=result)


def _segment_sum(x: Array, segments: Array, count: int) -> Array:
    if (segments[1:] < segments[:-1]).any():
        order = np.argsort(segments, kind="stable")
        x, segments = np.take(x, order, axis=-2), segments[order]
    starts = np.flatnonzero(np.append(True, segments[1:] != segments[:-1]))
    sums = np.zeros((*x.shape[:-2], count, x.shape[-1]))
    sums[..., segments[starts], :] = np.add.reduceat(x, starts, axis=-2)
    return sums


def running_sum(x: Array) -> Array:
    """Along the first axis. NumPy's own goes one column at a time, which is slow if there are many."""
    if x[0].size < 128:
        return np.cumsum(x, axis=0)
    sums = x.astype(float, order="C")
    for previous, row in zip(sums, sums[1:], strict=False):
        row += previous
    return sums


def _concat(*parts: Array) -> Array:
    batch = max(part.shape[-1] for part in parts)
    return np.concatenate([np.broadcast_to(part, (*part.shape[:-1], batch)) for part in parts])


ELEMENTWISE: dict[str, Callable[..., Array]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "neg": np.negative,
    "pow": np.power,
    "exp": np.exp,
    "expm1": np.expm1,
    "log": np.log,
    "log1p": np.log1p,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "sign": np.sign,
    "floor": np.floor,
    "sin": np.sin,
    "cos": np.cos,
    "arctan": np.arctan,
    "tanh": np.tanh,
    "logistic": lambda x: 1 / (1 + np.exp(-x)),
    "softplus": _softplus,
    "lgamma": _scalar_or_special(math.lgamma, "gammaln", above=0),
    "erfc": _scalar_or_special(math.erfc, "erfc", above=-math.inf),
    "probit": _special("ndtri"),
    "i0e": _special("i0e"),
    "min": np.minimum,
    "max": np.maximum,
    "lt": np.less,
    "le": np.less_equal,
    "eq": np.equal,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
    "where": np.where,
    "float": lambda x: x.astype(float),
    "stop": lambda x: x,
    "assume": lambda x, bounds: x,
}
"""`stop` is the identity with no gradient, `assume` the identity with a known range, and `float` makes truth 1 or 0."""

STRUCTURAL: dict[str, Callable[..., Array]] = {
    "reshape": lambda x, shape: x.reshape(*shape, x.shape[-1]),
    "broadcast": lambda x, shape: np.broadcast_to(x, (*shape, x.shape[-1])),
    "take": lambda x, index: np.take(x, index, axis=-2),
    "rows": lambda x, start, stop: x[start:stop],
    "concat": _concat,
    "sum": lambda x: x.sum(axis=0),
    "amax": lambda x: x.max(axis=0),
    "cumsum": running_sum,
    "segment_sum": _segment_sum,
}
"""`take` and `segment_sum` work along the last axis, which holds cells. The others work along the first."""

MOVING = ("take", "reshape", "broadcast")
"""Each element of the result is one element of the only operand."""
REARRANGING = (*MOVING, "rows", "concat")

BOOLEAN = frozenset({"lt", "le", "eq", "and", "or", "not"})
NUMPY = ELEMENTWISE | STRUCTURAL | {"scan": lambda *given: given[-1].run(*given[:-2])}
"""The attributes of a `scan` are the range of its values and its `Loop`."""
