"""Evaluates the expressions of `observed` and `where` over the rows of a table."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from cogspec.data.table import Table
from cogspec.errors import InputError, blame
from cogspec.ir.core import const
from cogspec.ir.functions import ELEMENTARY
from cogspec.ir.primitives import Array
from cogspec.model.expressions import FUNCTIONS
from cogspec.model.habits import hint_for
from cogspec.spec import syntax
from cogspec.spec.labels import canonical_label, label_in
from cogspec.spec.parser import COMPARISONS
from cogspec.spec.syntax import Syntax

type Labels = tuple[Array, list[str]]
"""Each row's place in a list of labels, or -1 if it is missing."""

_SUMMARIES: dict[str, Callable[[Array], Any]] = {
    "sum": np.sum,
    "mean": np.mean,
    "sd": partial(np.std, ddof=1),
    "min": np.min,
    "max": np.max,
}
_CONSTANTS = {
    "NA": np.nan,
    "PI": np.pi,
    **dict.fromkeys(["TRUE", "True", "true"], 1.0),
    **dict.fromkeys(["FALSE", "False", "false"], 0.0),
}


@dataclass(frozen=True)
class Column:
    """A value for each row, which its user reads as numbers or as labels."""

    numbers: Callable[[], Array]
    labels: Callable[[], Labels]


def column_named(tree: Syntax) -> str | None:
    match tree:
        case syntax.Call(function="column", arguments=(syntax.Argument(None, syntax.Quoted(text=header)),)):
            return header
        case syntax.Name(name=name) if name not in _CONSTANTS:
            return name
    return None


def columns_in(tree: Syntax, plates: Mapping[str, object]) -> list[str]:
    parts = [part for part in syntax.walk(tree) if not (isinstance(part, syntax.Name) and part.name in plates)]
    return list(dict.fromkeys(header for part in parts if (header := column_named(part)) is not None))


def summaries_in(tree: Syntax) -> list[Syntax]:
    """`mean(x)` and the like."""
    return [part for part in syntax.walk(tree) if isinstance(part, syntax.Call) and _is_summary(part)]


def summarised_names(tree: Syntax) -> set[str]:
    return {part.name for call in summaries_in(tree) for part in syntax.walk(call) if isinstance(part, syntax.Name)}


def _is_summary(call: syntax.Call) -> bool:
    return call.function in _SUMMARIES and len(call.arguments) == 1


@dataclass
class Rows:
    """Any operation on a missing value gives a missing value, unless `and`, `or` or `if` does not need it."""

    table: Table | None
    plates: Mapping[str, Callable[[], Column]] = field(default_factory=dict)
    wanted: Array = field(default_factory=lambda: np.array(True))
    """The rows whose result will be used. The others may hold text, or give an undefined result."""
    summaries: dict[Syntax, float] = field(default_factory=dict)
    """Those that are here are not computed again, and those that are computed are added."""
    quoted: set[str] = field(default_factory=set)
    """Every label in the expressions so far."""

    def column(self, tree: Syntax) -> Column | None:
        if isinstance(tree, syntax.Name) and tree.name in self.plates:
            return self.plates[tree.name]()
        if (header := column_named(tree)) is None or (table := self.table) is None:
            return None
        return Column(partial(self._wanted_numbers, table, header), partial(table.labels, header))

    def _wanted_numbers(self, table: Table, header: str) -> Array:
        try:
            return table.numbers(header)
        except InputError:
            rows = np.flatnonzero(np.broadcast_to(self.wanted, len(table)))
            values = np.full(len(table), np.nan)
            values[rows] = table.take(rows).numbers(header)
            return values

    def _only(self, rows: Array) -> "Rows":
        return replace(self, wanted=self.wanted & rows)

    def labels(self, tree: Syntax) -> Labels:
        with blame(tree.position):
            if column := self.column(tree):
                return column.labels()
            if (label := label_in(tree)) is not None:
                return np.array(0), [label]
            if isinstance(tree, syntax.Conditional):
                condition = self.numbers(tree.condition)
                then, otherwise, labels = _on_one_list(
                    self._only(np.abs(condition) > 0).labels(tree.then),
                    self._only(condition == 0).labels(tree.otherwise),
                )
                return np.where(np.isnan(condition), -1, np.where(condition != 0, then, otherwise)), labels
            numbers = self.numbers(tree)
            # Adding zero turns -0.0 into 0.0.
            values = np.unique(numbers[~np.isnan(numbers)]) + 0.0
            codes = np.where(np.isnan(numbers), -1, np.searchsorted(values, numbers))
            return codes, [canonical_label(repr(value)) for value in values.tolist()]

    def numbers(self, tree: Syntax) -> Array:
        self.quoted.update(part.text for part in syntax.walk(tree) if isinstance(part, syntax.Quoted))
        with blame(tree.position), np.errstate(all="ignore"):
            if column := self.column(tree):
                return column.numbers()
            match tree:
                case syntax.Number():
                    return np.array(tree.value)
                case syntax.Name():
                    return np.array(_CONSTANTS[tree.name])
                case syntax.Conditional():
                    condition = self.numbers(tree.condition)
                    then = self._only(np.abs(condition) > 0).numbers(tree.then)
                    otherwise = self._only(condition == 0).numbers(tree.otherwise)
                    return np.where(np.isnan(condition), np.nan, np.where(condition != 0, then, otherwise))
                case syntax.Operation():
                    return self._operation(tree)
                case syntax.Call():
                    return self._call(tree)
            hint = "compare text with == or !=; indexing and work along a plate belong in a deterministic node"
            raise InputError("this is not a number that can be computed from a row of the data", hint=hint)

    def _operation(self, tree: syntax.Operation) -> Array:
        if tree.operator in ("and", "or"):
            deciding = float(tree.operator == "or")
            left = _truth(self.numbers(tree.operands[0]))
            right = _truth(self._only(left != deciding).numbers(tree.operands[1]))
            return np.where(
                (left == deciding) | (right == deciding), deciding, left * right if not deciding else left + right
            )
        if tree.operator in COMPARISONS and syntax.Name(None, "NA") in tree.operands:
            raise InputError("a comparison with NA never holds", hint="write missing(x), or not missing(x)")
        if tree.operator in ("==", "!=") and self._compares_text(tree):
            sides = list(map(self.labels, tree.operands))
            for operand, (_, others) in zip(tree.operands, reversed(sides), strict=True):
                _refuse_wrong_case(operand, others, self.quoted)
            left, right, _ = _on_one_list(*sides)
            return np.where((left < 0) | (right < 0), np.nan, (left == right) == (tree.operator == "=="))
        return self._apply(tree.operator, [self.numbers(operand) for operand in tree.operands])

    def _compares_text(self, tree: syntax.Operation) -> bool:
        if any(isinstance(operand, syntax.Quoted) for operand in tree.operands):
            return True
        columns = [self.column(operand) for operand in tree.operands]
        if not all(columns):
            return False
        try:
            for column in filter(None, columns):
                column.numbers()
        except InputError:
            return True
        return False

    def _apply(self, function: str, operands: list[Array]) -> Array:
        result = ELEMENTARY[function](*map(const, operands)).value.astype(float)
        is_missing = reduce(np.logical_or, map(np.isnan, operands))
        if (undefined := ~np.isfinite(result) & ~is_missing & self.wanted).any():
            row = f" at {self.table.locate(int(np.argmax(undefined)))}" if self.table and undefined.ndim else ""
            hint = "drop such rows with where, or write `... if condition else NA`"
            raise InputError(f"{function} gives an infinite or undefined result{row}", hint=hint)
        return np.where(is_missing | ~np.isfinite(result), np.nan, result)

    def _is_missing(self, tree: Syntax) -> Array:
        if column := self.column(tree):
            # Numbers are quicker than labels, and have more codes for missing.
            with suppress(InputError):
                return np.isnan(column.numbers())
        return self.labels(tree)[0] < 0

    def _call(self, tree: syntax.Call) -> Array:
        name, values = tree.function, [argument.value for argument in tree.arguments]
        if any(argument.name for argument in tree.arguments):
            raise InputError(f"here {name} takes no named argument", hint="work along a plate in a deterministic node")
        if name == "missing" and len(values) == 1:
            return self._is_missing(values[0]).astype(float)
        if _is_summary(tree):
            if tree in self.summaries:
                return np.array(self.summaries[tree])
            numbers = Rows(self.table, self.plates).numbers(values[0])
            numbers = np.broadcast_to(numbers, len(self.table) if self.table else numbers.size)
            present = numbers[~np.isnan(numbers)]
            if present.size < 1 + (name == "sd"):
                raise InputError(f"there are too few values to take their {name}")
            if not np.isfinite(summary := np.asarray(_SUMMARIES[name](present))):
                raise InputError(f"the values are too large to take their {name}")
            self.summaries[tree] = float(summary)
            return summary
        if FUNCTIONS.get(name) != len(values):
            hint = (
                'write column("a header")' if name == "column" else hint_for(name, [*FUNCTIONS, *_SUMMARIES, "missing"])
            )
            raise InputError(f"there is no function {name} of {len(values)} arguments for data", hint=hint)
        return self._apply(name, [self.numbers(value) for value in values])


def _truth(x: Array) -> Array:
    return np.where(np.isnan(x), np.nan, x != 0)


def _on_one_list(first: Labels, second: Labels) -> tuple[Array, Array, list[str]]:
    places = {label: place for place, label in enumerate(dict.fromkeys(first[1] + second[1]))}
    return first[0], np.array([*(places[label] for label in second[1]), -1])[second[0]], list(places)


def _refuse_wrong_case(operand: Syntax, labels: Collection[str], quoted: Collection[str]) -> None:
    """Such a comparison would be false in every row. It may be meant if the data's spelling is there as well."""
    if isinstance(operand, syntax.Quoted) and operand.text not in labels:
        for label in (label for label in labels if label.casefold() == operand.text.casefold() and label not in quoted):
            raise InputError(f'no row has "{operand.text}"', operand.position, hint=f'the data spell it "{label}"')
