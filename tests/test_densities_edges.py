"""Far out, where a probability rounds to 0 or 1 and only its logarithm survives. The references are closed forms."""

import numpy as np
import pytest
from oracle_checks import BACKENDS, PLAIN, Trial, assert_close, dataset_of, density_on
from scipy import special
from scipy.special import log_expit, log_ndtr

FREE = [-900.0, -45.0, 45.0, 600.0]
LOG_ROOT = 0.5 * np.log(2 * np.pi)


def prior(u):
    return -0.5 * (u / 100) ** 2 - np.log(100) - LOG_ROOT


def line(dist, observed, **more):
    return {"x": {"dist": "Normal(0, sd=100)"}, "y": {"dist": dist, "observed": observed}, **more}


CASES = {
    "every trial a success": (
        {"x": {"dist": "Beta(0.01, 0.01)"}, "y": {"dist": "Binomial(n=10, p=x)", "observed": "10"}},
        lambda u: 10.01 * log_expit(u) + 0.01 * log_expit(-u) - special.betaln(0.01, 0.01),
    ),
    "one failure": (
        {"x": {"dist": "Uniform(0, 1)"}, "y": {"dist": "Binomial(n=18, p=1 - x)", "observed": "17"}},
        lambda u: 18 * log_expit(-u) + 2 * log_expit(u) + np.log(18),
    ),
    "a vague rate": (
        {"x": {"dist": "Gamma(0.001, rate=1e-300)"}, "y": {"dist": "Poisson(x * 1e-300)", "observed": "1"}},
        lambda u: 1.001 * (u + np.log(1e-300)) - special.gammaln(0.001),
    ),
    "a sparse simplex": (
        {
            "x": {"plates": ["kind"], "dist": "Dirichlet(0.01, over=kind)"},
            "y": {"dist": "Categorical(x, over=kind)", "observed": "1"},
        },
        lambda u: 1.01 * log_expit(u) + 0.01 * log_expit(-u) - special.betaln(0.01, 0.01),
    ),
    "logistic": (line("Bernoulli(logistic(x))", "0"), lambda u: prior(u) + log_expit(-u)),
    "probit": (line("Binomial(n=2, p=Phi(x))", "1"), lambda u: prior(u) + log_ndtr(u) + log_ndtr(-u) + np.log(2)),
    "softmax": (line("Categorical(logits=x * kind, over=kind)", "2"), lambda u: prior(u) + log_expit(u)),
    "a mixture": (
        line("Bernoulli(logistic(x) if z else Phi(x))", "1", z={"dist": "Bernoulli(logit=x)"}),
        lambda u: prior(u) + np.logaddexp(2 * log_expit(u), log_expit(-u) + log_ndtr(u)),
    ),
    "a censored normal": (
        {**line("", ""), "y": {"dist": "Normal(x, sd=1)", "observed": "0", "censored": {"when": "1", "at_most": 0}}},
        lambda u: prior(u) + log_ndtr(-u),
    ),
}


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", CASES)
def test_value_and_gradient(name, backend):
    nodes, exact = CASES[name]
    trial = Trial(dataset_of({"plates": {"kind": {"size": 2}}, "nodes": nodes}), PLAIN)
    density = density_on(backend, trial.program, {})
    for u in FREE:
        value, gradient = density(np.array([u]))
        assert_close([value, trial.log_density(np.array([u]))], exact(u))
        np.testing.assert_allclose(gradient, (exact(u + 1e-3) - exact(u - 1e-3)) / 2e-3, rtol=1e-6)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_count_of_zero_is_possible_where_its_chance_underflows(backend):
    trial = Trial(
        dataset_of("""
            data: {values: {answer: [1, 2, 3, 90], k: [4, 3, 1, 0]}}
            plates: {answer: }
            nodes:
              width: {dist: "Uniform(0.5, 1)"}
              p: {plates: [answer], deterministic: "normalize(exp(-(answer / width)^2) / width, over=answer)"}
              k: {plates: [answer], dist: "Multinomial(p=p, over=answer)", observed: true}
              again: {plates: [answer], dist: "Binomial(n=8, p=p)", observed: k}
        """)
    )
    trial.check_backend(backend)
