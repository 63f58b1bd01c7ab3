"""Tests that ranks are uniform. Rows are independent fits; columns are cells, which may depend on each other.

Every p-value is valid at any number of fits, and Bonferroni's bound joins them whatever the dependence.
"""

from functools import lru_cache

import numpy as np

from cogspec.analysis.recovery.study import RANKS
from cogspec.ir.primitives import Array

SHARES = np.arange(1, RANKS) / RANKS
"""The chance that a uniform rank is below 1, 2, and so on to 99."""

_BETS = np.array([0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.95])
_ROUNDING = 1e-9


def counts_below(ranks: Array) -> Array:
    """For one cell, how many of its ranks are below 1, 2, and so on to 99."""
    return np.bincount(ranks[~np.isnan(ranks)].astype(int), minlength=RANKS).cumsum()[:-1]


@lru_cache(maxsize=8)
def _tails(count: int) -> Array:
    """(shares, counts): twice the smaller binomial tail."""
    from scipy.special import bdtr, bdtrc

    below, shares = np.arange(count + 1), SHARES[:, None]
    return 2 * np.minimum(bdtr(below, count, shares), bdtrc(below - 1, count, shares))


def least_tail(ranks: Array) -> float:
    """How far one cell's ECDF strays from the diagonal: the statistic of Säilynoja, Bürkner and Vehtari (2022)."""
    return float(_tails(int((~np.isnan(ranks)).sum()))[np.arange(SHARES.size), counts_below(ranks)].min())


def chance_of_tail(tail: float, count: int) -> float:
    """The exact chance that uniform ranks have a `least_tail` this small or smaller.

    The counts of each rank are independent Poisson numbers given their total, so the paths of the ECDF that never
    stray so far are summed by one convolution a rank.
    """
    from scipy.special import gammaln

    def poisson(mean: float) -> Array:
        return np.exp(np.arange(count + 1) * np.log(mean) - mean - gammaln(np.arange(count + 1) + 1))

    if tail < _ROUNDING:
        return SHARES.size * tail
    step = poisson(count / RANKS)
    step, paths = step[: np.flatnonzero(step > 1e-30)[-1] + 1], np.eye(1, count + 1)[0]
    for tails in _tails(count):
        paths = np.convolve(paths, step)[: count + 1] * (tails > tail * (1 + _ROUNDING))
    return float(np.clip(1 - np.convolve(paths, step)[count] / poisson(count)[count], 0, 1))


@lru_cache(maxsize=64)
def band(count: int, level: float) -> tuple[Array, Array]:
    """The least and most `counts_below`, which uniform ranks leave somewhere with a chance of at most `level`."""
    low, high = level / SHARES.size, 1.0
    for _ in range(14):
        middle = (low * high) ** 0.5
        low, high = (middle, high) if chance_of_tail(middle, count) <= level else (low, middle)
    inside = _tails(count) > low
    return inside.argmax(axis=1), count - inside[:, ::-1].argmax(axis=1)


def scores(ranks: Array) -> Array:
    """(2, fits): how high each fit's ranks are, and how far from the middle. Both have mean 0 and lie in [-1, 1]."""
    centred = (ranks[~np.isnan(ranks).all(axis=1)] + 0.5) * (2 / RANKS) - 1
    return np.nanmean([centred, 2 * np.abs(centred) - 1], axis=2)


def pooled_p(ranks: Array) -> float:
    """For a fault that all cells share, and that is too small to show in any one.

    Betting a share of one's wealth on each fit's score is a fair game if the ranks are uniform, so the mean wealth
    over several shares reaches 1 / p with a chance of at most p.
    """
    wealth = np.log1p(np.r_[_BETS, -_BETS][:, None, None] * scores(ranks)).sum(axis=2)
    return float(np.exp(min(0, np.log(wealth.size) - np.logaddexp.reduce(wealth, axis=None))))


def tests_in(cells: int) -> int:
    """The factor on a cell's p-value. Half of a node's error rate goes to the pooled test, if it has one."""
    return 2 * cells if cells > 1 else 1


def node_p(ranks: Array) -> tuple[float, int]:
    """The p-value of (fits, cells), and the cell that strays furthest. Each cell needs at least one rank."""
    tails, cells = [least_tail(own) for own in ranks.T], ranks.shape[1]
    counts = (~np.isnan(ranks)).sum(axis=0)
    # Among cells with equally many ranks, the p-value rises with the tail.
    worst = [min(np.flatnonzero(counts == count), key=tails.__getitem__) for count in np.unique(counts)]
    p, cell = min((chance_of_tail(tails[cell], int(counts[cell])), int(cell)) for cell in worst)
    return min(1.0, tests_in(cells) * p, 2 * pooled_p(ranks) if cells > 1 else 1.0), cell
