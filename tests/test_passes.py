"""Each pass leaves the posterior as it was."""

from dataclasses import fields, replace

import numpy as np
import pytest
from oracle import Oracle
from oracle_checks import PLAIN, Trial, assert_close, dataset_of
from scipy import special, stats

from cogspec.ir.evaluate import evaluate
from cogspec.passes.plan import Plan
from cogspec.passes.tighten import implied_bounds


def two_parameters(a, b, y, more=""):
    return dataset_of(f"""
plates: {{trial: {{rows: true, inputs: [t]}}}}
data: {{values: {{t: [0, 1, 2, 4, 7], k: [3, 2, 3, 1, 0], rt: [0.9, 0.5, 1.4, null, 0.7]}}}}
nodes:
  a: {{dist: '{a}'}}
  b: {{dist: '{b}'}}
  y: {{plates: [trial], {y}}}
  {more}
""")


def rate(p):
    return f"dist: 'Binomial(n=3, p={p})', observed: k"


UNIT, REAL, POSITIVE = "Beta(2, 2)", "Normal(0.2, sd=0.5)", "Gamma(3, rate=6)"
TIGHTENED = [
    (UNIT, UNIT, rate("min(1, exp(-a * t) + b)")),
    (UNIT, UNIT, rate("min(1, exp(-b * t) + a)")),
    (REAL, REAL, rate("a - b * t")),
    (POSITIVE, POSITIVE, rate("a + b * (t - 2)")),
    (POSITIVE, POSITIVE, rate("a * b")),
    (POSITIVE, POSITIVE, rate("b / (a + t)")),
    (UNIT, REAL, rate("max(0, 1 - a * exp(b))")),
    (POSITIVE, "Normal(a, sd=0.3)", rate("b")),
    (POSITIVE, "LogNormal(-a, sd=0.5)", rate("b - 0.2 * a")),
    (POSITIVE, REAL, "dist: 'Poisson(a + b * t)', observed: k"),
    (POSITIVE, UNIT, "dist: 'ShiftedWald(drift=1, boundary=a, shift=b)', observed: rt"),
    (POSITIVE, REAL, "dist: 'Uniform(-a, exp(b))', observed: rt"),
    (REAL, REAL, "dist: 'Normal(a, sd=1)', truncated: {lower: b}, observed: rt"),
]
DELICATE = [
    (POSITIVE, POSITIVE, rate("0.1 + a * t * b")),
    (REAL, REAL, rate("0.5 + a * b")),
    (REAL, REAL, "dist: 'Uniform(-1 - a^2, exp(b))', observed: k * (t != 0)"),
    (POSITIVE, REAL, rate("min(0.9, a + b)")),
    (POSITIVE, REAL, rate("min(max(a + b * t, 0.01), 0.99)")),
    (POSITIVE, REAL, rate("b if a > 0.5 else 0.5")),
    (POSITIVE, REAL, rate("b if z else logistic(a)"), "z: {plates: [trial], dist: Bernoulli(0.5)}"),
    (POSITIVE, UNIT, "dist: 'Uniform(b, 2)', observed: rt, censored: {when: t == 1, at_most: 1 + a}"),
]


@pytest.mark.parametrize("case", TIGHTENED + DELICATE, ids=str)
def test_tighten_keeps_the_density(case):
    trial = Trial(two_parameters(*case), breaks=[0.5])
    assert case in DELICATE or trial.compiled.tightened
    trial.check_density()
    trial.check_jacobian()


@pytest.mark.parametrize("case", TIGHTENED + DELICATE, ids=str)
def test_no_point_of_positive_density_breaks_a_bound(case):
    loose = Trial(two_parameters(*case), PLAIN)
    positions = loose.random_positions(20_000, 2)
    positions = positions[:, np.isfinite(loose.run(loose.program.log_density, positions))]
    assert positions.shape[1] > 50
    values = {name: loose.run(op, positions) for name, op in loose.program.values.items()}
    for name, bounds in implied_bounds(loose.compiled.pruned, values).items():
        for bound in bounds:
            excess = (values[name][bound.index] - evaluate(bound.limit, values, positions.shape[1]))[bound.applies]
            assert np.all(excess <= 1e-12 if bound.is_upper else excess >= -1e-12)


def log_evidence(trial):
    """By Sobol points from a wide Student distribution, which cope with the walls that a grid would straddle."""
    wide = stats.t(3, scale=1.5)
    positions = wide.ppf(stats.qmc.Sobol(trial.program.size, seed=0).random_base2(16)).T
    weights = trial.run(trial.program.log_density, positions) - wide.logpdf(positions).sum(axis=0)
    return special.logsumexp(weights[np.isfinite(weights)]) - np.log(weights.size)


@pytest.mark.parametrize("case", TIGHTENED + DELICATE, ids=str)
def test_tighten_keeps_the_evidence(case):
    dataset = two_parameters(*case)
    assert log_evidence(Trial(dataset)) == pytest.approx(log_evidence(Trial(dataset, PLAIN)), abs=0.03)


@pytest.mark.parametrize("case", [TIGHTENED[0], TIGHTENED[3], DELICATE[0], DELICATE[2]], ids=str)
def test_tightened_gradient(case):
    Trial(two_parameters(*case)).check_backend("numpyro")


EVERY_PASS = """
plates:
  subject: {size: 3}
  trial: {rows: true, within: subject, inputs: [x]}
data:
  values:
    subject: [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2]
    x: [1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2]
    y: [1, 0, 1, 1, 1, 0, 1, null, 0, 0, 1, 1, 1, 1, 0, 1, 1, 0, 1, 1]
nodes:
  mu: {dist: 'Beta(2, 2)'}
  rate: {plates: [subject], dist: 'Normal(mu, sd=0.5)', truncated: {lower: 0, upper: 3}}
  lapse: {plates: [trial], dist: Bernoulli(0.2)}
  y: {plates: [trial], dist: Bernoulli(rate / x), observed: true}
  v: {plates: [trial], dist: 'Bernoulli(0.5 if lapse else mu)', observed: y}
"""


@pytest.mark.parametrize("off", [None, *(field.name for field in fields(Plan))])
def test_the_density_is_the_models_with_any_pass_off(off):
    trial = Trial(dataset_of(EVERY_PASS), replace(Plan(), **{off: False}) if off else Plan())
    compiled = trial.compiled
    effects = {
        "prune": not compiled.pruned.latent["rate"][2],
        "tighten": compiled.tightened,
        "sum_out": compiled.sums,
        "collapse": compiled.collapsed[1] < compiled.collapsed[0],
        "reparameterise": compiled.centrings,
    }
    assert {name for name, effect in effects.items() if not effect} == {off} & effects.keys()
    trial.check_density()
    trial.check_jacobian()


def test_pruned_cells_integrate_to_one():
    dataset = two_parameters(REAL, "Normal(a, sd=1)", "dist: 'Poisson(exp(a))', observed: k if t < 7 else NA")
    pruned = Trial(dataset)
    assert list(pruned.latent) == ["a"]
    given = pruned.latent_values(pruned.position)
    steps = np.linspace(-9, 9, 37) + given["a", 0]
    whole = Oracle(dataset, given, {("b", 0): steps, ("y", 4): range(40)}).log_density() + np.log(0.5)
    assert_close(pruned.expected - np.log(0.5), whole)


@pytest.mark.parametrize("prior", ["Normal(a, sd=exp(a))", "HalfNormal(sd=exp(a))", "LogNormal(a, sd=0.5)"])
@pytest.mark.parametrize("truncation", ["", "lower: 0.2", "upper: 1.5", "lower: 0.2, upper: 1.5"])
def test_reparameterise_keeps_the_evidence_under_any_tuning(prior, truncation):
    dataset = dataset_of(f"""
nodes:
  a: {{dist: 'Normal(0, sd=0.5)'}}
  b: {{dist: '{prior}'{f", truncated: {{{truncation}}}" if truncation else ""}}}
  y: {{dist: 'Normal(b, sd=1)', observed: '0.7'}}
""")
    axis = np.linspace(-4.2, 4.2, 260)
    grid = np.sinh(np.stack(np.meshgrid(axis, axis)).reshape(2, -1))

    def evidence(trial):
        weights = trial.run(trial.program.log_density, grid) + 0.5 * np.log1p(grid**2).sum(axis=0)
        return special.logsumexp(weights[np.isfinite(weights)])

    tuned = [Trial(dataset, seed=seed) for seed in range(2)]
    assert all(trial.compiled.centrings for trial in tuned)
    np.testing.assert_allclose([*map(evidence, tuned)], evidence(Trial(dataset, PLAIN)), atol=1e-6)
