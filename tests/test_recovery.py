"""Recovery studies against closed forms. Models whose only parameters are discrete need no sampler, and are quick."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cogspec
from cogspec.analysis.recovery import estimates, refit, steadiness, workers
from cogspec.analysis.simulation import Simulator
from cogspec.passes.plan import Plan

NORMAL = """
plates: {trial: {size: 4}}
nodes:
  mu: {dist: "Normal(MEAN, sd=2)"}
  twice: {deterministic: 2 * mu}
  y: {plates: [trial], dist: "Normal(mu, sd=3)", observed: true}
"""
STATES = """
plates: {person: {size: 5}}
nodes:
  knows: {plates: [person], dist: Bernoulli(PRIOR)}
  k: {plates: [person], dist: "Binomial(n=6, p=HIGH if knows else 0.5)", observed: true}
"""


def normal(mean=0.5):
    return cogspec.loads(NORMAL.replace("MEAN", str(mean)))


def states(prior=0.3, high=0.9):
    return cogspec.loads(STATES.replace("PRIOR", str(prior)).replace("HIGH", str(high)))


def out_of(n):
    k = {"dist": f"Binomial(n={n}, p=0.4 + z / 4)", "observed": True}
    return cogspec.load({"nodes": {"z": {"dist": "Bernoulli(0.5)"}, "k": k}})


def recover(*specs, **options):
    return cogspec.recover(*specs, **{"workers": 1} | options)


@pytest.fixture
def jobs(monkeypatch):
    """Every job that is run."""
    seen = []
    monkeypatch.setattr(workers, "run_job", lambda job: seen.append(job) or refit.run_job(job))
    return seen


def column(job, name):
    return np.array(job.tables[0][name], dtype=float)


def test_a_normal_mean_is_recovered_as_theory_says(jobs):
    recovery = recover(normal(), simulations=12)
    found = recovery.table("estimates").query("parameter == 'mu'")
    sd = (1 / 4 + 4 / 9) ** -0.5
    means = np.array([(0.5 / 4 + column(job, "y").sum() / 9) * sd**2 for job in jobs])
    assert found.estimate.to_numpy() == pytest.approx(means, abs=0.2 * sd)
    assert found["q97.5"].to_numpy() == pytest.approx(means + 1.96 * sd, abs=0.45 * sd)
    assert found["rank"].to_numpy() == pytest.approx(99 * stats.norm.cdf(found.truth, means, sd), abs=20)
    row, errors = recovery.table().set_index("node").loc["mu"], found.estimate - found.truth
    assert [row.bias, row.bias_se, row.rmse] == pytest.approx([errors.mean(), errors.sem(), (errors**2).mean() ** 0.5])
    assert row.correlation == pytest.approx(stats.pearsonr(found.truth, found.estimate)[0])
    assert row.coverage_50 == found.truth.between(found.q25, found.q75).mean()
    assert list(recovery.table().node) == ["mu", "twice", "log likelihood"] and recovery.calibrated


def test_a_fit_with_the_wrong_prior_is_caught():
    recovery = recover(normal(), fit=normal(mean=7), simulations=15)
    assert recovery.calibrated is False and not recovery.passed and recovery.failed == 0
    assert "mu is miscalibrated: its posterior tends to be too high" in repr(recovery)


def test_discrete_nodes_are_calibrated_and_a_wrong_prior_on_them_is_caught():
    right, wrong = recover(states(), simulations=30), recover(states(), fit=states(0.9), simulations=60)
    assert right.calibrated and right.passed
    assert wrong.calibrated is False
    assert re.search(r"knows(\[\d\])? is miscalibrated: its posterior tends to be too high", repr(wrong))


def test_a_fit_that_ignores_its_data_is_caught_by_the_log_likelihood_alone(monkeypatch):
    def from_the_prior(compiled, positions, tuning, wanted, count, rng):
        return {"knows": (rng.random((5, count)) < 0.3).astype(float)}

    monkeypatch.setattr(estimates, "_completed", from_the_prior)
    recovery = recover(states(), simulations=30)
    assert [node.name for node in recovery.findings.miscalibrated] == ["log likelihood"]


def test_levels_and_cells_are_matched_by_label():
    def model(people, kinds):
        plates = {"person": {"labels": people}, "kind": {"labels": kinds}}
        z = {"plates": ["person"], "dist": "Categorical(over=kind)"}
        y = {"plates": ["person"], "dist": 'Normal(20 * (z == "b") + 40 * (z == "c"), sd=1)', "observed": True}
        return cogspec.load({"plates": plates, "nodes": {"z": z, "y": y}})

    recovery = recover(
        model(["x", "y", "z"], ["a", "b", "c"]), fit=model(["z", "x", "y"], ["b", "c", "a"]), simulations=6
    )
    found = recovery.table("estimates").query("parameter != 'log likelihood'")
    assert set(found.truth) == {"a", "b", "c"} and (found.truth == found.estimate).all()
    assert recovery.table().hit_rate[0] == 1 and recovery.calibrated


def test_calibration_does_not_apply_to_set_values():
    recovery = recover(states(), simulations=4, values={"knows[2]": 1})
    assert recovery.calibrated is None and recovery.passed and recovery.table().rank_p.isna().all()
    assert "Calibration does not apply: true values were set (knows[2])" in repr(recovery)
    assert (recovery.table("estimates").query("parameter == 'knows[2]'").truth == 1).all()
    assert list(recovery.plots()) == ["estimates"]


def test_calibration_does_not_apply_if_a_fixed_node_depends_on_parameters(jobs):
    nodes = {name: {"dist": "Binomial(n=9, p=0.2 + z / 2)", "observed": True} for name in "jk"}
    model = cogspec.load({"data": {"values": {"j": 7, "k": 1}}, "nodes": {"z": {"dist": "Bernoulli(0.5)"}, **nodes}})
    assert "j is fixed" in repr(recover(model, simulations=3, fixed="j"))
    assert [column(job, "j")[0] for job in jobs] == [7, 7, 7]


def test_failed_fits_are_counted_and_left_out(jobs):
    recovery = recover(out_of(6), fit=out_of(3), simulations=20)
    impossible = [job.key.number for job in jobs if column(job, "k")[0] > 3]
    assert 2 < len(impossible) == recovery.failed < 20 and not recovery.passed
    assert list(recovery.table("fits").query("failure == 'data refused'").simulation) == impossible
    assert not set(recovery.table("estimates").simulation) & set(impossible)
    assert f"{len(impossible)} of 20 fits failed" in repr(recovery) and "left out" in repr(recovery)


def test_a_study_in_which_no_fit_converges_still_has_a_report(tmp_path):
    recovery = recover(normal(), simulations=2, draws=20, out=tmp_path)
    assert recovery.as_json()["failures"] == {"not converged": 2} and recovery.calibrated is None
    assert not recovery.passed and "No fit succeeded" in recovery.save_report(tmp_path / "r.html").read_text()


@pytest.mark.parametrize("criterion", ["evidence", "loo"])
def test_the_confusion_matrix_matches_exact_marginal_likelihoods(criterion, jobs):
    """People are independent here, so leaving one out also gives its marginal likelihood."""
    priors = {"few": 0.1, "most": 0.8}
    recovery = recover({name: states(prior) for name, prior in priors.items()}, simulations=5, criterion=criterion)

    def exact(job):
        prior, k = list(priors.values())[job.key.fitted], column(job, "k")
        return np.log(prior * stats.binom.pmf(k, 6, 0.9) + (1 - prior) * stats.binom.pmf(k, 6, 0.5)).sum()

    logs = np.array(list(map(exact, jobs)))
    assert recovery.table("fits").score.to_numpy() == pytest.approx(logs, abs=1e-6)
    winners = logs.reshape(5, 2, 2).argmax(axis=2)
    assert list(recovery.table("confusion").wins) == [(winners[:, g] == f).sum() for g in (0, 1) for f in (0, 1)]
    assert list(recovery.table().query("node == 'knows'").fitted) == ["few", "most"]


def test_a_simulation_that_one_model_cannot_score_is_undecided(jobs):
    table = recover(out_of(6), fit={"six": out_of(6), "three": out_of(3)}, simulations=8).table("confusion")
    impossible = sum(column(job, "k")[0] > 3 for job in jobs if not job.key.fitted)
    assert impossible and list(table.undecided) == [impossible] * 2 and table.wins.sum() == 8 - impossible


def test_binary_trials_compile_once_although_their_counts_differ(tmp_path, monkeypatch):
    model = cogspec.loads("""
        plates: {level: {size: 7}, repeat: {size: 3}}
        nodes:
          slope: {dist: "Normal(0, sd=0.5)"}
          y: {plates: [level, repeat], dist: Bernoulli(logit=slope * (level - 4)), observed: true}
    """)
    monkeypatch.setenv("COGSPEC_CACHE_DIR", str(tmp_path))
    assert recover(model, simulations=5).failed == 0
    assert sum(path.is_file() for path in tmp_path.rglob("*")) == 1


def test_collapsing_is_kept_where_the_design_alone_repeats():
    model = cogspec.loads("""
        plates: {trial: {rows: true, inputs: [x]}}
        nodes:
          power: {dist: "Normal(0, sd=0.5)"}
          y: {plates: [trial], dist: "Normal(tanh(exp(sin(x * power))) ^ power, sd=1)", observed: true}
    """)
    simulator = Simulator(model.spec, [{"x": np.tile([1, 2, 3], 100)}])
    assert steadiness.steady_plan([simulator.draw(np.random.default_rng(n)).dataset for n in range(3)]) == Plan()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"simulations": 0}, "simulations must be a whole number"),
        ({"workers": -1}, "workers must be a whole number"),
        ({"seed": -1}, "seed must be a whole number"),
        ({"criterion": "aic"}, "evidence or loo"),
        ({"backend": "stan"}, "there is no backend stan"),
        ({"chains": 1}, "chains"),
        ({"values": {"know": 1}}, "did you mean knows"),
        ({"fixed": ["knows"]}, "no observed node knows"),
        ({"scheduler": "anywhere"}, "leave out --workers or --scheduler"),
        ({"fit": []}, "at least one spec"),
        ({"fit": {"nodes": {}}}, "cogspec.load"),
        ({"fit": normal()}, "no column y"),
    ],
)
def test_a_bad_request_is_refused_before_anything_is_written(options, message, tmp_path):
    with pytest.raises(cogspec.InputError, match=message):
        recover(states(), out=tmp_path / "study", **options)
    assert not (tmp_path / "study").exists()


def test_a_spec_that_would_fit_the_recorded_data_is_refused():
    def model(name):
        nodes = {"z": {"dist": "Bernoulli(0.5)"}, name: {"dist": "Poisson(1 + z)", "observed": True}}
        return cogspec.load({"data": {"values": {"j": 7, "k": 1}}, "nodes": nodes})

    with pytest.raises(cogspec.InputError, match="observes none of the columns"):
        recover(model("j"), fit=model("k"))


def test_the_command_prints_json_and_keeps_labels_as_text(cli, tmp_path):
    Path(tmp_path, "design.csv").write_text("person\n<script>x</script>\n=1+1\n")
    Path(tmp_path, "=odd.yaml").write_text(
        "name: <script>title</script>\n"
        + STATES.replace("{size: 5}", "{}").replace("PRIOR", "0.3").replace("HIGH", "0.9")
    )
    done = cli("recover", "=odd.yaml", "--data", "design.csv", "-n", 5, "--workers", 1, "--json")
    printed = json.loads(done.stdout)
    assert done.returncode == 0 and printed["fits"] == 5 and printed["calibrated"] is True
    folder = tmp_path / printed["results"]
    table = pd.read_csv(folder / "parameters.csv")
    assert list(table.parameter) == ["knows[<script>x</script>]", "knows[=1+1]"] and set(table.fitted) == {" =odd"}
    assert list(table.bias) == pytest.approx([row["bias"] for row in printed["parameters"]])
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "<script>" not in page and page.count("<figure>") == 3
