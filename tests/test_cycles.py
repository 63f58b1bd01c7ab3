"""Deterministic nodes that depend on their own past, against the oracle and against plain loops."""

import json

import numpy as np
import pytest
from oracle_checks import BACKENDS, Trial, assert_close, dataset_of
from scipy import special, stats

import cogspec
from cogspec.errors import InputError
from cogspec.ir.core import ancestry
from cogspec.passes.compiler import compile_model

_rng = np.random.default_rng(5)
_subjects = _rng.permutation(np.repeat(["ann", "bo", "cy", "di"], [9, 5, 1, 7]))
DATA = {
    "subject": _subjects.tolist(),
    "block": _rng.integers(1, 3, _subjects.size).tolist(),
    "choice": _rng.choice(["a", "b", "c"], _subjects.size).tolist(),
    "reward": _rng.integers(0, 2, _subjects.size).tolist(),
    "y": _rng.normal(size=_subjects.size).round(2).tolist(),
}
BY = "over=trial, by=[subject]"


def model(data=DATA, **nodes):
    plates = {"subject": {}, "block": {}, "arm": {"labels": ["a", "b", "c"]}}
    base = {
        "rate": {"plates": ["subject"], "dist": "Beta(2, 2)"},
        "w": {"dist": "Normal(0, sd=1)"},
        "reward": {"plates": ["trial"], "observed": True},
        "choice": {"plates": ["trial"], "dist": "Categorical(logits=w * Q, over=arm)", "observed": True},
    }
    for name, node in nodes.items():
        wide = name[0].isupper()
        base[name] = {"plates": ["trial", *["arm"] * wide], "deterministic": node} if isinstance(node, str) else node
    trial = {"rows": True, "within": ["subject", "block"]}
    return {"data": {"values": data}, "plates": plates | {"trial": trial}, "nodes": base}


def delta(rule="rate * (choice == arm) * (reward - Q)", by=BY, initial="0.5"):
    return f"previous(Q + {rule}, {by}, initial={initial})"


GAPS = DATA | {"choice": [None if row in (2, 5, 11) else arm for row, arm in enumerate(DATA["choice"])]}
MODELS = {
    "delta rule": model(Q=delta()),
    "afresh in each block": model(Q=delta(by="over=trial, by=[subject, block]", initial="w^2")),
    "pooled": model(Q=delta(by="over=trial, by=[]")),
    "through other nodes": model(
        Q=f"previous(New, {BY}, initial=0)", New="Q + rate * (choice == arm) * error", error="reward - Q[choice]"
    ),
    "rates by the error's sign": model(
        Q=delta("(choice == arm) * error * (gain if error > 0 else log(1 - error) * rate)"),
        error="reward - Q[choice]",
        gain={"plates": ["subject"], "deterministic": "exp(-w^2 * rate)"},
    ),
    "undefined where not taken": model(
        Q=delta("rate * (sqrt(Q - 0.6) * exp(w) if Q > 0.6 else reward * (choice == arm))")
    ),
    "coupled": model(
        Q=delta("Gain * (choice == arm) * (reward - Q)"),
        Gain="V / (V + rate)",
        V=f"previous((1 - Gain * (choice == arm)) * V + 0.1 * abs(reward - Q), {BY}, initial=1)",
    ),
    "coupled with different resets": model(
        Q=delta("(choice == arm) * (reward - Q) * logistic(mood)", by="over=trial, by=[subject, block]"),
        mood=f"previous(rate * mood + reward - Q[choice], {BY}, initial=w)",
    ),
    "along another plate": model(
        Q=delta(
            "rate * (reward * (choice == arm) - softmax(Q, over=arm) - 0.1 * cumsum(Q, over=arm) * max(Q, over=arm))"
        )
    ),
    "two back": model(Q=delta(f"rate * (choice == arm) - 0.3 * previous(Q, {BY}, initial=w)")),
    "one cycle feeds another": model(
        Q=delta("logistic(trace) * (choice == arm) * (reward - Q)"),
        trace=f"rate * previous(trace, {BY}, initial=0) + reward",
    ),
    "a remembered level": model(
        Q="rate * (liked == arm)",
        liked={
            "plates": ["trial"],
            "levels": "arm",
            "deterministic": f'previous(choice if reward > w else liked, {BY}, initial="b")',
        },
    ),
    "data alone": model(Q=f"previous(0.9 * Q + (choice == arm), {BY}, initial=0)"),
    "missed trials skipped": model(
        GAPS, Q=f"previous(Q if missing(choice) else Q + rate * (choice == arm) * (reward - Q), {BY}, initial=0)"
    ),
    "missed choices summed": model(GAPS, Q=delta()),
    "a strategy summed": model(
        Q=delta("(rate if z else 0.1) * (choice == arm) * (reward - Q)"),
        z={"plates": ["subject"], "dist": "Bernoulli(0.3)"},
    ),
    "noisy states": model(
        Q=delta("rate * (choice == arm) * (x - Q)"), x={"plates": ["trial"], "dist": "Normal(Q[choice], sd=1)"}
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_density_and_gradient(name):
    trial = Trial(dataset_of(MODELS[name]))
    trial.check_density()
    trial.check_backend("numpyro")


@pytest.mark.parametrize("backend", [name for name in BACKENDS if name != "numpyro"])
@pytest.mark.parametrize("name", ["delta rule", "rates by the error's sign", "coupled with different resets"])
def test_on_the_other_backend(name, backend):
    Trial(dataset_of(MODELS[name])).check_backend(backend)


def delta_rule_values(rates, subjects, choices, rewards):
    values = {name: dict.fromkeys("abc", 0.5) for name in rates}
    for subject, choice, reward in zip(subjects, choices, rewards, strict=True):
        yield np.array(list(values[subject].values()))
        values[subject][choice] += rates[subject] * (reward - values[subject][choice])


def test_the_delta_rule_is_its_plain_loop():
    trial = Trial(dataset_of(MODELS["delta rule"]))
    found = trial.latent_values(trial.position)
    # One subject has a single trial, so the data say nothing of their rate and it is not sampled.
    rates = {name: found.get(("rate", cell), np.nan) for cell, name in enumerate(dict.fromkeys(DATA["subject"]))}
    expected = np.nansum(stats.beta(2, 2).logpdf(list(rates.values()))) + stats.norm.logpdf(found["w", 0])
    before = delta_rule_values(rates, DATA["subject"], DATA["choice"], DATA["reward"])
    for values, choice in zip(before, DATA["choice"], strict=True):
        expected += special.log_softmax(found["w", 0] * values)["abc".index(choice)]
    jacobian = trial.run(trial.compiled.log_jacobian, trial.position[:, None])[0]
    assert_close(trial.log_density(trial.position) - jacobian, expected)


def test_a_subjects_strategy_is_summed_apart_from_the_others():
    (found,) = compile_model(dataset_of(MODELS["a strategy summed"])).sums
    assert found.layers[0].counts.max() == 2


def test_the_program_does_not_grow_with_the_trials():
    def operations(copies):
        program = compile_model(dataset_of(model({k: v * copies for k, v in DATA.items()}, Q=delta()))).program
        return len(list(ancestry([program.log_density])))

    assert operations(40) <= operations(4) + 5


@pytest.mark.parametrize("reach", ["mean(Q, over=trial, by=[subject])", "cumsum(Q, over=trial, by=[subject])"])
def test_a_cycle_cannot_reach_other_trials_by_other_means(reach):
    with pytest.raises(InputError, match="only through previous"):
        compile_model(dataset_of(model(Q=delta(reach))))


def test_a_level_in_a_cycle_must_be_stated():
    nodes = {
        "Q": "w * streak",
        "streak": f"previous(best > 1, {BY}, initial=0)",
        "best": "choice if streak else choice",
    }
    with pytest.raises(InputError, match="add levels: arm"):
        dataset_of(model(**nodes))


def test_a_parent_listed_after_its_ring_is_still_sampled():
    nodes = {
        "y": {"plates": ["trial"], "dist": f"Normal(previous(m, {BY}, initial=0), sd=1)", "observed": True},
        "slope": {"dist": "Normal(0, sd=1)"},
        "m": {"plates": ["trial"], "deterministic": "slope * y"},
    }
    trial = Trial(dataset_of(model() | {"nodes": nodes}))
    assert "slope" in trial.latent
    trial.check_density()


def test_a_child_listed_before_the_end_of_a_ring_is_drawn_after_it():
    y = {"plates": ["trial"], "dist": 'Normal(Q["a"], sd=1)', "observed": True}
    simulated = cogspec.loads(json.dumps(model(Q=delta("rate * (y - Q)"), y=y))).simulate(values={"w": 0})
    assert set(simulated.data[0]["choice"]) == set("abc")


def test_simulated_choices_follow_the_simulated_history():
    design = {"subject": np.repeat(np.arange(300), 30).tolist(), "block": 1}
    reward = {"plates": ["trial"], "dist": "Bernoulli(payoff[choice])", "observed": True}
    payoff = {"plates": ["arm"], "deterministic": {"a": 0.9, "b": 0.5, "c": 0.1}}
    spec = model(design, Q=delta(), reward=reward, payoff=payoff)
    simulated = cogspec.loads(json.dumps(spec)).simulate(values={"rate": 0.4, "w": 4}, seed=1)
    (table,) = simulated.data
    rates = dict.fromkeys(table["subject"], 0.4)
    values = np.array(list(delta_rule_values(rates, table["subject"], table["choice"], table["reward"])))
    np.testing.assert_allclose(simulated.simulated.truth["Q"].reshape(-1, 3), values)
    chances, chosen = special.softmax(4 * values, axis=1), np.array(table["choice"])[:, None] == np.array(list("abc"))
    # Weighting by the chance makes the test see whether choices follow the values, and not only their base rates.
    surprise = (chosen - chances) * chances
    assert np.all(np.abs(surprise.sum(axis=0)) < 4 * np.sqrt((surprise**2).sum(axis=0)))
    assert abs(np.array(table["reward"], dtype=float)[chosen[:, 0]].mean() - 0.9) < 0.02
