"""Mathematical functions, built from primitives so that values and gradients hold at edges and in tails."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from cogspec.ir import shapes
from cogspec.ir.core import Op, Operand, apply, as_number, as_op, const, make
from cogspec.ir.primitives import REARRANGING
from cogspec.ir.ranges import HUGE, TINY, is_finite

LOG_SQRT_2PI = 0.5 * math.log(2 * math.pi)

exp = partial(apply, "exp")
expm1 = partial(apply, "expm1")
absolute = partial(apply, "abs")
floor = partial(apply, "floor")
lgamma = partial(apply, "lgamma")
logistic = partial(apply, "logistic")
softplus = partial(apply, "softplus")
minimum = partial(apply, "min")
maximum = partial(apply, "max")
equal = partial(apply, "eq")
where = partial(apply, "where")
stop_gradient = partial(apply, "stop")

_PHI_SCALE = -math.sqrt(0.5)


def square(x: Op) -> Op:
    return x * x


def is_finite_number(x: Op) -> Op:
    return const(True) if is_finite(x.range) else absolute(x) < math.inf


def is_whole(x: Op) -> Op:
    return equal(floor(x), x)


def _positive_only(name: str, x: Op, at_zero: float) -> Op:
    """Guards the input, not the result: an infinite slope times a zero weight would be undefined."""
    if x.is_const or x.range[0] > 0:
        return apply(name, x)
    return where(x > 0, apply(name, where(x > 0, x, 1.0)), where(x >= 0, at_zero, math.nan))


def sqrt(x: Operand) -> Op:
    op = as_number(x)
    return exp(0.5 * op.args[0]) if op.name == "exp" else _positive_only("sqrt", op, 0.0)


def power(base: Operand, exponent: Operand) -> Op:
    """`0^a` is 0 with gradient 0, and `0^0` is 1."""
    x, a = as_number(base), as_number(exponent)
    if a.is_number(1):
        return x
    if a.is_number(2):
        return x * x
    if x.is_const and a.is_const or x.range[0] > 0:
        return apply("pow", x, a)
    is_zero = equal(x, 0.0)
    at_zero = where(a > 0, 0.0, where(a < 0, math.inf, 1.0))
    nonzero = where(is_zero, 1.0, x)
    if x.range[0] == 0 and is_finite(x.range):
        nonzero = assume(nonzero, TINY, HUGE)
    return where(is_zero, at_zero, apply("pow", nonzero, a))


def _pushed(function: Callable[[Op], Op], x: Op) -> Op | None:
    """Apply `function` before a selection or rearrangement, where it may meet an operation that it undoes."""
    if x.name == "where":
        return where(x.args[0], function(x.args[1]), function(x.args[2]))
    if x.name in REARRANGING:
        return shapes.rebuild(x, [function(arg) for arg in x.args])
    return None


def _phi_argument(x: Op) -> Op | None:
    if x.name == "mul" and x.args[0].is_number(0.5) and x.args[1].name == "erfc":
        inner = x.args[1].args[0]
        return inner.args[1] if inner.name == "mul" and inner.args[0].is_number(_PHI_SCALE) else inner / _PHI_SCALE
    return None


def log(operand: Operand) -> Op:
    """The logarithm, kept in log space through exp, logistic, Phi and products of positive values."""
    x = as_number(operand)
    if (pushed := _pushed(log, x)) is not None:
        return pushed
    if (z := _phi_argument(x)) is not None:
        return log_phi(z)
    match x.name, x.args:
        case "exp", (inner,):
            return inner
        case "logistic", (inner,):
            return -softplus(-inner)
        case "sub", (one, inner) if one.is_number(1):
            return log1m(inner)
        case "sqrt", (inner,):
            return 0.5 * log(inner)
        case "mul" | "div", (left, right) if min(left.range[0], right.range[0]) > 0 and any(
            map(_has_plain_log, x.args)
        ):
            return log(left) + log(right) if x.name == "mul" else log(left) - log(right)
    return _positive_only("log", x, -math.inf)


def _has_plain_log(x: Op) -> bool:
    while x.name in REARRANGING[:-1]:
        x = x.args[0]
    return x.name in ("exp", "logistic")


def log1m(operand: Operand) -> Op:
    """log(1 - x)."""
    x = as_number(operand)
    if (pushed := _pushed(log1m, x)) is not None:
        return pushed
    if (z := _phi_argument(x)) is not None:
        return log_phi(-z)
    match x.name, x.args:
        case "exp", (inner,):
            return log1mexp(inner)
        case "logistic", (inner,):
            return -softplus(inner)
        case "sub", (one, inner) if one.is_number(1):
            return log(inner)
    return log1p(-x)


def log1p(operand: Operand) -> Op:
    x = as_number(operand)
    if x.is_const or x.range[0] > -1:
        return apply("log1p", x)
    return where(x > -1, apply("log1p", where(x > -1, x, 0.0)), where(x >= -1, -math.inf, math.nan))


def log1mexp(x: Op) -> Op:
    """log(1 - exp(x)), for x <= 0."""
    return _positive_only("log", -expm1(x), -math.inf)


def log_add(first: Op, second: Op) -> Op:
    """log(exp(first) + exp(second)), for finite operands."""
    is_first = first > second
    return where(is_first, first, second) + softplus(where(is_first, second - first, first - second))


def log_rising(base: Op, steps: Operand) -> Op:
    """lgamma(base + steps) - lgamma(base). For a large base the two would cancel, so Stirling's series takes over."""
    is_large = base > 1e4
    large, k = where(is_large, base, 1e4), as_op(steps)
    series = (large - 0.5) * apply("log1p", k / large) + k * (apply("log", large + k) - 1)
    return where(is_large, series - k / (12 * large * (large + k)), lgamma(base + k) - lgamma(base))


def times_log(weight: Operand, logarithm: Op) -> Op:
    """The product, taking 0 * log(0) as 0."""
    factor = as_number(weight)
    shape = np.broadcast_shapes(factor.shape, logarithm.shape)

    def unless_zero(stand_in: float, x: Op) -> Op:
        if factor.is_const and factor.shape:
            # Kept even if no weight is 0, so that new counts compile to the same program.
            return make("where", (const(factor.value == 0), as_op(stand_in), x), shape)
        return where(equal(factor, 0.0), stand_in, x)

    def guarded(x: Op) -> Op:
        """A value that is positive in exact arithmetic can still underflow."""
        if x.shape != shape or x.is_const or x.name not in ("log", "add", "sub"):
            return x
        return apply("log", unless_zero(1.0, x.args[0])) if x.name == "log" else apply(x.name, *map(guarded, x.args))

    return factor * (guarded(logarithm) if is_finite(logarithm.range) else unless_zero(0.0, logarithm))


def log_either(is_one: Op, p: Op) -> Op:
    """log(p) where `is_one` is 1 and log(1 - p) where it is 0, with one call of the link function."""
    if p.name == "where":
        return where(p.args[0], log_either(is_one, p.args[1]), log_either(is_one, p.args[2]))
    if p.name == "logistic":
        return -softplus((1 - 2 * is_one) * p.args[0])
    if (z := _phi_argument(p)) is not None:
        return log_phi((2 * is_one - 1) * z)
    return where(is_one, log(p), log1m(p))


def assume(x: Op, low: float, high: float) -> Op:
    """`x`, which the caller knows to lie in this range."""
    return make("assume", (x,), x.shape, (low, high))


def logit(x: Op) -> Op:
    return log(x) - log1m(x)


def phi(x: Operand) -> Op:
    return 0.5 * apply("erfc", _PHI_SCALE * as_op(x))


def log_phi(x: Op) -> Op:
    """Below -30, erfc nears underflow and the asymptotic series is good to 1e-11."""
    is_far = x < -30
    far = where(is_far, x, -30.0)
    far = assume(far, -HUGE, -30.0) if is_finite(x.range) else far
    inverse = 1 / square(far)
    series = inverse * (-1 + inverse * (2.5 + inverse * (-37 / 3 + inverse * 88.25)))
    tail = 0.5 * (apply("log", inverse) - square(far)) - LOG_SQRT_2PI + series
    return where(is_far, tail, apply("log", phi(where(is_far, -30.0, x))))


def logsumexp_first(x: Op) -> Op:
    """Along the first axis. If every term is -inf, so is the result, with gradient 0."""
    if x.shape[0] == 1:
        return shapes.row(x, 0)
    shift = stop_gradient(maximum(shapes.max_first(x), -HUGE))
    return _positive_only("log", shapes.sum_first(exp(x - shift)), -math.inf) + shift


ELEMENTARY: dict[str, Callable[..., Op]] = {
    "+": partial(apply, "add"),
    "-": partial(apply, "sub"),
    "*": partial(apply, "mul"),
    "/": partial(apply, "div"),
    "^": power,
    "<": lambda a, b: a < b,
    "<=": lambda a, b: a <= b,
    ">": lambda a, b: a > b,
    ">=": lambda a, b: a >= b,
    "==": equal,
    "!=": lambda a, b: ~equal(a, b),
    **{name: partial(apply, name) for name in ("neg", "and", "or", "not")},
    **{name: partial(apply, name) for name in ("exp", "abs", "sign", "floor", "sin", "cos", "arctan", "tanh")},
    **{name: partial(apply, name) for name in ("lgamma", "logistic", "probit", "min", "max")},
    "log": log,
    "log1p": log1p,
    "sqrt": sqrt,
    "logit": logit,
    "Phi": phi,
    "step": lambda x: x >= 0,
}
"""The language's operators and elementwise functions, by the names that users type."""
