"""Predictions from a saved fit, against conjugate closed forms."""

import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import cogspec

RATES = """
data: {values: {subject: [bob, "=ann", cy], k: [2, 17, null], n: 20}}
plates: {subject: {inputs: [n]}}
nodes:
  theta: {plates: [subject], dist: "Beta(2, 3)"}
  k: {plates: [subject], dist: "Binomial(n=n, p=theta)", observed: true}
"""
X, Y = np.array([1.0, 2, 4, 7, 9, 13]), np.array([-2.1, -1.2, -0.4, 0.3, 1.6, 2.9])
LINE = f"""
data: {{values: {{x: {X.tolist()}, y: {Y.tolist()}, keep: 1}}, where: y > -10 and keep == 1}}
plates: {{trial: {{rows: true}}}}
nodes:
  slope: {{dist: "Normal(0, sd=2)"}}
  x: {{plates: [trial], observed: x / sd(x)}}
  centre: {{deterministic: "mean(x, over=trial)"}}
  y: {{plates: [trial], dist: "Normal(slope * (x - centre), sd=1)", observed: true}}
"""
TASKS = """
data:
  - values: {subject: [p, q], age: [1, 3]}
  - values: {subject: [p, p, p, q, q], choice: [left, left, right, right, right]}
  - values: {subject: [p, q, q], t: [1, 2, null]}
plates:
  subject: {inputs: [age]}
  side: {}
  trial: {rows: true, within: subject}
  wait: {rows: true, within: subject}
nodes:
  p: {plates: [subject, side], dist: "Dirichlet(1, over=side)"}
  choice: {plates: [trial], dist: "Categorical(p, over=side)", observed: true}
  rate: {dist: "Gamma(2, rate=1)"}
  t: {plates: [wait], dist: Exponential(rate=rate * age), observed: true, censored: {when: missing(t), at_least: 4}}
"""


def reopened(text, factory):
    return cogspec.open_results(cogspec.loads(text).fit(draws=4000).save(factory.mktemp("fit") / "results"))


@pytest.fixture(scope="module")
def rates(tmp_path_factory):
    return reopened(RATES, tmp_path_factory)


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    return reopened(LINE, tmp_path_factory)


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    return reopened(TASKS, tmp_path_factory)


def test_subjects_are_matched_by_label_and_new_ones_come_from_the_prior(rates):
    prediction = rates.predict({"subject": ["dee", "cy", "=ann", "bob"], "n": [10, 30, 40, 50], "k": [4, 9, 30, None]})
    table = prediction.table()
    laws = stats.betabinom([10, 30, 40, 50], [2, 2, 19, 4], [3, 3, 6, 21])
    assert list(table.subject) == ["dee", "cy", "=ann", "bob"]
    assert (np.abs(table["mean"] - laws.mean()) < 0.06 * laws.std()).all()
    np.testing.assert_allclose(table.sd, laws.std(), rtol=0.05)
    np.testing.assert_allclose(table["q2.5"], laws.ppf(0.025), atol=1)
    np.testing.assert_allclose(table["q97.5"], laws.ppf(0.975), atol=1)
    np.testing.assert_allclose(table.log_score, laws.logpmf([4, 9, 30, np.nan]), atol=0.06)
    assert prediction.log_score == pytest.approx(table.log_score.sum())
    assert prediction.notes == ["new levels of subject: dee"]


def test_without_the_outcome_nothing_is_scored_and_inputs_are_the_fits(rates):
    prediction = rates.predict({"subject": ["=ann"]})
    assert prediction.log_score is None and "observed" not in prediction.table()
    assert prediction.table()["mean"].item() == pytest.approx(20 * 19 / 25, abs=0.15)


def test_a_new_subject_needs_its_inputs(rates):
    with pytest.raises(cogspec.InputError, match=r"the input n\[dee\].* is missing"):
        rates.predict({"subject": ["bob", "dee"]})


def test_data_that_name_nothing_are_refused(rates):
    with pytest.raises(cogspec.InputError, match="says what to predict"):
        rates.predict({"colour": ["red"]})


def test_the_seed_fixes_the_draws(rates):
    first, again, other = (rates.predict({"subject": ["bob"]}, seed=seed).draws("k") for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)


def test_summaries_of_the_data_keep_the_fits_values(line):
    scaled, new = ((x - X.mean()) / X.std(ddof=1) for x in (X, np.array([20.0, 21])))
    precision = 1 / 4 + scaled @ scaled
    law = stats.norm(new * (scaled @ Y) / precision, np.sqrt(1 + new**2 / precision))
    prediction = line.predict({"x": [20, 21], "y": [5, 6], "keep": 1})
    np.testing.assert_allclose(prediction.table()["mean"], law.mean(), atol=0.1)
    np.testing.assert_allclose(prediction.table().log_score, law.logpdf([5, 6]), atol=0.06)
    assert any("centre" in note for note in prediction.notes)


def test_where_applies_except_to_outcomes_that_are_not_there(line):
    assert len(line.predict({"x": [1, 2, 3, 4], "y": [None, -20, 0, 0], "keep": [1, 1, 1, 0]}).table()) == 2
    assert len(line.predict({"x": [1, 2, 3], "keep": [1, 1, 0]}).table()) == 2


def test_a_summary_inside_an_expression_is_refused():
    fit = cogspec.loads(LINE.replace("x - centre", "x - mean(x, over=trial)")).fit()
    with pytest.raises(cogspec.InputError, match="would not mean what it did in the fit"):
        fit.predict({"x": [1, 2]})


def test_a_row_is_a_new_cell_and_a_history_starts_afresh():
    walk = """
    data: {values: {y: [50, 51, 52]}}
    plates: {trial: {rows: true}}
    nodes: {y: {plates: [trial], dist: "Normal(previous(y, over=trial, initial=0), sd=1)", observed: true}}
    """
    table = cogspec.loads(walk).fit().predict({"y": ["NA", 10, "NA", "NA"], "other": 1}).table()
    np.testing.assert_allclose(table["mean"], [0, 0, 10, 10], atol=0.12)
    np.testing.assert_allclose(table.sd, np.sqrt([1, 2, 1, 2]), rtol=0.06)
    assert table.log_score.notna().tolist() == [False, True, False, False]


def test_levels_are_predicted_by_label_whatever_their_order_in_the_new_data(tasks):
    table = tasks.predict({"subject": ["q", "p"], "choice": ["right", "left"]}).table().query("node == 'choice'")
    np.testing.assert_allclose([p["left"] for p in table.probabilities], [1 / 4, 3 / 5], atol=0.03)
    np.testing.assert_allclose(table.log_score, np.log([3 / 4, 3 / 5]), atol=0.03)
    assert list(table.observed) == ["right", "left"]


def test_a_censored_outcome_is_scored_by_its_probability(tasks):
    # The posterior of the rate is Gamma(2 + 2, 1 + 1 + 3 * 2 + 3 * 4), and age comes from the fit.
    table = tasks.predict({"subject": ["q", "p"], "t": [0.5, "NA"]}).table().query("node == 't'")
    expected = [stats.lomax(4, 0, 20 / 3).logpdf(0.5), stats.lomax(4, 0, 20).logsf(4)]
    np.testing.assert_allclose(table.log_score, expected, atol=0.04)


def test_a_level_that_the_fit_could_not_choose_is_refused(tasks):
    with pytest.raises(cogspec.InputError, match="not a level of side"):
        tasks.predict({"subject": ["p"], "choice": ["up"]})


def command(*arguments, folder):
    code = "import sys, atexit; atexit.register(lambda: print('jax' in sys.modules, file=sys.stderr))\n"
    code += "from cogspec.cli import main; main()"
    return subprocess.run([sys.executable, "-c", code, *arguments], cwd=folder, capture_output=True, text=True)


def test_the_command_writes_inert_text_and_spares_its_inputs(rates, tmp_path):
    rates.save(tmp_path / "fit")
    (tmp_path / "new.csv").write_text(text := "subject,n\n=ann,5\n@new,5\n")
    done = command("predict", "fit", "--data", "new.csv", "-o", "out.csv", "--json", folder=tmp_path)
    assert (done.returncode, done.stderr) == (0, "False\n")
    assert [row["subject"] for row in json.loads(done.stdout)["predictions"]] == ["=ann", "@new"]
    assert [row["subject"] for row in csv.DictReader((tmp_path / "out.csv").read_text().splitlines())] == [
        " =ann",
        " @new",
    ]
    for target in ("new.csv", "fit/summary.csv"):
        assert command("predict", "fit", "--data", "new.csv", "-o", target, folder=tmp_path).returncode == 2
    assert (tmp_path / "new.csv").read_text() == text
