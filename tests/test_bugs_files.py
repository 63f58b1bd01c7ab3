"""What an import reads, what it writes, and what it refuses."""

import re
from pathlib import Path

import numpy as np
import pytest

import cogspec
from cogspec.bugs import text, translation
from cogspec.bugs.datafiles import Data
from cogspec.bugs.naming import counted_thing

FIXTURES = Path(__file__).parent / "bugs"
MATRIX = [[1, 2, np.nan], [4, 5, 6]]


def read(content):
    data = Data()
    data.add_text(content, "data")
    return data.arrays


@pytest.mark.parametrize(
    "content",
    [
        '"x" <- structure(c(1, 4, 2, 5, NA, 6), .Dim = as.integer(c(2, 3)))',
        "`x` <-\r\nstructure(c(1L, 4L, 2L, 5L, NA_integer_, 6L), dim = 2:3, dimnames = list(NULL, c('a', 'b', 'c')))",
        "x <- structure(.Data = c(1, 4, 2, 5, NA, 6), .Dim = c(2, 3)); label <- 'text'",
        "list(x = structure(c(1, 4, 2, 5, NA, 6), dim = c(2L, 3L)))",
        "# A note\nlist(n = 2, x = structure(.Data = c(1.0E+00, 2, NA, # first row\n +4, 5., .6e1), .Dim = c(2, 3)))",
        "x[,2] n[] x[,1] x[,3]\n2 7 1 NA\n5\t8\t4\t6\nEND\n",
        '\ufeff{"x": [[1, 2, null], [4, 5, 6]], "ids": ["a", "b"], "more": {"x": 1}}',
        '{"x": [[true, 2, "NA"], [4, 5, 6]]}',
        '{"x": [[1, 2], [4, 5, 6]]}',
    ],
)
def test_each_format_lays_a_matrix_out_as_its_program_does(content):
    np.testing.assert_array_equal(read(content)["x"], MATRIX)


def test_winbugs_varies_the_last_index_fastest():
    x = read("list(x = structure(.Data = c(1, 2, 3, 4, 5, 6, 7, 8), .Dim = c(2, 2, 2)))")["x"]
    assert (x[0, 0, 1], x[0, 1, 0], x[1, 0, 0]) == (2, 3, 5)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("d <- list(x = structure(.Data = c(1, 2, 3, 4), .Dim = c(2, 2)))", "1:15: .* could be meant for either"),
        ("x <- structure(c(1, 2, 3), .Dim = c(2, 2))", "has 3 values, and its dimensions need 4"),
        ("n <- 1\nn <- 2", "2:1: error: the data give n twice"),
        ('{"n": 1, "n": 2}', "the data give n twice"),
        ("x <- system('ls')", "data cannot call system"),
        ("x <- c(1, 2\ny <- 3", "2:1: error: expected a comma or \\)"),
        ("x <- 1e999", "infinite"),
        ("x[] y[]\n1 2\n3\n4 5\nEND", "3:1: error: this row does not have the table's 2 values"),
        ("x[] y[]\n1 2 3 4\nEND", "2:1: error: this row does not have the table's 2 values"),
        ("x[,1] x[,3]\n1 2\nEND", "each column of x exactly once"),
        ("# nothing\n", "data holds no data"),
        ("subject,k\n1,2", "data are an R dump"),
        ('{"x": [1, 2,]}', "1:1[23]: error: this is not valid JSON"),
    ],
)
def test_data_that_are_refused(content, message):
    with pytest.raises(cogspec.InputError) as refusal:
        read(content)
    assert re.search(message, str(refusal.value))


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("S[1:2, 1:2] ~ dwish(M, 3)", "no Wishart prior"),
        ("b ~ dflat()", "improper"),
        ("b ~ dnrom(0, 1)", "did you mean dnorm"),
        ("b ~ dnorm(0)", "dnorm takes 2 arguments"),
        ("b <- interp.lin(a, v, v)", "the function interp.lin has no counterpart"),
        ("y ~ dnorm(cut(a), 1)", "cut blocks the evidence in y"),
        ("b ~ dnorm(0, 1) I(a, )", "bounds that depend on parameters"),
        ("y ~ dnorm(a, 1) I(5, )", "observed outside the bounds"),
        ("y ~ dinterval(2 * a, v)", "censors a stochastic node directly"),
        ("y ~ dbin(0.5, 5 + a)", "need not be a whole number"),
        ("for (i in 1:y-1) { b[i] <- a }", "ambiguous"),
        ("for (i in 1+1:3) { b[i] <- a }", "ambiguous"),
        ("for (i in 1:a) { b[i] <- a }", "depends on a, which the data do not fix"),
        ("for (i in 1:2) { b ~ dnorm(0, 1) }", "b is defined more than once"),
        ("for (i in 1:4) { b[i] <- a * v[i] }", r"v\[4\] is neither defined"),
        ("for (i in 1:4) { v[i] ~ dnorm(a, 1) }", r"v\[4\] is outside v"),
        ("for (i in 1:9000) { for (j in 1:9000) { b[i, j] <- a } }", "iterations, and the limit is"),
        ("y <- 2 * a", "is also given in the data"),
        ("b <- w", "w is neither defined"),
        ("b <- M[1]", "M has 2 dimensions"),
        ("b <- v + M[1, ]", "lengths that must agree"),
        ("b <- v[a]", "cannot be checked"),
        ("z ~ dcat(v); b <- M[z, 1]", r"can read M\[3,1\]"),
        ("for (i in 1:2) { z[i] ~ dcat(M[1, ]); b[i] <- M[i - 1, z[i]] }", r"M\[0,\] is neither defined"),
        ("b ~ dnorm(c, 1); c ~ dnorm(b, 1)", "in a ring"),
        ("v[2] ~ dnorm(0, 1); z ~ dcat(M[1, ]); y ~ dnorm(v[z], 1)", "only data together with"),
        ("b[1:2] ~ ddirch(M[1, ]); b[3:4] ~ ddirch(M[2, ])", "must fill one whole dimension"),
        ("for (k in 1:2) { r[k] ~ dnorm(k, 1) }; b <- sort(r)", "draws from one continuous prior"),
        ("for (k in 1:2) { r[k] ~ dnorm(0, 1) }; b <- sort(r); y ~ dnorm(r[1], 1)", "which nothing else reads"),
        ("b[1:2] ~ dmnorm(M[1, ], a * M)", "must be data, or inverse"),
        ("W <- inverse(a * M); y ~ dnorm(W[1, 1], 1)", "cannot invert a matrix"),
        ("y ~ dbern(a)", "y .*is 2, which is impossible"),
        ("b ~ dwiener(1, 0.2, 0.5, a)", "all data"),
        ("if (a > 0) b <- 1", "no if statement"),
        ("b <- " + "(" * 100 + "a" + ")" * 100, "nested more than"),
        ("b <- " + "trunc(" * 30 + "a" + ")" * 30, "too long for a spec"),
    ],
)
def test_a_refusal_gives_the_line_and_the_reason_and_writes_nothing(tmp_path, line, reason):
    (model := tmp_path / "model.bug").write_text(f"model {{\n  a ~ dunif(0, 1)\n  {line}\n}}")
    with pytest.raises(cogspec.InputError) as refusal:
        cogspec.import_bugs(model, {"y": 2, "v": [1, 2, 3], "M": [[2, 1], [1, 2]]}, tmp_path / "spec.yaml")
    assert re.search(rf"model.bug:3:\d+: error: (?s:.*){reason}", str(refusal.value))
    assert list(tmp_path.iterdir()) == [model]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("initial=0.5", "initial=0.51"),
        ("by=[subject]", "by=[]"),
        ("choice == category", "choice != category"),
        ("Beta(2, 2)", "Beta(2, 2.001)"),
        ("Beta(2, 2)", "Gamma(2, rate=2)"),
        ("Beta(2, 2)", "Beta(2, 2)\n    truncated: {lower: 0.1}"),
        ("normalize(weight,", "normalize(weight + 1,"),
        ("observed: true", "observed: 3 - choice"),
        ("size: 2", "size: 3"),
    ],
)
def test_a_fault_in_the_translation_is_caught(tmp_path, monkeypatch, right, wrong):
    write = translation.spec_with_comments
    monkeypatch.setattr(translation, "spec_with_comments", lambda *parts: write(*parts).replace(right, wrong))
    with pytest.raises(cogspec.InputError, match="differs from this statement"):
        cogspec.import_bugs(FIXTURES / "learning.bug", FIXTURES / "learning.json", tmp_path / "spec.yaml")


def test_lost_brackets_are_caught(tmp_path, monkeypatch):
    monkeypatch.setattr(text.Text, "at_least", lambda self, _: self.text)
    with pytest.raises(cogspec.InputError, match="translation of Q differs"):
        cogspec.import_bugs(FIXTURES / "learning.bug", FIXTURES / "learning.json", tmp_path / "spec.yaml")


@pytest.mark.parametrize(
    ("bound", "thing"),
    [("nSubjects", "subject"), ("n.trials", "trial"), ("NSTIM", "stim"), ("num_classes", "class"), ("ns", None)],
)
def test_a_plate_is_named_after_what_its_loop_counts(bound, thing):
    assert counted_thing(bound) == thing


def test_the_command_writes_a_spec_that_checks_and_replaces_nothing_unasked(cli, tmp_path):
    command = ["import", FIXTURES / "mixture.bug", "--data", FIXTURES / "mixture.txt", "-o", "out/my [1].yaml"]
    first = cli(*command)
    assert first.returncode == 0 and "row by row, as WinBUGS does" in first.stdout
    assert cli("check", "out/my [1].yaml").returncode == 0
    (tmp_path / "out" / "my [1].yaml").unlink()
    table = min((tmp_path / "out").iterdir())
    table.write_text("mine")
    again = cli(*command)
    assert again.returncode == 2 and "--force" in again.stderr and table.read_text() == "mine"
    assert not (tmp_path / "out" / "my [1].yaml").exists()
    assert cli(*command, "--force").returncode == 0 and table.read_text() != "mine"


def test_not_even_force_replaces_what_is_being_imported(tmp_path):
    (model := tmp_path / "model.bug").write_text("model { a ~ dnorm(0, 1) }")
    with pytest.raises(cogspec.InputError, match="is being imported"):
        cogspec.import_bugs(model, output=model, force=True)


def test_comments_stay_text(tmp_path):
    source = "# a: [b\x85nodes: {}\nmodel { a ~ dnorm(0, 1)  # *x: '\u2028  b: {dist: 1}\n}"
    (model := tmp_path / "a: #b.bug").write_text(source, encoding="utf-8")
    spec = cogspec.load(cogspec.import_bugs(model, {"un\nused: ": 1}, tmp_path / "spec.yaml").spec).spec
    assert list(spec.document.nodes) == ["a"] and spec.document.nodes["a"].description.startswith("*x: '")


def test_the_manual_shows_what_the_command_writes(tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs" / "from-bugs.md").read_text(encoding="utf-8")
    files = dict(re.findall(r"(?ms)^`(\S+)`:\n\n```\w+\n(.*?)^```", page))
    monkeypatch.chdir(tmp_path)
    for name in ("recall.bug", "recall.txt"):
        Path(name).write_text(files[name])
    assert "cogspec import recall.bug --data recall.txt -o imported.yaml" in page
    imported = cogspec.import_bugs("recall.bug", "recall.txt", "imported.yaml")
    assert all(path.read_text() == files[path.name] for path in (imported.spec, *imported.tables))
