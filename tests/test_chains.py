"""Hidden Markov models: the forward algorithm against the oracle, and recovered states against enumeration."""

import itertools

import numpy as np
import pytest
from oracle_checks import BACKENDS, Trial, assert_close, dataset_of
from scipy import special, stats

from cogspec.analysis.evidence import pointwise
from cogspec.inference.completer import Cells
from cogspec.inference.completion import posterior_completer
from cogspec.ir.evaluate import evaluate

_rng = np.random.default_rng(3)
_subjects = _rng.permutation(np.repeat([1, 2, 3], [8, 5, 1]))
DATA = {"subject": _subjects.tolist(), "y": _rng.normal(size=_subjects.size).round(2).tolist()}
LAST = 'previous(z, over=trial, by=[subject], initial="a")'


def model(data=DATA, **nodes):
    plates = {"subject": {}, "state": {"labels": ["a", "b", "c"]}, "origin": {"same_as": "state"}}
    base = {
        "T": {"plates": ["origin", "state"], "dist": "Dirichlet(2, over=state)"},
        "mu": {"plates": ["state"], "dist": "Normal(0, sd=1)"},
        "z": {"plates": ["trial"], "dist": f"Categorical(T[origin={LAST}], over=state)"},
        "y": {"plates": ["trial"], "dist": "Normal(mu[z], sd=0.7)", "observed": True},
    }
    for name, node in nodes.items():
        base[name] = base.get(name, {"plates": ["trial"]}) | ({"dist": node} if isinstance(node, str) else node)
    trial = {"rows": True, "within": "subject"}
    return {"data": {"values": data}, "plates": plates | {"trial": trial}, "nodes": base}


MODELS = {
    "plain": model(),
    "gaps in the data": model(DATA | {"y": [None if row % 4 == 1 else y for row, y in enumerate(DATA["y"])]}),
    "a known state": model(DATA | {"z": ["b", *[None] * 13]}, z={"observed": True}),
    "data that follow two states": model(y=f"Normal(mu[z] - 0.5 * mu[{LAST}], sd=0.7)"),
    "no way back": model(z=f"Categorical(normalize((T * (state >= origin))[origin={LAST}], over=state), over=state)"),
    "numbers": model(
        z='Bernoulli(logistic(mu["a"] + previous(z, over=trial, by=[subject], initial=0)))',
        y='Normal(z * mu["b"], sd=1)',
    ),
    "outliers inside": model(slip="Bernoulli(0.2)", y="Normal(0, sd=3) if slip else Normal(mu[z], sd=0.7)"),
    "groups outside": model(
        slip='Bernoulli(0.4 if z == "a" else 0.1)',
        group={"plates": ["subject"], "dist": "Bernoulli(0.4)"},
        y="Normal(0, sd=3) if slip else Normal(mu[z] * (1 + group), sd=0.7)",
    ),
}


def is_chained(trial):
    return not trial.program.held and any(layer.chains for found in trial.compiled.sums for layer in found.layers)


@pytest.mark.parametrize("name", MODELS)
def test_density_and_gradient(name):
    trial = Trial(dataset_of(MODELS[name]))
    assert is_chained(trial)
    trial.check_density()
    trial.check_backend("numpyro")


@pytest.mark.parametrize("backend", [name for name in BACKENDS if name != "numpyro"])
def test_on_the_other_backend(backend):
    Trial(dataset_of(MODELS["no way back"])).check_backend(backend)


def test_a_long_chain_is_its_plain_loop():
    y = np.random.default_rng(0).normal(size=3000)
    trial = Trial(dataset_of(model({"subject": 1, "y": y.tolist()})))
    found = trial.latent_values(trial.position)
    moves, mu = np.reshape([found["T", cell] for cell in range(9)], (3, 3)), [found["mu", cell] for cell in range(3)]
    expected = stats.norm.logpdf(mu).sum() + sum(stats.dirichlet([2, 2, 2]).logpdf(row) for row in moves)
    belief = np.array([1.0, 0, 0])
    for likelihood in stats.norm.pdf(y[:, None], mu, 0.7):
        belief = belief @ moves * likelihood
        expected += np.log(belief.sum())
        belief /= belief.sum()
    jacobian = trial.run(trial.compiled.log_jacobian, trial.position[:, None])[0]
    assert_close(trial.log_density(trial.position) - jacobian, expected)


def test_a_longer_memory_is_not_taken_for_a_chain():
    older = f'previous({LAST}, over=trial, by=[subject], initial="a")'
    trial = Trial(dataset_of(model(y=f"Normal(mu[z] + mu[{older}], sd=1)")))
    assert not is_chained(trial)
    trial.check_density()


@pytest.mark.parametrize("name", ["plain", "groups outside"])
def test_recovered_states_have_their_exact_joint_posterior(name):
    spec = MODELS[name] | {"data": {"values": {"subject": [1, 1, 1, 1, 2], "y": [0.9, -1.2, 0.1, 2.0, -0.4]}}}
    trial, count = Trial(dataset_of(spec)), 20_000
    assert is_chained(trial)
    values = {node: trial.run(op, trial.position[:, None]) for node, op in trial.program.values.items()}
    given = {node: Cells(np.arange(len(own)), np.repeat(own, count, axis=1)) for node, own in values.items()}
    joint = trial.oracle(trial.position).joint()
    wanted = {node: np.array(trial.cells(node)) for node, _ in joint.cells}
    drawn = posterior_completer(trial.compiled).complete(given, count, wanted, np.random.default_rng(0))
    exact = special.softmax(joint.weights)
    for first, second in itertools.combinations(range(len(joint.cells)), 2):
        expected = exact.sum(axis=tuple(axis for axis in range(exact.ndim) if axis not in (first, second)))
        shares = np.zeros(expected.shape)
        np.add.at(
            shares, tuple(drawn[n].values[c].astype(int) for n, c in (joint.cells[first], joint.cells[second])), 1
        )
        assert np.all(np.abs(shares - count * expected) < 4.5 * np.sqrt(count * expected) + 1)


@pytest.mark.parametrize("name", ["plain", "no way back", "data that follow two states"])
def test_an_observations_likelihood_is_given_the_others_with_the_states_summed_out(name):
    trial = Trial(dataset_of(MODELS[name]))
    values = {node: trial.run(op, trial.position[:, None]) for node, op in trial.program.values.items()}
    ((part, terms),) = pointwise._terms(trial.compiled)
    expected = []
    for cell in part.cells:
        without = trial.oracle(trial.position)
        del without.values["y", cell]
        expected.append(trial.oracle(trial.position).log_density() - without.log_density())
    assert_close(evaluate(terms, values, 1)[:, 0], expected)
