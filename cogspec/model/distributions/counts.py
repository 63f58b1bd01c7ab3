"""Distributions of one whole number."""

import numpy as np

from cogspec.ir.core import Op, as_op
from cogspec.ir.functions import floor, is_whole, lgamma, log, log1m, log1p, log_either, log_rising, logistic, times_log
from cogspec.model.distributions.continuous import ONE, ZERO
from cogspec.model.distributions.family import Family, Parameters


def _probability(p: Op | None = None, logit: Op | None = None, **rest: Op) -> dict[str, Op]:
    chance = p if logit is None else logistic(logit)
    assert chance is not None
    return {"p": chance, **rest}


def _is_probability(p: Parameters) -> Op:
    return (p.p >= 0) & (p.p <= 1)


def _log_choose(n: Op, k: Op) -> Op:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def _is_count(n: Op) -> Op:
    return (n >= 0) & is_whole(n)


def _not_certain(successes: Op, trials: Op, p: Op) -> list[tuple[Op, Op, Op]]:
    return [(successes < trials, p, ONE), (successes > 0, ZERO, p)]


BERNOULLI = Family(
    "Bernoulli",
    "p / logit=",
    lambda x, p: log_either(x, p.p),
    canonical=_probability,
    valid=_is_probability,
    support=lambda _: (ZERO, ONE),
    discrete=True,
    requires=lambda x, p: _not_certain(x, ONE, p.p),
    draw=lambda rng, size, p: rng.random(size) < p.p,
)
BINOMIAL = Family(
    "Binomial",
    "n=, p= / logit=",
    lambda x, p: _log_choose(p.n, x) + times_log(x, log(p.p)) + times_log(p.n - x, log1m(p.p)),
    canonical=_probability,
    valid=lambda p: _is_probability(p) & _is_count(p.n),
    support=lambda p: (ZERO, p.n),
    discrete=True,
    requires=lambda x, p: _not_certain(x, p.n, p.p),
    draw=lambda rng, size, p: rng.binomial(p.n.astype(np.int64), p.p, size),
)
BETA_BINOMIAL = Family(
    "BetaBinomial",
    "n=, a=, b=",
    lambda x, p: _log_choose(p.n, x) + log_rising(p.a, x) + log_rising(p.b, p.n - x) - log_rising(p.a + p.b, p.n),
    valid=lambda p: (p.a > 0) & (p.b > 0) & _is_count(p.n),
    support=lambda p: (ZERO, p.n),
    discrete=True,
    draw=lambda rng, size, p: rng.binomial(p.n.astype(np.int64), rng.beta(p.a, p.b, size)),
)


def _draw_poisson(rng: np.random.Generator, rate: np.ndarray) -> np.ndarray:
    """NumPy refuses the huge rates that vague priors give; there the count equals its rate to eight digits."""
    return np.where(rate > 1e16, np.floor(rate), rng.poisson(np.minimum(rate, 1e16)))


POISSON = Family(
    "Poisson",
    "rate",
    lambda x, p: times_log(x, log(p.rate)) - p.rate - lgamma(x + 1),
    valid=lambda p: p.rate >= 0,
    support=lambda _: (ZERO, None),
    discrete=True,
    requires=lambda x, p: [(x > 0, ZERO, p.rate)],
    draw=lambda rng, size, p: _draw_poisson(rng, np.broadcast_to(p.rate, size)),
)
NEGATIVE_BINOMIAL = Family(
    "NegativeBinomial",
    "mean=, dispersion=",
    lambda x, p: (
        (log_rising(p.dispersion, x) - lgamma(x + 1))
        - p.dispersion * log1p(p.mean / p.dispersion)
        + times_log(x, log(p.mean) - log(p.mean + p.dispersion))
    ),
    valid=lambda p: (p.mean >= 0) & (p.dispersion > 0),
    support=lambda _: (ZERO, None),
    discrete=True,
    requires=lambda x, p: [(x > 0, ZERO, p.mean)],
    draw=lambda rng, size, p: _draw_poisson(rng, rng.gamma(p.dispersion, p.mean / p.dispersion, size)),
)


def _uniform_mass(lower: Op | None, upper: Op | None, p: Parameters) -> Op:
    first, last = p.lower if lower is None else -floor(-lower), p.upper if upper is None else floor(upper)
    return log((last - first + 1) / (p.upper - p.lower + as_op(1.0)))


DISCRETE_UNIFORM = Family(
    "DiscreteUniform",
    "lower, upper",
    lambda _, p: -log(p.upper - p.lower + 1),
    valid=lambda p: (p.lower <= p.upper) & is_whole(p.lower) & is_whole(p.upper),
    support=lambda p: (p.lower, p.upper),
    discrete=True,
    log_mass=_uniform_mass,
    draw=lambda rng, size, p: np.floor(p.lower + rng.random(size) * (p.upper - p.lower + 1)),
)

FAMILIES = (BERNOULLI, BINOMIAL, BETA_BINOMIAL, POISSON, NEGATIVE_BINOMIAL, DISCRETE_UNIFORM)
