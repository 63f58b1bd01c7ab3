"""Whole fits against closed forms and enumeration, by every route that a node can take."""

import itertools

import numpy as np
import pytest
from scipy import integrate, special, stats

import cogspec
from cogspec.analysis.fitting import fit_dataset
from cogspec.inference import windows
from cogspec.inference.adaptation import StepSize, fit_metrics, plain_metric
from cogspec.inference.backend import Setup, load_backend
from cogspec.inference.diagnostics import ess_of_mean
from cogspec.inference.metropolis import MixedKernel
from cogspec.passes.compiler import compile_model
from cogspec.passes.plan import Plan
from cogspec.spec.schema import Sampling


def assert_matches(fit, name, mean, sd):
    row = fit.parameters[name]
    assert fit.converged, fit.verdict
    assert row["mean"] == pytest.approx(mean, abs=4.5 * row["mcse_mean"]), name
    assert row["sd"] == pytest.approx(sd, rel=0.15), name


def moments(values, weights):
    weights = weights / weights.sum()
    mean = (weights * values).sum()
    return mean, np.sqrt((weights * (values - mean) ** 2).sum())


def without(model, **passes):
    return fit_dataset(model.bind(), Sampling(), lambda _: None, Plan(**dict.fromkeys(passes, False)))


@pytest.mark.parametrize("backend", ["numpyro", "pymc"])
def test_a_rate_is_conjugate_and_the_seed_fixes_the_draws(backend):
    model = cogspec.load("rate")
    fit = model.fit(backend=backend, seed=3)
    assert_matches(fit, "theta", stats.beta(10, 2).mean(), stats.beta(10, 2).std())
    assert np.array_equal(model.fit(backend=backend, seed=3).positions, fit.positions)
    assert not np.array_equal(model.fit(backend=backend, seed=4).positions, fit.positions)


HIERARCHY = """
data: {values: {y: [28, 8, -3, 7, -1, 1, 18, 12], se: %s}}
plates: {school: {rows: true, inputs: [se]}}
nodes:
  mu: {dist: "Normal(0, sd=10)"}
  tau: {dist: HalfCauchy(5)}
  theta: {plates: [school], dist: "Normal(mu, sd=tau)"}
  y: {plates: [school], dist: "Normal(theta, sd=se)", observed: true}
"""


@pytest.mark.parametrize("errors", [[15, 10, 16, 11, 9, 11, 10, 18], [0.01] * 8, [0.01, 30] * 4], ids=str)
def test_a_hierarchy_written_centred_converges_whether_its_data_are_weak_or_strong(errors):
    y, se = np.array([28, 8, -3, 7, -1, 1, 18, 12]), np.array(errors)
    mu, tau = np.meshgrid(np.linspace(-50, 60, 500), np.geomspace(1e-4, 2e3, 1500))
    likelihood = stats.norm.logpdf(y, mu[..., None], np.hypot(tau[..., None], se)).sum(axis=-1)
    weights = np.exp(likelihood) * stats.norm.pdf(mu, 0, 10) * stats.halfcauchy.pdf(tau, scale=5) * tau
    fit = cogspec.loads(HIERARCHY % errors + "  log_tau: {deterministic: log(tau)}").fit()
    assert_matches(fit, "mu", *moments(mu, weights))
    assert_matches(fit, "log_tau", *moments(np.log(tau), weights))
    assert fit.record.draws <= 4000


def test_the_main_job_is_the_same_without_its_optional_passes():
    model = cogspec.load("retention_hier")
    tuned, plain = model.fit(), without(model, prune=1, collapse=1)
    for name in ("alpha[S1]", "alpha[S3]", "beta[S2]", "mu_alpha"):
        a, b = tuned.parameters[name], plain.parameters[name]
        assert a["mean"] == pytest.approx(b["mean"], abs=4.5 * np.hypot(a["mcse_mean"], b["mcse_mean"]))


@pytest.mark.parametrize("backend", ["numpyro", "pymc"])
def test_metropolis_between_nuts_transitions_gives_the_exams_posterior(backend):
    model = cogspec.load("exams")
    k = model.bind().observed["k"].values
    phi = np.linspace(0.5, 1, 4001)[1:-1, None]
    know, guess = stats.binom.pmf(k, 40, phi), stats.binom.pmf(k, 40, 0.5)
    weights = (know + guess).prod(axis=1, keepdims=True)
    fit = fit_dataset(model.bind(), Sampling(backend=backend), lambda _: None, Plan(sum_out=False))
    assert_matches(fit, "phi", *moments(phi, weights))
    expected = (weights * know / (know + guess)).sum(axis=0) / weights.sum()
    assert fit.cells("z").values.mean(axis=1) == pytest.approx(expected, abs=0.02)


def test_an_unbounded_count_is_sampled():
    fit = cogspec.loads("""
        data: {values: {k: 7}}
        nodes:
          n: {dist: Poisson(20)}
          k: {dist: "Binomial(n=n, p=0.25)", observed: true}
    """).fit()
    assert_matches(fit, "n", 7 + 15, 15**0.5)


@pytest.mark.parametrize("least", [0, 2])
def test_an_unbounded_count_keeps_to_its_support(least):
    fit = cogspec.loads(f"""
        nodes:
          n: {{dist: Poisson(1), truncated: {{lower: {least}}}}}
          y: {{dist: "Normal(n, sd=3)", observed: 2}}
    """).fit()
    counts = np.arange(least, 40)
    assert fit.draws("n").min() == least
    assert_matches(fit, "n", *moments(counts, stats.poisson.pmf(counts, 1) * stats.norm.pdf(2, counts, 3)))


def test_a_latent_multinomial_is_sampled():
    fit = cogspec.loads("""
        data: {values: {seen: [4, 0, 1]}}
        plates: {kind: {rows: true}}
        nodes:
          p: {plates: [kind], deterministic: "normalize(kind, over=kind)"}
          count: {plates: [kind], dist: "Multinomial(p=p, n=12, over=kind)"}
          seen: {plates: [kind], dist: "Binomial(n=count, p=0.5)", observed: true}
    """).fit()
    for level, seen in enumerate([4, 0, 1], start=1):
        unseen = stats.binom(7, level / 6)
        assert_matches(fit, f"count[{level}]", seen + unseen.mean(), unseen.std())


def test_a_permutation_matches_enumeration_even_for_its_rare_ranks():
    y = [1.2, 3.9, 2.4, 2.6, 5.3]
    fit = cogspec.loads(f"""
        data: {{values: {{y: {y}}}}}
        plates: {{item: {{rows: true}}}}
        nodes:
          place: {{plates: [item], dist: Permutation(over=item)}}
          y: {{plates: [item], dist: "Normal(place, sd=0.5)", observed: true}}
    """).fit()
    orders = np.array(list(itertools.permutations(range(1, 6))))
    weights = stats.norm.pdf(y, orders, 0.5).prod(axis=1)
    weights /= weights.sum()
    for item in range(5):
        row = fit.parameters[f"place[{item + 1}]"]
        assert (row["mean"], row["sd"]) == pytest.approx(moments(orders[:, item], weights), rel=1e-3)
    drawn = fit.cells("place").values.T
    for index in np.argsort(-weights)[:3]:
        assert (drawn == orders[index]).all(axis=1).mean() == pytest.approx(weights[index], abs=0.04)


def test_a_parameter_that_acts_only_through_jumps_is_sampled():
    fit = cogspec.loads("""
        data: {values: {y: 3.2}}
        nodes:
          x: {dist: "Uniform(0, 10)"}
          y: {dist: "Normal(floor(x), sd=1)", observed: true}
    """).fit()
    x = np.linspace(0.0005, 9.9995, 10000)
    assert_matches(fit, "x", *moments(x, stats.norm.pdf(3.2, np.floor(x))))


def test_a_model_with_nothing_to_sample_is_drawn_exactly():
    fit = cogspec.loads("""
        data: {values: {y: 1}}
        nodes:
          z: {dist: Bernoulli(0.2)}
          y: {dist: Bernoulli(0.9 if z else 0.1), observed: true}
          unrelated: {dist: "Gamma(3, rate=2)"}
    """).fit()
    assert_matches(fit, "z", 9 / 13, 6 / 13)
    assert_matches(fit, "unrelated", 1.5, 3**0.5 / 2)


def test_an_ordered_pair_against_the_data():
    fit = cogspec.loads("""
        data: {values: {k: [12, 9]}}
        plates: {step: {rows: true}}
        nodes:
          theta: {plates: [step], dist: "Beta(1, 1)", ordered: step}
          k: {plates: [step], dist: "Binomial(n=20, p=theta)", observed: true}
    """).fit()
    grid = np.linspace(0, 1, 2001)
    assert_matches(fit, "theta[1]", *moments(grid, stats.beta.pdf(grid, 13, 9) * stats.beta.sf(grid, 10, 12)))


MIRRORED = """
data: {values: {y: [3.9, 4.1, 4.0]}}
plates: {trial: {rows: true}}
nodes:
  root: {dist: "Normal(%s, sd=3)"}
  square: {deterministic: root^2}
  twice: {deterministic: 2 * root}
  y: {plates: [trial], dist: "Normal(square, sd=0.1)", observed: true}
"""


def test_mirror_images_are_unidentified_and_their_means_withheld():
    fit = cogspec.loads(MIRRORED % 0).fit()
    assert fit.converged and fit.record.unidentified == ["root", "twice"]
    assert fit.parameters["root"]["mean"] is None and fit.parameters["twice"]["q50"] is None
    assert fit.parameters["square"]["mean"] == pytest.approx(4, abs=0.01)
    assert "unidentified: root, twice" in fit.verdict


def test_a_poor_local_optimum_is_left_behind():
    fit = cogspec.loads((MIRRORED % 2).replace("sd=3", "sd=0.7").replace("root^2}", "(root - 0.9)^2}")).fit()

    def density(root):
        return stats.norm.pdf(root, 2, 0.7) * stats.norm.pdf([3.9, 4.1, 4], (root - 0.9) ** 2, 0.1).prod()

    mass, first = (integrate.quad(lambda r, k=k: r**k * density(r), -2, 4, points=[-1.1, 2.9])[0] for k in (0, 1))
    assert fit.converged and not fit.record.unidentified
    assert fit.parameters["root"]["mean"] == pytest.approx(first / mass, abs=0.003)


def test_two_modes_of_comparable_height_are_never_reported_as_one():
    """The lower mode holds 12% of the mass, and no chain can cross between them."""
    fit = cogspec.loads((MIRRORED % 0.02).replace("sd=3", "sd=0.2").replace("sd=0.1", "sd=0.01")).fit()
    lower = special.expit(-2 * 2 * 0.02 / 0.2**2)
    assert not fit.converged or fit.parameters["root"]["mean"] == pytest.approx(2 - 4 * lower, abs=0.1)


def test_a_run_that_is_too_short_says_so():
    fit = cogspec.load("rate").fit(draws=30)
    assert not fit.converged and fit.record.draws == 30
    assert fit.verdict.startswith("Not converged: 30 draws a chain are too few")


def test_no_finite_start_names_the_node_and_the_cell():
    model = cogspec.loads("""
        data: {values: {y: [0.5, 7]}}
        plates: {trial: {rows: true}}
        nodes:
          a: {dist: "Normal(0, sd=1)"}
          y: {plates: [trial], dist: "Uniform(sin(a) - 1, sin(a) + cos(a)^2 * a / (1 + abs(a)) + 2)", observed: true}
    """)
    with pytest.raises(cogspec.InputError, match=r"y\[2\]"):
        model.fit()


def test_independent_subjects_each_leave_their_own_poor_optimum():
    """Each of 30 has a second optimum, so no search over them all at once would find the best of every one."""
    fit = cogspec.loads("""
        plates: {subject: {size: 30}}
        nodes:
          x: {plates: [subject], dist: "Normal(0, sd=3)"}
          square: {plates: [subject], dist: "Normal(x^2, sd=0.1)", observed: "4"}
          sign: {plates: [subject], dist: "Normal(x, sd=0.5)", observed: 2 if subject > 15 else -2}
    """).fit()
    assert fit.converged
    assert fit.cells("x").values.mean(axis=1) == pytest.approx([-2] * 15 + [2] * 15, abs=0.01)


@pytest.mark.parametrize("name", ["sdt", "ttb_order"])
def test_the_draws_do_not_depend_on_how_the_clock_batches_them(name, monkeypatch):
    model = cogspec.load(name)
    usual = model.fit(draws=50)
    monkeypatch.setattr(windows, "_PATIENCE", 0)
    assert np.array_equal(model.fit(draws=50).positions, usual.positions)


@pytest.mark.parametrize(("is_compiled", "draws"), [(True, 50_000), (False, 1500)])
def test_nuts_leaves_a_skewed_and_correlated_posterior_exact(is_compiled, draws):
    """The metric is left plain and the step is long, so that trees are deep and their leaves differ in weight."""
    compiled = compile_model(
        cogspec.loads("""
            nodes:
              a: {dist: "Gamma(3, rate=1)"}
              b: {dist: "Normal(a, sd=2)"}
        """).bind(),
        Plan(prune=False, reparameterise=False),
    )
    engine = load_backend("numpyro").compile(compiled.program)
    if is_compiled:
        kernel = engine.start(np.zeros((1, 2)), Setup(0, 5, 0.8, {}))._kernel
    else:
        kernel = MixedKernel(compiled, engine.density({}), {}, 0)
    chains = [windows.Chain.at(np.ones(2), 2, rng) for rng in np.random.default_rng(0).spawn(4)]
    for chain in chains:
        chain.step = StepSize.near(np.log(0.3))
    trace, _ = kernel.advance(chains, windows.Request(draws, 10, None))
    a, b = np.exp(trace.positions[..., 0]), trace.positions[..., 1]
    seen = np.array([a, b, (b - a) ** 2, b**2, a < 1])
    errors = seen.std(axis=(1, 2)) / np.sqrt(ess_of_mean(seen))
    assert trace.steps.max() >= 15
    assert np.abs((seen.mean(axis=(1, 2)) - [3, 3, 4, 16, stats.gamma.cdf(1, 3)]) / errors).max() < 4


def test_chains_share_a_metric_only_if_they_are_in_the_same_place():
    noise = np.random.default_rng(0).standard_normal((2, 20, 3))
    sds, previous = np.array([1.0, 1.5])[:, None, None], [plain_metric(3)] * 2
    together = fit_metrics(noise * sds, -noise / sds, previous)
    apart = fit_metrics((noise + 20) * sds, -noise / sds, previous)
    assert together[0] is together[1] and (together[0].scale > 1).all() and (together[0].scale < 1.5).all()
    assert apart[0].scale == pytest.approx([1] * 3) and apart[1].scale == pytest.approx([1.5] * 3)
