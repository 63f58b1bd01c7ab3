"""The metric and the step size. Their methods are plain arithmetic, so they also run inside a compiled kernel."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cogspec.ir.primitives import Array

_NOTABLE = 2.0
"""A direction joins the metric if its variance is off by this factor."""
_SAME_PLACE = 5.0
"""The most sds by which the means of chains differ, if they share a metric."""


class Metric(NamedTuple):
    """A linear map from a standard normal to the posterior's shape: a few stretched directions, then scales."""

    scale: Array
    directions: Array
    stretch: Array

    def _stretched(self, vector: Array, by: Array) -> Array:
        return vector + ((self.directions @ vector) * (by - 1)) @ self.directions

    def leapfrog(
        self, density: Callable[[Array], tuple[Any, Array]], step: Any, position: Array, momentum: Array, force: Array
    ) -> tuple[Array, Array, Any, Array]:
        """The new position, momentum, log density and force. Momentum and force are in standardised coordinates."""
        momentum = momentum + 0.5 * step * force
        position = position + step * self.scale * self._stretched(momentum, self.stretch)
        value, gradient = density(position)
        force = self.force(gradient)
        return position, momentum + 0.5 * step * force, value, force

    def force(self, gradient: Array) -> Array:
        return self._stretched(gradient * self.scale, self.stretch)

    def gradients(self, forces: Array) -> Array:
        return (forces + (forces @ self.directions.T * (1 / self.stretch - 1)) @ self.directions) / self.scale


def plain_metric(size: int) -> Metric:
    rank = size if size <= 64 else 16 if size <= 200 else 8
    return Metric(np.ones(size), np.zeros((rank, size)), np.ones(rank))


def fit_metrics(positions: Array, gradients: Array, previous: list[Metric]) -> list[Metric]:
    """One for each chain. Chains in the same place share theirs, so each learns from all the draws."""
    chains, _, size = positions.shape
    if not size:
        return previous
    if (np.ptp(positions.mean(axis=1), axis=0) < _SAME_PLACE * positions.var(axis=1).mean(axis=0) ** 0.5).all():
        pooled = [(own - own.mean(axis=1, keepdims=True)).reshape(-1, size) for own in (positions, gradients)]
        return [fit_metric(pooled[0], pooled[1], previous[0])] * chains
    return list(map(fit_metric, positions, gradients, previous))


def fit_metric(positions: Array, gradients: Array, previous: Metric) -> Metric:
    """Matches the draws' spread to the gradients' inverse spread, which is exact for a normal from very few draws."""
    with np.errstate(all="ignore"):
        scale = (positions.var(axis=0) / gradients.var(axis=0)) ** 0.25
    is_known = np.isfinite(scale) & (np.ptp(positions, axis=0) > 0) & (scale > 0)
    # A chain that has not moved is taking steps that are too long.
    scale = np.where(is_known, np.minimum(scale, 10 * positions.std(axis=0) + previous.scale), previous.scale / 2)
    metric = plain_metric(scale.size)._replace(scale=scale)
    count, size = positions.shape
    if size == 1 or count < 30 or not is_known.all():
        return metric
    x, g = (positions - positions.mean(axis=0)) / scale, (gradients - gradients.mean(axis=0)) * scale
    basis = np.linalg.qr(np.concatenate([x, g]).T)[0]
    x, g, ridge = x @ basis, g @ basis, np.eye(basis.shape[1]) * (1e-5 + 0.1 * (size / count) ** 2)
    spread, precision = x.T @ x / count + ridge, g.T @ g / count + ridge
    root, inverse_root = _power(precision, 0.5), _power(precision, -0.5)
    variances, vectors = np.linalg.eigh(inverse_root @ _power(root @ spread @ root, 0.5) @ inverse_root)
    notability = np.abs(np.log(np.maximum(variances, 1e-12)))
    chosen = np.argsort(-notability)[: min(len(metric.stretch), int((notability > np.log(_NOTABLE)).sum()))]
    metric.directions[: chosen.size] = (basis @ vectors[:, chosen]).T
    metric.stretch[: chosen.size] = np.sqrt(np.maximum(variances[chosen], 1e-12))
    return metric


def _power(matrix: Array, exponent: float) -> Array:
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.maximum(values, 1e-12) ** exponent @ vectors.T


class StepSize(NamedTuple):
    """Dual averaging (Hoffman and Gelman, 2014) of the step's logarithm."""

    current: Any
    average: Any
    anchor: Any
    shortfall: Any
    count: Any

    @staticmethod
    def near(log_step: float) -> "StepSize":
        return StepSize(log_step, log_step, log_step + 0.5, 0.0, 0.0)

    def after(self, acceptance: Any, target: Any) -> "StepSize":
        count = self.count + 1
        shortfall = self.shortfall + (target - acceptance - self.shortfall) / (count + 10)
        current = self.anchor - count**0.5 / 0.1 * shortfall
        return StepSize(current, self.average + count**-0.75 * (current - self.average), self.anchor, shortfall, count)
