"""The diffusion's density against Stan and a plain series, its draws, and the response that it generates."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from oracle_checks import BACKENDS, Trial, assert_close, dataset_of
from oracle_laws import Passage, diffusion_log_density, integrated, upper_chance
from scipy import integrate, stats

import cogspec
from cogspec.errors import InputError
from cogspec.inference.completer import Cells, predicted
from cogspec.inference.completion import posterior_completer
from cogspec.ir.core import const
from cogspec.ir.evaluate import evaluate
from cogspec.model.distributions.scalar import Scalar
from cogspec.model.distributions.wiener import TIME_GIVEN_RESPONSE

STAN = pd.read_csv(Path(__file__).parent / "stan" / "wiener.csv")
TRIAL = {"plates": ["trial"]}
DATA = {"rt": [0.45, 0.9, 2.4, 0.61, 1.3, 0.38], "y": [1, 0, 1, 1, 0, 1], "side": list("rlrrlr")}
PROCESS = "drift=v, boundary=a, bias=w, shift=t"
WIENER = f"Wiener({PROCESS}, response=y)"


def model(dist=WIENER, data=DATA, rt=(), **nodes):
    priors = {"v": "Normal(0, sd=2)", "a": "LogNormal(0, sd=0.5)", "w": "Beta(3, 3)", "t": "Uniform(0, 1)"}
    base = {name: {"dist": prior} for name, prior in priors.items()} | {"y": TRIAL | {"observed": True}}
    base["rt"] = TRIAL | {"dist": dist, "observed": True} | dict(rt)
    plates = {"trial": {"rows": True}, "key": {"labels": ["l", "r"]}}
    return {"data": {"values": data}, "plates": plates, "nodes": base | nodes}


def log_likelihood(trial):
    """With its parameters, as the compiled model has it."""
    v, a, w, t = (trial.latent_values(trial.position)[name, 0] for name in "vawt")
    prior = stats.norm.logpdf(v, 0, 2) + stats.lognorm.logpdf(a, 0.5) + stats.beta.logpdf(w, 3, 3)
    jacobian = trial.run(trial.compiled.log_jacobian, trial.position[:, None])[0]
    return trial.log_density(trial.position) - jacobian - prior, (v, a, w, t)


def test_the_density_is_stans():
    nodes = {name: TRIAL | {"observed": True} for name in ("boundary", "bias", "shift", "response")}
    dist = "Wiener(drift=drift, boundary=boundary, bias=bias, shift=shift, response=response)"
    nodes |= {"drift": TRIAL | {"dist": "Normal(0, sd=1)"}, "time": TRIAL | {"dist": dist, "observed": True}}
    trial = Trial(
        dataset_of({"data": {"values": STAN.to_dict("list")}, "plates": {"trial": {"rows": True}}, "nodes": nodes})
    )
    own = [op for part, op in trial.compiled.pruned.densities.items() if part.node.is_observed]
    found = sum(evaluate(op, {"drift": STAN.drift.to_numpy()[:, None]}, 1)[:, 0] for op in own)
    # Stan's usual form underflows at the shortest times. Its other form stops its series early at long ones.
    np.testing.assert_allclose(found, STAN.four_arguments.where(found > -700, STAN.five_arguments), rtol=0, atol=1e-6)
    rows = STAN.itertuples()
    assert_close(
        found, [diffusion_log_density(r.time - r.shift, r.drift, r.boundary, r.bias, r.response) for r in rows]
    )


SIDE = TRIAL | {"levels": "key", "observed": "side"}
SPELLINGS = {
    "an input": model(),
    "its opposite": model(f"Wiener({PROCESS}, response=not y)", y=TRIAL | {"observed": "1 - y"}),
    "a level": model(f'Wiener({PROCESS}, response=y == "r")', y=SIDE),
    "any expression": model(f"Wiener({PROCESS}, response=y - 1)", y=TRIAL | {"observed": "y + 1"}),
    "one bound and a mirrored drift": model(
        "Wiener(drift=v * (2 * y - 1), boundary=a, bias=w if y else 1 - w, shift=t, response=1)"
    ),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_joint_density(name):
    found, (v, a, w, t) = log_likelihood(Trial(dataset_of(SPELLINGS[name])))
    assert_close(
        found, sum(diffusion_log_density(rt - t, v, a, w, y) for rt, y in zip(DATA["rt"], DATA["y"], strict=True))
    )


def joint_mass(lower, upper, v, a, w, t, responses=(0, 1)):
    def density(rt):
        return sum(np.exp(diffusion_log_density(rt - t, v, a, w, y)) for y in responses)

    return integrate.quad(density, max(lower, t), upper, epsabs=1e-12)[0]


def test_truncation_renormalises_over_both_responses():
    found, (v, a, w, t) = log_likelihood(Trial(dataset_of(model(rt={"truncated": {"lower": 0.35, "upper": 2.5}}))))
    joint = sum(diffusion_log_density(rt - t, v, a, w, y) for rt, y in zip(DATA["rt"], DATA["y"], strict=True))
    assert_close(found, joint - 6 * np.log(joint_mass(0.35, 2.5, v, a, w, t)))


def test_a_trial_that_timed_out_or_lacks_half_of_its_pair():
    data = {"rt": [0.5, None, None, 0.7], "y": [1, None, 0, None], "late": [0, 1, 0, 0]}
    spec = model(data=data, rt={"censored": {"when": "late", "at_least": 1.5}}, late=TRIAL | {"observed": True})
    found, (v, a, w, t) = log_likelihood(Trial(dataset_of(spec)))
    either = np.logaddexp(*(diffusion_log_density(0.7 - t, v, a, w, y) for y in (0, 1)))
    chances = joint_mass(1.5, np.inf, v, a, w, t) * (1 - upper_chance(v, a, w))
    assert_close(found, diffusion_log_density(0.5 - t, v, a, w, 1) + either + np.log(chances))


MIXTURE = model(
    f"Uniform(0, 5) if z else {WIENER}", DATA | {"rt": [0.01, *DATA["rt"][1:]]}, z=TRIAL | {"dist": "Bernoulli(0.1)"}
)


def test_an_outlier_guesses_its_response():
    found, (v, a, w, t) = log_likelihood(Trial(dataset_of(MIXTURE)))
    pairs = zip(MIXTURE["data"]["values"]["rt"], DATA["y"], strict=True)
    own = [np.exp(diffusion_log_density(rt - t, v, a, w, y)) if rt > t else 0 for rt, y in pairs]
    assert_close(found, np.log(0.1 / 5 / 2 + 0.9 * np.array(own)).sum())


EXTREMES = model(data={"rt": [0.3001, 0.31, 0.7, 0.95, 1.4, 8, 60], "y": [1, 0, 1, 0, 1, 0, 1]})


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("spec", [EXTREMES, MIXTURE], ids=["short and long times", "mixture"])
def test_gradients(spec, backend):
    Trial(dataset_of(spec)).check_backend(backend)


def test_the_gradient_holds_with_no_drift():
    trial = Trial(dataset_of(model()))
    trial.position[trial.program.slices["v.free"]] = 0
    trial.check_backend("numpyro")


@pytest.mark.parametrize(("v", "a", "w"), [(1.2, 1.5, 0.5), (0, 2, 0.2), (-4, 0.7, 0.9), (0.05, 3, 0.98)])
def test_simulated_responses_and_times_follow_the_joint_density(v, a, w):
    spec = cogspec.loads(json.dumps(model(data={"number": list(range(20_000))})))
    (table,) = spec.simulate(values={"v": v, "a": a, "w": w, "t": 0.2}, seed=0).data
    rt, y = (np.array(table[name], dtype=float) for name in ("rt", "y"))
    grid, counts, chances = np.append(0, np.geomspace(1e-6, 200, 20_000)), [], []
    for response in (0, 1):
        heights = np.append(0, np.exp(diffusion_log_density(grid[1:], v, a, w, response)))
        running = integrate.cumulative_trapezoid(heights, grid, initial=0)
        edges = np.interp(np.linspace(0, running[-1], 11)[:-1], running, grid)
        counts += np.histogram(rt[y == response] - 0.2, [*edges, np.inf])[0].tolist()
        chances += [running[-1] / 10] * 10
    assert stats.chisquare(counts, 20_000 * np.array(chances) / sum(chances)).pvalue > 1e-3


def test_a_predicted_time_goes_with_its_predicted_response():
    compiled, count = Trial(dataset_of(model())).compiled, 5000
    given = {n: Cells(np.arange(1), np.full((1, count), x)) for n, x in zip("vawt", (0, 1, 0.8, 0), strict=True)}
    wanted = {predicted(name): np.arange(6) for name in ("y", "rt")}
    y, rt = (
        cells.values
        for cells in posterior_completer(compiled).complete(given, count, wanted, np.random.default_rng(0)).values()
    )
    # With no drift, the mean time to a bound at distance d is d (2 - d) / 3.
    np.testing.assert_allclose([y.mean(), rt[y == 1].mean(), rt[y == 0].mean()], [0.8, 0.12, 0.32], rtol=0.04)


def test_what_cannot_be_generated_is_refused():
    with pytest.raises(InputError, match="counted twice"):
        dataset_of(model(y=TRIAL | {"dist": "Bernoulli(0.5)", "observed": True}))
    with pytest.raises(InputError, match="must generate its response"):
        dataset_of(model(f"Wiener({PROCESS}, response=1)", rt={"truncated": {"upper": 3}}))
    with pytest.raises(InputError, match="cannot tell which column"):
        cogspec.loads(json.dumps(SPELLINGS["any expression"])).simulate()


@pytest.mark.parametrize("response", [0, 1])
@pytest.mark.parametrize(("v", "a", "w"), [(0, 1, 0.5), (1.5, 2, 0.1), (-6, 2.5, 0.7), (0.3, 0.6, 0.97)])
def test_both_tails_are_the_integrals_of_the_density(v, a, w, response):
    arguments = {"drift": v, "boundary": a, "bias": w, "shift": 0.2, "response": response}
    scalar = Scalar(TIME_GIVEN_RESPONSE, SimpleNamespace(**{name: const(x) for name, x in arguments.items()}))
    for time in 0.2 + a**2 * np.array([0.003, 0.05, 0.149, 0.151, 0.7, 9]):
        found = [scalar.log_mass(bounds).value for bounds in ((None, const(time)), (const(time), None))]
        expected = [integrated(Passage(**arguments), *bounds) for bounds in ((0.2, time), (time, np.inf))]
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6)


TIMEOUTS = model(
    data={"rt": [0.5, None, 0.9] * 100, "y": [1, None, 0] * 100},
    rt={"censored": {"when": "missing(rt)", "at_least": 1}},
)


def test_the_gradient_with_timeouts():
    Trial(dataset_of(TIMEOUTS)).check_backend("numpyro")


def test_a_simulated_timeout_has_no_response():
    (table,) = cogspec.loads(json.dumps(TIMEOUTS)).simulate(values={"v": 0.3, "a": 1.8, "t": 0.3}).data
    late = pd.isna(table["rt"])
    assert 0 < late.sum() < 300 and np.array_equal(late, pd.isna(table["y"]))
