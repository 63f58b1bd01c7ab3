"""Bayes factors against closed forms. Independent problems share a spec, so that they share a compile."""

import json
import math
from functools import cache

import numpy as np
import pytest
from scipy import integrate, stats

import cogspec
from cogspec.analysis import evidence
from cogspec.analysis.evidence.sides import Sides

NORMAL = """
plates: {case: {inputs: [s]}}
nodes:
  mu: {plates: [case], dist: "Normal(0, sd=s)"}
  nuisance: {plates: [case], dist: "Normal(0, sd=1)"}
  y: {plates: [case], dist: "Normal(mu + nuisance, sd=1)", observed: true}
hypotheses:
  point: {h0: mu == 0}
  sign: {h0: mu < 0, h1: mu > 0}
"""
CASES = {"case": list("abcde"), "s": [1.5e8, 100, 1, 3, 3], "y": [0.1, 0.5, 1, 5, 10.0]}

RATES = """
data: {values: {group: [a, b, c, none], k: [3, 7, 12, 0], n: [20, 15, 14, 9]}}
plates: {group: {inputs: [n]}}
nodes:
  theta: {plates: [group], dist: "Beta(1, 1)"}
  k: {plates: [group], dist: "Binomial(n=n, p=theta)", observed: true}
  odds: {deterministic: 'logit(theta["a"]) - logit(theta["b"])'}
  capped: {deterministic: 'min(theta["c"], 0.8)'}
hypotheses:
  difference: {h0: 'theta["a"] == theta["b"]'}
  log_odds: {h0: odds == 0}
  all_equal: {h0: 'theta["a"] == theta["b"] and theta["b"] == theta["c"]'}
  repeated: {h0: 'theta["a"] == theta["b"] and theta["b"] == theta["c"] and theta["a"] == theta["c"]'}
  rising: {h1: 'theta["a"] < theta["b"] and theta["b"] < theta["c"]'}
  falling: {h1: 'theta["a"] > theta["b"] and theta["b"] > theta["c"]'}
  mixed: {h1: 'theta["a"] == 0.2 and theta["b"] > 0.5'}
  interval: {h0: 'abs(theta["b"] - 0.5) < 0.01'}
  at_bound: {h0: 'theta["none"] == 0'}
  refuted: {h0: 'theta["a"] == 0'}
  on_the_cap: {h0: capped == 0.8}
  outside: {h0: 'theta["a"] == 2'}
  two_roots: {h0: '(theta["b"] - 0.5)^2 == 0.01'}
  observed: {h0: 'k["a"] == 3'}
"""
COUNTS = {"a": (3, 20), "b": (7, 15), "c": (12, 14), "none": (0, 9)}
POSTERIOR = {name: stats.beta(k + 1, n - k + 1) for name, (k, n) in COUNTS.items()}

AWKWARD = """
data:
  - values: {trial: [1, 2, 3], x: [0.5, 1.2, 2.0]}
  - values: {kind: [u, v, w], count: [9, 4, 2]}
  - values: {k: 7, y: 1.0, e: 0.3}
plates: {trial: , kind: }
nodes:
  top: {dist: "Uniform(0, 5)"}
  x: {plates: [trial], dist: "Uniform(0, top)", observed: true}
  p: {plates: [kind], dist: "Dirichlet(2, over=kind)"}
  count: {plates: [kind], dist: "Multinomial(p=p, over=kind)", observed: true}
  z: {dist: Bernoulli(0.3)}
  rate: {dist: "Beta(1, 1)"}
  k: {dist: "Binomial(n=8, p=rate if z == 1 else 0.5)", observed: true}
  spread: {dist: "Uniform(0, 2)"}
  effect: {dist: "Normal(0, sd=spread)"}
  y: {dist: "Normal(effect, sd=1)", observed: true}
  centre: {dist: "Normal(0, sd=1)"}
  e: {dist: "Normal(centre, sd=1)", observed: true}
  unseen: {dist: "Normal(centre, sd=1)"}
hypotheses:
  above_data: {h0: top == 3}
  below_data: {h0: top == 1}
  shares: {h0: 'p["u"] == p["v"]'}
  indicator: {h0: z == 0, h1: z == 1}
  with_indicator: {h1: z == 1 and rate == 0.9}
  no_spread: {h0: spread == 0}
  infinite: {h0: effect == 0}
  uninformed: {h0: unseen == 1}
"""

HIERARCHY = """
plates: {subject: }
nodes:
  mu: {dist: "Normal(0, sd=1)"}
  sigma: {dist: "Uniform(0, 3)"}
  effect: {plates: [subject], dist: "Normal(mu, sd=sigma)"}
  y: {plates: [subject], dist: "Normal(effect, sd=0.5)", observed: true}
hypotheses:
  near: {h0: mu == 0.9}
  far: {h0: mu == 0}
  above: {h1: mu > 1}
"""
SCORES = 1 + stats.norm.ppf((np.arange(40) + 0.5) / 40)

INVALID = """
data: {values: {k: 7}}
nodes:
  p: {dist: "Normal(0.5, sd=0.5)"}
  k: {dist: "Binomial(n=10, p=p)", observed: true}
hypotheses:
  chance: {h0: p == 0.5}
  high: {h1: p > 0.8}
"""


@cache
def fitted(text):
    data = {NORMAL: CASES, HIERARCHY: {"subject": list(range(40)), "y": SCORES.tolist()}}.get(text)
    return cogspec.loads(text).fit(data)


def assert_close(found, truth):
    assert found["log_bf10"] is not None, found["words"]
    assert found["error"] < 0.015
    assert abs(found["log_bf10"] - truth) < min(0.03, 4.5 * found["error"] + 1e-4)


def normal_truths(s, y):
    mean, sd = y * s**2 / (s**2 + 2), math.sqrt(2 * s**2 / (s**2 + 2))
    point = stats.norm.logpdf(y, 0, math.sqrt(s**2 + 2)) - stats.norm.logpdf(y, 0, math.sqrt(2))
    return {"point": point, "sign": stats.norm.logcdf(mean / sd) - stats.norm.logcdf(-mean / sd)}


def test_normal_means_from_1e_minus_8_to_1e8():
    points = []
    for case, s, y in zip(*CASES.values(), strict=True):
        for name, truth in normal_truths(s, y).items():
            assert_close(fitted(NORMAL).hypotheses[f"{name}[{case}]"], truth)
        points.append(normal_truths(s, y)["point"] / math.log(10))
    assert min(points) < -8 and max(points) > 8


def test_stated_errors_cover_the_truth_as_often_as_they_claim():
    model, data = cogspec.loads(NORMAL), {"case": ["a", "b"], "s": [1, 3], "y": [1, 7.0]}
    scores = []
    for seed in range(50):
        found = model.fit(data, seed=seed).hypotheses
        for case, s, y in zip(*data.values(), strict=True):
            own = {name: (found[f"{name}[{case}]"], truth) for name, truth in normal_truths(s, y).items()}
            scores += [(each["log_bf10"] - truth) / each["error"] for each, truth in own.values()]
    # Of 200 scores, three standard errors either side of 68% and below 95%.
    assert 0.58 < np.mean(np.abs(scores) < 1) < 0.78
    assert np.mean(np.abs(scores) < 1.96) > 0.9


def overlap(*names, weight=lambda t: 1.0):
    return integrate.quad(lambda t: weight(t) * math.prod(POSTERIOR[name].pdf(t) for name in names), 0, 1)[0]


def in_order(first, last):
    return overlap("b", weight=lambda t: POSTERIOR[first].cdf(t) * POSTERIOR[last].sf(t))


@pytest.mark.parametrize(
    ("name", "truth"),
    [
        ("difference", lambda: 1 / overlap("a", "b")),
        # The same set of parameter values as the last, but conditioning on another gap gives another prior on it.
        ("log_odds", lambda: 1 / 6 / overlap("a", "b", weight=lambda t: t * (1 - t))),
        ("all_equal", lambda: 1 / overlap("a", "b", "c")),
        ("rising", lambda: 6 * in_order("a", "c")),
        ("falling", lambda: 6 * in_order("c", "a")),
        ("mixed", lambda: POSTERIOR["a"].pdf(0.2) * 2 * POSTERIOR["b"].sf(0.5)),
        ("interval", lambda: 0.02 / (POSTERIOR["b"].cdf(0.51) - POSTERIOR["b"].cdf(0.49))),
        ("at_bound", lambda: 1 / 10),
        ("on_the_cap", lambda: 0.2 / POSTERIOR["c"].sf(0.8)),
    ],
)
def test_rates(name, truth):
    assert_close(fitted(RATES).hypotheses[name], math.log(truth()))


@pytest.mark.parametrize(
    ("text", "name", "reason"),
    [
        (RATES, "repeated", "repeat"),
        (RATES, "outside", "the prior rules it out"),
        (RATES, "two_roots", "cannot be solved uniquely"),
        (RATES, "observed", "k[a] is observed"),
        (AWKWARD, "below_data", "the data are possible"),
        (AWKWARD, "infinite", "the prior density there is infinite"),
    ],
    ids=lambda value: value if "\n" not in value else "",
)
def test_what_has_no_bayes_factor_says_why(text, name, reason):
    found = fitted(text).hypotheses[name]
    assert found["log_bf10"] is None and reason in found["reason"]


def test_a_null_that_the_data_refute_gives_only_a_bound():
    found = fitted(RATES).hypotheses["refuted"]
    assert found["log_bf10"] is None and found["log_bf10_at_least"] > 20
    assert found["words"].startswith("BF10 > ")


def spread_likelihood(spread):
    return stats.norm.pdf(1, 0, math.hypot(1, spread))


def equal_shares(a, b, c):
    """The density of p1 - p2 at 0 under a Dirichlet."""
    return integrate.quad(lambda t: stats.dirichlet.pdf([t, t, 1 - 2 * t], [a, b, c]), 0, 0.5)[0]


@pytest.mark.parametrize(
    ("name", "truth"),
    [
        ("above_data", lambda: (2**-2 - 5**-2) / 2 / 5 * 3**3),
        ("shares", lambda: equal_shares(2, 2, 2) / equal_shares(11, 6, 4)),
        ("indicator", lambda: 1 / 9 / stats.binom.pmf(7, 8, 0.5)),
        ("with_indicator", lambda: stats.binom.pmf(7, 8, 0.9) / (0.3 / 9 + 0.7 * stats.binom.pmf(7, 8, 0.5))),
        ("no_spread", lambda: integrate.quad(spread_likelihood, 0, 2)[0] / 2 / spread_likelihood(0)),
        ("uninformed", lambda: stats.norm.pdf(1, 0, 2**0.5) / stats.norm.pdf(1, 0.15, 1.5**0.5)),
    ],
)
def test_bounds_vectors_indicators_and_nodes_without_data(name, truth):
    assert_close(fitted(AWKWARD).hypotheses[name], math.log(truth()))


def test_notes_say_which_priors_a_null_changes():
    found = fitted(AWKWARD).hypotheses
    assert "The prior of effect depends on spread" in found["no_spread"]["notes"][0]
    assert "also shifts the prior of centre" in found["uninformed"]["notes"][0]
    assert not found["above_data"]["notes"]


def test_a_group_mean_among_many_parameters():
    mu, sigma = np.linspace(-0.5, 2.5, 601), np.linspace(0, 3, 601)
    heights = stats.norm.logpdf(SCORES[:, None, None], mu[:, None], np.hypot(sigma, 0.5)).sum(axis=0)
    density = np.trapezoid(np.exp(heights - heights.max()), sigma) * stats.norm.pdf(mu)
    density /= np.trapezoid(density, mu)
    found = fitted(HIERARCHY).hypotheses
    for name, null in (("near", 0.9), ("far", 0.0)):
        assert_close(found[name], stats.norm.logpdf(null) - math.log(np.interp(null, mu, density)))
    assert_close(found["above"], math.log(np.trapezoid(density[300:], mu[300:]) / stats.norm.sf(1)))


def test_a_prior_with_invalid_values_is_renormalised():
    prior, fit = stats.truncnorm(-1, 1, 0.5, 0.5), fitted(INVALID)

    def mass(low):
        return integrate.quad(lambda p: prior.pdf(p) * stats.binom.pmf(7, 10, p), low, 1)[0]

    assert_close(fit.hypotheses["chance"], math.log(mass(0) / stats.binom.pmf(7, 10, 0.5)))
    assert_close(fit.hypotheses["high"], math.log(mass(0.8) / prior.sf(0.8) / mass(0)))
    assert "renormalised" in fit.hypotheses["chance"]["notes"][0]
    assert fit.log_marginal_likelihood()[0] == pytest.approx(math.log(mass(0)), abs=0.02)


def test_a_saved_fit_keeps_its_findings_and_offers_the_tested_draws(tmp_path):
    fit = cogspec.open_results(fitted(RATES).save(tmp_path / "rates"))
    found = fit.hypotheses["difference"]
    assert fit.hypotheses == json.loads(json.dumps(fitted(RATES).hypotheses, allow_nan=False))
    assert found["log_prior_ordinate"] == pytest.approx(0, abs=0.01)
    assert found["log_prior_ordinate"] - found["log_posterior_ordinate"] == pytest.approx(found["log_bf10"])
    before, after, null = evidence.tested_draws(fit, "difference")
    assert null == 0 and before.std() == pytest.approx(6**-0.5, rel=0.05)
    assert after.mean() == pytest.approx(POSTERIOR["a"].mean() - POSTERIOR["b"].mean(), abs=0.015)
    assert evidence.tested_draws(fit, "rising") is None


def test_each_bayes_factor_prints_in_the_direction_above_one():
    lines = repr(fitted(RATES)).splitlines()
    assert (
        lines[lines.index('at_bound: h1 is the model as written, and h0 is theta["none"] == 0') + 1][:9] == "  BF01 = "
    )
    assert any(line.startswith("  BF10 = 5.") and "±" in line and "moderate evidence for" in line for line in lines)


def test_ctrl_c_while_testing_keeps_the_draws(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Sides, "after", interrupt)
    fit = cogspec.loads(INVALID).fit()
    assert fit.converged and fit.draws("p").size >= 4000
    assert {found["reason"] for found in fit.hypotheses.values()} == {"the run was interrupted"}


def test_an_unconverged_fit_has_no_bayes_factor():
    fit = cogspec.loads(INVALID).fit(draws=20)
    assert fit.hypotheses["chance"]["reason"] == "the fit did not converge"


def test_an_unknown_label_is_refused_before_sampling():
    stages = []
    with pytest.raises(cogspec.InputError, match="no level 'z'"):
        cogspec.loads(RATES + "  wrong: {h0: 'theta[\"z\"] == 0'}").fit(progress=stages.append)
    assert not stages


def test_nodes_that_are_summed_out_far_in_a_tail():
    y = [0.1, -0.3, 0.2, 0.9, 1.4, 0.8]
    model = cogspec.loads(f"""
data: [{{values: {{t: [1, 2, 3, 4, 5, 6], y: {y}}}}}, {{values: {{k: 60}}}}]
plates: {{t: }}
nodes:
  tau: {{dist: "Uniform(0, 7)"}}
  y: {{plates: [t], dist: "Normal(t > tau, sd=0.5)", observed: true}}
  z: {{dist: Bernoulli(0.5)}}
  rate: {{dist: "Beta(1, 1)"}}
  k: {{dist: "Binomial(n=62, p=rate if z == 1 else 0.5)", observed: true}}
hypotheses:
  early: {{h1: tau < 1}}
  indicator: {{h0: z == 0, h1: z == 1}}
""")
    found = model.fit().hypotheses
    likelihoods = [stats.norm.pdf(y, np.arange(1, 7) > tau, 0.5).prod() for tau in np.arange(0.5, 7)]
    assert_close(found["early"], math.log(likelihoods[0] / np.mean(likelihoods)))
    assert_close(found["indicator"], -math.log(63) - stats.binom.logpmf(60, 62, 0.5))


def test_an_order_that_the_prior_almost_never_draws():
    order = " and ".join(f"m[{i}] < m[{i + 1}]" for i in range(1, 8))
    model = cogspec.loads(f"""
plates: {{g: }}
nodes:
  m: {{plates: [g], dist: "Normal(4, sd=3)"}}
  y: {{plates: [g], dist: "Normal(m, sd=0.05)", observed: true}}
hypotheses:
  rising: {{h1: "{order}"}}
""")
    found = model.fit({"g": list(range(1, 9)), "y": list(range(1, 9))}).hypotheses
    assert_close(found["rising"], math.log(math.factorial(8)))
