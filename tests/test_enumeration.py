"""Summing out discrete nodes, against brute force."""

import numpy as np
import pytest
from oracle_checks import BACKENDS, THOROUGH, Trial, assert_close, dataset_of
from oracle_random import COUNTS, RandomSpec
from scipy import special, stats

from cogspec.ir.evaluate import Evaluator
from cogspec.passes import collapse
from cogspec.passes.collapse import Summer
from cogspec.passes.plan import Plan

SEEDS = range(600 if THOROUGH else 40)
DRAWS = 20_000


def recovered(trial):
    """Draws of every summed cell, at the trial's position."""
    draws = {}
    inputs = trial.program.inputs(trial.position[:, None], trial.tuning)
    for found in trial.compiled.sums:
        tables = Evaluator(found.tables(trial.program.values, Summer(collapse=True)))(inputs, 1)
        values = {name: np.full((trial.latent[name].size, DRAWS), np.nan) for name in found.nodes}
        found.recover(tables, values, trial.rng)
        draws |= {(name, cell): values[name][cell] for name in found.nodes for cell in trial.cells(name)}
    return draws


def check_against_brute_force(trial):
    oracle = trial.oracle(trial.position)
    joint = oracle.joint()
    total = special.logsumexp(joint.weights)
    assert_close(
        trial.log_density(trial.position), total + trial.run(trial.compiled.log_jacobian, trial.position[:, None])
    )
    if draws := recovered(trial):
        seen = np.zeros(joint.weights.shape)
        np.add.at(seen, tuple(np.searchsorted(oracle.summed[cell], draws[cell]) for cell in joint.cells), 1)
        chances = np.exp(joint.weights - total).clip(0, 1)
        assert not seen[chances == 0].any()
        seen, chances = seen[chances > 0], chances[chances > 0]
        tails = np.minimum(stats.binom.cdf(seen, DRAWS, chances), stats.binom.sf(seen - 1, DRAWS, chances))
        assert tails.min() > 1e-7 / tails.size


@pytest.fixture(autouse=True)
def collapse_small_sums(monkeypatch):
    monkeypatch.setattr(collapse, "_FEWEST", 2)


def random_trial(seed, **plan):
    return Trial(dataset_of(RandomSpec(seed).spec), Plan(thresholds=False, **plan), seed, counts=COUNTS)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_spec_matches_brute_force(seed):
    check_against_brute_force(random_trial(seed))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_spec_with_discrete_nodes_held(seed):
    random_trial(seed, sum_out=False, prune=bool(seed % 2)).check_density()


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 20])
@pytest.mark.parametrize("backend", BACKENDS)
def test_random_spec_on_backend(seed, backend):
    random_trial(seed).check_backend(backend)
