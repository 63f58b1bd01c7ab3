"""An imported spec has the joint density that the BUGS and JAGS manuals give its model, written here with SciPy."""

import math
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

import cogspec
from cogspec.ir.core import const
from cogspec.ir.evaluate import evaluate
from cogspec.passes import densities
from cogspec.passes.prune import gather_evidence, prune

FIXTURES = Path(__file__).parent / "bugs"
Y = np.array([0.3, -1.1, 0.8, 1.9, -0.4, 0.1])
normal = stats.norm.logpdf


class Imported:
    def __init__(self, model, data, folder):
        result = cogspec.import_bugs(model, data, folder / "spec.yaml", force=True)
        self.text, self.indices = result.spec.read_text(), result.indices
        self.model = cogspec.load(result.spec)
        self.dataset = self.model.bind()

    def __call__(self, **point):
        """The log density, given each unknown node as an array in BUGS's layout."""
        evidence, levels, values = gather_evidence(self.dataset), self.dataset.layout.levels, {}
        for name, array in point.items():
            domain = self.dataset.domain(name)
            cells = tuple(levels[p].numbers[domain.coordinates[p]].astype(int) - 1 for p in self.indices[name])
            own = np.asarray(array, float)[cells].reshape(-1) - bool(self.dataset.graph.nodes[name].level_of)
            values[name] = const(np.where(evidence.unknown(name), own, evidence.known.get(name, 0)))
        lowerer, parts = evidence.lowerer(values), prune(evidence, self.dataset.graph.nodes).densities
        terms = [(evaluate(densities.log_density(lowerer, part), {}, 1), part.count) for part in parts]
        return sum(np.broadcast_to(term.ravel(), count).sum() for term, count in terms)


@pytest.fixture
def imported(tmp_path):
    def run(body, **data):
        (tmp_path / "model.bug").write_text(f"model {{\n{body}\n}}")
        return Imported(tmp_path / "model.bug", data, tmp_path)

    return run


@pytest.fixture
def from_files(tmp_path):
    return lambda model, data: Imported(FIXTURES / model, FIXTURES / data, tmp_path)


@pytest.mark.parametrize(
    ("dist", "x", "density"),
    [
        ("dnorm(1, 4)", 0.3, math.sqrt(4 / (2 * math.pi)) * math.exp(-4 * 0.7**2 / 2)),
        ("dlnorm(1, 4)", 2, stats.lognorm.pdf(2, s=0.5, scale=math.e)),
        ("dt(1, 4, 3)", 0.3, stats.t.pdf(0.3, 3, 1, 0.5)),
        ("dt(1, 4, 1)", 0.3, stats.cauchy.pdf(0.3, 1, 0.5)),
        ("dlogis(1, 4)", 0.3, 4 * math.exp(-2.8) / (1 + math.exp(-2.8)) ** 2),
        ("ddexp(1, 4)", 0.3, 2 * math.exp(-2.8)),
        ("dunif(-1, 3)", 0.3, 0.25),
        ("dbeta(2, 5)", 0.3, 30 * 0.3 * 0.7**4),
        ("dgamma(3, 4)", 0.3, 4**3 * 0.3**2 * math.exp(-1.2) / 2),
        ("dexp(4)", 0.3, 4 * math.exp(-1.2)),
        ("dchisqr(3)", 0.3, stats.chi2.pdf(0.3, 3)),
        ("dweib(3, 4)", 0.3, 3 * 4 * 0.3**2 * math.exp(-4 * 0.3**3)),
        ("dpar(3, 0.2)", 0.3, 3 * 0.2**3 / 0.3**4),
        ("ShiftedWald(3, 1.2, 0.1)", 0.6, stats.invgauss.pdf(0.5, 1 / (1.2 * 3), scale=1.2**2)),
        ("dbern(0.2)", 0, 0.8),
        ("dbin(0.2, 5)", 2, 10 * 0.2**2 * 0.8**3),
        ("dbetabin(2, 3, 5)", 1, stats.betabinom.pmf(1, 5, 2, 3)),
        ("dpois(2.5)", 3, math.exp(-2.5) * 2.5**3 / 6),
        ("dnegbin(0.2, 3)", 4, math.comb(6, 4) * 0.2**3 * 0.8**4),
        ("dcat(c(2, 5, 1))", 2, 5 / 8),
        ("dnorm(1, 4) T(0, 1)", 0.3, stats.truncnorm.pdf(0.3, -2, 0, 1, 0.5)),
        ("dpois(2.5) T(1, )", 1, math.exp(-2.5) * 2.5 / (1 - math.exp(-2.5))),
        ("dnorm(1, 4) I(0, 1)", 0.3, stats.norm.pdf(0.3, 1, 0.5)),
    ],
)
def test_distribution_of_an_observation(imported, dist, x, density):
    assert imported(f"x ~ {dist}", x=x)() == pytest.approx(math.log(density))


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("-a^2", -0.09),
        ("2^a^2", 2**0.09),
        ("2^-a * 4", 2**-0.3 * 4),
        ("1 - a - 2 / a / 4", 0.7 - 0.5 / 0.3),
        ("1 - (a - 2) / (a / 4)", 1 + 1.7 / 0.075),
        ("pow(-a, 2) + (2 ** a) ** 2", 0.09 + 2**0.6),
        ("(a < 1 || a > 2 && a > 3) + 2 * (!(a > 1)) + 4 * ((a > 1) == 0)", 7),
        ("step(a - 0.3) + step(-a) + 2 * equals(a, 0.3) + ifelse(a > 1, 10, 20)", 23),
        ("round(a + 2.2) + 10 * trunc(-a - 1) + (a - 7) %% 3", 3 - 10 + 2.3),
        (
            "ilogit(a) + phi(a) + probit(a) + logit(a)",
            special.expit(0.3) + special.ndtr(0.3) + special.ndtri(0.3) + special.logit(0.3),
        ),
        ("cloglog(a) + 2 * icloglog(a)", math.log(-math.log(0.7)) + 2 * (1 - math.exp(-math.exp(0.3)))),
        ("loggam(a) + logfact(4) + tan(a)", math.lgamma(0.3) + math.log(24) + math.tan(0.3)),
        (
            "asin(a) + 2 * acos(a) + 3 * sinh(a) + cosh(a)",
            math.asin(0.3) + 2 * math.acos(0.3) + 3 * math.sinh(0.3) + math.cosh(0.3),
        ),
        ("pnorm(a, 1, 4) + qnorm(a, 1, 4)", stats.norm.cdf(0.3, 1, 0.5) + stats.norm.ppf(0.3, 1, 0.5)),
        ("dnorm(a, 1, 4) + logdensity.norm(a, 1, 4)", stats.norm.pdf(0.3, 1, 0.5) + normal(0.3, 1, 0.5)),
        ("plogis(a, 1, 4) + pexp(a, 2)", stats.logistic.cdf(0.3, 1, 0.25) + stats.expon.cdf(0.3, scale=0.5)),
        ("pbin(2, a, 5)", stats.binom.cdf(2, 5, 0.3)),
        ("sum(a * v[2:3]) + prod(v) + mean(v[]) + sd(v * a)", 1.2 + 9 + 7 / 3 + 0.3 * np.std([3, 1, 3], ddof=1)),
        ("max(v, a, 2) + min(a, v) + inprod(v[1:2], v[2:3]) + length(v)", 3 + 0.3 + 6 + 3),
        ("rank(a * v[], 1) + 10 * inprod(rank(a * v), c(1, 0, 0))", 3 + 20),
        ("dinterval(a, c(0, 0.3, 1))", 1),
        ("v[1:2] %*% t(M) %*% c(a, 1, 0)", 0.3 * 5 + 13),
    ],
)
def test_expression(imported, expression, value):
    density = imported(f"a ~ dunif(0, 1); x ~ dnorm({expression}, 1)", x=-3, v=[3, 1, 3], M=[[1, 2], [3, 4], [5, 6]])
    assert density(a=0.3) == pytest.approx(normal(-3, value))


@pytest.mark.parametrize(
    ("link", "inverse"),
    [("log", math.exp), ("logit", special.expit), ("probit", special.ndtr), ("cloglog", stats.gumbel_l.cdf)],
)
def test_link_on_the_left(imported, link, inverse):
    density = imported(f"a ~ dunif(0, 1); {link}(m) <- -a; x ~ dnorm(m, 1)", x=2)
    assert density(a=0.3) == pytest.approx(normal(2, inverse(-0.3)))


def test_the_bounds_of_winbugs_do_not_renormalise_and_those_of_jags_do(imported):
    text = "mu ~ dunif(0, 1); for (i in 1:2) {{ a[i] ~ dnorm(mu, 1) {}(0, 1); y[i] ~ dnorm(a[i], 1) }}"
    plain = normal([0.2, 0.9], 0.7).sum() + normal(Y[:2], [0.2, 0.9]).sum()
    censored = imported(text.format("I"), y=Y[:2])
    assert censored(mu=0.7, a=[0.2, 0.9]) == pytest.approx(plain)
    assert censored(mu=0.7, a=[0.2, 1.1]) == -math.inf
    assert "# I(a, b) is read as censoring: WinBUGS does not renormalise" in censored.text
    mass = stats.norm.cdf(0.3) - stats.norm.cdf(-0.7)
    assert imported(text.format("T"), y=Y[:2])(mu=0.7, a=[0.2, 0.9]) == pytest.approx(plain - 2 * math.log(mass))


@pytest.mark.parametrize("mean", ["0.7", "cut(mu)"])
def test_bounds_that_can_inform_nothing_truncate(imported, mean):
    density = imported(f"mu ~ dunif(0, 1); a ~ dnorm({mean}, 1) I(0, )")
    assert density(mu=0.7, a=0.2) == pytest.approx(stats.truncnorm.logpdf(0.2, -0.7, np.inf, 0.7))
    assert "# I(a, b) is read as truncation" in density.text


def test_censored_times_give_the_conjugate_posterior(from_files):
    fit = from_files("survival.bug", "survival.txt").model.fit()
    rate, exact = fit.summary().loc["rate"], stats.gamma(2 + 2, scale=1 / (1 + 0.5 + 2 + 1.25 + 1.5))
    assert abs(rate["mean"] - exact.mean()) < 4 * rate["mcse_mean"]


def test_dinterval_is_open_below_and_closed_above(imported):
    density = imported("m ~ dexp(1); for (i in 1:2) { k[i] ~ dpois(m); y[i] ~ dinterval(k[i], c(2, 4)) }", y=[1, 1])
    assert density(m=2, k=[3, 4]) == pytest.approx(-2 + stats.poisson.logpmf([3, 4], 2).sum())
    assert density(m=2, k=[2, 4]) == density(m=2, k=[3, 5]) == -math.inf


def test_dinterval_with_intervals_that_are_unbounded(imported):
    body = "m ~ dnorm(0, 1); for (i in 1:4) { t[i] ~ dnorm(m, 1); y[i] ~ dinterval(t[i], cuts[]) }"
    model = imported(body, y=[0, 1, 2, 2], cuts=[-1, 1], t=[None, None, None, 1.5]).model
    grid = np.linspace(-6, 6, 2001)
    below, above = stats.norm.cdf(-1 - grid), stats.norm.sf(1 - grid)
    weights = stats.norm.pdf(grid) * below * (1 - below - above) * above * stats.norm.pdf(1.5 - grid)
    found = model.fit().summary().loc["m"]
    assert abs(found["mean"] - np.average(grid, weights=weights)) < 4 * found["mcse_mean"]


def test_a_mixture_indexes_an_array_of_mixed_kinds(from_files):
    density = from_files("mixture.bug", "mixture.txt")
    k = np.array([[5, 11, 14], [9, 18, 29]])
    expected = math.log(2 * 0.7 * 0.3) + stats.binom.logpmf(k, [10, 20, 30], [[0.5], [0.8]]).sum()
    assert density(phi_2=0.8, z=[0, 1], k=k, k_new=7) == pytest.approx(expected + stats.binom.logpmf(7, 10, 0.8))


def test_a_data_block_a_matrix_product_and_nested_indices(from_files):
    y, u = np.array([1.5, -0.5, 2, 0.25]), np.array([0.1, -0.6, 0.4])
    mean = 0.2 - 0.3 * np.array([0.5, -1, 2, 0]) + u[[1, 0, 1, 2]]
    priors = stats.laplace.logpdf([0.2, -0.3], scale=0.5).sum() + stats.truncnorm.logpdf(u, -2, np.inf, 0, 0.5).sum()
    expected = priors + stats.t.logpdf(stats.zscore(y, ddof=1), 4, mean, 0.5**0.5).sum()
    density = from_files("regression.bug", "regression.R")
    assert density(b=[0.2, -0.3], u=u) == pytest.approx(expected)
    assert "within: group" in density.text


def learning_density(rates, choices, rewards):
    total = stats.beta.logpdf(rates, 2, 2).sum()
    for rate, own, paid in zip(rates, choices, rewards, strict=True):
        value = np.full(2, 0.5)
        for choice, reward in zip(own, paid, strict=True):
            total += special.log_softmax(3 * value)[choice - 1]
            value[choice - 1] += rate * (reward - value[choice - 1])
    return total


def test_a_learning_rule_over_ragged_trials(from_files):
    density = from_files("learning.bug", "learning.json")
    expected = learning_density([0.3, 0.6], [[1, 2, 2, 1], [2, 2, 1]], [[0, 1, 0, 1], [1, 0, 1]])
    assert density(rate=[0.3, 0.6]) == pytest.approx(expected)
    assert "previous(Q + rate * (choice == category) * (reward - Q), over=trial, by=[subject]," in density.text


def test_a_learning_rule_that_indexes_its_left_side_by_the_choice(imported):
    body = """
    a ~ dbeta(2, 2); Q[1, 1] <- 0.5; Q[1, 2] <- 0.5
    for (t in 1:5) { c[t] ~ dcat(exp(3 * Q[t, ])) }
    for (t in 1:4) {
      error[t] <- r[t] - Q[t, c[t]]
      Q[t + 1, c[t]] <- Q[t, c[t]] + a * error[t]
      Q[t + 1, 3 - c[t]] <- Q[t, 3 - c[t]]
    }"""
    c, r = [1, 2, 2, 1, 1], [1, 0, 1, 0, 1]
    assert imported(body, c=c, r=r)(a=0.3) == pytest.approx(learning_density([0.3], [c], [r]))


def test_a_series_whose_first_values_are_only_data(imported):
    density = imported("a ~ dunif(0, 1); for (t in 3:6) { y[t] ~ dnorm(a * y[t - 1] - y[t - 2], 1) }", y=Y)
    assert density(a=0.3) == pytest.approx(normal(Y[2:], 0.3 * Y[1:-1] - Y[:-2]).sum())


def test_a_random_walk_from_a_fixed_start(imported):
    body = "x[1] <- 2; for (t in 2:6) { x[t] ~ dnorm(x[t - 1], 4) }; for (t in 1:6) { y[t] ~ dnorm(x[t], 1) }"
    x = np.array([2, 1.5, 1.2, 0.1, 0.4, -1])
    assert imported(body, y=Y)(x_part=x) == pytest.approx(normal(np.diff(x), 0, 0.5).sum() + normal(Y, x).sum())


def test_a_hidden_markov_model_with_sorted_means(imported):
    body = """
    for (k in 1:2) { P[k, 1:2] ~ ddirch(c(2, 3)); raw[k] ~ dnorm(0, 1) }
    mu[1:2] <- sort(raw)
    z[1] ~ dcat(c(1, 3))
    for (t in 2:4) { z[t] ~ dcat(P[z[t - 1], ]) }
    for (t in 1:4) { y[t] ~ dnorm(mu[z[t]], 1) }"""
    density, point = imported(body, y=Y[:4]), {"P": [[0.9, 0.1], [0.4, 0.6]], "z": [2, 1, 1, 2]}
    priors = stats.beta.logpdf([0.9, 0.4], 2, 3).sum() + math.log(2) + normal([-1, 0.5]).sum()
    expected = priors + math.log(0.75 * 0.4 * 0.9 * 0.1) + normal(Y[:4], [0.5, -1, -1, 0.5]).sum()
    assert density(mu=[-1, 0.5], **point) == pytest.approx(expected)
    assert density(mu=[0.5, -1], **point) == -math.inf


def test_a_sum_to_zero_constraint(imported):
    body = "for (j in 2:3) { b[j] ~ dnorm(0, 1) }; b[1] <- -sum(b[2:3]); for (i in 1:6) { y[i] ~ dnorm(b[g[i]], 1) }"
    density = imported(body, y=Y, g=[3, 1, 2, 2, 1, 3])
    expected = normal([0.2, 0.7]).sum() + normal(Y, [0.7, -0.9, 0.2, 0.2, -0.9, 0.7]).sum()
    assert density(b_part=[0, 0.2, 0.7]) == pytest.approx(expected)


def test_ragged_data_stored_end_to_end(imported):
    body = "for (s in 1:3) { m[s] ~ dnorm(0, 1); for (i in start[s]:(start[s + 1] - 1)) { y[i] ~ dnorm(m[s], s) } }"
    m, s = np.array([0.5, -1, 2]), np.array([1, 2, 2, 2, 3, 3])
    assert imported(body, y=Y, start=[1, 2, 5, 7])(m=m) == pytest.approx(
        normal(m).sum() + normal(Y, m[s - 1], s**-0.5).sum()
    )


def test_a_triangle_of_pairs(imported):
    body = "for (i in 1:3) { v[i] ~ dnorm(0, 1); for (j in (i + 1):3) { w[i, j] ~ dbin(ilogit(v[i] - v[j]), 9) } }"
    v = np.array([0.5, -1, 2])
    expected = normal(v).sum() + stats.binom.logpmf([2, 3, 6], 9, special.expit([1.5, -1.5, -3])).sum()
    assert imported(body, w=np.arange(1, 10).reshape(3, 3))(v=v) == pytest.approx(expected)


def test_running_sums_and_an_index_that_is_a_count(imported):
    body = (
        "z ~ dbin(0.5, 5); for (i in 1:6) { d[i] ~ dnorm(0, 1); y[i] ~ dnorm(sum(d[1:i]) + d[z + 1] * y0[6 - z], 1) }"
    )
    d = np.linspace(-1, 2, 6)
    expected = stats.binom.logpmf(3, 5, 0.5) + normal(d).sum() + normal(Y, d.cumsum() + d[3] * 30).sum()
    assert imported(body, y=Y, y0=[10, 20, 30, 40, 50, 60])(z=3, d=d) == pytest.approx(expected)


def test_cells_that_read_other_cells_of_their_array_and_unnormalised_weights(imported):
    body = "for (i in 1:2) { p[i, 1] ~ dunif(0, 1); p[i, 2] <- 2 * p[i, 1]; p[i, 3] <- 4 - p[i, 2]\n"
    density = imported(body + "k[i, 1:3] ~ dmulti(p[i, ], 5) }", k=[[1, 2, 2], [0, 1, 4]])
    weights = np.array([[0.2, 0.4, 3.6], [0.7, 1.4, 2.6]])
    expected = stats.multinomial.logpmf([[1, 2, 2], [0, 1, 4]], 5, weights / weights.sum(axis=1, keepdims=True))
    assert density(p_1=[0.2, 0.7]) == pytest.approx(expected.sum())


def test_dmnorm_takes_a_precision(imported):
    body = """
    r ~ dunif(-1, 1); S[1, 1] <- 2; S[2, 2] <- 3; S[1, 2] <- r; S[2, 1] <- S[1, 2]
    W[1:2, 1:2] <- inverse(S[, ])
    mu[1:2] ~ dmnorm(c(0, 1), P[, ])
    for (i in 1:3) { x[i, 1:2] ~ dmnorm(mu[], W[, ]) }"""
    x, precision, mvn = Y.reshape(3, 2), [[2, 1], [1, 3]], stats.multivariate_normal.logpdf
    expected = mvn([0.2, 0.5], [0, 1], np.linalg.inv(precision)) + mvn(x, [0.2, 0.5], [[2, 0.4], [0.4, 3]]).sum()
    assert imported(body, x=x, P=precision)(r=0.4, mu=[0.2, 0.5]) == pytest.approx(expected - math.log(2))


def test_dwiener_marks_the_lower_bound_with_a_sign(imported):
    def at_lower(t, drift, bias):
        k = np.arange(1, 50)
        series = np.sum(k * np.exp(-((k * math.pi / 1.5) ** 2) * t / 2) * np.sin(k * math.pi * bias))
        return math.log(math.pi / 1.5**2 * series) - drift * 1.5 * bias - drift**2 * t / 2

    density = imported("v ~ dunif(0, 1); for (i in 1:2) { y[i] ~ dwiener(1.5, 0.2, 0.4, v) }", y=[0.7, -0.9])
    assert density(v=0.8) == pytest.approx(at_lower(0.5, -0.8, 0.6) + at_lower(0.7, 0.8, 0.4), rel=1e-6)


def test_the_zeros_trick_and_a_total_computed_from_the_outcome(imported):
    body = "p ~ dunif(0, 1); hits ~ dbin(p, n); n <- hits + misses; zero ~ dpois(10 - 2 * log(p))"
    expected = stats.binom.logpmf(3, 7, 0.3) - 10 + 2 * math.log(0.3)
    assert imported(body, hits=3, misses=4, zero=0)(p=0.3) == pytest.approx(expected)


def test_a_power_of_e_is_an_exponential(imported):
    density = imported("e <- exp(1); a ~ dunif(0, 1); x ~ dnorm(sum(e^(a * v)), 1)", x=1, v=[1, 2])
    assert density(a=0.3) == pytest.approx(normal(1, math.exp(0.3) + math.exp(0.6))) and "exp(a * v)" in density.text


def test_names_that_would_collide(imported):
    body = "t ~ dnorm(0, 1); T ~ dnorm(1, 1); a.b ~ dnorm(t, 1); a_b ~ dnorm(T, 1); or ~ dbern(0.2); PI <- 3\n"
    density = imported(body + "for (i in 1:2) { x[i] ~ dnorm(X[i] * PI * or, 1) }", t=1, T=3, x=[1, 2], X=[3, 4])
    expected = normal([1, 3, 0.5, 0.1, 1, 2], [0, 1, 1, 3, 9, 12]).sum() + math.log(0.2)
    assert density(a_b_2=0.5, a_b=0.1, or_=1) == pytest.approx(expected)


def test_rounding_in_the_model_as_written_does_not_fail_the_check(imported):
    density = imported("m ~ dunif(0, 9); for (i in 1:30) { y[i] ~ dnorm(log(1 - phi(m * i / 10)), 1) }", y=np.zeros(30))
    assert density(m=1) == pytest.approx(normal(stats.norm.logsf(np.arange(1, 31) / 10)).sum() - math.log(9))
