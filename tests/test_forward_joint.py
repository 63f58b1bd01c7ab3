"""Forward draws of vectors, levels, mixtures and histories, against SciPy and closed forms."""

import itertools

import numpy as np
import pytest
from scipy import special, stats
from test_forward import COUNT, assert_continuous, assert_discrete, confined, draw

import cogspec
from cogspec.inference import completion
from cogspec.passes.prune import gather_evidence

ABC = {"option": {"labels": ["a", "b", "c"]}}
SHARES = {"plates": ["option"], "deterministic": {"a": 0.2, "b": 0, "c": 0.8}}


@pytest.mark.parametrize("lower", [-np.inf, 1])
def test_ordered_values_are_order_statistics(lower):
    node = {"plates": ["unit", "cut"], "dist": "Normal(0, sd=2)", "ordered": "cut"}
    node |= {"truncated": {"lower": lower}} if lower > 0 else {}
    x = draw({"plates": {"unit": {"size": 2}, "cut": {"size": 3}}, "nodes": {"x": node}})["x"]
    for cell, values in enumerate(x):
        assert_continuous(confined(stats.norm(0, 2), lower, np.inf)(values), stats.beta(cell % 3 + 1, 3 - cell % 3).cdf)


@pytest.mark.parametrize(
    ("arguments", "masses"),
    [
        ("", [1, 1, 1]),
        ("p, ", [0.2, 0, 0.8]),
        ("logits=1000 + p, ", special.softmax([0.2, 0, 0.8])),
        ("cumulative=cut / 4, ", [0.25, 0.25, 0.5]),
    ],
)
def test_categorical(arguments, masses):
    nodes = {"p": SHARES, "z": {"dist": f"Categorical({arguments}over=option)"}}
    assert_discrete(draw({"plates": ABC | {"cut": {"size": 2}}, "nodes": nodes})["z"][0], range(3), masses)


def test_categorical_over_a_ragged_plate_stays_within_its_parent():
    spec = {
        "data": {"values": {"menu": ["x", "x", "y", "y", "y"], "dish": [1, 2, 1, 2, 3], "w": [1, 3, 1, 1, 2]}},
        "plates": {"menu": {}, "dish": {"within": "menu", "inputs": ["w"]}},
        "nodes": {"z": {"plates": ["menu"], "dist": "Categorical(normalize(w, over=dish, by=[menu]), over=dish)"}},
    }
    first, second = draw(spec)["z"]
    assert_discrete(first, [0, 1], [1, 3])
    assert_discrete(second, [2, 3, 4], [1, 1, 2])


def test_probabilities_that_do_not_sum_to_one_give_no_value():
    nodes = {
        "w": {"plates": ["option"], "dist": "Uniform(0.5, 1)"},
        "z": {"dist": "Categorical(w, over=option)"},
        "k": {"plates": ["option"], "dist": "Multinomial(p=w, n=5, over=option)"},
    }
    found = draw({"plates": ABC, "nodes": nodes}, 100)
    assert np.isnan(found["z"]).all() and np.isnan(found["k"]).all()


def test_multinomial_has_its_joint_law():
    p = {"plates": ["option"], "deterministic": {"a": 0.2, "b": 0.3, "c": 0.5}}
    k = {"plates": ["option"], "dist": "Multinomial(p=p, n=4, over=option)"}
    outcomes = np.array([own for own in itertools.product(range(5), repeat=3) if sum(own) == 4])
    found = [25, 5, 1] @ draw({"plates": ABC, "nodes": {"p": p, "k": k}})["k"]
    assert_discrete(found, outcomes @ [25, 5, 1], stats.multinomial(4, [0.2, 0.3, 0.5]).pmf(outcomes))


def test_multinomial_keeps_each_observed_total():
    spec = {
        "data": {"values": {"unit": [1, 1, 1, 2, 2, 2], "option": list("abcabc"), "k": [1, 0, 2, 10, 0, 20]}},
        "plates": ABC | {"unit": {}},
        "nodes": {
            "p": SHARES,
            "k": {"plates": ["unit", "option"], "dist": "Multinomial(p=p, over=option)", "observed": True},
        },
    }
    k = draw(spec)["k"].reshape(2, 3, -1)
    assert (k.sum(axis=1) == [[3], [30]]).all() and not k[:, 1].any()
    assert_discrete(k[1, 0], range(31), stats.binom(30, 0.2).pmf(range(31)))


@pytest.mark.parametrize("a", [(1, 2, 5), (0.2, 0.3, 0.4)])
def test_dirichlet_breaks_into_independent_betas(a):
    nodes = {
        "a": {"plates": ["option"], "deterministic": dict(zip("abc", a, strict=True))},
        "x": {"plates": ["option"], "dist": "Dirichlet(a, over=option)"},
    }
    x = draw({"plates": ABC, "nodes": nodes})["x"]
    np.testing.assert_allclose(x.sum(axis=0), 1)
    assert_continuous(x[0], stats.beta(a[0], a[1] + a[2]).cdf)
    assert_continuous(x[1] / (x[1] + x[2]), stats.beta(a[1], a[2]).cdf)
    assert stats.spearmanr(x[0], x[1] / (x[1] + x[2])).pvalue > 1e-5


def test_a_vague_dirichlet_picks_a_corner():
    x = draw({"plates": ABC, "nodes": {"x": {"plates": ["option"], "dist": "Dirichlet(0.0001, over=option)"}}})["x"]
    np.testing.assert_allclose(x.sum(axis=0), 1)
    assert_discrete(x.argmax(axis=0), range(3), [1, 1, 1])


@pytest.mark.parametrize("spread", ["sd=axis, corr=0.6", "cov=axis * other * (1 if axis == other else 0.6)"])
def test_multivariate_normal(spread):
    plates = {"axis": {"size": 3}, "other": {"same_as": "axis"}}
    x = draw({"plates": plates, "nodes": {"x": {"plates": ["axis"], "dist": f"MvNormal(-axis, {spread}, over=axis)"}}})
    sd = np.arange(1.0, 4)
    white = np.linalg.solve(np.linalg.cholesky(np.outer(sd, sd) * (0.6 + 0.4 * np.eye(3))), x["x"] + sd[:, None])
    for values in (*white, white.sum(axis=0) / np.sqrt(3)):
        assert_continuous(values, stats.norm.cdf)
    assert_continuous((white**2).sum(axis=0), stats.chi2(3).cdf)


def test_a_correlation_that_is_not_definite_gives_no_value():
    nodes = {
        "r": {"dist": "Uniform(-1, 1)"},
        "x": {"plates": ["option"], "dist": "MvNormal(0, sd=1, corr=r, over=option)"},
    }
    found = draw({"plates": ABC, "nodes": nodes}, 500)
    assert np.array_equal(np.isnan(found["x"]), np.broadcast_to(found["r"] < -0.5, (3, 500)))


@pytest.mark.parametrize(("size", "eta"), [(2, 1), (3, 0.5), (4, 3)])
def test_every_lkj_correlation_is_a_stretched_beta(size, eta):
    plates = {"a": {"size": size}, "b": {"same_as": "a"}}
    x = draw({"plates": plates, "nodes": {"x": {"plates": ["a", "b"], "dist": f"LKJ({eta}, over=[a, b])"}}})["x"]
    matrices = x.T.reshape(-1, size, size)
    np.testing.assert_allclose(matrices, matrices.transpose(0, 2, 1))
    assert (np.diagonal(matrices, axis1=1, axis2=2) == 1).all() and np.linalg.eigvalsh(matrices).min() > -1e-12
    shape = eta - 1 + size / 2
    for row, column in itertools.combinations(range(size), 2):
        assert_continuous(matrices[:, row, column], stats.beta(shape, shape, -1, 2).cdf)


def test_permutations_are_equally_likely_and_independent():
    node = {"plates": ["unit", "option"], "dist": "Permutation(over=option)"}
    x = draw({"plates": ABC | {"unit": {"size": 2}}, "nodes": {"x": node}})["x"]
    orders = list(itertools.permutations([1, 2, 3]))
    digits = 10 ** np.arange(6)
    assert_discrete(digits @ x, [digits @ (a + b) for a in orders for b in orders], np.ones(36))


def test_a_conditional_distribution_follows_its_branch():
    nodes = {"z": {"dist": "Bernoulli(0.3)"}, "x": {"dist": "Normal(5, sd=2 * z - 1) if z else Uniform(-1, 1)"}}
    found = draw({"nodes": nodes})
    z, x = found["z"][0] == 1, found["x"][0]
    assert_continuous(x[z], stats.norm(5).cdf)
    assert_continuous(x[~z], stats.uniform(-1, 2).cdf)


def test_a_mapping_gives_each_level_its_distribution():
    dist = {"a": "Normal(3, sd=1)", "b": "Exponential(rate=2)", "c": "Beta(2, 2)"}
    x = draw({"plates": ABC, "nodes": {"x": {"plates": ["option"], "dist": dist}}})["x"]
    for values, law in zip(x, (stats.norm(3), stats.expon(0, 0.5), stats.beta(2, 2)), strict=True):
        assert_continuous(values, law.cdf)


def test_an_autoregression_restarts_for_each_ragged_subject():
    dist = "Normal(0.8 * previous(x, over=trial, by=[subject], initial=start), sd=1)"
    spec = {
        "data": {"values": {"subject": ["p", "q", "p", "q", "p"]}},
        "plates": {"subject": {}, "trial": {"rows": True, "within": "subject"}},
        "nodes": {"x": {"plates": ["trial"], "dist": dist}, "start": {"dist": "Normal(10, sd=2)"}},
    }
    mean, variance = 10, 4
    x = draw(spec)["x"]
    for cells in ([0, 1], [2, 3], [4]):
        mean, variance = 0.8 * mean, 0.64 * variance + 1
        for cell in cells:
            assert_continuous(x[cell], stats.norm(mean, np.sqrt(variance)).cdf)
    assert_continuous(x[4] - 0.8 * x[2], stats.norm.cdf)


def test_a_ring_of_two_nodes_is_a_markov_chain():
    nodes = {
        "reward": {"plates": ["trial"], "dist": "Bernoulli(0.8 if choice else 0.3)"},
        "stay": {"plates": ["trial"], "deterministic": "choice if reward else 1 - choice"},
        "choice": {"plates": ["trial"], "dist": "Bernoulli(0.1 + 0.8 * previous(stay, over=trial, initial=0))"},
    }
    choices, p = draw({"plates": {"trial": {"size": 5}}, "nodes": nodes})["choice"], 0.1
    for values in choices:
        assert_discrete(values, [0, 1], [1 - p, p])
        p = 0.1 + 0.8 * (0.8 * p + 0.7 * (1 - p))


def test_a_ring_along_two_plates():
    dist = "Normal(previous(x, over=row, initial=0) + previous(x, over=col, initial=0), sd=1)"
    spec = {
        "plates": {"row": {"size": 2}, "col": {"size": 2}},
        "nodes": {"x": {"plates": ["row", "col"], "dist": dist}},
    }
    assert_continuous(draw(spec)["x"][3], stats.norm(0, np.sqrt(7)).cdf)


def test_thinned_nodes_stay_paired_with_their_parents_across_chunks(monkeypatch):
    monkeypatch.setattr("cogspec.inference.completer._CHUNK_ELEMENTS", 1000)
    nodes = {"m": {"dist": "Normal(0, sd=100)"}, "x": {"plates": ["option"], "dist": "Normal(m, sd=1)"}}
    completer = completion.prior_completer(gather_evidence(cogspec.load({"plates": ABC, "nodes": nodes}).bind()))
    kept, rng = np.arange(0, COUNT, 7), np.random.default_rng(0)
    found = completer.complete_thinned({}, COUNT, {"m": np.arange(1)}, {"x": np.arange(3)}, kept, rng)
    assert_continuous((found["x"].values - found["m"].values[:, kept]).ravel(), stats.norm.cdf)
