"""The examples of the README and of the pages on commands and Python run, and the manual's links lead somewhere."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import cogspec

ROOT = Path(__file__).parents[1]


def blocks(page, kind):
    return re.findall(rf"(?ms)^```{kind}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"))


def test_the_readmes_spec_finds_the_guessers():
    (text,) = blocks("README.md", "yaml")
    fit = cogspec.loads(text).fit(ROOT / "specs" / "data" / "exams.csv")
    assert fit.converged
    assert [round(row["mean"]) for name, row in fit.parameters.items() if name != "phi"] == [0] * 5 + [1] * 10


def test_the_commands_run(cli):
    for line in "".join(blocks("docs/commands.md", "sh")).splitlines():
        assert cli(*shlex.split(line)[1:]).returncode == 0, line


@pytest.mark.parametrize("source", blocks("docs/python.md", "python"), ids=["fit", "native"])
def test_the_python_examples_run(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "assert" in source
    exec(source, {})


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"(?ms)^```.*?^```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    for target in re.findall(r"\]\(([\w./-]+)(?:#[^)]*)?\)", prose):
        assert (page.parent / target).exists(), target


def test_a_diagram_with_a_wrong_data_frame_names_the_column(tmp_path):
    with pytest.raises(cogspec.InputError, match="there is no column k"):
        cogspec.load("rate").save_diagram(tmp_path / "rate.svg", pd.DataFrame({"n": [10]}))
