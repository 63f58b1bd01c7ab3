"""Marginal likelihoods, LOO and power-scaling against closed forms, and the commands that show them."""

import itertools
import json
import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import integrate, special, stats
from typer.testing import CliRunner

import cogspec
from cogspec.analysis.evidence import wording
from cogspec.cli import app

Y = np.array([0.3, 1.9, -0.4, 1.2, 0.8, 2.4, 0.1, 1.0])
DATA = {"trial": list(range(8)), "y": Y.tolist()}


def normal(mean=0, sd=1, observed="y"):
    return f"""
plates: {{trial: }}
nodes:
  mu: {{dist: "Normal({mean}, sd={sd})"}}
  y: {{plates: [trial], dist: "Normal(mu, sd=1)", observed: {observed}}}
"""


MIXTURE = """
plates: {trial: }
nodes:
  mu: {dist: "Normal(0, sd=2)", truncated: {lower: 0}}
  z: {plates: [trial], dist: Bernoulli(0.7)}
  y: {plates: [trial], dist: "Normal(mu * z, sd=1)", observed: true, censored: {when: trial == 5, at_least: 2}}
"""


@cache
def fitted(text):
    return cogspec.loads(text).fit(DATA)


def normal_evidence(y, mean=0, sd=1):
    return stats.multivariate_normal.logpdf(y, np.full(y.size, mean), np.eye(y.size) + sd**2)


def mixture_evidence(without=None):
    def joint(mu):
        each = 0.7 * stats.norm.pdf(Y, mu) + 0.3 * stats.norm.pdf(Y)
        each[5] = 0.7 * stats.norm.sf(2, mu) + 0.3 * stats.norm.sf(2)
        return stats.halfnorm.pdf(mu, scale=2) * each[np.arange(8) != without].prod()

    return math.log(integrate.quad(joint, 0, 15)[0])


def assert_evidence(fit, truth, most_error=0.01):
    log, error = fit.log_marginal_likelihood()
    assert error < most_error and abs(log - truth) < 4.5 * error + 1e-9


def test_marginal_likelihood_with_truncation_censoring_and_discrete_nodes():
    assert_evidence(fitted(MIXTURE), mixture_evidence())


def test_marginal_likelihood_of_nodes_that_metropolis_samples():
    fit = cogspec.loads("""
data:
  - values: {item: [a, b, c], y: [1.2, 3.1, 1.7]}
  - values: {k: 4}
plates: {item: }
nodes:
  order: {plates: [item], dist: Permutation(over=item)}
  y: {plates: [item], dist: "Normal(order, sd=1)", observed: true}
  n: {dist: Poisson(6)}
  k: {dist: "Binomial(n=n, p=0.5)", observed: true}
""").fit()
    orders = [stats.norm.pdf([1.2, 3.1, 1.7], order).prod() for order in itertools.permutations([1, 2, 3])]
    assert fit.compiled.program.held
    assert_evidence(fit, math.log(np.mean(orders)) + stats.poisson.logpmf(4, 3), most_error=0.015)


def test_marginal_likelihood_with_nothing_left_to_sample_is_exact():
    text = "data: {values: {k: 7}}\nnodes:\n  z: {dist: Bernoulli(0.3)}\n"
    fit = cogspec.loads(text + '  k: {dist: "Binomial(n=9, p=0.5 + 0.3 * z)", observed: true}').fit()
    truth = 0.7 * stats.binom.pmf(7, 9, 0.5) + 0.3 * stats.binom.pmf(7, 9, 0.8)
    assert fit.log_marginal_likelihood() == (pytest.approx(math.log(truth)), 0)


def test_chains_that_all_missed_a_mode_give_no_marginal_likelihood():
    two_modes = normal().replace("Normal(mu, sd=1)", "Normal(mu^2, sd=0.3)")
    fit = cogspec.loads(two_modes).fit(DATA)
    # The chains that found the positive mode stand for all four.
    chains = np.resize(np.flatnonzero(fit.draws("mu").mean("draw") > 0), 4)
    one_mode = replace(
        fit,
        positions=fit.positions[chains],
        stats={name: values[chains] for name, values in fit.stats.items()},
        record=replace(fit.record, unidentified=[], converged=True),
    )
    with pytest.raises(cogspec.InputError, match="missed a mode"):
        one_mode.log_marginal_likelihood()
    found = cogspec.compare({"two": fit, "one": fitted(normal())})
    assert "mu unidentified" in found.models["two"].notes[0]
    assert not found.is_complete and found.models["one"].probability is None


def test_positions_from_another_release_are_not_used():
    fit = fitted(normal())
    with pytest.raises(cogspec.InputError, match="another release"):
        replace(fit, positions=fit.positions + 0.1).log_marginal_likelihood()


def test_pointwise_likelihood_and_loo():
    fit = fitted(normal())
    np.testing.assert_allclose(fit.log_likelihood("y"), stats.norm.logpdf(Y, fit.draws("mu").to_numpy()[..., None]))
    exact = [normal_evidence(Y) - normal_evidence(np.delete(Y, i)) for i in range(8)]
    np.testing.assert_allclose(fit.loo().pointwise, exact, atol=0.05)
    assert not fit.loo().unreliable
    with pytest.raises(cogspec.InputError, match="not an observed"):
        fit.log_likelihood("mu")


def test_loo_sums_out_each_trials_indicator():
    exact = [mixture_evidence() - mixture_evidence(without=i) for i in range(8)]
    fit = cogspec.loads(MIXTURE).fit(DATA, draws=10_000)
    np.testing.assert_allclose(fit.loo().pointwise, exact, atol=0.05)
    first = np.log(0.7 * stats.norm.pdf(Y[0], fit.draws("mu")) + 0.3 * stats.norm.pdf(Y[0]))
    np.testing.assert_allclose(fit.log_likelihood("y")[..., 0], first)


def test_loo_in_chunks_of_repeated_values_is_the_same(monkeypatch):
    fit = cogspec.loads(normal()).fit(DATA | {"y": [1, 2, 1, 0, None, 2, 2, 5.0]})
    whole = fit.loo()
    monkeypatch.setattr("cogspec.analysis.evidence.pointwise._CHUNK_NUMBERS", 5000)
    np.testing.assert_allclose(fit.loo().pointwise, whole.pointwise, atol=0.01)
    known = np.array([1, 2, 1, 0, 2, 2, 5.0])
    np.testing.assert_allclose(fit.log_likelihood("y"), stats.norm.logpdf(known, fit.draws("mu").to_numpy()[..., None]))


def test_loo_names_an_observation_that_it_cannot_leave_out():
    found = cogspec.loads(normal()).fit(DATA | {"y": [*Y[:7], 40.0]}).loo()
    assert found.worst[0] == "y[7]" and "probably too high" in found.diagnosis


def test_power_scaling_tells_a_weak_prior_from_a_conflict_and_from_a_strong_one():
    found = [fitted(normal(*prior)).sensitivity().loc["mu", "diagnosis"] for prior in ((0, 10), (-3, 0.4), (0.9, 0.05))]
    assert found == ["", "prior and data conflict", "the prior outweighs the data"]


def test_comparison_gives_bayes_factors_probabilities_and_paired_differences():
    found = cogspec.compare({"narrow": fitted(normal()), "wide": fitted(normal(0, 10))})
    truth = normal_evidence(Y) - normal_evidence(Y, 0, 10)
    log, error = found.log_bayes_factor("narrow", "wide")
    assert abs(log - truth) < 4.5 * error < 0.03
    assert found.table().loc["narrow", "probability"] == pytest.approx(special.expit(truth), abs=0.005)
    gaps = found.models["narrow"].loo.pointwise - found.models["wide"].loo.pointwise
    assert found.table()["difference_se"].max() == pytest.approx(gaps.std() * 8**0.5)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (normal(observed="y * 1000"), r"y\[0\] is 0.3 in a, where b has 300"),
        (normal(observed="y if y > 0 else NA"), "a has 8 .* b has 7"),
        (normal(observed="trial").replace("Normal(mu, sd=1)", "Poisson(exp(mu))"), "whole numbers"),
    ],
    ids=["units", "rows", "counts"],
)
def test_models_of_different_observations_are_refused_before_fitting(other, message):
    stages = []
    with pytest.raises(cogspec.InputError, match=message):
        cogspec.compare({"a": cogspec.loads(normal()), "b": cogspec.loads(other)}, DATA, progress=stages.append)
    assert not stages


def test_the_same_values_on_other_trials_are_different_observations():
    with pytest.raises(cogspec.InputError, match="observations differ"):
        cogspec.compare([fitted(normal()), cogspec.loads(normal())], DATA | {"y": Y[::-1].tolist()})


def test_the_command_reuses_fits_and_takes_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "y.csv").write_text("trial,y\n" + "".join(f"{i},{y}\n" for i, y in enumerate(Y)))
    for name, sd in (("narrow", 1), ("wide", 10)):
        (tmp_path / f"{name}.yaml").write_text("data: y.csv" + normal(0, sd))

    def run(*arguments):
        done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert done.exit_code == 0
        return done

    first = json.loads(run("compare", "narrow.yaml", "wide.yaml", "--json").stdout)
    assert first["models"]["wide"]["log_ml"] == pytest.approx(normal_evidence(Y, 0, 10), abs=0.02)
    again = run("compare", "narrow.yaml", "results/wide", "--json")
    assert json.loads(again.stdout) == first and "reusing" in again.stderr
    assert "moderate evidence for narrow" in run("compare", "results/narrow", "results/wide").stdout
    assert json.loads(run("sensitivity", "results/wide", "--json").stdout)["parameters"]["mu"]["prior"] < 0.05

    (tmp_path / "wide.yaml").write_text("data: y.csv" + normal(0, 20))
    changed = json.loads(run("compare", "narrow.yaml", "wide.yaml", "--json").stdout)
    assert changed["models"]["wide"]["log_ml"] == pytest.approx(normal_evidence(Y, 0, 20), abs=0.02)


@pytest.mark.parametrize(
    ("ratio", "error", "text"),
    [
        (9.3091, 0.002, "9.31"),
        (9.9991, 0.002, "10.0"),
        (1593, 0.05, "1,600"),
        (9.999e7, 0.01, "1.00e8"),
        (43, 0.25, "40"),
    ],
)
def test_a_ratio_has_no_more_digits_than_its_error_allows(ratio, error, text):
    assert wording.ratio_text(math.log(ratio), error) == text
