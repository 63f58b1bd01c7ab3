"""Distributions of response times."""

from cogspec.ir.core import Op, apply
from cogspec.ir.functions import LOG_SQRT_2PI, log, log1mexp, log_add, log_phi, maximum, minimum, square
from cogspec.model.distributions.family import Family, Parameters
from cogspec.model.distributions.tails import two_tailed_mass
from cogspec.model.distributions.wiener import WIENER

_INSTANT = 1e-30
"""Stands for a time of zero, at which the tails' formulas divide by zero."""


def _log_excess(larger: Op, smaller: Op) -> Op:
    """Very far out the two round to the same number or the wrong order, and only their size matters."""
    return larger + log1mexp(minimum(smaller - larger, -1e-16))


def _wald_log_density(x: Op, p: Parameters) -> Op:
    time = x - p.shift
    return log(p.boundary) - LOG_SQRT_2PI - 1.5 * apply("log", time) - square(p.boundary - p.drift * time) / (2 * time)


def _wald_paths(x: Op, p: Parameters) -> tuple[Op, Op]:
    """How far the mean path is past the boundary, and the log probability of having crossed it and come back."""
    time = maximum(x - p.shift, _INSTANT)
    root = apply("sqrt", time)
    returned = 2 * p.drift * p.boundary + log_phi(-(p.drift * time + p.boundary) / root)
    return (p.drift * time - p.boundary) / root, returned


def _wald_log_cdf(x: Op, p: Parameters) -> Op:
    past, returned = _wald_paths(x, p)
    return log_add(log_phi(past), returned)


def _wald_log_survival(x: Op, p: Parameters) -> Op:
    past, returned = _wald_paths(x, p)
    return _log_excess(log_phi(-past), returned)


SHIFTED_WALD = Family(
    "ShiftedWald",
    "drift=, boundary=, shift=",
    _wald_log_density,
    valid=lambda p: (p.drift > 0) & (p.boundary > 0),
    support=lambda p: (p.shift, None),
    open_support=True,
    log_mass=two_tailed_mass(_wald_log_cdf, _wald_log_survival),
    draw=lambda rng, size, p: p.shift + rng.wald(p.boundary / p.drift, p.boundary**2, size),
)


def _still_waiting(x: Op, p: Parameters) -> Op:
    """The log probability that the Gaussian stage has ended by `x` and the exponential one has not."""
    return 0.5 * square(p.sigma / p.tau) + (p.mu - x) / p.tau + log_phi((x - p.mu) / p.sigma - p.sigma / p.tau)


EX_GAUSSIAN = Family(
    "ExGaussian",
    "mu=, sigma=, tau=",
    lambda x, p: _still_waiting(x, p) - log(p.tau),
    valid=lambda p: (p.sigma > 0) & (p.tau > 0),
    log_mass=two_tailed_mass(
        lambda x, p: _log_excess(log_phi((x - p.mu) / p.sigma), _still_waiting(x, p)),
        lambda x, p: log_add(log_phi((p.mu - x) / p.sigma), _still_waiting(x, p)),
    ),
    draw=lambda rng, size, p: rng.normal(p.mu, p.sigma, size) + rng.exponential(p.tau, size),
)

FAMILIES = (SHIFTED_WALD, EX_GAUSSIAN, WIENER)
