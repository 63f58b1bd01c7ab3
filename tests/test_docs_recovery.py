"""The examples in the page on recovery run. Those for a cluster run in test_recovery_cluster.py."""

import shlex
from pathlib import Path

from test_docs_language import BLOCK, DOCS
from typer.testing import CliRunner

from cogspec.cli import app


def test_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, kind, text in BLOCK.findall((DOCS / "recovery.md").read_text(encoding="utf-8")):
        if name:
            Path(name).write_text(text, encoding="utf-8")
        elif kind == "python":
            exec(text, {})
        for line in text.splitlines() if kind == "console" else ():
            done = CliRunner().invoke(app, [*shlex.split(line)[1:], "--workers", "1"], catch_exceptions=False)
            assert done.exit_code == (3 if "--fit" in line else 0), done.output
    assert Path("again.html").exists() and Path("results/recover-states-hopeful/confusion.csv").exists()
