"""Each stated limit lets its largest case through, and refuses the next before doing the work."""

import tracemalloc

import pytest

from cogspec.data.binding import bind
from cogspec.errors import InputError
from cogspec.model.resolve import build_graph
from cogspec.spec.loader import load_file, load_text

NODE = "nodes:\n  x: {dist: Poisson(1)}\n"


def computing(expression):
    return f"{NODE}  y:\n    deterministic: {expression}\n"


def chain(length):
    links = (f"  d{n}: {{deterministic: {f'd{n - 1}' if n else 'x'} + 1}}\n" for n in reversed(range(length)))
    return NODE + "".join(links)


def nested(pattern, depth, inner="x"):
    return inner if not depth else pattern % nested(pattern, depth - 1, inner)


@pytest.mark.parametrize(
    ("make", "most", "message"),
    [
        (lambda n: "nodes:\n" + "".join(f"  x{i}: {{observed: 1}}\n" for i in range(n)), 500, "the limit is 500"),
        (lambda n: "plates:\n" + "".join(f"  p{i}:\n" for i in range(n)) + NODE, 50, "at most 50 plates"),
        (lambda n: f"plates: {{p: {{size: {n}}}}}\n{NODE}", 20_000_000, "at most 20,000,000"),
        (lambda n: computing(nested("exp(%s)", n)), 25, "brackets are nested more than 25 deep"),
        (lambda n: computing("x" + " + x" * n), 59, "more than 60 operations"),
        (lambda n: computing("-" * n + "x"), 59, "more than 60 operations"),
        (chain, 40, "more than 40 deterministic nodes"),
    ],
)
def test_limit(make, most, message):
    assert build_graph(load_text(make(most))).nodes
    with pytest.raises(InputError, match=message):
        build_graph(load_text(make(most + 1)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param("#" * 1_000_001, "larger than 1,000,000 bytes", id="bytes"),
        pytest.param("a: " + "[" * 100_000, "nested more than 30 deep", id="brackets"),
        pytest.param("".join(" " * n + "a:\n" for n in range(1000)), "nested more than 30 deep", id="indentation"),
        pytest.param(f"a: &a {'x' * 20_000}\nb: [{'*a, ' * 60}]", "more than 50,000 values", id="aliased text"),
        pytest.param(computing(f"min({'1, ' * 2500})"), "more than 5,000 parts", id="parts"),
        pytest.param(computing(nested("(0 < %s < 1)", 24)), "more than 5,000 parts", id="doubling comparisons"),
        pytest.param("".join(f"key{n}: 1\n" for n in range(2000)), "and more errors", id="errors"),
    ],
)
def test_refusal(text, message, tmp_path):
    (tmp_path / "spec.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        build_graph(load_file(tmp_path / "spec.yaml"))


def test_variants_extend_at_most_20_deep(tmp_path):
    for n in range(22):
        (tmp_path / f"{n}.yaml").write_text(f"extends: {n - 1}.yaml" if n else NODE)
    assert list(load_file(tmp_path / "20.yaml").document.nodes) == ["x"]
    with pytest.raises(InputError, match="more than 20 deep"):
        load_file(tmp_path / "21.yaml")


def test_work_does_not_double_with_each_level_of_nesting():
    indexed = nested("next[%s]", 24, "1")
    conditions = nested("(1 / (k - 2) if k > 99 else %s)", 22, "k")
    spec = f"""
data: {{values: {{k: [1, 2]}}}}
plates: {{state: {{size: 2}}, t: {{rows: true}}}}
nodes:
  next: {{plates: [state], dist: Categorical(over=target)}}
  last: {{deterministic: '{indexed}'}}
  k: {{plates: [t], observed: '{conditions}'}}
""".replace("t: {rows", "target: {same_as: state}, t: {rows")
    dataset = bind(load_text(spec))
    assert dataset.graph.nodes["last"].level_of == "target"
    assert dataset.observed["k"].values.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("plates", "listed"),
    [
        ("{a: {size: 20000000}, b: {size: 3}}", "[a, b]"),
        ("{a: {size: 20000000}, b: {size: 20000000}, c: {size: 20000000}}", "[]"),
        ("{a: {size: 100000}, b: {size: 100000, within: a}}", "[]"),
        ("{a: {column: id}, b: {same_as: a}}", "[a, b]"),
    ],
)
def test_too_many_cells_are_refused_before_they_are_allocated(plates, listed):
    spec = load_text(f"{{plates: {plates}, nodes: {{x: {{plates: {listed}, dist: Poisson(1)}}}}}}")
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="the limit is 50,000,000"):
            bind(spec, [{"id": list(range(8000))}])
        assert tracemalloc.get_traced_memory()[1] < 50_000_000
    finally:
        tracemalloc.stop()
