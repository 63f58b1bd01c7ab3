"""Our R-hat and ESS are ArviZ's."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from cogspec.inference.diagnostics import ess_of_mean, mixing


def chains(kind):
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((4, 1001))
    sticky = lfilter([1], [1, -0.9], noise)
    return {
        "independent": noise,
        "sticky": sticky,
        "antithetic": lfilter([1], [1, 0.5], noise),
        "heavy": rng.standard_cauchy((4, 1000)),
        "shifted": noise + np.arange(4)[:, None] * 0.3,
        "scaled": noise * np.arange(1, 5)[:, None],
        "counts": np.floor(sticky),
    }[kind]


@pytest.mark.parametrize("kind", ["independent", "sticky", "antithetic", "heavy", "shifted", "scaled", "counts"])
def test_figures_match_arviz(kind):
    x = chains(kind)
    found = mixing(x[None])
    assert found.rhat[0] == pytest.approx(array_stats.rhat(x), abs=1e-4)
    assert found.ess_bulk[0] == pytest.approx(array_stats.ess(x, method="bulk"), rel=0.01)
    assert found.ess_tail[0] == pytest.approx(array_stats.ess(x, method="tail", prob=(0.05, 0.95)), rel=0.02)
    assert ess_of_mean(x[None])[0] == pytest.approx(array_stats.ess(x, method="mean"), rel=0.01)


def test_constant_and_undefined_quantities_have_no_figures():
    x = np.stack([np.ones((4, 100)), np.full((4, 100), np.nan), chains("independent")[:, :100]])
    assert np.isnan(mixing(x).rhat).tolist() == [True, True, False]


def test_chains_stuck_at_different_values_are_poor():
    assert mixing(np.broadcast_to(np.arange(4.0)[:, None], (1, 4, 100))).is_poor.all()
