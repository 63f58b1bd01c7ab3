"""The examples in the pages on predictions and reports run."""

import shlex
from pathlib import Path

import pytest
from test_docs_language import BLOCK, DOCS
from typer.testing import CliRunner

from cogspec.cli import app


@pytest.mark.parametrize(("page", "product"), [("prediction.md", "truth.csv"), ("report.md", "plots/traces.svg")])
def test_examples(page, product, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, kind, text in BLOCK.findall((DOCS / page).read_text(encoding="utf-8")):
        if name:
            Path(name).write_text(text, encoding="utf-8")
        elif kind == "python":
            exec(text, {})
        for line in text.splitlines() if kind == "console" else ():
            done = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
            assert done.exit_code == 0, done.output
    assert Path(product).exists()
