"""Forward draws of single numbers, against SciPy and closed forms."""

import math

import numpy as np
import pytest
from scipy import special, stats

import cogspec
from cogspec.inference.completion import posterior_completer, prior_completer
from cogspec.model.distributions import BUILT_IN
from cogspec.model.distributions.family import Family
from cogspec.passes.compiler import compile_model
from cogspec.passes.prune import gather_evidence

COUNT = 20_000
LEVEL = 1e-5
"""Of each test, so that chance fails one of several hundred in under 1% of seeds."""


def draw(spec, count=COUNT):
    dataset = cogspec.load(spec).bind()
    wanted = {name: np.arange(dataset.domain(name).size) for name, n in dataset.graph.nodes.items() if not n.is_input}
    found = prior_completer(gather_evidence(dataset)).complete({}, count, wanted, np.random.default_rng(0))
    return {name: cells.values for name, cells in found.items()}


def assert_continuous(values, cdf):
    assert np.isfinite(values).all()
    assert stats.kstest(values, cdf).pvalue > LEVEL


def assert_discrete(values, support, masses):
    counts = (values == np.asarray(support)[:, None]).sum(axis=1)
    assert counts.sum() == values.size
    expected = values.size * np.asarray(masses) / np.sum(masses)
    rare = expected < 10
    assert counts[rare].sum() <= stats.poisson(expected[rare].sum() + 1e-12).isf(LEVEL)
    if (~rare).sum() > 1:
        scaled = expected[~rare] * counts[~rare].sum() / expected[~rare].sum()
        assert stats.chisquare(counts[~rare], scaled).pvalue > LEVEL


def confined(law, lower, upper):
    """From the nearer tail."""
    is_right = lower > law.median()
    tail, exact, near, far = (law.sf, law.logsf, lower, upper) if is_right else (law.cdf, law.logcdf, upper, lower)

    def log_tail(x):
        with np.errstate(divide="ignore"):
            return np.log(tail(x)) if tail(near) > 1e-200 else exact(x)

    def cdf(x):
        share = np.expm1(log_tail(x) - log_tail(near)) / np.expm1(log_tail(far) - log_tail(near))
        return share if is_right else 1 - share

    return cdf


def bounds(lower, upper, names=("lower", "upper")):
    return {name: float(value) for name, value in zip(names, (lower, upper), strict=True) if math.isfinite(value)}


CONTINUOUS = {
    "Normal(1, sd=2)": stats.norm(1, 2),
    "Gaussian(1, precision=4)": stats.norm(1, 0.5),
    "Normal(1, variance=9)": stats.norm(1, 3),
    "Cauchy(1, 2)": stats.cauchy(1, 2),
    "StudentT(df=3, location=1, scale=2)": stats.t(3, 1, 2),
    "Logistic(1, 2)": stats.logistic(1, 2),
    "HalfNormal(precision=4)": stats.halfnorm(0, 0.5),
    "HalfCauchy(2)": stats.halfcauchy(0, 2),
    "Exponential(rate=4)": stats.expon(0, 0.25),
    "Exponential(scale=4)": stats.expon(0, 4),
    "Gamma(2.5, rate=4)": stats.gamma(2.5, 0, 0.25),
    "Gamma(0.3, scale=4)": stats.gamma(0.3, 0, 4),
    "InverseGamma(3, scale=2)": stats.invgamma(3, 0, 2),
    "ChiSquared(3)": stats.chi2(3),
    "LogNormal(1, sd=0.5)": stats.lognorm(0.5, 0, math.e),
    "Weibull(shape=1.5, scale=2)": stats.weibull_min(1.5, 0, 2),
    "Uniform(-1, 3)": stats.uniform(-1, 4),
    "Beta(0.7, 3)": stats.beta(0.7, 3),
    "VonMises(0, 2)": stats.vonmises_line(2),
    "ShiftedWald(drift=2, boundary=1.5, shift=0.3)": stats.invgauss(1 / 3, 0.3, 2.25),
    "ExGaussian(mu=0.4, sigma=0.05, tau=0.2)": stats.exponnorm(4, 0.4, 0.05),
}
DISCRETE = {
    "Bernoulli(0.3)": stats.bernoulli(0.3),
    "Bernoulli(logit=1)": stats.bernoulli(special.expit(1)),
    "Binomial(n=40, p=0.3)": stats.binom(40, 0.3),
    "Binomial(n=40, logit=-1)": stats.binom(40, special.expit(-1)),
    "BetaBinomial(n=40, a=2, b=9)": stats.betabinom(40, 2, 9),
    "Poisson(4.5)": stats.poisson(4.5),
    "NegativeBinomial(mean=6, dispersion=2)": stats.nbinom(2, 0.25),
    "DiscreteUniform(-3, 40)": stats.randint(-3, 41),
}
OWN = {
    "Rayleigh": {
        "parameters": ["scale"],
        "support": {"lower": 0},
        "logpdf": "log(x) - 2 * log(scale) - x^2 / (2 * scale^2)",
    },
    "Laplace": {"parameters": ["m", "b"], "logpdf": "-abs(x - m) / b - log(2 * b)"},
    "Gumbel": {"parameters": ["m", "b"], "logpdf": "-(x - m) / b - exp(-(x - m) / b) - log(b)"},
    "Pareto": {"parameters": ["a", "m"], "support": {"lower": "m"}, "logpdf": "log(a) + a * log(m) - (a + 1) * log(x)"},
    "Ramp": {"parameters": ["top"], "support": {"lower": 0, "upper": "top"}, "logpdf": "log(2 * x / top^2)"},
    "Before": {"parameters": ["end"], "support": {"upper": "end"}, "logpdf": "x - end"},
    "Geometric": {
        "parameters": ["p"],
        "support": {"lower": 1, "discrete": True},
        "logpdf": "log(p) + (x - 1) * log(1 - p)",
    },
    "Count": {
        "parameters": ["rate"],
        "support": {"lower": 0, "discrete": True},
        "logpdf": "x * log(rate) - rate - lgamma(x + 1)",
    },
    "Step": {"parameters": ["a"], "support": {"discrete": True}, "logpdf": "log(tanh(a / 2)) - a * abs(x)"},
}
OWN_CONTINUOUS = {
    "Rayleigh(0.002)": stats.rayleigh(0, 0.002),
    "Rayleigh(500)": stats.rayleigh(0, 500),
    "Laplace(0, 1)": stats.laplace(0, 1),
    "Laplace(600, 40)": stats.laplace(600, 40),
    "Gumbel(-3, 0.5)": stats.gumbel_r(-3, 0.5),
    "Pareto(0.8, 2)": stats.pareto(0.8, 0, 2),
    "Ramp(3)": stats.triang(1, 0, 3),
    "Before(2)": stats.weibull_max(1, 2),
}
OWN_DISCRETE = {
    "Geometric(0.3)": stats.geom(0.3),
    "Geometric(0.004)": stats.geom(0.004),
    "Count(900)": stats.poisson(900),
    "Step(0.2)": stats.dlaplace(0.2),
}
ALL = CONTINUOUS | DISCRETE | OWN_CONTINUOUS | OWN_DISCRETE


def assert_follows(values, law, lower=-np.inf, upper=np.inf):
    assert ((values >= lower) & (values <= upper)).all()
    if hasattr(law, "pdf"):
        assert_continuous(values, confined(law, lower, upper))
    else:
        support = np.arange(max(lower, values.min() - 50), min(upper, values.max() + 2000) + 1)
        logs = law.logpmf(support)
        assert_discrete(values, support, np.exp(logs - logs.max()))


def test_the_tables_cover_every_family():
    tested = {dist.partition("(")[0] for dist in ALL}
    assert {name for name, family in BUILT_IN.items() if isinstance(family, Family)} - {"Wiener"} <= tested


@pytest.mark.parametrize("dist", ALL)
def test_plain(dist):
    assert_follows(draw({"distributions": OWN, "nodes": {"x": {"dist": dist}}})["x"][0], ALL[dist])


@pytest.mark.parametrize("shares", [(0.3, 0.8), (0, 0.4), (0.6, 1), (1 - 1e-7, 1), (0, 1e-7)], ids=str)
@pytest.mark.parametrize("dist", [dist for dist in ALL if "Bernoulli" not in dist])
def test_truncated(dist, shares):
    law = ALL[dist]
    lower, upper = (law.ppf(share) if 0 < share < 1 else (share - 0.5) * np.inf for share in shares)
    spec = {"distributions": OWN, "nodes": {"x": {"dist": dist, "truncated": bounds(lower, upper)}}}
    assert_follows(draw(spec, 4000)["x"][0], law, lower, upper)


@pytest.mark.parametrize(
    ("dist", "law", "lower", "upper"),
    [
        ("Normal(-10, sd=1)", stats.norm(-10), 0, 1),
        ("Normal(0, sd=1)", stats.norm(), 200, np.inf),
        ("Normal(0, sd=1)", stats.norm(), -np.inf, -50),
        ("Normal(0.5, precision=0.000001)", stats.norm(0.5, 1000), 0, 1),
        ("HalfNormal(sd=1)", stats.norm(), 30, np.inf),
        ("Exponential(rate=2)", stats.expon(0, 0.5), 300, np.inf),
        ("Gamma(0.001, rate=0.001)", stats.gamma(0.001, 0, 1000), 0.001, np.inf),
        ("Gamma(0.001, rate=0.001)", stats.gamma(0.001, 0, 1000), 500, 5000),
        ("InverseGamma(0.001, scale=0.001)", stats.invgamma(0.001, 0, 0.001), -np.inf, 1000),
        ("Beta(0.01, 0.01)", stats.beta(0.01, 0.01), 0.001, 0.9),
        ("Poisson(2)", stats.poisson(2), 60, np.inf),
        ("Poisson(5000)", stats.poisson(5000), -np.inf, 4500),
        ("Poisson(1000000)", stats.poisson(1e6), -np.inf, 990_000),
        ("Binomial(n=50, p=0.99)", stats.binom(50, 0.99), 15, 25),
    ],
)
def test_far_tails_and_vague_priors(dist, law, lower, upper):
    spec = {"nodes": {"x": {"dist": dist, "truncated": bounds(lower, upper)}}}
    assert_follows(draw(spec, 4000)["x"][0], law, lower, upper)


def test_a_vague_gamma_is_right_where_floats_can_hold_it():
    (x,) = draw({"nodes": {"x": {"dist": "Gamma(0.001, rate=0.001)"}}})["x"]
    law = stats.gamma(0.001, 0, 1000)
    assert stats.binomtest(int((x < 1e-300).sum()), x.size, law.cdf(1e-300)).pvalue > LEVEL
    assert_continuous(x[x >= 1e-300], confined(law, 1e-300, np.inf))


def test_a_second_mode_far_from_a_spike_at_zero():
    logpdf = "log(0.5) if x == 0 else log(0.5) + x * log(900) - 900 - lgamma(x + 1)"
    inflated = {"support": {"lower": 0, "discrete": True}, "logpdf": logpdf}
    (x,) = draw({"distributions": {"Inflated": inflated}, "nodes": {"x": {"dist": "Inflated()"}}})["x"]
    assert stats.binomtest(int((x == 0).sum()), x.size).pvalue > LEVEL
    assert_follows(x[x > 0], stats.poisson(900))


def test_counts_too_wide_or_too_heavy_to_list():
    zeta = {"support": {"lower": 1, "discrete": True}, "logpdf": f"-1.5 * log(x) - log({special.zeta(1.5)})"}
    nodes = {"wide": {"dist": "Geometric(0.0000001)"}, "heavy": {"dist": "Zeta()"}}
    found = draw({"distributions": OWN | {"Zeta": zeta}, "nodes": nodes})
    assert_continuous(found["wide"][0], stats.geom(1e-7).cdf)
    edges = np.array([1, 2, 3, 10, 1e3, 1e5])
    beyond = np.append(special.zeta(1.5, edges), 0)
    assert_discrete(np.digitize(found["heavy"][0], edges), range(1, 7), -np.diff(beyond))


def test_counts_whose_arguments_differ_between_draws():
    found = draw({"distributions": OWN, "nodes": {"m": {"dist": "Uniform(1, 300)"}, "x": {"dist": "Count(m)"}}}, 2000)
    law, x = stats.poisson(found["m"][0]), found["x"][0]
    assert_continuous(law.cdf(x) - np.random.default_rng(1).random(x.size) * law.pmf(x), stats.uniform.cdf)


def test_von_mises_wraps_round_its_mean():
    (x,) = draw({"nodes": {"x": {"dist": "VonMises(3, 4)"}}})["x"]
    assert np.abs(x).max() <= math.pi
    assert_continuous(np.angle(np.exp(1j * (x - 3))), stats.vonmises_line(4).cdf)


@pytest.mark.parametrize(
    ("dist", "law"),
    [
        ("Normal(m, sd=0.1)", lambda m: stats.norm(m, 0.1)),
        ("Gamma(m, rate=20)", lambda m: stats.gamma(m, 0, 0.05)),
        ("Rayleigh(m)", lambda m: stats.rayleigh(0, m)),
    ],
)
def test_arguments_and_bounds_that_differ_between_draws(dist, law):
    nodes = {"m": {"dist": "Uniform(1, 2)"}, "x": {"dist": dist, "truncated": {"lower": "1.2 * m"}}}
    found = draw({"distributions": OWN, "nodes": nodes}, 3000)
    m, x = found["m"][0], found["x"][0]
    assert_continuous(np.exp(law(m).logsf(x) - law(m).logsf(1.2 * m)), stats.uniform.cdf)


@pytest.mark.parametrize(
    "node",
    [
        {"dist": "Normal(0, sd=m)"},
        {"dist": "Poisson(m)"},
        {"dist": "Bernoulli(m)"},
        {"dist": "Uniform(0, m)"},
        {"dist": "Rayleigh(m)"},
        {"dist": "Normal(0, sd=1)", "truncated": {"lower": 0, "upper": "m"}},
        {"dist": "Geometric(m)"},
    ],
    ids=str,
)
def test_invalid_arguments_give_no_value(node):
    found = draw({"distributions": OWN, "nodes": {"m": {"dist": "Uniform(-1, 1)"}, "x": node}}, 500)
    assert np.array_equal(np.isnan(found["x"]), found["m"] < 0)


def test_a_range_with_no_whole_number_gives_no_value():
    found = draw({"nodes": {"x": {"dist": "Poisson(2)", "truncated": {"lower": 1.2, "upper": 1.8}}}}, 50)
    assert np.isnan(found["x"]).all()


@pytest.mark.parametrize(
    ("dist", "lower", "upper"),
    [
        ("Normal(1, sd=2)", 9, np.inf),
        ("Weibull(shape=1.5, scale=2)", -np.inf, 0.5),
        ("Binomial(n=40, p=0.3)", 15, 25),
        ("Rayleigh(500)", 900, 1500),
    ],
)
def test_a_censored_cell_is_drawn_within_its_range(dist, lower, upper):
    censored = {"when": "missing(x)"} | bounds(lower, upper, ("at_least", "at_most"))
    spec = {
        "data": {"values": {"x": [1, None]}},
        "distributions": OWN,
        "plates": {"trial": {"rows": True}},
        "nodes": {"x": {"plates": ["trial"], "dist": dist, "observed": True, "censored": censored}},
    }
    completer = posterior_completer(compile_model(cogspec.load(spec).bind()))
    wanted = {"x": np.arange(2), "x.predicted": np.arange(2)}
    found = completer.complete({}, 4000, wanted, np.random.default_rng(0))
    assert (found["x"].values[0] == 1).all()
    assert_follows(found["x"].values[1], ALL[dist], lower, upper)
    assert_follows(found["x.predicted"].values[1], ALL[dist])
