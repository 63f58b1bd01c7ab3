"""Distributions of one real number."""

import math
from collections.abc import Callable
from types import SimpleNamespace

import numpy as np

from cogspec.ir.core import Op, apply, as_op
from cogspec.ir.functions import (
    LOG_SQRT_2PI,
    assume,
    lgamma,
    log,
    log1m,
    log1mexp,
    log1p,
    log_phi,
    log_rising,
    power,
    softplus,
    sqrt,
    square,
    where,
)
from cogspec.ir.ranges import TINY
from cogspec.model.distributions.family import Family, Interval, Parameters
from cogspec.model.distributions.integration import integrated_log_mass
from cogspec.model.distributions.tails import clear_of_ends, standard, survival_mass, symmetric_mass

ZERO, ONE = as_op(0.0), as_op(1.0)
_LOG_2 = math.log(2)

_normal_mass = symmetric_mass(lambda z, _: log_phi(z))


def _positive(_: Parameters) -> Interval:
    return ZERO, None


def _spread(sd: Op | None = None, precision: Op | None = None, variance: Op | None = None) -> Op:
    if precision is not None:
        return 1 / sqrt(precision)
    return sd if sd is not None else sqrt(variance)  # type: ignore[arg-type]


def _rate(rate: Op | None = None, scale: Op | None = None) -> Op:
    return rate if scale is None else 1 / scale  # type: ignore[return-value]


def _cauchy_log_cdf(z: Op, _: Parameters) -> Op:
    is_far = z < -1
    angle = where(is_far, apply("arctan", -1 / where(is_far, z, -1.0)), math.pi / 2 + apply("arctan", z))
    return apply("log", angle / math.pi)


def _location_scale(name: str, spelling: str, of_z: Callable[[Op, Parameters], Op], **fields: object) -> Family:
    defaults: dict[str, object] = {"valid": lambda p: p.scale > 0, "location_scale": lambda p: (p.location, p.scale)}
    return Family(name, spelling, lambda x, p: of_z(standard(x, p), p) - log(p.scale), **(defaults | fields))  # type: ignore[arg-type]


NORMAL = _location_scale(
    "Normal",
    "mean, sd= / precision= / variance=",
    lambda z, _: -0.5 * square(z) - LOG_SQRT_2PI,
    canonical=lambda mean, **spread: {"location": mean, "scale": _spread(**spread)},
    log_mass=_normal_mass,
    draw=lambda rng, size, p: p.location + p.scale * rng.standard_normal(size),
)
CAUCHY = _location_scale(
    "Cauchy",
    "location, scale",
    lambda z, _: -log1p(square(z)) - math.log(math.pi),
    log_mass=symmetric_mass(_cauchy_log_cdf),
    draw=lambda rng, size, p: p.location + p.scale * rng.standard_cauchy(size),
)
LOGISTIC = _location_scale(
    "Logistic",
    "location, scale",
    lambda z, _: -z - 2 * softplus(-z),
    log_mass=symmetric_mass(lambda z, _: -softplus(-z)),
    draw=lambda rng, size, p: rng.logistic(p.location, p.scale, size),
)


def _student_log_cdf(z: Op, p: Parameters) -> Op:
    """Only the tail is integrated, since one grid cannot resolve both a narrow peak and heavy tails."""
    if z.is_number(0):
        return as_op(-_LOG_2)
    unit = SimpleNamespace(df=p.df, location=ZERO, scale=ONE)
    tail = integrated_log_mass(STUDENT_T, unit, (where(z < 0, -z, z), None))
    return where(z < 0, tail, log1mexp(tail))


STUDENT_T: Family = _location_scale(
    "StudentT",
    "df=, location=, scale=",
    lambda z, p: log_rising(p.df / 2, 0.5) - 0.5 * log(math.pi * p.df) - (p.df + 1) / 2 * log1p(square(z) / p.df),
    log_mass=symmetric_mass(_student_log_cdf),
    valid=lambda p: (p.scale > 0) & (p.df > 0),
    draw=lambda rng, size, p: p.location + p.scale * rng.standard_t(p.df, size),
)


def _folded(name: str, spelling: str, whole: Family, scale: Callable[..., Op]) -> Family:
    """The positive half of a symmetric family."""
    draw, log_mass = whole.draw, whole.log_mass
    assert draw and log_mass
    return Family(
        name,
        spelling,
        lambda x, p: whole.log_density(x, p) + _LOG_2,
        canonical=lambda **arguments: {"location": ZERO, "scale": scale(**arguments)},
        valid=whole.valid,
        support=_positive,
        log_mass=lambda lower, upper, p: log_mass(ZERO if lower is None else lower, upper, p) + _LOG_2,
        location_scale=whole.location_scale,
        draw=lambda rng, size, p: np.abs(draw(rng, size, p)),
    )


HALF_NORMAL = _folded("HalfNormal", "sd= / precision=", NORMAL, _spread)
HALF_CAUCHY = _folded("HalfCauchy", "scale", CAUCHY, lambda scale: scale)
LOG_NORMAL = Family(
    "LogNormal",
    "mu, sd= / precision=",
    lambda x, p: NORMAL.log_density(log(x), p) - log(x),
    canonical=lambda mu, **spread: {"location": mu, "scale": _spread(**spread)},
    valid=NORMAL.valid,
    support=_positive,
    open_support=True,
    log_mass=lambda lower, upper, p: _normal_mass(*map_bounds(log_bound, (lower, upper)), p),
    location_scale=NORMAL.location_scale,
    on_log_scale=True,
    draw=lambda rng, size, p: rng.lognormal(p.location, p.scale, size),
)


def map_bounds(function: Callable[[Op], Op], bounds: Interval) -> Interval:
    lower, upper = bounds
    return None if lower is None else function(lower), None if upper is None else function(upper)


def log_bound(bound: Op) -> Op:
    """Finite even for a bound at or below zero."""
    return log(apply("max", bound, 1e-300))


EXPONENTIAL = Family(
    "Exponential",
    "rate= / scale=",
    lambda x, p: log(p.rate) - p.rate * x,
    canonical=lambda **arguments: {"rate": _rate(**arguments)},
    valid=lambda p: p.rate > 0,
    support=_positive,
    log_mass=survival_mass(lambda x, p: -p.rate * x),
    draw=lambda rng, size, p: rng.standard_exponential(size) / p.rate,
)
WEIBULL = Family(
    "Weibull",
    "shape=, scale=",
    lambda x, p: log(p.shape / p.scale) + (p.shape - 1) * log(x / p.scale) - power(x / p.scale, p.shape),
    valid=lambda p: (p.shape > 0) & (p.scale > 0),
    support=_positive,
    open_support=True,
    log_mass=survival_mass(lambda x, p: -power(x / p.scale, p.shape)),
    draw=lambda rng, size, p: p.scale * rng.weibull(p.shape, size),
)


def _gamma(name: str, spelling: str, canonical: Callable[..., dict[str, Op]]) -> Family:
    return Family(
        name,
        spelling,
        lambda x, p: p.shape * log(p.rate) - lgamma(p.shape) + (p.shape - 1) * log(x) - p.rate * x,
        canonical=canonical,
        valid=lambda p: (p.shape > 0) & (p.rate > 0),
        support=_positive,
        open_support=True,
        log_mass=clear_of_ends(lambda lower, upper, p: integrated_log_mass(GAMMA, p, (lower, upper))),
        draw=lambda rng, size, p: rng.standard_gamma(p.shape, size) / p.rate,
    )


GAMMA: Family = _gamma("Gamma", "shape, rate= / scale=", lambda shape, **rest: {"shape": shape, "rate": _rate(**rest)})
CHI_SQUARED = _gamma("ChiSquared", "df", lambda df: {"shape": df / 2, "rate": as_op(0.5)})


def _inverse_gamma_mass(lower: Op | None, upper: Op | None, p: Parameters) -> Op:
    """Integrated as the reciprocal, because a vague prior has much of its mass beyond the largest float."""
    most, least = map_bounds(lambda bound: 1 / bound, (lower, upper))
    return integrated_log_mass(GAMMA, SimpleNamespace(shape=p.shape, rate=p.scale), (least, most))


INVERSE_GAMMA = Family(
    "InverseGamma",
    "shape, scale=",
    lambda x, p: p.shape * log(p.scale) - lgamma(p.shape) - (p.shape + 1) * log(x) - p.scale / x,
    valid=lambda p: (p.shape > 0) & (p.scale > 0),
    support=_positive,
    open_support=True,
    log_mass=clear_of_ends(_inverse_gamma_mass),
    draw=lambda rng, size, p: p.scale / rng.standard_gamma(p.shape, size),
)
UNIFORM = Family(
    "Uniform",
    "lower, upper",
    lambda _, p: -log(p.upper - p.lower),
    valid=lambda p: p.lower < p.upper,
    support=lambda p: (p.lower, p.upper),
    log_mass=lambda lower, upper, p: log(
        ((p.upper if upper is None else upper) - (p.lower if lower is None else lower)) / (p.upper - p.lower)
    ),
    draw=lambda rng, size, p: rng.uniform(p.lower, p.upper, size),
)


def _beta_mass(lower: Op | None, upper: Op | None, p: Parameters) -> Op:
    if lower is not None and upper is None:
        # Mirrored, because floats are dense near 0 and a spike at 1 would be lost to rounding.
        return integrated_log_mass(BETA, SimpleNamespace(a=p.b, b=p.a), (None, assume(1 - lower, TINY, 1)))
    return integrated_log_mass(BETA, p, (lower, upper))


def log_beta(a: Op, b: Op) -> Op:
    return lgamma(a) + lgamma(b) - lgamma(a + b)


BETA: Family = Family(
    "Beta",
    "a, b",
    lambda x, p: (p.a - 1) * log(x) + (p.b - 1) * log1m(x) - log_beta(p.a, p.b),
    valid=lambda p: (p.a > 0) & (p.b > 0),
    support=lambda _: (ZERO, ONE),
    open_support=True,
    log_mass=clear_of_ends(_beta_mass, 1.0),
    draw=lambda rng, size, p: rng.beta(p.a, p.b, size),
)
VON_MISES = Family(
    "VonMises",
    "mean, concentration",
    lambda x, p: (
        p.concentration * (apply("cos", x - p.mean) - 1) - log(apply("i0e", p.concentration)) - 2 * LOG_SQRT_2PI
    ),
    valid=lambda p: p.concentration >= 0,
    support=lambda _: (as_op(-math.pi), as_op(math.pi)),
    draw=lambda rng, size, p: rng.vonmises(p.mean, p.concentration, size),
)

FAMILIES = (
    *(NORMAL, CAUCHY, STUDENT_T, LOGISTIC),
    *(HALF_NORMAL, HALF_CAUCHY, EXPONENTIAL, GAMMA, INVERSE_GAMMA, CHI_SQUARED, LOG_NORMAL, WEIBULL),
    *(UNIFORM, BETA, VON_MISES),
)
