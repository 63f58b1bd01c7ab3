"""Turns vectors that are defined by their own earlier elements into one `scan`.

The definitions are ordinary operations over whole vectors. Asking each for just the elements that one step needs
gives the loop's body, and whatever does not depend on the unknowns stays outside the loop.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cogspec.ir import shapes
from cogspec.ir.core import Op, ancestry, apply, as_number, const, fingerprint, make, variable
from cogspec.ir.functions import equal, stop_gradient, where
from cogspec.ir.loop import Loop
from cogspec.ir.primitives import ELEMENTWISE, MOVING, STRUCTURAL, Array
from cogspec.ir.structure import restrict, scramble

_ALWAYS_DEFINED = frozenset(
    {"add", "sub", "mul", "neg", "min", "max", "abs", "lt", "le", "eq", "and", "or", "not", "where", "float", "stop"}
    | {"assume", "logistic", "tanh", *STRUCTURAL}
)


class OutOfReach(Exception):
    """A step needs an element that is not the latest of its lane."""


@dataclass(frozen=True, eq=False)
class Unknown:
    """A vector. Its elements lie in lanes, and a lane holds its latest element until the next is computed."""

    variable: Op
    definition: Op
    steps: Array
    """The step at which each element is computed, or -1 if nothing reads it."""
    lanes: Array


def solve(unknowns: Sequence[Unknown]) -> list[Op]:
    """Each unknown's vector, of which the elements that nothing reads are arbitrary."""
    steps = 1 + max(int(unknown.steps.max()) for unknown in unknowns)
    if not steps:
        return [const(np.zeros(unknown.variable.shape)) for unknown in unknowns]
    body = _Body(unknowns, steps)
    loop, operands = body.build()
    width = loop.carried.size
    kept = shapes.flat(make("scan", operands, (steps, width), loop.carried.range, loop), (steps, width))
    places = (np.maximum(unknown.steps, 0) * width + body.lanes[unknown.variable] for unknown in unknowns)
    return [shapes.broadcast(shapes.take(kept, own), own.shape) for own in places]


class _Body:
    """An index is (steps, columns) of flat elements, with -1 where any value will do. It yields (columns,)."""

    def __init__(self, unknowns: Sequence[Unknown], steps: int) -> None:
        self._unknowns, self._steps = unknowns, steps
        self.lanes: dict[Op, Array] = {}
        width = 0
        for unknown in unknowns:
            self.lanes[unknown.variable] = width + unknown.lanes
            width += int(unknown.lanes.max()) + 1
        self._written = np.full((steps, width), -1)
        for unknown in unknowns:
            elements = np.flatnonzero(unknown.steps >= 0)
            self._written[unknown.steps[elements], self.lanes[unknown.variable][elements]] = elements
        if (self._written >= 0).sum() < sum((unknown.steps >= 0).sum() for unknown in unknowns):
            raise OutOfReach
        last = np.maximum.accumulate(np.where(self._written >= 0, np.arange(steps)[:, None], 0))
        self._held = np.vstack([np.full(width, -1), np.take_along_axis(self._written, last, axis=0)[:-1]])
        self._carried = variable("carried", (width,), unknowns[0].variable.range)
        self._varying = set(self.lanes)
        for op in ancestry(unknown.definition for unknown in unknowns):
            if self._varying.intersection(op.args):
                self._varying.add(op)
        self._may_be_undefined = any(op.args and op.name not in _ALWAYS_DEFINED for op in self._varying)
        self._stepped: dict[Op, Op] = {}
        self._fixed: dict[Op, Op] = {}
        self._done: dict[object, Op] = {}

    def build(self) -> tuple[Loop, tuple[Op, ...]]:
        pieces = []
        for unknown in self._unknowns:
            start = int(self.lanes[unknown.variable][0] - unknown.lanes[0])
            stop = int(self.lanes[unknown.variable].max()) + 1
            index, old = self._written[:, start:stop], shapes.rows(self._carried, start, stop)
            new = where(self._table(index >= 0), self._at(unknown.definition, index), old)
            pieces.append(shapes.broadcast(as_number(new), old.shape))
        body = shapes.concat(pieces)
        used = set(ancestry([body]))
        stepped, fixed = ({k: v for k, v in own.items() if v in used} for own in (self._stepped, self._fixed))
        loop = Loop(body, self._carried, tuple(stepped.values()), tuple(fixed.values()), self._steps)
        return loop, (*stepped, *fixed)

    def _input(self, value: Op, is_stepped: bool) -> Op:
        number, known = as_number(value), self._stepped if is_stepped else self._fixed
        if number not in known:
            name = f"input {len(self._stepped) + len(self._fixed)}"
            known[number] = variable(name, number.shape[is_stepped:], number.range)
        return known[number] > 0.5 if value.is_bool else known[number]

    def _table(self, values: Array) -> Op:
        if np.array_equal(values, np.broadcast_to(values[:, :1], values.shape), equal_nan=True):
            values = values[:, 0]
        is_steady = np.array_equal(values, np.broadcast_to(values[:1], values.shape), equal_nan=True)
        return const(values[0]) if is_steady else self._input(const(values), is_stepped=True)

    def _at(self, op: Op, index: Array) -> Op:
        if (key := (op, fingerprint(index))) not in self._done:
            self._done[key] = self._once_each(op, index)
        return self._done[key]

    def _once_each(self, op: Op, index: Array) -> Op:
        if (index < 0).all():
            return const(op.is_bool or 1.0, literal=True)
        if op not in self._varying or op in self.lanes:
            leaf = self._read(op, index) if op in self.lanes else self._from_outside(op, index)
            if not self._may_be_undefined or leaf.is_bool or op.is_const:
                return leaf
            # What is computed from an arbitrary value may be undefined, and must not reach the gradient.
            return where(self._table(index >= 0), leaf, stop_gradient(leaf))
        salts = scramble(np.arange(self._steps, dtype=np.uint64))[:, None]
        kinds = scramble(index.astype(np.uint64) + salts).sum(axis=0)
        _, first, places = np.unique(kinds, return_index=True, return_inverse=True)
        if first.size == kinds.size:
            return self._compute(op, index)
        order = np.argsort(first)
        return shapes.take(self._at(op, index[:, first[order]]), np.argsort(order)[places])

    def _from_outside(self, op: Op, index: Array) -> Op:
        if op.size == 1:
            return shapes.reshape(op, ()) if op.is_const else self._input(shapes.reshape(op, ()), is_stepped=False)
        filler = index.max(axis=0)
        index = np.where(index >= 0, index, np.where(filler >= 0, filler, filler.max()))
        if op.is_const:
            return self._table(op.value.ravel()[index])
        is_stepped = bool((index != index[0]).any())
        index = index if is_stepped else index[0]
        chosen = shapes.broadcast(restrict(shapes.flat(op, op.shape), index.ravel()), (index.size,))
        return self._input(shapes.reshape(chosen, index.shape), is_stepped)

    def _read(self, op: Op, index: Array) -> Op:
        """Where a column reads different lanes at different steps, it selects among them without a gather."""
        width, (steps, columns) = self._carried.size, np.nonzero(index >= 0)
        lanes = self.lanes[op][index[steps, columns]]
        if (self._held[steps, lanes] != index[steps, columns]).any():
            raise OutOfReach
        pairs, which = np.unique(columns * width + lanes, return_inverse=True)
        ranks = np.arange(pairs.size) - np.searchsorted(pairs, pairs - pairs % width)
        options = np.tile(np.arange(index.shape[1]) % width, (int(ranks.max()) + 1, 1))
        options[ranks, pairs // width] = pairs % width
        if len(options) == 1:
            return shapes.take(self._carried, options[0])
        chosen = np.zeros(index.shape)
        chosen[steps, columns] = ranks[which]
        is_chosen = equal(self._table(chosen), const(np.arange(len(options))[:, None]))
        picked = where(is_chosen, shapes.take(self._carried, options), 0.0)
        return shapes.sum_first(shapes.broadcast(picked, options.shape))

    def _compute(self, op: Op, index: Array) -> Op:
        if op.name in ELEMENTWISE:
            return self._elementwise(op, index)
        if op.name == "concat":
            starts = np.cumsum([0, *(arg.size for arg in op.args)])
            result = const(0.0)
            for arg, start in zip(op.args, starts, strict=False):
                is_here = (index >= start) & (index < start + arg.size)
                result = where(self._table(is_here), self._at(arg, np.where(is_here, index - start, -1)), result)
            return result
        (operand,) = op.args
        numbered = np.arange(operand.size).reshape(operand.shape)
        if op.name in (*MOVING, "rows"):
            return self._at(operand, _looked_up(STRUCTURAL[op.name](numbered[..., None], *op.attrs), index))
        terms = np.concatenate([_looked_up(row, index) for row in _terms_of(op, numbered)], axis=1)
        is_real = self._table((terms >= 0) | np.tile(index < 0, terms.shape[1] // index.shape[1]))
        values = shapes.broadcast(where(is_real, self._at(operand, terms), 0.0), terms.shape[1:])
        values = shapes.reshape(values, (values.size // index.shape[1], index.shape[1]))
        return shapes.max_first(values) if op.name == "amax" else shapes.sum_first(values)

    def _elementwise(self, op: Op, index: Array) -> Op:
        indices = [_looked_up(np.broadcast_to(np.arange(a.size).reshape(a.shape), op.shape), index) for a in op.args]
        if op.name == "where" and op.args[0].is_const:
            is_taken = op.args[0].value.ravel()[indices[0]]
            indices[1:] = np.where(is_taken, indices[1], -1), np.where(is_taken, -1, indices[2])
        elif op.name == "and" and op.args[1].is_const:
            indices[0] = np.where(op.args[1].value.ravel()[indices[1]], indices[0], -1)
        args = [self._at(arg, own) for arg, own in zip(op.args, indices, strict=True)]
        if op.name == "float":
            return as_number(args[0])
        return args[0] if op.name == "assume" else apply(op.name, *args)


def _looked_up(table: Array, index: Array) -> Array:
    return np.where(index >= 0, table.ravel()[index], -1)


def _terms_of(op: Op, numbered: Array) -> Array:
    """Along a first axis, the operand's elements that each element of a reduction combines, padded with -1."""
    if op.name == "cumsum":
        counts = np.arange(len(numbered)).reshape(-1, *(1,) * (numbered.ndim - 1))
        return np.where(counts[:, None] <= counts, numbered[:, None], -1)
    if op.name == "segment_sum":
        order = np.argsort(op.attrs[0], kind="stable")
        segments = op.attrs[0][order]
        ranks = np.arange(order.size) - np.searchsorted(segments, segments)
        terms = np.full((int(ranks.max()) + 1, *op.shape), -1)
        terms[ranks, ..., segments] = np.moveaxis(numbered[..., order], -1, 0)
        return terms
    return numbered
