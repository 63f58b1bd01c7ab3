"""The examples on the page about evidence run, and print what it shows."""

import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from cogspec.cli import app

PAGE = (Path(__file__).parents[1] / "docs" / "evidence.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"(?ms)^(?:`(\S+)`:\n\n)?```(\w+)\n(.*?)^```", PAGE)
FINDING = re.compile(r"(BF\d\d) = ([\d.]+) ± [\d.]+%, (.*)")


def test_the_examples_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = ""
    for name, kind, text in BLOCKS:
        if name:
            Path(name).write_text(text, encoding="utf-8")
        elif kind == "sh":
            for line in text.splitlines():
                done = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
                assert done.exit_code == 0, line
                printed = done.stdout
        elif kind == "text":
            shown = [(way, pytest.approx(float(size), rel=0.03), words) for way, size, words in FINDING.findall(text)]
            assert shown and shown == [(way, float(size), words) for way, size, words in FINDING.findall(printed)]
        else:
            exec(text, {})
