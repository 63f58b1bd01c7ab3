"""Runs an `observed` expression backwards, from a node's values to the column that would give them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cogspec.data.columns import Rows, column_named, summaries_in
from cogspec.errors import InputError, blame
from cogspec.ir.core import const
from cogspec.ir.functions import ELEMENTARY
from cogspec.ir.primitives import Array
from cogspec.spec import syntax
from cogspec.spec.labels import label_in, label_number
from cogspec.spec.syntax import Syntax

_HINT = "observe a column of its own, and compute the rest in a deterministic node"


def _elementary(name: str) -> Callable[[Array], Array]:
    return lambda y: ELEMENTARY[name](const(y)).value


_UNDO: dict[str, Callable[[Array], Array]] = {
    **{
        a: _elementary(b)
        for pair in (("log", "exp"), ("logit", "logistic"), ("Phi", "probit"))
        for a, b in (pair, pair[::-1])
    },
    "log1p": np.expm1,
    "sqrt": np.square,
    "tanh": np.arctanh,
    "neg": np.negative,
    "not": lambda y: 1 - y,
}
_UNDO_SIDES: dict[str, tuple[Callable[[Array, Array], Array], ...]] = {
    "+": (lambda y, b: y - b, lambda y, a: y - a),
    "-": (lambda y, b: y + b, lambda y, a: a - y),
    "*": (lambda y, b: y / b, lambda y, a: y / a),
    "/": (lambda y, b: y * b, lambda y, a: a / y),
    "^": (lambda y, b: y ** (1 / b), lambda y, a: np.log(y) / np.log(a)),
}


@dataclass(frozen=True)
class Inverter:
    column: str
    rows: Rows
    """For the other columns."""
    cells: Array
    """The column, as objects, which `solve` fills in."""
    labels: list[str]
    """What the column held before, which supplies the other answer of a comparison."""

    def solve(self, tree: Syntax, values: Array, wanted: Array) -> None:
        """Makes the expression give the values, numbers or labels, in the wanted rows."""
        with blame(tree.position), np.errstate(all="ignore"):
            if column_named(tree) == self.column:
                self.cells[wanted] = values[wanted]
            elif isinstance(tree, syntax.Conditional):
                self._conditional(tree, values, wanted)
            elif values.dtype == object:
                self.solve(tree, np.array([label_number(label or "") for label in values]), wanted)
            else:
                self._undo(tree, values, wanted)

    def reads(self, tree: Syntax) -> bool:
        return any(column_named(part) == self.column for part in syntax.walk(tree))

    def _refusal(self, reason: str) -> InputError:
        return InputError(f"its observed cannot be inverted to write the column {self.column}: {reason}", hint=_HINT)

    def _numbers(self, tree: Syntax) -> Array:
        return np.broadcast_to(self.rows.numbers(tree), self.cells.shape)

    def _conditional(self, tree: syntax.Conditional, values: Array, wanted: Array) -> None:
        if not self.reads(tree.condition):
            condition = self._numbers(tree.condition)
            for branch, taken in ((tree.then, np.abs(condition) > 0), (tree.otherwise, condition == 0)):
                if self.reads(branch):
                    self.solve(branch, values, wanted & taken)
        elif (then := label_in(tree.then)) is not None and label_in(tree.otherwise) is not None:
            is_then = values == (then if values.dtype == object else label_number(then))
            self.solve(tree.condition, is_then.astype(float), wanted)
        elif self.reads(tree.then) and tree.otherwise == syntax.Name(None, "NA"):
            # An exclusion, such as `rt if rt < 2 else NA`, applies to the simulated values as it would to real ones.
            self.solve(tree.then, values, wanted)
        elif self.reads(tree.otherwise) and tree.then == syntax.Name(None, "NA"):
            self.solve(tree.otherwise, values, wanted)
        else:
            raise self._refusal("the condition depends on it")

    def _undo(self, tree: Syntax, values: Array, wanted: Array) -> None:
        if any(map(self.reads, summaries_in(tree))):
            raise self._refusal("it is scaled by its own summary, so other values would be read back")
        name = tree.operator if isinstance(tree, syntax.Operation) else getattr(tree, "function", "this")
        parts = syntax.children(tree)
        sides = [side for side, part in enumerate(parts) if self.reads(part)]
        if len(sides) != 1:
            raise self._refusal("it appears more than once")
        inner, other = parts[sides[0]], parts[sides[0] - 1]
        if name in _UNDO:
            self.solve(inner, _UNDO[name](values), wanted)
        elif name in _UNDO_SIDES:
            self.solve(inner, _UNDO_SIDES[name][sides[0]](values, self._numbers(other)), wanted)
        elif name in ("==", "!=") and column_named(inner):
            self._match(other, (values != 0) == (name == "=="), wanted)
        else:
            raise self._refusal(f"`{name}` gives the same result for many values")

    def _match(self, other: Syntax, is_equal: Array, wanted: Array) -> None:
        codes, spelled = self.rows.labels(other)
        known = list(dict.fromkeys([*self.labels, *spelled]))
        if len(known) == 1:
            known.append(f"not {known[0]}" if np.isnan(label_number(known[0])) else "1" if known[0] == "0" else "0")
        if len(known) != 2:
            raise self._refusal(f"it has {len(known)} values, and the model says only whether it matches")
        codes = np.broadcast_to(codes, is_equal.shape)
        same = np.array([*map(known.index, spelled), 0])[codes]
        self.cells[wanted & (codes >= 0)] = np.array(known, dtype=object)[same ^ ~is_equal][wanted & (codes >= 0)]
