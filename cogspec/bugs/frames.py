"""Unrolls loops and computes expressions, for all their iterations at once. NaN stands for an unknown value."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import NormalDist

import numpy as np

from cogspec.bugs.tree import Call, Counter, Expression, Loop, Number, Read, Reduce, children
from cogspec.errors import InputError
from cogspec.ir.primitives import Array

MOST_CELLS = 5_000_000
MOST_DIMENSIONS = 12

type Arrays = dict[str, Array]


def _each(function: Callable[[float], float], x: Array, valid: Array) -> Array:
    """From the standard library, since importing SciPy would take longer than the rest of an import."""
    result = np.full(x.shape, np.nan)
    result[valid] = list(map(function, x[valid].tolist()))
    return result


def _test(test: Callable[..., Array], *operands: Array) -> Array:
    return np.where(np.isnan(operands).any(axis=0), np.nan, test(*operands))


def _choose(condition: Array, then: Array, otherwise: Array) -> Array:
    return np.where(np.isnan(condition), np.nan, np.where(condition != 0, then, otherwise))


_TESTS: dict[str, Callable[..., Array]] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
    "step": lambda x: x >= 0,
}
OPERATIONS: dict[str, Callable[..., Array]] = {
    **{"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power, "neg": np.negative},
    **{name: partial(_test, test) for name, test in _TESTS.items()},
    **{name: getattr(np, name) for name in ("exp", "log", "sqrt", "abs", "sign", "floor")},
    **{name: getattr(np, name) for name in ("sin", "cos", "arctan", "tanh")},
    **{"min": np.minimum, "max": np.maximum, "ifelse": _choose, "where": _choose},
    "logistic": lambda x: 1 / (1 + np.exp(-x)),
    "logit": lambda p: np.log(p / (1 - p)),
    "Phi": lambda x: _each(math.erfc, -x / math.sqrt(2), ~np.isnan(x)) / 2,
    "probit": lambda p: _each(NormalDist().inv_cdf, p, (p > 0) & (p < 1)),
    "lgamma": lambda x: _each(math.lgamma, x, (x > 0) & (x < 1e300)),
    "normalize": lambda weight, total, _: weight / total,
    "missing": np.isnan,
    "cut": lambda x: x,
    # These two only mark an idiom, and are gone before any value is needed.
    **dict.fromkeys(["sort", "inverse"], lambda x, *_: x * np.nan),
}
"""Named as in a spec, where a spec has them."""

_REDUCTIONS = {"sum": np.add, "mean": np.add, "sd": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}


def new_array(shape: Sequence[int]) -> Array:
    if len(shape) > MOST_DIMENSIONS or math.prod(shape) > MOST_CELLS:
        raise InputError(f"an array may have at most {MOST_CELLS:,} cells and {MOST_DIMENSIONS} dimensions")
    return np.full(shape, np.nan)


def array_of(cells: Array, values: Array | float) -> Array:
    """The smallest array that has these values at these cells, which count from 1."""
    array = new_array(cells.max(axis=0).tolist())
    put(array, cells, values)
    return array


def put(array: Array, cells: Array, values: Array | float) -> None:
    np.put(array, np.ravel_multi_index(tuple(cells.T - 1), array.shape) if array.ndim else 0, values)


def look_up(array: Array | None, cells: Array) -> Array:
    """One value for each row of `cells`. It is unknown outside the array."""
    values = np.full(len(cells), np.nan)
    if array is not None and array.ndim == cells.shape[1]:
        inside = ((cells >= 1) & (cells <= array.shape) & (cells == np.floor(cells))).all(axis=1)
        values[inside] = array[tuple(cells[inside].astype(int).T - 1)]
    return values


@dataclass(frozen=True, eq=False)
class Frame:
    """Iterations of some loops: the value of each counter at each."""

    size: int
    counters: Mapping[str, Array]

    def only(self, chosen: Array) -> "Frame":
        return Frame(np.arange(self.size)[chosen].size, {name: own[chosen] for name, own in self.counters.items()})

    def entered(self, loop: Loop, arrays: Arrays) -> tuple["Frame", Array]:
        """With one more loop inside, and for each of the new iterations the old one that it belongs to."""
        first, last = (self.values(end, arrays) for end in (loop.first, loop.last))
        if not np.all((np.abs([first, last]) < 2**31) & (np.floor([first, last]) == [first, last])):
            raise InputError("the ends of a range must be whole numbers that the data fix")
        counts = np.maximum(last - first + 1, 0).astype(int)
        if counts.sum() > MOST_CELLS:
            raise InputError(f"the loops have {counts.sum():,} iterations, and the limit is {MOST_CELLS:,}")
        owners = np.repeat(np.arange(self.size), counts)
        own = np.arange(owners.size) + (first.astype(int) + counts - np.cumsum(counts))[owners]
        return Frame(owners.size, {**self.only(owners).counters, loop.counter: own}), owners

    def cells(self, indices: Sequence[Expression], arrays: Arrays) -> Array:
        return np.array([self.values(index, arrays) for index in indices]).reshape(len(indices), self.size).T

    def values(self, tree: Expression, arrays: Arrays) -> Array:
        match tree:
            case Number():
                return np.full(self.size, float(tree.value))
            case Counter():
                return self.counters[tree.name].astype(float)
            case Read():
                return look_up(arrays.get(tree.name), self.cells(tree.indices, arrays))
            case Call():
                with np.errstate(all="ignore"):
                    return OPERATIONS[tree.function](*(self.values(part, arrays) for part in tree.arguments)) + 0.0
        assert isinstance(tree, Reduce)
        inner, owners = self.entered(tree.loop, arrays)
        terms, counts = inner.values(tree.body, arrays), np.bincount(owners, minlength=self.size)
        if not counts.all():
            raise InputError(f"{tree.function} is taken over a range that is empty")
        combine = partial(_REDUCTIONS[tree.function].reduceat, indices=np.cumsum(counts) - counts)
        with np.errstate(all="ignore"):
            if tree.function == "sd":
                return np.sqrt(combine((terms - (combine(terms) / counts)[owners]) ** 2) / (counts - 1))
            return combine(terms) / (counts if tree.function == "mean" else 1)

    def knows(self, tree: Expression, arrays: Arrays) -> bool:
        return not np.isnan(self.values(tree, arrays)).any()

    def reads(self, tree: Expression, arrays: Arrays) -> Iterator[tuple[Read, "Frame"]]:
        """Each variable that the expression reads, with the iterations at which it does. Indices come first."""
        match tree:
            case Reduce():
                yield from self.entered(tree.loop, arrays)[0].reads(tree.body, arrays)
            case Call(function="where", arguments=(condition, then, otherwise)):
                holds = self.values(condition, arrays) != 0
                yield from self.only(holds).reads(then, arrays)
                yield from self.only(~holds).reads(otherwise, arrays)
            case _:
                for part in children(tree):
                    yield from self.reads(part, arrays)
                if isinstance(tree, Read):
                    yield tree, self


ONCE = Frame(1, {})


def row_keys(*tables: Array) -> list[Array]:
    """Numbers that are equal where rows of whole numbers are, and that sort as the rows do."""
    rows = np.concatenate(tables).astype(np.int64)
    keys = np.zeros(len(rows), dtype=np.int64)
    for column in rows.T if len(rows) else ():
        if keys.max() > 2**30:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * (np.ptp(column) + 1) + column - column.min()
    return np.split(keys, np.cumsum([len(table) for table in tables])[:-1])


def distinct_rows(rows: Array) -> Array:
    return rows[np.unique(row_keys(rows)[0], return_index=True)[1]]


def find_rows(table: Array, wanted: Array) -> Array:
    """The place of each wanted row in the table, or -1."""
    keys, sought = row_keys(table, wanted)
    order = np.argsort(keys)
    places = order[np.minimum(np.searchsorted(keys[order], sought), len(keys) - 1)]
    return np.where(keys[places] == sought, places, -1)
