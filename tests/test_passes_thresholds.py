"""Change points: summed over their intervals where that is exact, and left to the sampler where it is not."""

import numpy as np
import pytest
from oracle_checks import BACKENDS, Trial, assert_close, dataset_of
from scipy import special

from cogspec.ir.evaluate import evaluate
from cogspec.passes.collapse import Summer
from cogspec.passes.plan import Plan
from cogspec.passes.thresholds import Threshold

BREAKS = np.arange(-12, 21) / 2
COUNTS = range(-3, 60)


def change_point(prior="dist: 'Uniform(0, 8)'", mean="a if t < tau else b", more="", dist="Normal(mean, sd=1)"):
    return dataset_of(f"""
plates:
  subject:
  trial: {{rows: true, within: subject, inputs: [t]}}
data:
  values:
    subject: [1, 2, 1, 2, 1, 1, 2, 1, 3]
    t: [1, 2, 2, 5, 3.5, 2, 3, 7, 4]
    y: [0.1, -0.4, 0.3, 2.2, 1.4, null, 0.9, 1.8, 0.2]
nodes:
  a: {{dist: 'Normal(0, sd=1)'}}
  b: {{dist: 'Gamma(2, rate=1)'}}
  tau: {{{prior}}}
  mean: {{plates: [trial], deterministic: '{mean}'}}
  y: {{plates: [trial], dist: '{dist}', observed: true}}
  {more}
""")


PRIORS = [
    "dist: 'Uniform(0, 8)'",
    "dist: 'Uniform(2.5, 4)'",
    "dist: 'Uniform(a, 5 + b)'",
    "dist: 'Normal(3 + a, sd=b)'",
    "dist: 'Cauchy(3, b)', truncated: {lower: 2}",
    "dist: 'Gamma(3, rate=b)'",
    "dist: 'LogNormal(a, sd=1)'",
    "dist: 'DiscreteUniform(1, 8)'",
    "dist: 'Binomial(n=9, logit=a)'",
    "dist: Poisson(2 + b)",
]
USES = [
    {"mean": "a + b * step(t - tau)"},
    {"mean": "a + b * step(tau - t)"},
    {"mean": "a if tau + 1 < t else b * t"},
    {"mean": "a if 5 - tau >= t else b"},
    {"mean": "0", "dist": "Normal(a, sd=1) if t <= tau else Uniform(0, 3 * b)"},
    {"more": "v: {dist: 'Bernoulli(0.2 if tau > 2.5 else 0.7)', observed: '1'}"},
]
SUMMED = [
    *({"prior": f"{plates}{prior}"} for prior in PRIORS for plates in ("", "plates: [subject], ")),
    *({"prior": prior, **use} for prior in (PRIORS[3], PRIORS[7]) for use in USES),
]
REFUSED = [
    {"mean": "a + b * max(t - tau, 0)"},
    {"mean": "a if t < tau + b else 0"},
    {"mean": "a if tau < t and t < tau + 2 else b"},
    {"mean": "a if t < tau^2 else b"},
    {"mean": "sum(t < tau, over=trial, by=[subject])"},
    {"mean": "a if t < tau else (b if t < later else 0)", "more": "later: {dist: 'Uniform(2, 8)'}"},
    {"mean": "a if t < tau and tau > -1 else b", "dist": "Normal(mean, sd=1 + (tau > 9))"},
    {"mean": "a if t == tau else b", "prior": PRIORS[7]},
    {"mean": "a if t < tau else z", "more": "z: {plates: [subject], dist: Bernoulli(0.5)}"},
    {"prior": "dist: 'Normal(3, sd=1) if a > 0 else Uniform(0, 8)'"},
    {"prior": "plates: [subject], dist: 'Uniform(0, 8)', ordered: subject"},
]


def is_summed(trial):
    return any(isinstance(found, Threshold) for found in trial.compiled.sums)


@pytest.mark.parametrize("case", SUMMED, ids=str)
def test_sum_equals_the_integral(case):
    trial = Trial(change_point(**case), breaks=BREAKS, counts=COUNTS)
    assert is_summed(trial)
    trial.check_density()


@pytest.mark.parametrize("case", REFUSED, ids=str)
def test_other_uses_keep_their_density(case):
    trial = Trial(change_point(**case), counts=range(9))
    assert not is_summed(trial)
    trial.check_density()


@pytest.mark.parametrize("case", [SUMMED[7], SUMMED[19], SUMMED[24]], ids=str)
@pytest.mark.parametrize("backend", BACKENDS)
def test_backend(case, backend):
    Trial(change_point(**case), breaks=BREAKS, counts=COUNTS).check_backend(backend)


def test_switching_it_off_leaves_the_posterior_alone():
    dataset = change_point()
    summed, held = Trial(dataset), Trial(dataset, Plan(thresholds=False))
    assert list(held.program.held) == ["tau.free"]
    # Midpoints are exact, because the density of tau is constant between multiples of a half.
    taus = np.arange(0.25, 8, 0.5)
    positions = np.vstack([np.tile(summed.position[:, None], taus.size), special.logit(taus / 8)])
    weights = held.run(held.program.log_density, positions) - np.log(taus * (1 - taus / 8)) + np.log(0.5)
    assert_close(summed.log_density(summed.position), special.logsumexp(weights))

    (threshold,) = summed.compiled.sums
    (table,) = threshold.tables(summed.program.values, Summer(collapse=False))
    chances = special.softmax(evaluate(table, summed.program.inputs(summed.position[:, None], {}), 1).ravel())
    assert_close(chances, np.histogram(taus, threshold.edges.ravel(), weights=special.softmax(weights))[0])
