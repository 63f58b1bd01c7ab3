"""A flexible distribution that is fitted to draws, and can be drawn from and evaluated exactly.

Each coordinate is mapped to a normal score by its quantiles. Each score is then normal given a few earlier ones, with
a mean and a spread that are chosen by forward selection. Only what the draws clearly show is kept, because every
fitted number adds noise, and in many dimensions that noise would swamp the gain.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement, product
from statistics import NormalDist

import numpy as np

from cogspec.ir.functions import LOG_SQRT_2PI
from cogspec.ir.primitives import Array

_STEP, _FITTED, _TAIL = 0.25, 11, 14
"""The table of scores has this spacing, and this many steps on each side that are fitted and then extrapolated."""
_KNOTS = _STEP * np.arange(-_FITTED, _FITTED + 1)
_LEVELS = np.array([NormalDist().cdf(knot) for knot in _KNOTS])
_DEGREES = (1, 2, 3, 5)
_LEADERS, _NEIGHBOURS = 6, 12
_CLEAR = 11.0
"""The squared t statistic that a term needs."""
_ONE = -1
"""The row of ones that follows the scores."""


@dataclass(frozen=True, eq=False)
class _Regression:
    pairs: Array
    """(2, terms). A term is a product of two scores."""
    weights: Array

    def __call__(self, scores: Array) -> Array:
        return self.weights @ _products(scores, self.pairs)


class Proposal:
    """Points are (coordinates, count). Coordinates that shape many others should come first."""

    def __init__(self, points: Array) -> None:
        self.size = len(points)
        self._table = _quantile_table(points)
        self._widths = np.diff(self._table, axis=1)
        self._log_slopes = np.log(self._widths / _STEP)
        scores = self._scores(points)[0]
        closeness = np.abs(scores @ scores.T)
        self._conditionals = [_conditional(scores, index, closeness[index, :index]) for index in range(self.size)]

    def _scores(self, points: Array) -> tuple[Array, Array]:
        scores, log_slope = np.ones((self.size + 1, points.shape[1])), np.zeros(points.shape[1])
        for index, (row, table, widths) in enumerate(zip(points, self._table, self._widths, strict=True)):
            cell = np.searchsorted(table[1:-1], row)
            scores[index] = _STEP * (cell + (row - table[cell]) / widths[cell] - _FITTED - _TAIL)
            log_slope += self._log_slopes[index, cell]
        return scores, log_slope

    def from_noise(self, noise: Array) -> tuple[Array, Array]:
        """The points that standard normal noise maps to, and their log densities."""
        scores, points = np.ones((self.size + 1, noise.shape[1])), np.empty(noise.shape)
        height = _log_normal(noise)
        for index, (mean, log_sd) in enumerate(self._conditionals):
            spread = log_sd(scores)
            scores[index] = mean(scores) + np.exp(spread) * noise[index]
            place = scores[index] / _STEP + (_FITTED + _TAIL)
            cell = place.clip(0, self._widths.shape[1] - 1).astype(int)
            points[index] = self._table[index][cell] + (place - cell) * self._widths[index][cell]
            height -= spread + self._log_slopes[index][cell]
        return points, height

    def to_noise(self, points: Array) -> tuple[Array, Array]:
        """The inverse of `from_noise`, with the same log densities."""
        (scores, log_slope), noise = self._scores(points), np.empty(points.shape)
        for index, (mean, log_sd) in enumerate(self._conditionals):
            spread = log_sd(scores)
            noise[index] = (scores[index] - mean(scores)) * np.exp(-spread)
            log_slope += spread
        return noise, _log_normal(noise) - log_slope


def _log_normal(noise: Array) -> Array:
    return -0.5 * np.einsum("ij,ij->j", noise, noise) - len(noise) * LOG_SQRT_2PI


def _quantile_table(points: Array) -> Array:
    """For each coordinate, the simplest curve through its quantiles that fits them, with widening tails."""
    count = points.shape[1]
    raw = np.sort(points, axis=1)[:, np.rint(_LEVELS * (count - 1)).astype(int)]
    least = 1e-4 * (raw[:, -1:] - raw[:, :1]) + 1e-12 * np.abs(raw[:, :1]) + 1e-300
    widths = np.maximum(np.diff(raw, axis=1), least)
    shares, importance = np.diff(_LEVELS), np.exp(-(_KNOTS**2) / 4)
    best, middle, lowest = widths, raw[:, _FITTED], np.full(len(points), 4.0 * shares.size)
    for degree in _DEGREES:
        basis = np.vander(_KNOTS, degree + 1)
        curve = (raw * importance) @ np.linalg.pinv(basis.T * importance) @ basis.T
        smooth = np.maximum(np.diff(curve, axis=1), least)
        # Judged against the curve's own widths, so that repeated draws in one cell do not count without limit.
        misfit = count * (widths / smooth - 1) ** 2 @ shares + 3 * degree
        better = misfit < lowest
        best, middle = np.where(better[:, None], smooth, best), np.where(better, curve[:, _FITTED], middle)
        lowest = np.minimum(misfit, lowest)
    growth = np.exp(_STEP * np.arange(1, _TAIL + 1) * (1.0 if len(points) <= 10 else 0.4))
    left, right = (best[:, ends].max(axis=1, keepdims=True) * growth for ends in (slice(2), slice(-2, None)))
    table = np.cumsum(np.hstack([np.zeros((len(points), 1)), left[:, ::-1], best, right]), axis=1)
    return table - table[:, [_FITTED + _TAIL]] + middle[:, None]


def _products(scores: Array, pairs: Array) -> Array:
    """Scores are clipped in a product, so that no term is extrapolated beyond the draws."""
    return scores[pairs[0]].clip(-4, 4) * scores[pairs[1]].clip(-2.5, 2.5)


def _conditional(scores: Array, index: int, closeness: Array) -> tuple[_Regression, _Regression]:
    leaders, nearest = range(min(index, _LEADERS)), np.argsort(-closeness)[:_NEIGHBOURS].tolist()
    curved = {*combinations_with_replacement(leaders, 2), *product(set(nearest[:2]) - set(leaders), leaders)}
    linear = [(other, _ONE) for other in sorted({*leaders, *nearest})]
    mean = _select(scores, scores[index], [*linear, *sorted(curved)])
    residual = scores[index] - mean(scores)
    size = np.abs(residual) + 1e-12
    log_sd = _select(scores, size / size.mean(), [*linear, *((other, other) for other in leaders)])
    log_sd.weights[0] += np.log(np.sqrt(np.mean((size * np.exp(-log_sd(scores))) ** 2)))
    return mean, log_sd


def _select(scores: Array, target: Array, candidates: list[tuple[int, int]]) -> _Regression:
    """Least squares by forward selection. The constant comes first."""
    pairs = np.array([(_ONE, _ONE), *candidates]).T
    columns = np.vstack([_products(scores, pairs), target])
    gram = columns @ columns.T
    left, chosen, best = gram.copy(), [], 0
    while True:
        chosen.append(best)
        left -= np.outer(left[best], left[best] / left[best, best])
        is_new = np.diag(left)[:-1] > 1e-6 * target.size
        gains = np.where(is_new, left[-1, :-1] ** 2, 0) / np.where(is_new, np.diag(left)[:-1], 1)
        best = int(np.argmax(gains))
        if not gains[best] > max(_CLEAR * left[-1, -1] / target.size, 1e-9):
            return _Regression(pairs[:, chosen], np.linalg.solve(gram[np.ix_(chosen, chosen)], gram[chosen, -1]))
