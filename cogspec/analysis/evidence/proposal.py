"""A flexible distribution that is fitted to draws, and can be drawn from and evaluated exactly.

Each coordinate is mapped to a normal score by its quantiles. Each score is then normal given a few earlier ones.
"""

from statistics import NormalDist

import numpy as np

from cogspec.analysis.evidence.regression import bounded, fit_conditionals
from cogspec.ir.functions import LOG_SQRT_2PI
from cogspec.ir.primitives import Array

_STEP, _FITTED, _TAIL = 0.25, 11, 14
"""The table of scores has this spacing, and this many steps on each side that are fitted and then extrapolated."""
_KNOTS = _STEP * np.arange(-_FITTED, _FITTED + 1)
_LEVELS = np.array([NormalDist().cdf(knot) for knot in _KNOTS])
_FEW = 10
"""Coordinates. With more, each can afford less waste."""
_DEGREES = (1, 2, 3, 5)


class Proposal:
    """Points are (coordinates, count). Coordinates that shape many others should come first."""

    def __init__(self, points: Array, worth: float) -> None:
        """The points count as `worth` independent ones."""
        self.size = len(points)
        self._table = _quantile_table(points, worth)
        self._widths = np.diff(self._table, axis=1)
        self._log_slopes = np.log(self._widths / _STEP)
        self._conditionals = fit_conditionals(self._scores(points)[0], worth)

    def _scores(self, points: Array) -> tuple[Array, Array]:
        scores, log_slope = np.ones((self.size + 1, points.shape[1])), np.zeros(points.shape[1])
        for index, (row, table, widths) in enumerate(zip(points, self._table, self._widths, strict=True)):
            cell = np.searchsorted(table[1:-1], row)
            scores[index] = _STEP * (cell + (row - table[cell]) / widths[cell] - _FITTED - _TAIL)
            log_slope += self._log_slopes[index, cell]
        return scores, log_slope

    def from_noise(self, noise: Array) -> tuple[Array, Array]:
        """The points that standard normal noise maps to, and their log densities."""
        known, points = np.ones((self.size + 1, noise.shape[1])), np.empty(noise.shape)
        height = _log_normal(noise)
        for index, (mean, log_sd) in enumerate(self._conditionals):
            spread = log_sd(known)
            score = mean(known) + np.exp(spread) * noise[index]
            known[index] = bounded(score)
            place = score / _STEP + (_FITTED + _TAIL)
            cell = place.clip(0, self._widths.shape[1] - 1).astype(int)
            points[index] = self._table[index][cell] + (place - cell) * self._widths[index][cell]
            height -= spread + self._log_slopes[index][cell]
        return points, height

    def to_noise(self, points: Array) -> tuple[Array, Array]:
        """The inverse of `from_noise`, with the same log densities."""
        (scores, log_slope), noise = self._scores(points), np.empty(points.shape)
        known = bounded(scores)
        for index, (mean, log_sd) in enumerate(self._conditionals):
            spread = log_sd(known)
            noise[index] = (scores[index] - mean(known)) * np.exp(-spread)
            log_slope += spread
        return noise, _log_normal(noise) - log_slope


def _log_normal(noise: Array) -> Array:
    return -0.5 * np.einsum("ij,ij->j", noise, noise) - len(noise) * LOG_SQRT_2PI


def _quantile_table(points: Array, worth: float) -> Array:
    """For each coordinate, the simplest curve through its quantiles that fits them, with widening tails."""
    count = points.shape[1]
    raw = np.sort(points, axis=1)[:, np.rint(_LEVELS * (count - 1)).astype(int)]
    # Repeated draws would leave cells of no width, from which a proposal never recovers.
    least = (0.05 if len(points) <= _FEW else 0.3) * np.median(np.diff(raw, axis=1), axis=1, keepdims=True)
    least += 1e-6 * (raw[:, -1:] - raw[:, :1]) + 1e-12 * np.abs(raw[:, :1]) + 1e-300
    widths = np.maximum(np.diff(raw, axis=1), least)
    shares, importance = np.diff(_LEVELS), np.exp(-(_KNOTS**2) / 4)
    best, middle, lowest = widths, raw[:, _FITTED], np.full(len(points), 4.0 * shares.size)
    for degree in _DEGREES:
        basis = np.vander(_KNOTS, degree + 1)
        curve = (raw * importance) @ np.linalg.pinv(basis.T * importance) @ basis.T
        smooth = np.maximum(np.diff(curve, axis=1), least)
        # Judged against the curve's own widths, so that repeated draws in one cell do not count without limit.
        misfit = worth * (widths / smooth - 1) ** 2 @ shares + 3 * degree
        better = misfit < lowest
        best, middle = np.where(better[:, None], smooth, best), np.where(better, curve[:, _FITTED], middle)
        lowest = np.minimum(misfit, lowest)
    growth = np.exp(_STEP * np.arange(1, _TAIL + 1) * (1.0 if len(points) <= _FEW else 0.4))
    left, right = (best[:, ends].max(axis=1, keepdims=True) * growth for ends in (slice(2), slice(-2, None)))
    table = np.cumsum(np.hstack([np.zeros((len(points), 1)), left[:, ::-1], best, right]), axis=1)
    return table - table[:, [_FITTED + _TAIL]] + middle[:, None]
