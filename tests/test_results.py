"""The results folder: what it holds, and that nothing is ever lost."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pytest
from cogspec_numpyro.executables import open_device
from conftest import COGSPEC

import cogspec
from cogspec.inference import cache

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def retention():
    return cogspec.load("retention_hier").fit()


def test_the_draws_open_in_arviz_with_plates_and_labels(retention, tmp_path):
    folder = retention.save(tmp_path / "out")
    tree = az.from_netcdf(folder / "posterior.nc")
    assert {"posterior", "prior", "posterior_predictive", "prior_predictive", "observed_data"} <= set(tree.children)
    assert tree.posterior["theta"].dims == ("chain", "draw", "subject", "lag")
    assert tree.observed_data["recalled"].sel(subject="S1", lag="1") == 18
    rows = {row["parameter"]: row for row in csv.DictReader((folder / "summary.csv").open())}
    cell = tree.posterior["theta"].sel(subject="S2", lag="7")
    assert float(rows["theta[S2,7]"]["mean"]) == pytest.approx(float(cell.mean()))
    assert float(rows["theta[S2,7]"]["ess_bulk"]) == pytest.approx(float(az.ess(cell.to_dataset())["theta"]), rel=0.02)
    record = json.loads((folder / "run.json").read_text())
    assert record["format_version"] == 1 and record["seed"] == 0 and "jax" in record["versions"]
    assert record["spec"]["nodes"]["mu_alpha"]["dist"] == "Uniform(0, 1)"


@pytest.mark.parametrize("name", ["retention_hier", "knower_level", "rate", "ttb_order"])
def test_saved_results_open_unchanged(name, tmp_path):
    fit = cogspec.load(name).fit(draws=100)
    opened = cogspec.open_results(fit.save(tmp_path / "out"))
    assert opened.record == fit.record
    pd.testing.assert_frame_equal(opened.summary(), fit.summary())
    assert np.array_equal(opened.positions, fit.positions)


def test_results_of_format_1_still_open():
    fit = cogspec.open_results(STORED / "format_1")
    stored = pd.read_csv(STORED / "format_1" / "summary.csv", index_col="parameter")
    assert fit.summary()["mean"].to_dict() == pytest.approx(stored["mean"].to_dict(), nan_ok=True)
    assert fit.draws("z").shape == (2, 20, 15)


def test_awkward_names_and_ragged_plates_survive_saving(tmp_path):
    fit = cogspec.loads("""
        data: {values: {chain: ["=1", "é,b", "é,b"], item: [a, a, b], y: [1, null, 0]}}
        plates: {chain: , item: {within: chain}, other: {same_as: item}, kind: {labels: ["<x>", y]}}
        nodes:
          draw: {dist: "Beta(1, 1)"}
          z: {plates: [chain], dist: Categorical(over=kind)}
          θ: {plates: [item, other], deterministic: draw * (item == other)}
          y: {plates: [item], dist: 'Bernoulli(draw if z == "y" else 0.5)', observed: true}
    """).fit()
    opened = cogspec.open_results(fit.save(tmp_path / "out"))
    assert opened.parameters == fit.parameters
    assert set(np.unique(opened.draws("z").sel(chain_="=1"))) == {"<x>", "y"}
    assert az.from_netcdf(tmp_path / "out" / "posterior.nc").posterior["θ"].shape[2] == 5


def test_large_nodes_are_thinned_and_can_be_had_whole():
    x = np.linspace(-2, 2, 3000)
    fit = cogspec.loads("""
        plates: {trial: {rows: true, inputs: [x]}}
        nodes:
          b: {dist: "Normal(0, sd=1)"}
          theta: {plates: [trial], deterministic: logistic(b * x)}
          y: {plates: [trial], dist: Bernoulli(theta), observed: true}
    """).fit({"x": x, "y": np.arange(3000) % 2})
    tree = fit.to_arviz()
    thinned = tree.posterior_thinned["theta"]
    assert "theta" not in tree.posterior and thinned.sizes["draw"] < fit.record.draws
    expected = 1 / (1 + np.exp(-tree.posterior["b"].values[..., None] * x))
    assert np.allclose(thinned, expected[:, thinned["draw"].values])
    assert np.allclose(fit.draws("theta"), expected)


def test_saving_never_replaces_even_when_runs_race(retention, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        folders = list(pool.map(retention.save, [tmp_path / "out"] * 4))
    assert sorted(folder.name for folder in folders) == ["out", "out-2", "out-3", "out-4"]
    assert all(cogspec.open_results(folder).record == retention.record for folder in folders)


def test_a_folder_that_holds_other_things_gets_a_subfolder(retention, tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    assert retention.save(tmp_path) == tmp_path / "retention_hier"
    assert (tmp_path / "summary.csv").read_text() == "mine"


def test_an_unwritable_folder_is_found_before_sampling(cli, tmp_path):
    (tmp_path / "file").write_text("")
    done = cli("run", "rate", "--out", "file/results")
    assert done.returncode == 2 and "cannot write" in done.stderr and "compiling" not in done.stderr


def test_a_full_disk_leaves_no_half_results_and_still_prints_the_summary(tmp_path):
    limited = "from resource import *; setrlimit(RLIMIT_FSIZE, (50_000, 50_000)); " + COGSPEC[-1]
    done = subprocess.run([sys.executable, "-Bc", limited, "run", "rate"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and "cannot write" in done.stderr and "theta" in done.stdout
    assert not list((tmp_path / "results").iterdir())


@pytest.mark.parametrize("file", ["run.json", "posterior.nc"])
def test_damaged_results_are_refused(file, tmp_path):
    folder = shutil.copytree(STORED / "format_1", tmp_path / "copy")
    (folder / file).write_bytes((folder / file).read_bytes()[:300])
    with pytest.raises(cogspec.InputError, match=f"{file} is .*damaged"):
        cogspec.open_results(folder)


def test_ctrl_c_keeps_the_draws_so_far(tmp_path):
    # A test run in the background inherits an ignored SIGINT.
    listening = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); " + COGSPEC[-1]
    command = [*COGSPEC[:-1], listening, "run", "retention_hier", "--draws", "1000000", "--json"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("sampling") for line in process.stderr)
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        printed = json.loads(process.stdout.read())
    assert process.returncode == 3 and not printed["finished"] and printed["verdict"].startswith("Unfinished")
    assert 0 < cogspec.open_results(tmp_path / printed["results"]).record.draws < 1_000_000


def test_a_damaged_or_unusable_cache_changes_nothing(cli, tmp_path):
    def theta(place):
        done = cli("run", "rate", "--json", "--no-report", env={"COGSPEC_CACHE_DIR": str(tmp_path / place)})
        return json.loads(done.stdout)["parameters"]["theta"]

    first = theta("cache")
    assert theta("cache") == first
    (entry,) = (tmp_path / "cache" / "numpyro").iterdir()
    entry.write_bytes(entry.read_bytes()[:-50] + bytes(50))
    assert theta("cache") == first
    (tmp_path / "blocked").write_text("")
    assert theta("blocked") == first


def test_the_cache_drops_its_oldest_entries_and_shuns_a_shared_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("COGSPEC_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "MOST_BYTES", 2500)
    for age, key in enumerate("abc"):
        cache.store_cached("test", key, bytes(1000))
        os.utime(cache._entry("test", key), (age, age))
    assert [cache.load_cached("test", key) is not None for key in "abc"] == [False, True, True]
    (tmp_path / "test").chmod(0o777)
    assert cache.load_cached("test", "c") is None


def test_new_values_of_data_priors_and_seed_do_not_recompile(tmp_path, monkeypatch):
    monkeypatch.setenv("COGSPEC_CACHE_DIR", str(tmp_path))
    open_device.cache_clear()
    text = (Path(__file__).parents[1] / "specs" / "retention_hier.yaml").read_text(encoding="utf-8")
    model = cogspec.load("retention_hier")
    data = pd.read_csv(model.spec.data_folder / "data" / "retention.csv")
    model.fit(draws=20)
    cogspec.loads(text.replace("0.001", "0.02")).fit(data.assign(recalled=data["recalled"] - 1), seed=9, draws=20)
    assert len(list((tmp_path / "numpyro").iterdir())) == 1


def test_new_outcomes_of_merged_trials_do_not_recompile(tmp_path, monkeypatch):
    monkeypatch.setenv("COGSPEC_CACHE_DIR", str(tmp_path))
    model = cogspec.loads("""
        plates: {trial: {rows: true, inputs: [x]}}
        nodes:
          slope: {dist: "Normal(0, sd=1)"}
          y: {plates: [trial], dist: Bernoulli(logistic(slope * x)), observed: true}
    """)
    x, grid = np.repeat(np.linspace(-3, 3, 40), 10), np.linspace(-1, 1, 2001)[:, None]
    for mixed in (25, 31):
        y = (np.arange(400) % 2 == 0) & (np.arange(400) < 10 * mixed)
        row = model.fit({"x": x, "y": y.astype(int)}).parameters["slope"]
        weights = np.exp(-np.logaddexp(0, np.where(y, -1, 1) * grid * x).sum(axis=1) - grid[:, 0] ** 2 / 2)
        assert row["mean"] == pytest.approx(np.average(grid[:, 0], weights=weights), abs=4.5 * row["mcse_mean"])
    assert len(list((tmp_path / "numpyro").iterdir())) == 1


def test_a_cached_fit_is_silent_and_does_not_import_jax(tmp_path):
    script = "import cogspec, sys; print(cogspec.load('rate').fit().positions.sum(), 'jax' in sys.modules)"
    environment = os.environ | {"COGSPEC_CACHE_DIR": str(tmp_path)}
    environment.pop("TF_CPP_MIN_LOG_LEVEL", None)
    first, again = (
        subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
        for _ in range(2)
    )
    assert (first.stderr, again.stderr) == ("", "")
    assert first.stdout.endswith("True\n") and again.stdout == first.stdout.replace("True", "False")


def test_a_cached_pymc_fit_has_the_same_draws_and_does_not_import_pymc(tmp_path):
    spec = """
        data: {values: {y: [0.3, 1.2, 0.8]}}
        plates: {trial: {rows: true}}
        nodes:
          shape: {dist: "Gamma(%s, rate=1)"}
          y: {plates: [trial], dist: "Gamma(shape, rate=2)", observed: true}
    """
    script = (
        "import cogspec, sys; fit = cogspec.loads(sys.argv[1]).fit(backend='pymc', draws=200);"
        "print(fit.parameters['shape']['mean'], 'pymc' in sys.modules)"
    )

    def mean_and_import(prior_shape):
        command, cache_folder = [sys.executable, "-c", script, spec % prior_shape], {"COGSPEC_CACHE_DIR": str(tmp_path)}
        mean, has_pymc = subprocess.check_output(command, env=os.environ | cache_folder, text=True).split()
        return float(mean), has_pymc == "True"

    first, again, other = map(mean_and_import, (2, 2, 30))
    assert first[1] and again == (first[0], False)
    assert other[0] > 3 * first[0]
