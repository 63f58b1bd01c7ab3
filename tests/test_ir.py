"""The array graph's simplifier and its analyses, on random expressions that plain NumPy also computes."""

import numpy as np
import pytest
from oracle_checks import BACKENDS, density_on
from scipy import sparse, special

from cogspec.ir import functions, shapes, structure
from cogspec.ir.core import const, variable
from cogspec.ir.evaluate import evaluate
from cogspec.ir.functions import ELEMENTARY
from cogspec.ir.ranges import ANYTHING
from cogspec.ir.structure import Signatures, components, restrict
from cogspec.passes.collapse import Summer
from cogspec.passes.program import Program

WIDTH = 24
RANGES = {"real": (-3, 3), "unit": (0, 1), "positive": (0.5, 2)}
UNARY = {
    "neg": np.negative,
    "exp": np.exp,
    "log": np.log,
    "log1p": np.log1p,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "floor": np.floor,
    "tanh": np.tanh,
    "arctan": np.arctan,
    "logistic": special.expit,
    "Phi": special.ndtr,
}
BINARY = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "min": np.minimum, "max": np.maximum}


class Expression:
    """A random vector of the graph, with the values that NumPy gives it."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.sources = {name: variable(name, (3,), bounds) for name, bounds in RANGES.items()}
        self.inputs = {name: self.rng.uniform(*bounds, (3, 1)) for name, bounds in RANGES.items()}
        with np.errstate(all="ignore"):
            op, value = self._grow(4)
        self.op, self.value = shapes.broadcast(op, (WIDTH,)), np.broadcast_to(value, WIDTH)

    def _leaf(self):
        if self.rng.random() < 0.35:
            value = self.rng.choice([0, 1, 0.5, -2], (WIDTH,) * self.rng.integers(2))
            return const(value), value
        name = self.rng.choice(list(RANGES))
        index = np.arange(WIDTH) % 3 if self.rng.random() < 0.8 else self.rng.integers(2, size=WIDTH)
        return shapes.take(self.sources[name], index), self.inputs[name][index, 0]

    def _grow(self, depth):
        kind = self.rng.choice(["unary", "binary", "where", "reduce"], p=[0.4, 0.35, 0.1, 0.15]) if depth else None
        if kind is None:
            return self._leaf()
        count = {"unary": 1, "where": 3}.get(kind, 2)
        ops, values = zip(*(self._grow(self.rng.integers(max(0, depth - 2), depth)) for _ in range(count)), strict=True)
        if kind == "where":
            return functions.where(ops[0] > 0.3, *ops[1:]), np.where(values[0] > 0.3, *values[1:])
        if kind == "reduce":
            pair = [(shapes.sum_first, np.add), (shapes.max_first, np.maximum)][self.rng.integers(2)]
            return pair[0](shapes.stack([shapes.broadcast(op, (WIDTH,)) for op in ops])), pair[1](*values)
        table = UNARY if kind == "unary" else BINARY
        name = self.rng.choice(list(table))
        return ELEMENTARY[name](*ops), table[name](*values)

    def run(self, op, **changed):
        return evaluate(op, self.inputs | changed, 1)[..., 0]


@pytest.fixture(scope="module")
def expressions():
    return [Expression(seed) for seed in range(400)]


def test_simplifying_keeps_values(expressions):
    for each in expressions:
        ordinary = np.abs(each.value) < 1e6
        np.testing.assert_allclose(each.run(each.op)[ordinary], each.value[ordinary], rtol=1e-7, atol=1e-9)


def test_values_lie_in_their_ranges(expressions):
    bounded = [each for each in expressions if each.op.range != ANYTHING]
    assert len(bounded) > 100
    for each in bounded:
        (low, high), values = each.op.range, each.run(each.op)
        assert np.all((values >= low - 1e-12) & (values <= high + 1e-12))


def test_restricting_selects_columns(expressions):
    columns = np.array([0, 3, 4, 21])
    for each in expressions:
        fewer = shapes.broadcast(restrict(each.op, columns), (4,))
        np.testing.assert_allclose(each.run(fewer), each.run(each.op)[columns], rtol=1e-12)


def test_equal_signatures_mean_equal_values(expressions):
    for each in expressions:
        _, first, which = np.unique(Signatures().of_columns(each.op), return_index=True, return_inverse=True)
        np.testing.assert_array_equal(each.run(each.op), each.run(each.op)[first[which]])


def test_collapsing_keeps_sums(expressions):
    summer, segments = Summer(collapse=True), np.arange(WIDTH) % 2
    for each in expressions:
        sums = shapes.broadcast(summer.by_segment(each.op, segments, 2), (2,))
        np.testing.assert_allclose(each.run(sums), np.bincount(segments, each.run(each.op)), rtol=1e-9, atol=1e-9)
    assert summer.computed < summer.terms / 2


def test_an_element_moves_only_its_own_component(expressions):
    for each in expressions:
        labels = components([each.op], [each.sources["real"]])
        moved = each.run(each.op, real=each.inputs["real"] * [[-0.9], [1], [1]])
        apart = labels[each.op] != labels[each.sources["real"]][0]
        np.testing.assert_array_equal(moved[apart], each.run(each.op)[apart])


def test_log_phi_far_into_both_tails():
    x = np.array([-1e6, -300, -30.001, -29.999, -5, 0, 5, 40])
    actual = evaluate(functions.log_phi(variable("x", x.shape)), {"x": x[:, None]}, 1)[:, 0]
    np.testing.assert_allclose(actual, special.log_ndtr(x), rtol=1e-13, atol=1e-15)


@pytest.mark.parametrize("base", [0.01, 9999, 10_001, 1e9, 1e18])
def test_log_rising_keeps_its_precision(base):
    actual = evaluate(functions.log_rising(variable("x", ()), 7), {"x": np.array([base])}, 1)
    np.testing.assert_allclose(actual, np.log(base + np.arange(7)).sum(), rtol=1e-11)


@pytest.mark.parametrize("backend", BACKENDS)
def test_gradients_at_ties_and_zeros(backend):
    x = variable("x", (2,))
    a, b = shapes.row(x, 0), shapes.row(x, 1)
    nothing = functions.logsumexp_first(shapes.along(functions.log(x - 1), 2, 0))
    terms = [
        shapes.max_first(x),
        10 * functions.maximum(a, b),
        100 * functions.minimum(a, b),
        functions.power(a - 1, b + 0.5) + functions.sqrt(a - b),
        functions.logsumexp_first(shapes.stack([nothing, const(0.0)])),
    ]
    total = sum(terms[1:], terms[0])
    value, gradient = density_on(backend, Program({"x": 2}, {}, {}, {"x": total}, total, {}), {})(np.ones(2))
    assert value == 111
    assert gradient.sum() == 111


def test_connected_components_are_scipys():
    rng = np.random.default_rng(0)
    for count in (1, 5, 60, 400):
        starts, ends = rng.integers(count, size=(2, 3 * count // 4))
        graph = sparse.coo_array((np.ones(starts.size), (starts, ends)), shape=(count, count))
        expected = sparse.csgraph.connected_components(graph, directed=False)[1]
        assert np.array_equal(structure._connected(starts, ends, count), expected)
