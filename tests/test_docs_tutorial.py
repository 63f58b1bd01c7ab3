"""The tutorial's spec and commands, taken from the page, do what the page says."""

import csv
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"
PAGE = (DOCS / "tutorial.md").read_text(encoding="utf-8")
COGSPEC = [sys.executable, "-c", "from cogspec.cli import main; main()"]


def blocks(kind):
    return re.findall(rf"(?ms)^```{kind}\n(.*?)^```", PAGE)


def raw_files(folder):
    return {path.name: path.read_text(encoding="utf-8-sig") for path in (folder / "raw").glob("*.csv")}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    copy = shutil.copytree(DOCS / "tutorial", tmp_path_factory.mktemp("student") / "tutorial")
    (copy / "stroop.yaml").write_text("".join(blocks("yaml")), encoding="utf-8")
    return copy


@pytest.fixture(scope="module")
def printed(folder):
    """Runs the page's commands in order, and gives the output of each by its subcommand."""
    outputs = {}
    for line in "".join(blocks("sh")).splitlines():
        program, *arguments = shlex.split(line)
        assert program == "cogspec"
        done = subprocess.run([*COGSPEC, *arguments], cwd=folder, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stdout + done.stderr
        outputs[arguments[0]] = done.stdout
    return outputs


def test_the_raw_files_are_those_simulated_and_shown(tmp_path):
    subprocess.run([sys.executable, shutil.copy(DOCS / "tutorial" / "simulate.py", tmp_path)], check=True)
    files = raw_files(DOCS / "tutorial")
    assert files == raw_files(tmp_path)
    assert files["p01_stroop_simulated.csv"].startswith(blocks("csv")[0])


def test_check_prints_the_lines_shown(printed):
    (shown,) = blocks("text")
    assert set(shown.splitlines()) <= set(printed["check"].splitlines())


def test_the_fit_gives_the_table_shown_and_covers_the_true_values(folder, printed):
    assert "Converged" in printed["run"]
    with (folder / "results/stroop/summary.csv").open(encoding="utf-8-sig") as file:
        summary = {row["parameter"]: row for row in csv.DictReader(file)}
    table = re.findall(r"(?m)^\| `(\w+)`" + r" \| ([-\d.]+)" * 4, PAGE)
    assert len(table) == 6
    for name, *shown in table:
        *estimates, truth = map(float, shown)
        mean, lower, upper, sd = (float(summary[name][key]) for key in ("mean", "q2.5", "q97.5", "sd"))
        # Half an sd is nearly four Monte Carlo errors of a 2.5% quantile at an effective size of 400.
        assert [mean, lower, upper] == pytest.approx(estimates, abs=sd / 2), name
        assert lower < truth < upper, name


def test_the_files_and_report_sections_named_exist(folder, printed):
    named = re.findall(r"`(results/\S+)`", PAGE)
    assert named and [name for name in named if not (folder / name).is_file()] == []
    report = (folder / "results/stroop/report.html").read_text(encoding="utf-8")
    sections = re.findall(r"Under \*\*(\w+)\*\*", PAGE)
    assert sections and set(sections) <= set(re.findall(r"<h2[^>]*>([^<]*)", report))
    assert (folder / "stroop.png").read_bytes().startswith(b"\x89PNG")
