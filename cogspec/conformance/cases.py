"""Each primitive operation, with the points at which it is tested."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from cogspec.ir import functions, shapes
from cogspec.ir.core import Op, apply, const, make, variable
from cogspec.ir.functions import where
from cogspec.ir.loop import Loop
from cogspec.ir.ranges import FINITE

inf, nan = math.inf, math.nan


@dataclass(frozen=True)
class Elementwise:
    """`slopes` gives one derivative for each operand. NaN there allows any finite one, as at a kink."""

    build: Callable[..., Op]
    slopes: Callable[..., object]
    points: list
    """Numbers, or tuples of them. The first is ordinary, and the others lie at edges and in tails."""


def _primitive(name: str, slopes: Callable[..., object], points: list) -> tuple[str, Elementwise]:
    return name, Elementwise(lambda *operands: apply(name, *operands), slopes, points)


def _logistic_slope(x: float) -> float:
    return special.expit(x) * special.expit(-x)


def _normal_density(x: float) -> float:
    return math.exp(-x * x / 2) / math.sqrt(2 * math.pi)


_PAIRS = [(0.3, 1.7), (-2.0, 1e-9), (1e150, -3.0)]
_ORDERED = [(0.3, 1.7), (1.7, 0.3), (1.0, 1.0), (1.0, 1 + 1e-15), (-0.0, 0.0)]
_SIGNS = [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)]

ELEMENTWISE = dict(
    [
        _primitive("add", lambda a, b: (1, 1), [*_PAIRS, (1.0, 1e-15)]),
        _primitive("sub", lambda a, b: (1, -1), [*_PAIRS, (1 + 1e-15, 1.0)]),
        _primitive("mul", lambda a, b: (b, a), [*_PAIRS, (0.0, 2.0)]),
        _primitive("div", lambda a, b: (1 / b, -a / b**2), [*_PAIRS, (0.0, 2.0)]),
        _primitive("neg", lambda x: -1, [0.3, 0.0]),
        _primitive("pow", lambda a, b: (b * a ** (b - 1), a**b * np.log(a)), [(0.3, 1.7), (1e-100, 2.5), (7.0, -30.0)]),
        _primitive("exp", np.exp, [0.3, -700.0, 700.0, -800.0]),
        _primitive("expm1", np.exp, [0.3, 1e-20, -1e-9, -800.0]),
        _primitive("log", lambda x: 1 / x, [0.3, 1e-300, 1e300, 1 + 1e-15]),
        _primitive("log1p", lambda x: 1 / (1 + x), [0.3, 1e-20, -1 + 1e-12, 1e300]),
        _primitive("sqrt", lambda x: 0.5 / np.sqrt(x), [0.3, 1e-300, 1e300]),
        _primitive("abs", lambda x: np.sign(x) or nan, [0.3, -2.0, 0.0]),
        _primitive("sign", lambda x: 0, [0.3, -2.0, 0.0]),
        _primitive("floor", lambda x: 0, [0.3, -0.5, 2.0, 1e12 + 0.5]),
        _primitive("sin", np.cos, [0.3, 1e-20, -100.0]),
        _primitive("cos", lambda x: -np.sin(x), [0.3, 0.0, -100.0]),
        _primitive("arctan", lambda x: 1 / (1 + x * x), [0.3, 1e-20, -1e100]),
        _primitive("tanh", lambda x: 4 * _logistic_slope(2 * x), [0.3, 1e-9, -5.0, 800.0]),
        _primitive("logistic", _logistic_slope, [0.3, 0.0, -40.0, -700.0, -800.0, 800.0]),
        _primitive("softplus", special.expit, [0.3, 0.0, -40.0, -700.0, 40.0, 800.0]),
        _primitive("lgamma", special.digamma, [0.3, 1e-100, 1e-3, 7.0, 1e15]),
        _primitive("erfc", lambda x: -2 * np.exp(-x * x) / math.sqrt(math.pi), [0.3, 0.0, -6.0, 22.0, 40.0]),
        _primitive("probit", lambda p: 1 / _normal_density(special.ndtri(p)), [0.3, 1e-12, 1e-100, 1 - 1e-6]),
        _primitive("i0e", lambda x: special.i1e(x) - special.i0e(x), [0.3, 1e-9, 30.0, 2000.0]),
        _primitive("min", lambda a, b: (a < b, b < a) if a != b else (nan, nan), _ORDERED),
        _primitive("max", lambda a, b: (a > b, b > a) if a != b else (nan, nan), _ORDERED),
        *(_primitive(name, lambda a, b: (0, 0), _ORDERED) for name in ("lt", "le", "eq")),
        _primitive("stop", lambda x: 0, [0.3]),
    ]
) | {
    "and": Elementwise(lambda a, b: (a > 0) & (b > 0), lambda a, b: (0, 0), _SIGNS),
    "or": Elementwise(lambda a, b: (a > 0) | (b > 0), lambda a, b: (0, 0), _SIGNS),
    "not": Elementwise(lambda x: ~(x > 0), lambda x: 0, [1.0, -1.0]),
    "float": Elementwise(lambda a, b: (a > 0) + (b > 0), lambda a, b: (0, 0), _SIGNS),
    "where": Elementwise(lambda a, b: where(a > 0, a, b), lambda a, b: (a > 0, a <= 0), _SIGNS),
    "assume": Elementwise(lambda x: functions.assume(x, 0, 1), lambda x: 1, [0.3]),
    "a number in 64 bits": Elementwise(lambda x: apply("log", where(x > 0, 3.0, const(5.0))), lambda x: 0, [1.0, -1.0]),
    "an undefined branch": Elementwise(
        lambda x: where(x > 0, functions.log(x), 2 * x), lambda x: 1 / x if x > 0 else 2, [0.3, 0.0, -1.0]
    ),
    "an infinite slope in a condition": Elementwise(
        lambda x: where(apply("sqrt", x) > 0.5, x, 2 * x) + apply("floor", apply("sqrt", x)),
        lambda x: 1 if x > 0.25 else 2,
        [0.3, 0.0],
    ),
    "the normal tail": Elementwise(
        functions.log_phi,
        lambda x: math.sqrt(2 / math.pi) / special.erfcx(-x / math.sqrt(2)),
        [0.3, -29.9, -30.1, -1e4],
    ),
}


def _grid(x: Op) -> Op:
    return shapes.reshape(x, (3, 4))


def _scan(stepped: list[Op], fixed: list[Op], steps: int) -> Op:
    """Its body has a number and an array of its own, and treats every input differently."""
    carried = variable("carried", (4,))
    rows = tuple(variable(f"row{index}", each.shape[1:]) for index, each in enumerate(stepped))
    others = tuple(variable(f"other{index}", each.shape) for index, each in enumerate(fixed))
    body = carried * const(0.5) + const([1.0, -2.0, 3.0, 0.25])
    for given in (*rows, *others):
        body = apply("tanh", body) * given + shapes.take(carried, np.array([1, 2, 3, 0]))
    return make("scan", (*stepped, *fixed), (steps, 4), FINITE, Loop(body, carried, rows, others, steps))


STRUCTURAL_SIZE = 12
STRUCTURAL: dict[str, Callable[[Op], Op]] = {
    "reshape": lambda x: shapes.reshape(x, (2, 3, 2)) * const([[1.0], [2.0], [3.0]]),
    "broadcast": lambda x: shapes.broadcast(shapes.reshape(x, (3, 1, 4)), (2, 3, 2, 4)),
    "take": lambda x: shapes.take(_grid(x), np.array([3, 0, 0, 2, 3])),
    "take with a matrix of indices": lambda x: shapes.take(x, np.array([[11, 0, 4], [4, 4, 2]])),
    "take of a full crossing": lambda x: shapes.take(_grid(x), np.tile(np.repeat(np.arange(4), 2), 3)),
    "rows": lambda x: shapes.rows(_grid(x), 1, 3),
    "concat": lambda x: shapes.concat([_grid(x), const(np.ones((1, 4))), shapes.rows(_grid(x), 0, 1)]),
    "sum": lambda x: shapes.sum_first(_grid(x)),
    "amax": lambda x: shapes.max_first(_grid(x)),
    "amax of a tie": lambda x: shapes.max_first(shapes.take(x, np.array([[0, 1], [0, 2], [0, 1]]))),
    "cumsum": lambda x: shapes.cumsum_first(_grid(x)),
    "segment_sum": lambda x: shapes.segment_sum(_grid(x), np.array([2, 0, 2, 2]), 4),
    "segment_sum of a full crossing": lambda x: shapes.segment_sum(x, np.tile(np.repeat(np.arange(3), 2), 2), 3),
    "scan": lambda x: _scan([_grid(x), const([1.0, -1.0, 2.0])], [shapes.rows(x, 4, 8), shapes.row(x, 0)], 3),
    "scan with nothing stepped": lambda x: _scan([], [shapes.rows(x, 0, 4)], 5),
    "a sum with impossible terms": lambda x: functions.logsumexp_first(
        _grid(x) + const(np.where(np.eye(3, 4), -inf, 0.0))
    ),
}
"""Functions of a vector. Their gradients are checked against differences of the NumPy evaluator."""
