"""The first passage of a diffusion between two bounds: which bound it reaches, and when.

The time's density is the pair of series in Navarro and Fuss (2009), each used only where its first few terms are
good to about 1e-10.
"""

import math
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np

from cogspec.ir import shapes
from cogspec.ir.core import Op, apply, as_op, const, variable
from cogspec.ir.evaluate import Evaluator
from cogspec.ir.functions import (
    LOG_SQRT_2PI,
    absolute,
    equal,
    exp,
    expm1,
    log,
    log1mexp,
    log1p,
    log_add,
    log_phi,
    logit,
    maximum,
    minimum,
    softplus,
    sqrt,
    square,
    where,
)
from cogspec.ir.primitives import Array
from cogspec.model.distributions.family import Family, Interval, Parameters
from cogspec.model.distributions.scalar import Scalar
from cogspec.model.distributions.tails import two_tailed_mass

_SHORT, _SHORT_TAIL = 0.65, 0.15
"""The time, in units of the squared boundary, at which one series takes over from the other: in the density, and
in its integral."""


def _log_driftless(u: Op, bias: Op, is_upper: Op) -> Op:
    """The log density at time `u`, with no drift and bounds 1 apart."""
    w, is_short = where(is_upper, 1 - bias, bias), u < _SHORT
    inverse = 1 / u
    # Each image of the start, in the mirrors that the bounds make, weighs a product of powers of these two.
    a, b = exp(where(is_short, (2 * w - 2) * inverse, -1.5 * math.pi**2 * u)), exp((-2 * w - 2) * inverse)
    ab = a * b
    near = (w - 2) * a + (w + 2) * b
    far = (w - 4) * square(a) + (w + 4) * square(b) + square(ab) * ((w - 6) * a * square(a) + (w + 6) * b * square(b))
    images = (w + near + ab * far) * inverse * apply("sqrt", inverse)
    sine, cosine = apply("sin", math.pi * bias), apply("cos", math.pi * bias)
    modes = math.pi * sine * (1 + where(is_upper, -4.0, 4.0) * cosine * a)
    leading = where(is_short, -0.5 * square(w) * inverse - LOG_SQRT_2PI, -0.5 * math.pi**2 * u)
    return apply("log", where(is_short, images, modes)) + leading


def _log_density(x: Op, p: Parameters) -> Op:
    time, is_upper = x - p.shift, p.response > 0.5
    distance = where(is_upper, 1 - p.bias, -p.bias) * p.boundary
    tilt = p.drift * (distance - 0.5 * p.drift * time)
    return _log_driftless(time * (1 / square(p.boundary)), p.bias, is_upper) + tilt - 2 * log(p.boundary)


def _is_diffusion(p: Parameters) -> Op:
    return (p.boundary > 0) & (p.bias > 0) & (p.bias < 1)


@cache
def _driftless_evaluator() -> Evaluator:
    return Evaluator([_log_driftless(variable("u", ()), variable("w", ()), as_op(False))])


def _draw_time(rng: np.random.Generator, size: int, p: Parameters) -> Array:
    """One try, NaN where it rejects: reach this bound as if it were alone, and keep the paths that miss the other.

    Given the response, the drift's sign has no effect on the time, so the drift may point at the bound.
    """
    w, speed = np.where(p.response > 0.5, 1 - p.bias, p.bias), np.abs(p.drift * p.boundary)
    # Michael, Schucany and Haas's inverse Gaussian, arranged so that it holds down to no drift at all.
    y = rng.standard_normal(size) ** 2
    root = 2 * w**2 / (y + 2 * w * speed + np.sqrt(y * (y + 4 * w * speed)))
    u = np.where(rng.random(size) * (w + speed * root) <= w, root, w**2 / (speed**2 * root))
    alone = np.log(w) - LOG_SQRT_2PI - 1.5 * np.log(u) - 0.5 * w**2 / u
    is_kept = np.log(rng.random(size)) < _driftless_evaluator().at_once({"u": u, "w": w})[0] - alone
    return np.where(is_kept, p.shift + u * p.boundary**2, np.nan)


def _log_sinhc(x: Op) -> Op:
    """log(sinh(x) / x)"""
    is_small = absolute(x) < 1e-3
    size = where(is_small, 1.0, absolute(x))
    return where(is_small, square(x) / 6, size + apply("log", -expm1(-2 * size) / (2 * size)))


def _log_odds(p: Parameters) -> Op:
    reach = p.drift * p.boundary
    if p.bias.is_number(0.5):
        return reach
    return reach + logit(p.bias) + _log_sinhc(reach * p.bias) - _log_sinhc(reach * (1 - p.bias))


def _log_chance(p: Parameters) -> Op:
    return -softplus((1 - 2 * p.response) * _log_odds(p))


def _log_tails(x: Op, p: Parameters) -> tuple[Op, Op]:
    """The log chances, given the response, of a time below `x` and above it: the two series, term by term."""
    w, speed = where(p.response > 0.5, 1 - p.bias, p.bias), p.drift * p.boundary
    u = maximum((x - p.shift) / square(p.boundary), 1e-30)
    is_short, whole = u < _SHORT_TAIL, log(1 - w) + _log_sinhc(speed * (1 - w)) - _log_sinhc(speed)
    early, late = where(is_short, u, _SHORT_TAIL), where(is_short, _SHORT_TAIL, u)

    def image(distance: Op) -> Op:
        sides = (
            side * speed * distance + log_phi(-(side * speed * early + distance) / sqrt(early)) for side in (1, -1)
        )
        return log_add(*sides)

    nearest = image(w)
    below = nearest + log1p(exp(image(2 + w) - nearest) - exp(image(2 - w) - nearest)) - whole
    k = const(np.arange(1.0, 7).reshape(-1, *(1,) * max(len(op.shape) for op in (u, w, speed))))
    modes = k * apply("sin", math.pi * k * w) * exp((1 - square(k)) * (math.pi**2 / 2) * late)
    total = shapes.sum_first(modes / (square(speed) + square(math.pi * k)))
    above = log(2 * math.pi * total) - (square(speed) + math.pi**2) * late / 2 - whole
    smaller = minimum(where(is_short, below, above), -1e-16)
    return where(is_short, smaller, log1mexp(smaller)), where(is_short, log1mexp(smaller), smaller)


_mass_given_response = two_tailed_mass(lambda x, p: _log_tails(x, p)[0], lambda x, p: _log_tails(x, p)[1])

WIENER = Family(
    "Wiener",
    "drift=, boundary=, bias=, shift=, response=",
    _log_density,
    valid=lambda p: _is_diffusion(p) & (equal(p.response, 0.0) | equal(p.response, 1.0)),
    support=lambda p: (p.shift, None),
    open_support=True,
    log_mass=lambda lower, upper, p: _mass_given_response(lower, upper, p) + _log_chance(p),
    draw=_draw_time,
)
"""The joint density of the time and the response."""
TIME_GIVEN_RESPONSE = replace(
    WIENER, log_density=lambda x, p: _log_density(x, p) - _log_chance(p), log_mass=_mass_given_response
)


def upper_log_odds(drift: Op, boundary: Op, bias: Op, shift: Op, lower: Op, upper: Op) -> Op:
    """Of the upper bound, among the times between `lower` and `upper`. NaN if the arguments are invalid."""
    p = SimpleNamespace(drift=drift, boundary=boundary, bias=bias, shift=shift)
    odds = _log_odds(p)
    times: Interval = (None if lower.is_number(-math.inf) else lower, None if upper.is_number(math.inf) else upper)
    for response in (1.0, 0.0):
        given = Scalar(TIME_GIVEN_RESPONSE, SimpleNamespace(**vars(p), response=as_op(response)))
        odds += 0.0 if times == (None, None) else (2 * response - 1) * given.log_mass(times)
    return where(_is_diffusion(p), odds, math.nan)


UPPER_LOG_ODDS = "log odds of the upper bound"
"""The name of that function in a term. No spec can spell it."""
