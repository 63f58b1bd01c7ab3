"""Reading specs: YAML, expressions, variants and the typed graph."""

from textwrap import dedent

import pytest

from cogspec.data.binding import bind
from cogspec.errors import InputError
from cogspec.model.resolve import build_graph
from cogspec.spec.loader import load_file, load_text
from cogspec.spec.parser import parse
from cogspec.spec.yamlfile import read_yaml


def test_yaml_words_and_numbers_keep_their_meaning():
    content, _ = read_yaml("{on: no, a: 007, b: 1e-3, c: 12, d: true, e: null, f: 1:30, g: 2020-01-01}", "spec")
    assert content == {
        "on": "no",
        "a": "007",
        "b": "1e-3",
        "c": 12,
        "d": True,
        "e": None,
        "f": "1:30",
        "g": "2020-01-01",
    }
    assert (
        load_text("{nodes: {x: {dist: Poisson(1)}}, sampling: {target_accept: 9e-1}}").document.sampling.target_accept
        == 0.9
    )


def test_aliases_and_merges_work():
    content, places = read_yaml("a: &a {x: 1, y: 2}\nb: &b {y: 3, z: 4}\nc: {x: 0, <<: [*a, *b]}\nd: *a", "spec")
    assert (content["c"], content["d"]) == ({"x": 0, "y": 2, "z": 4}, {"x": 1, "y": 2})
    assert [places.value("c", key).line for key in "xyz"] == [3, 1, 2]


PLAIN = "name: Gedächtnis\nnodes:\n  rate:\n    dist: Beta(1, 1)\n"


@pytest.mark.parametrize(
    "raw",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.encode("cp1252"),
        PLAIN.replace("\n", "\r\n").encode(),
        PLAIN.replace("\n", "\r").encode(),
        PLAIN.replace("\n", " \t\n\t\n").encode(),
        PLAIN.replace(": ", ":\t").encode(),
        PLAIN.replace("  ", "\xa0\xa0").encode(),
    ],
)
def test_a_spec_reads_the_same_however_it_was_saved(raw, tmp_path):
    (tmp_path / "spec.yaml").write_bytes(raw)
    assert load_file(tmp_path / "spec.yaml").content == {
        "name": "Gedächtnis",
        "nodes": {"rate": {"dist": "Beta(1, 1)"}},
    }


def test_a_message_carries_no_terminal_escapes_and_no_long_text():
    with pytest.raises(InputError) as refusal:
        load_text('"\\e[2J' + "x" * 900 + '": 1')
    assert "\x1b" not in str(refusal.value)
    assert max(map(len, str(refusal.value).splitlines())) < 700


@pytest.mark.parametrize(
    ("text", "bracketed"),
    [
        ("-x^2", "-(x^2)"),
        ("a^b**c", "a^(b^c)"),
        ("2^-x", "2^(-x)"),
        ("a - b - c / d / e", "(a - b) - ((c / d) / e)"),
        ("not a == b and c or d", "((not (a == b)) and c) or d"),
        ("a < b <= c", "(a < b) and (b <= c)"),
        ("a<-1", "a < (-1)"),
        ("a + 1 if b else c if d else e", "(a + 1) if b else (c if d else e)"),
        ("-x[a][b]^2", "-(((x[a])[b])^2)"),
        ("z == “a” or z == ‘b’", "(z == 'a') or (z == 'b')"),
    ],
)
def test_precedence(text, bracketed):
    assert parse(text) == parse(bracketed)


def test_a_variant_replaces_entries_and_inherits_the_rest(tmp_path):
    (tmp_path / "base").mkdir()
    (tmp_path / "base" / "d.csv").write_text("k\n3\n")
    base = """
        name: Base
        data: d.csv
        plates: {unused: {size: 2}}
        nodes:
          rate: {dist: Exponential(rate=1), truncated: {upper: 9}}
          spare: {dist: Poisson(1)}
          k: {dist: Poisson(rate), observed: true}
        hypotheses: {one: {h0: rate == 1}, two: {h0: rate == 2}}
        sampling: {chains: 2, seed: 1}
    """
    (tmp_path / "base" / "base.yaml").write_text(dedent(base))
    (tmp_path / "middle.yaml").write_text("extends: base/base.yaml\nremove: [spare, unused, two]\nsampling: {seed: 5}")
    (tmp_path / "last.yaml").write_text("extends: middle.yaml\nnodes: {rate: {dist: HalfCauchy(1)}}")
    spec = load_file(tmp_path / "last.yaml")
    assert spec.content == {
        "name": "Base",
        "data": "d.csv",
        "plates": {},
        "nodes": {"rate": {"dist": "HalfCauchy(1)"}, "k": {"dist": "Poisson(rate)", "observed": True}},
        "hypotheses": {"one": {"h0": "rate == 1"}},
        "sampling": {"chains": 2, "seed": 5},
    }
    assert bind(spec).observed["k"].values.tolist() == [3]
    (tmp_path / "d.csv").write_text("k\n4\n")
    (tmp_path / "own.yaml").write_text("extends: last.yaml\ndata: d.csv")
    assert bind(load_file(tmp_path / "own.yaml")).observed["k"].values.tolist() == [4]


MODEL = """
plates:
  subject: {size: 2}
  trial: {size: 3, within: subject}
  state: {labels: [guess, know]}
  origin: {same_as: state}
nodes:
  result: {plates: [trial, state, origin], deterministic: '%s'}
  last: {plates: [trial], deterministic: 'previous(z, over=trial, by=[subject], initial="guess")'}
  z: {plates: [trial], dist: Categorical(over=state)}
  phi: {plates: [subject, state], dist: Poisson(1)}
  T: {plates: [origin, state], dist: Poisson(1)}
"""


@pytest.mark.parametrize(
    ("expression", "plates"),
    [
        ("phi[z]", "subject trial"),
        ("phi[last]", "subject trial"),
        ('phi["know"]', "subject"),
        ('phi["know", 2]', ""),
        ("phi - phi[origin]", "subject state origin"),
        ("T[origin=last]", "subject trial state"),
        ("sum(phi, over=state)", "subject"),
        ("softmax(1, over=state)", "state"),
        ('mean(z == "know", over=trial, by=[subject])', "subject"),
        ('mean(z == "know", over=trial, by=[])', ""),
    ],
)
def test_what_an_expression_varies_over(expression, plates):
    assert build_graph(load_text(MODEL % expression)).nodes["result"].deterministic.plates == set(plates.split())


def test_parents_come_first_whatever_the_written_order():
    assert list(build_graph(load_text(MODEL % "phi[last]")).nodes) == ["z", "last", "phi", "result", "T"]


def test_a_stochastic_node_may_depend_on_its_own_past():
    spec = """
        plates: {day: {size: 3}}
        nodes:
          mood: {plates: [day], dist: 'Normal(before, sd=1)'}
          before: {plates: [day], deterministic: 'previous(mood, over=day, initial=0)'}
    """
    graph = build_graph(load_text(dedent(spec)))
    assert list(graph.nodes) == ["before", "mood"]
    assert graph.recurrent.keys() == {"before", "mood"}


def test_a_section_may_be_left_empty():
    assert load_text("plates:\nhypotheses:\n  # later\nnodes: {x: {dist: Poisson(1)}}").document.hypotheses == {}
