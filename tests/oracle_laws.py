"""The language's distributions in SciPy, one number at a time. Nothing here comes from the product."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import integrate, special, stats

INF = math.inf

FUNCTIONS = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "neg": np.negative,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
    **{name: getattr(np, name) for name in ("exp", "log", "log1p", "sqrt", "abs", "sign", "floor")},
    **{name: getattr(np, name) for name in ("sin", "cos", "arctan", "tanh")},
    "lgamma": special.gammaln,
    "logistic": special.expit,
    "logit": special.logit,
    "Phi": special.ndtr,
    "probit": special.ndtri,
    "step": lambda x: x >= 0,
    "min": np.minimum,
    "max": np.maximum,
}


@dataclass(frozen=True)
class Law:
    """A SciPy distribution with its arguments. Freezing one would take ten times as long as using it."""

    family: object
    arguments: tuple

    @property
    def is_discrete(self):
        return isinstance(self.family, stats.rv_discrete)

    def support(self):
        return self.family.support(*self.arguments)

    def log_density(self, x):
        return (self.family.logpmf if self.is_discrete else self.family.logpdf)(x, *self.arguments)

    def log_mass(self, lower, upper):
        if self.is_discrete:
            return summed(self, lower, upper)
        # The smaller of the two tails keeps its precision.
        tails = [tail([lower, upper], *self.arguments) for tail in (self.family.logcdf, self.family.logsf)]
        smaller, larger = sorted(min(tails, key=max))
        return larger + np.log(-np.expm1(smaller - larger))


@dataclass(frozen=True)
class Circular(Law):
    def support(self):
        return -math.pi, math.pi

    def log_mass(self, lower, upper):
        return integrated(self, lower, upper)


@dataclass(frozen=True)
class Formula:
    """A user's own distribution, whose text Python reads."""

    logpdf: str
    bounds: tuple
    is_discrete: bool
    arguments: tuple

    def read(self, text, **names):
        return eval(str(text).replace("^", "**"), {**FUNCTIONS, "PI": math.pi, **dict(self.arguments), **names})

    def support(self):
        return [
            limit if text is None else self.read(text) for text, limit in zip(self.bounds, (-INF, INF), strict=True)
        ]

    def log_density(self, x):
        return self.read(self.logpdf, x=np.float64(x)) + np.zeros(np.shape(x))

    def log_mass(self, lower, upper):
        return (summed if self.is_discrete else integrated)(self, lower, upper)


def diffusion_log_density(time, drift, boundary, bias, response):
    """The joint density by the method of images up to a late time, and then by eigenfunctions, with terms to spare."""
    v, w = (-drift, 1 - bias) if response else (drift, bias)
    u, k = np.asarray(time)[..., None] / boundary**2, np.arange(-15, 16)
    with np.errstate(all="ignore"):
        images = special.logsumexp(-((w + 2 * k) ** 2) / (2 * u), b=(w + 2 * k) / np.sqrt(2 * np.pi * u**3), axis=-1)
        k = np.arange(1, 30)
        modes = special.logsumexp(-(k**2) * np.pi**2 * u / 2, b=np.pi * k * np.sin(k * np.pi * w), axis=-1)
    return np.where(u[..., 0] < 1.5, images, modes) - v * boundary * w - v**2 * time / 2 - 2 * np.log(boundary)


def upper_chance(drift, boundary, bias):
    return np.expm1(-2 * drift * boundary * bias) / np.expm1(-2 * drift * boundary) if drift else bias


@dataclass(frozen=True)
class Passage:
    """The time of a diffusion, given its response."""

    drift: float
    boundary: float
    bias: float
    shift: float
    response: float
    is_discrete = False

    def support(self):
        return self.shift, INF

    def log_density(self, x):
        v, w = (self.drift, self.bias) if self.response else (-self.drift, 1 - self.bias)
        joint = diffusion_log_density(x - self.shift, self.drift, self.boundary, self.bias, self.response)
        return np.where(x > self.shift, joint - np.log(upper_chance(v, self.boundary, w)), -INF)

    def log_mass(self, lower, upper):
        return integrated(self, lower, upper)


def _upper_log_odds(drift, boundary, bias, shift, lower, upper):
    within = [log_mass(Passage(drift, boundary, bias, shift, response), lower, upper) for response in (0, 1)]
    chances = upper_chance(-drift, boundary, 1 - bias), upper_chance(drift, boundary, bias)
    return np.diff(np.log(chances) + within)[0]


FUNCTIONS["log odds of the upper bound"] = _upper_log_odds


def summed(law, lower, upper):
    first = math.ceil(lower)
    terms = law.log_density(np.arange(first, math.floor(min(upper, first + 300_000)) + 1))
    return special.logsumexp(terms) if terms.size else -INF


def integrated(law, lower, upper):
    """Adaptive quadrature in pieces that shrink towards the highest point, which a scan finds."""
    anchor = next(bound for bound in (lower, upper, 0.0) if math.isfinite(bound))
    offsets = np.geomspace(1e-6, 1e6, 1200)
    scan = np.unique(np.clip(np.concatenate([anchor - offsets, anchor + offsets]), lower, upper))
    for _ in range(6):
        best = int(np.argmax(np.nan_to_num(law.log_density(scan), nan=-INF, posinf=-INF)))
        top, scan = scan[best], np.linspace(scan[max(best - 1, 0)], scan[min(best + 1, scan.size - 1)], 101)
    peak = law.log_density(top)
    steps = 10.0 ** np.arange(-3, 5)
    edges = np.unique(np.clip([lower, *(top - steps), top, *(top + steps), upper], lower, upper))
    pieces = integrate.tanhsinh(lambda x: np.exp(law.log_density(x) - peak), edges[:-1], edges[1:], minlevel=5)
    return peak + np.log(pieces.integral.sum())


def _sd(sd=None, precision=None, variance=None):
    return sd if sd is not None else np.sqrt(1 / precision if variance is None else variance)


def _scale(rate=None, scale=None):
    return 1 / rate if scale is None else scale


def _chance(p=None, logit=None):
    return special.expit(logit) if p is None else p


SCIPY = {
    "Normal": lambda mean, **spread: Law(stats.norm, (mean, _sd(**spread))),
    "Cauchy": lambda location, scale: Law(stats.cauchy, (location, scale)),
    "StudentT": lambda df, location, scale: Law(stats.t, (df, location, scale)),
    "Logistic": lambda location, scale: Law(stats.logistic, (location, scale)),
    "HalfNormal": lambda **spread: Law(stats.halfnorm, (0, _sd(**spread))),
    "HalfCauchy": lambda scale: Law(stats.halfcauchy, (0, scale)),
    "Exponential": lambda **size: Law(stats.expon, (0, _scale(**size))),
    "Gamma": lambda shape, **size: Law(stats.gamma, (shape, 0, _scale(**size))),
    "InverseGamma": lambda shape, scale: Law(stats.invgamma, (shape, 0, scale)),
    "ChiSquared": lambda df: Law(stats.chi2, (df,)),
    "LogNormal": lambda mu, **spread: Law(stats.lognorm, (_sd(**spread), 0, np.exp(mu))),
    "Weibull": lambda shape, scale: Law(stats.weibull_min, (shape, 0, scale)),
    "Uniform": lambda lower, upper: Law(stats.uniform, (lower, upper - lower)),
    "Beta": lambda a, b: Law(stats.beta, (a, b)),
    "VonMises": lambda mean, concentration: Circular(stats.vonmises, (concentration, mean)),
    "ShiftedWald": lambda drift, boundary, shift: Law(stats.invgauss, (1 / (drift * boundary), shift, boundary**2)),
    "ExGaussian": lambda mu, sigma, tau: Law(stats.exponnorm, (tau / sigma, mu, sigma)),
    "Wiener": Passage,
    "Bernoulli": lambda **chance: Law(stats.bernoulli, (_chance(**chance),)),
    "Binomial": lambda n, **chance: Law(stats.binom, (n, _chance(**chance))),
    "BetaBinomial": lambda n, a, b: Law(stats.betabinom, (n, a, b)),
    "Poisson": lambda rate: Law(stats.poisson, (rate,)),
    "NegativeBinomial": lambda mean, dispersion: Law(stats.nbinom, (dispersion, dispersion / (dispersion + mean))),
    "DiscreteUniform": lambda lower, upper: Law(stats.randint, (lower, upper + 1)),
}


@lru_cache(maxsize=100_000)
def log_mass(law, lower, upper):
    least, most = law.support()
    if math.isnan(least) or max(lower, least) > min(upper, most):
        return -INF
    if lower <= least and upper >= most:
        return 0.0
    return _or_impossible(law.log_mass(max(lower, least), min(upper, most)))


@lru_cache(maxsize=100_000)
def log_density(law, x):
    least, most = law.support()
    is_possible = least <= x <= most and not (law.is_discrete and x % 1)
    return _or_impossible(law.log_density(x)) if is_possible else -INF


def _or_impossible(value):
    return -INF if math.isnan(value) else float(value)


def lkj_log_density(matrix, eta):
    """The constant comes from the onion construction, which adds one row at a time."""
    size = len(matrix)
    constant = sum(
        k / 2 * math.log(math.pi) + math.lgamma(eta + (size - 1 - k) / 2) - math.lgamma(eta + (size - 1) / 2)
        for k in range(1, size)
    )
    return (eta - 1) * np.linalg.slogdet(matrix)[1] - constant
