"""The tests of ranks have the error rates that they claim."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from scipy import stats

from cogspec.analysis.recovery import uniformity
from cogspec.analysis.recovery.estimates import rank


def least_tails(ranks):
    """Of each row, by SciPy."""
    below = (ranks[:, :, None] < np.arange(1, 100)).sum(axis=1)
    law = stats.binom(ranks.shape[1], np.arange(1, 100) / 100)
    counts = np.arange(ranks.shape[1] + 1)[:, None]
    return (2 * np.minimum(law.cdf(counts), law.sf(counts - 1)))[below, np.arange(99)].min(axis=1)


def ranks_of(normals):
    return np.minimum(np.floor(100 * stats.norm.cdf(normals)), 99)


def test_the_p_value_of_two_ranks_matches_enumeration():
    pairs = np.array(list(combinations_with_replacement(range(100), 2)))
    weights, tails = np.where(pairs[:, 0] == pairs[:, 1], 1e-4, 2e-4), least_tails(pairs)
    for pair in ([0, 0], [3, 9], [0, 60], [20, 99], [30, 70]):
        expected = weights[tails <= least_tails(np.array([pair]))[0] * (1 + 1e-9)].sum()
        assert uniformity.node_p(np.array(pair, dtype=float)[:, None])[0] == pytest.approx(expected, rel=1e-9)


def test_the_band_is_left_as_often_as_it_says():
    ranks = np.random.default_rng(0).integers(100, size=(5000, 60))
    below, (lower, upper) = (ranks[:, :, None] < np.arange(1, 100)).sum(axis=1), uniformity.band(60, 0.1)
    assert ((below < lower) | (below > upper)).any(axis=1).mean() == pytest.approx(0.1, abs=4 * (0.09 / 5000) ** 0.5)


@pytest.mark.parametrize("correlation", [0, 0.6, 1])
def test_the_error_rate_holds_however_the_cells_depend_on_each_other(correlation):
    rng, rejected = np.random.default_rng(1), 0
    for _ in range(200):
        normals = correlation**0.5 * rng.normal(size=(40, 1)) + (1 - correlation) ** 0.5 * rng.normal(size=(40, 12))
        rejected += uniformity.node_p(ranks_of(normals))[0] <= 0.1
    assert rejected <= stats.binom.ppf(0.999, 200, 0.1)


@pytest.mark.parametrize(("shift", "scale"), [(0.15, 1), (0, 1.2), (0, 0.8)], ids=["low", "narrow", "wide"])
def test_a_small_fault_that_all_cells_share_is_found_by_pooling(shift, scale):
    ranks = ranks_of(np.random.default_rng(2).normal(shift, scale, size=(200, 30)))
    assert uniformity.pooled_p(ranks) < 0.001


def test_a_fault_in_one_cell_is_found_and_placed():
    normals = np.random.default_rng(3).normal(size=(200, 30))
    normals[:, 17] *= 2
    normals[:50, 4] = np.nan
    p, cell = uniformity.node_p(ranks_of(normals))
    assert p < 1e-6 and cell == 17


@pytest.mark.parametrize("values", [[0, 1], [0.1 + 0.2, 0.3], [np.inf]], ids=["binary", "rounding", "constant"])
def test_ties_leave_ranks_uniform(values):
    rng = np.random.default_rng(4)
    draws = rng.choice(values, size=(5000, 100))
    truth = np.full(5000, 0.3) if 0.3 in values else draws[:, 0]
    assert stats.chisquare(np.bincount(rank(truth, draws[:, 1:], rng), minlength=100)).pvalue > 0.001
