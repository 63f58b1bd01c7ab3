"""Monte Carlo estimates of logarithms, which keep track of the errors that they share."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

import numpy as np

from cogspec.inference.diagnostics import ess_of_mean
from cogspec.ir.primitives import Array

AIM = 0.005
"""The standard error at which an estimator stops working."""
HEAVY_TAIL = 0.7
"""The Pareto shape above which a mean of weights cannot be trusted (Vehtari et al., 2024)."""


class Unknown(Exception):
    """A quantity cannot be estimated. The message is the reason, as a clause for the user."""


@dataclass(frozen=True, eq=False)
class Estimate:
    log: float
    noise: Mapping[Hashable, Array | float] = field(default_factory=dict)
    """For each independent source of error: a signed standard error, or each draw's influence, (chains, draws)."""
    methods: frozenset[str] = frozenset()
    drift: float = 0.0
    """Zero for an estimate. If negative the truth lies below `log`, and if positive above."""

    def __add__(self, other: "Estimate") -> "Estimate":
        noise = {key: self.noise.get(key, 0.0) + other.noise.get(key, 0.0) for key in {**self.noise, **other.noise}}
        return Estimate(self.log + other.log, noise, self.methods | other.methods, self.drift + other.drift)

    def __neg__(self) -> "Estimate":
        return Estimate(-self.log, {key: -own for key, own in self.noise.items()}, self.methods, -self.drift)

    def __sub__(self, other: "Estimate") -> "Estimate":
        return self + -other

    @property
    def error(self) -> float:
        """The standard error of `log`, which for small values is the relative error of the quantity."""
        own = self.noise.values()
        return math.sqrt(sum(variance_of_mean(x) if isinstance(x, np.ndarray) else x * x for x in own))


def effective_size(series: Array) -> float:
    """Of the mean of (chains, draws). Never above their number, since noise alone can make it seem so."""
    return float(np.fmin(ess_of_mean(series[None])[0], series.size))


def variance_of_mean(series: Array) -> float:
    spread = float(series.var())
    return spread / effective_size(series) if spread > 1e-24 else 0.0


def log_mean_exp(logs: Array) -> float:
    top = float(logs.max())
    return top + math.log(np.exp(logs - top).mean()) if math.isfinite(top) else top


def mean_of(logs: Array, source: Hashable, method: str) -> Estimate:
    """The mean of values that are given as logarithms, (chains, draws). At least one must be positive."""
    mean = log_mean_exp(logs)
    return Estimate(mean, {source: np.exp(logs - mean)}, frozenset([method]))


def tail_shape(logs: Array) -> float:
    """The Pareto shape of the largest values, by Hill's estimator. A mean exists below 1, and a variance below 0.5.

    It errs upwards for light tails, and is infinite when few values are positive.
    """
    count = int(min(logs.size / 5, 3 * math.sqrt(logs.size)))
    top = np.partition(logs.ravel(), -count - 1)[-count - 1 :]
    return float((top[1:] - top[0]).mean()) if np.isfinite(top).all() else math.inf
