"""Simulated data follow the model, and read back as they were drawn."""

import csv

import numpy as np
import pytest
from scipy import stats
from test_prediction import command

import cogspec
from cogspec import gallery
from cogspec.analysis.simulation import Simulator

ROWS = {"trial": {"rows": True}}


def model(observed, data, dist="Normal(3, sd=0.1)", plates=ROWS, censored=None, **nodes):
    y = {"plates": [list(plates)[-1]], "dist": dist, "observed": observed} | (
        {"censored": censored} if censored else {}
    )
    return cogspec.load({"data": data, "plates": plates, "nodes": {"y": y, **nodes}})


def assert_reads_back(spec, simulation, folder):
    again, simulated = spec.bind(simulation.save(folder / "simulated.csv")), simulation.simulated
    assert again.digest() == simulated.dataset.digest()
    for name, found in again.observed.items():
        if (node := again.graph.nodes[name]).is_input and not name.startswith("flag"):
            np.testing.assert_allclose(found.values, simulated.design.observed[name].values)
        elif node.dist and not node.level_of:
            present = ~np.isnan(found.values)
            assert present.any()
            np.testing.assert_allclose(found.values[present], simulated.truth[name][present])


@pytest.mark.parametrize("name", [spec.stem for spec in gallery.entries()])
def test_the_gallery_reads_back_or_says_which_column_is_in_the_way(name, tmp_path):
    spec = cogspec.load(name)
    if name in ("psycho_sequential", "ttest_one", "ttest_two"):
        with pytest.raises(cogspec.InputError, match="the column (longer|gain)"):
            spec.simulate()
    else:
        assert_reads_back(spec, spec.simulate(), tmp_path)


HIERARCHY = """
plates: {subject: {labels: [a, "x=1", c]}, trial: {size: 2000, within: subject}, kind: {labels: [low, high]}}
nodes:
  mu: {dist: "Normal(0, sd=10)"}
  m: {plates: [subject], dist: "Normal(mu, sd=1)"}
  z: {dist: "Categorical(over=kind)"}
  spread: {deterministic: 3 if z == "high" else 1}
  y: {plates: [trial], dist: "Normal(m, sd=spread)", observed: true}
"""


def test_set_values_are_used_and_the_rest_come_from_the_prior():
    simulation = cogspec.loads(HIERARCHY).simulate(values={"m[c]": -5, "mu": 100, "z": "high"})
    truth = simulation.truth
    assert (truth["mu"], truth["m[c]"], truth["z"], truth["spread"]) == (100, -5, "high", 3)
    assert 95 < truth["m[a]"] < 105
    for subject, y in simulation.table().groupby("subject").y:
        assert stats.kstest(y, stats.norm(truth[f"m[{subject}]"], 3).cdf).pvalue > 1e-5


def test_one_simulator_draws_many_sets_from_the_valid_part_of_the_prior():
    spec = model("true", {"values": {"y": [0, 1]}}, "Bernoulli(p)", p={"dist": "Uniform(-1, 2)"}).spec
    simulator, rng = Simulator(spec), np.random.default_rng(0)
    assert stats.kstest([simulator.draw(rng).truth["p"][0] for _ in range(300)], stats.uniform.cdf).pvalue > 1e-5


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"mew": 1}, "no node mew"),
        ({"spread": 1}, "deterministic"),
        ({"y": 1}, "read from the data"),
        ({"m[d]": 1}, r"no cell m\[d\]"),
        ({"mu[a]": 1}, "no plates"),
        ({"mu": "big"}, "takes a number"),
        ({"mu": float("nan")}, "takes a number"),
        ({"z": "middle"}, "low, high"),
    ],
)
def test_bad_settings(values, message):
    with pytest.raises(cogspec.InputError, match=message):
        cogspec.loads(HIERARCHY).simulate(values=values)


def test_settings_outside_the_prior():
    spec = model("true", {"values": {"y": [0, 1]}}, "Bernoulli(p)", p={"dist": "Uniform(0, 0.5)"})
    assert spec.simulate(values={"p": 0.9}).notes == ["the value set for p has zero density under its prior"]
    with pytest.raises(cogspec.InputError, match="could not be drawn"):
        spec.simulate(values={"p": 1.5})


@pytest.mark.parametrize(
    ("observed", "dist"),
    [
        ("rt / 1000", "Normal(3, sd=0.1)"),
        ("1 - log(rt - 2)", "Normal(3, sd=0.1)"),
        ("1000 / sqrt(rt) ^ 3", "Normal(3, sd=0.1)"),
        ("logit(rt / n)", "Normal(3, sd=0.1)"),
        ("rt if n > 100 else NA", "Normal(3, sd=0.1)"),
        ("rt if rt > 0 else NA", "Normal(3, sd=0.1)"),
        ("rt * trial", "Normal(3, sd=0.1)"),
        ('key == "j"', "Bernoulli(0.5)"),
        ('0 if key != "j" else 1', "Bernoulli(0.5)"),
        ("key == answer", "Bernoulli(0.5)"),
    ],
)
def test_expressions_are_inverted(observed, dist, tmp_path):
    values = {"rt": [30, 40] * 10, "n": [100, 200] * 10, "key": ["f", "j"] * 10, "answer": ["f"] * 9 + ["j"] * 11}
    inputs = {
        "n": {"plates": ["trial"], "observed": True},
        "target": {"plates": ["trial"], "observed": 'answer == "f"'},
    }
    spec = model(observed, {"values": values}, dist, **inputs)
    assert_reads_back(spec, spec.simulate(), tmp_path)


@pytest.mark.parametrize("observed", ["a / sd(a)", "a + b", "abs(a)", "a > 2", "a * a", "sqrt(a)", 'key == "x"'])
def test_what_cannot_be_inverted_is_refused(observed):
    spec = model(observed, {"values": {"a": [1, 2, 4], "b": 1, "key": ["x", "y", "z"]}}, "Normal(-3, sd=0.1)")
    with pytest.raises(cogspec.InputError, match="cannot be inverted"):
        spec.simulate()


def test_a_total_made_of_the_outcome_keeps_its_value(tmp_path):
    n = {"plates": ["trial"], "observed": "hits + misses"}
    spec = model("hits", {"values": {"hits": [1, 2], "misses": [99, 198]}}, "Binomial(n=n, p=0.9)", n=n)
    table = (simulation := spec.simulate()).table()
    assert list(table.hits + table.misses) == [100, 200] and table.hits.min() > 60
    assert_reads_back(spec, simulation, tmp_path)


def test_wide_renamed_and_stacked_sources(tmp_path):
    wide = {"id": ["person"], "names": "item", "values": "k"}
    sources = [
        {"values": {"ID": ids, "q1": [1, 2], "=q2": [3, None]}, "rename": {"ID": "person"}, "wide": wide}
        for ids in (["007", "=1+1"], ["-x", "@y"])
    ]
    k = {"plates": ["person", "item"], "dist": "Poisson(50)", "observed": True}
    spec = cogspec.load({"data": sources, "plates": {"person": {}, "item": {}}, "nodes": {"k": k}})
    assert_reads_back(spec, spec.simulate(), tmp_path)
    rows = list(csv.reader((tmp_path / "simulated-1.csv").read_text().splitlines()))
    assert rows[0] == ["person", "q1", " =q2"] and [row[0] for row in rows[1:]] == ["007", " =1+1"]
    assert rows[2][2] == ""


def test_a_glob_becomes_one_file_that_names_its_participants(tmp_path):
    for name in ("ann", "bob"):
        (tmp_path / f"s_{name}.csv").write_text("y;x\n1,5;2,5\n2,5;3,5\n")
    plates = {"subject": {"column": "file"}, "trial": {"rows": True, "within": "subject", "inputs": ["x"]}}
    spec = model("true", str(tmp_path / "s_*.csv"), "Normal(x, sd=1)", plates)
    assert_reads_back(spec, simulation := spec.simulate(), tmp_path)
    with pytest.raises(cogspec.InputError, match="never overwritten"):
        simulation.save(tmp_path / "s_bob.csv")
    with pytest.raises(cogspec.InputError, match="read as the spec's own data"):
        simulation.save(tmp_path / "s_simulated.csv")


@pytest.mark.parametrize("when", ["missing(y)", "flag == 1"])
def test_censoring_follows_the_new_values(when, tmp_path):
    data = {"values": {"y": [1, None] * 100, "flag": [0, 1] * 100}}
    flag = {"flag": {"plates": ["trial"], "observed": True}}
    spec = model("true", data, "Exponential(rate=1)", censored={"when": when, "at_least": 2}, **flag)
    simulation = spec.simulate()
    is_late = simulation.simulated.truth["y"] >= 2
    assert is_late.any() and np.array_equal(simulation.table().y.isna(), is_late)
    assert when == "missing(y)" or np.array_equal(simulation.table().flag, is_late)
    assert_reads_back(spec, simulation, tmp_path)


def test_a_recorded_reward_beside_a_simulated_choice_must_be_stated_fixed():
    dist = "Bernoulli(previous(y if reward else 1 - y, over=trial, initial=1))"
    plates = {"trial": {"rows": True, "inputs": ["reward"]}}
    spec = model("true", {"values": {"y": 0, "reward": [1, 0, 0, 1, 1]}}, dist, plates)
    with pytest.raises(cogspec.InputError, match="--fixed reward"):
        spec.simulate()
    assert list(spec.simulate(fixed=["reward"]).table().y) == [1, 1, 0, 1, 1]


def test_a_fixed_outcome_keeps_its_values_and_feeds_the_others():
    x = {"plates": ["trial"], "dist": "Normal(0, sd=1)", "observed": True}
    table = model("true", {"values": {"x": [50, 70]}}, "Normal(x, sd=0.01)", x=x).simulate(fixed=["x"]).table()
    assert list(table.x) == [50, 70] and np.allclose(table.y, [50, 70], atol=0.1)


def test_the_command(tmp_path):
    (tmp_path / "model.yaml").write_text(HIERARCHY)
    arguments = ("simulate", "model.yaml", "--set", "m[x=1]=7", "--set", "z=low", "--seed", "4")
    done = command(*arguments, "-o", "out.csv", "--truth", "truth.csv", folder=tmp_path)
    assert (done.returncode, done.stderr) == (0, "False\n")
    assert "m[x=1],7\n" in (tmp_path / "truth.csv").read_text()
    assert command(*arguments, folder=tmp_path).stdout == (text := (tmp_path / "out.csv").read_text())
    for bad in (("--data", "out.csv", "-o", "./out.csv"), ("-o", "a.csv", "--truth", "model.yaml"), ("--set", "mu")):
        assert command("simulate", "model.yaml", *bad, folder=tmp_path).returncode == 2
    assert (tmp_path / "out.csv").read_text() == text and (tmp_path / "model.yaml").read_text() == HIERARCHY
