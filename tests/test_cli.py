"""The commands, their exit statuses and their JSON."""

import json
import subprocess
import sys

import pytest

HEAVY = ("jax", "numpyro", "pymc", "pytensor", "nutpie", "arviz", "xarray", "pandas", "matplotlib")


def imported_by(*words):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from cogspec.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True, check=True)
    return set(done.stdout.splitlines()[-1].split())


def test_help_and_check_import_no_backend():
    assert not imported_by("--help") & {*HEAVY, "numpy", "pydantic"}
    assert not imported_by("check", "retention_hier") & set(HEAVY)


def test_the_main_job_prints_a_table_and_a_verdict(cli, tmp_path):
    done = cli("run", "retention_hier")
    assert done.returncode == 0 and "sampling" in done.stderr
    assert "alpha[S4]" in done.stdout and "recalled[S1,200]" in done.stdout and "\nConverged: " in done.stdout
    files = {path.name for path in (tmp_path / "results" / "retention_hier").iterdir()}
    assert files == {"posterior.nc", "summary.csv", "run.json", "report.html"}


def test_json_is_one_document_with_probabilities(cli):
    printed = json.loads(cli("run", "knower_level", "--json", "--no-report").stdout)
    assert printed["backend"] == "numpyro" and printed["converged"] and printed["divergences"] == 0
    assert set(printed["parameters"]["v"]) == {
        *("mean", "sd", "q2.5", "q50", "q97.5", "mcse_mean", "ess_bulk", "ess_tail", "rhat")
    }
    z = next(row for name, row in printed["parameters"].items() if name.startswith("z["))
    assert "mean" not in z and sum(z["probabilities"].values()) == pytest.approx(1)
    assert not any(name.startswith("updated") for name in printed["parameters"])


def test_a_fit_that_did_not_converge_exits_3_and_is_saved(cli, tmp_path):
    done = cli("run", "rate", "--draws", 150, "--no-report")
    assert done.returncode == 3 and "Not converged: theta" in done.stdout
    assert (tmp_path / "results" / "rate" / "posterior.nc").exists()


def test_flags_win_over_the_spec(cli, tmp_path):
    (tmp_path / "m.yaml").write_text(
        'nodes: {x: {dist: "Normal(0, sd=1)"}}\nsampling: {seed: 5, chains: 3, draws: 900}'
    )
    assert "3 chains of 900 draws, seed 6" in cli("run", "m.yaml", "--seed", 6, "--no-report").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "rate", "--backend", "pymk"], "did you mean pymc?"),
        (["run", "rate", "--chains", "1"], "chains: input should be greater than or equal to 2"),
        (["run", "rate", "--backend", "pymc", "--device", "gpu"], "only on the CPU"),
        (["run", "retension_hier"], "did you mean retention_hier?"),
        (["check", "rate", "--data", "absent.csv"], "absent.csv"),
        (["graph", "rate"], "-o model.svg"),
    ],
)
def test_bad_usage_exits_2(cli, words, message):
    done = cli(*words)
    assert done.returncode == 2 and message in done.stderr


def test_check_shows_each_route(cli):
    assert "13 drawn forward" in cli("check", "retention_hier").stdout
    assert "15 summed out" in cli("check", "exams").stdout
    assert "summed out over the intervals" in cli("check", "change_point").stdout
    assert "sampled by Metropolis" in cli("check", "ttb_order").stdout


def test_compare_fits_one_spec_on_both_backends(cli):
    done = cli("compare", "rate")
    assert done.returncode == 0 and "The backends agree" in done.stdout
    assert all(word in done.stdout for word in ("numpyro", "pymc", "gap in MC errors", "ESS per second"))


def test_list_new_schema_and_graph(cli, tmp_path):
    assert "retention_hier" in cli("list").stdout
    assert cli("new", "mine", "--from", "exams_individual").returncode == 0
    assert cli("check", "mine.yaml").returncode == 0
    assert cli("new", "mine").returncode == 2
    assert "nodes" in json.loads(cli("schema").stdout)["properties"]
    assert cli("graph", "mine.yaml", "-o", "mine.svg").returncode == 0
    assert "<svg" in (tmp_path / "mine.svg").read_text(encoding="utf-8")


def test_text_that_the_terminal_cannot_show_does_not_crash(cli, tmp_path):
    (tmp_path / "m.yaml").write_text('nodes: {θ: {dist: "Beta(1, 1)"}}', encoding="utf-8")
    assert cli("run", "m.yaml", "--no-report", env={"PYTHONIOENCODING": "ascii"}).returncode == 0
