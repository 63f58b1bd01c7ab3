"""Joins the statements that define one array, in terms of a counter for each of its axes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce

import numpy as np

from cogspec.bugs.frames import Frame, array_of, distinct_rows
from cogspec.bugs.laws import Law
from cogspec.bugs.model import Definition, Model, Value, changed, expressions_of
from cogspec.bugs.tree import (
    Counter,
    Expression,
    Loop,
    Read,
    call,
    counter_in,
    free_counters,
    shifted,
    spelling,
    substituted,
)
from cogspec.errors import InputError, blame
from cogspec.ir.primitives import Array


def axis_counter(name: str, axis: int | str) -> str:
    return f"{name}@{axis}"


@dataclass(frozen=True, eq=False)
class Branch:
    condition: Expression | None
    """Tells its cells from those of the later branches."""
    value: Value
    cells: Array


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    definitions: list[Definition]
    branches: list[Branch]

    @cached_property
    def cells(self) -> Array:
        return np.concatenate([branch.cells for branch in self.branches])

    @cached_property
    def counters(self) -> list[str]:
        return [axis_counter(self.name, axis) for axis in range(self.cells.shape[1])]

    @property
    def law(self) -> Law | None:
        """That of the first branch. The others have the same bounds and the same kind of value."""
        return self.definitions[0].law and self.laws[0]

    @property
    def laws(self) -> list[Law]:
        return [branch.value for branch in self.branches if isinstance(branch.value, Law)]

    @property
    def expressions(self) -> list[Expression]:
        return [tree for each in self.branches for tree in (*expressions_of(each.value), each.condition) if tree]

    def frame(self, cells: Array) -> Frame:
        return Frame(len(cells), dict(zip(self.counters, cells.T, strict=True)))


def chained(branches: Sequence[Branch]) -> Expression:
    """Deterministic branches as one expression."""
    first, *later = branches
    assert isinstance(first.value, Expression)
    return call("where", first.condition, first.value, chained(later)) if later and first.condition else first.value


def loops_by_axis(definition: Definition) -> dict[int, Loop]:
    """The loops whose counters index an axis, with at most a number added."""
    counters = [counter_in(index)[0] for index in definition.indices]
    return {counters.index(loop.counter): loop for loop in definition.loops if loop.counter in counters}


def join(model: Model) -> dict[str, Variable]:
    variables = {}
    for name, definitions in model.by_name().items():
        with blame(definitions[0].position):
            # The largest piece needs no condition if it comes last.
            ordered = sorted(definitions, key=lambda each: len(each.cells))
            branches = [_branch(model, each, ordered[place + 1 :]) for place, each in enumerate(ordered)]
            variables[name] = Variable(name, definitions, branches)
            _require_whole_vectors(variables[name])
    return variables


def _branch(model: Model, definition: Definition, later: list[Definition]) -> Branch:
    axes = tuple(Counter(axis_counter(definition.name, axis)) for axis in range(len(definition.indices)))
    direct = loops_by_axis(definition)
    values = {
        loop.counter: shifted(axes[axis], -counter_in(definition.indices[axis])[1]) for axis, loop in direct.items()
    }
    for loop in (loop for loop in definition.loops if loop.counter not in values):
        # No cell is defined twice, so each has one value of the counter, and that can be a column of the data.
        table = array_of(definition.cells, definition.frame.counters[loop.counter])
        values[loop.counter] = Read(model.add_data(spelling(loop.counter) or "position", table), axes)
    on_axes = partial(substituted, values=values)
    value = changed(definition.value, on_axes)
    if not later:
        return Branch(None, value, definition.cells)
    others = np.concatenate([each.cells for each in later])
    frame, tests = Frame(len(others), {axis.name: own for axis, own in zip(axes, others.T, strict=True)}), []
    for test in map(on_axes, _tests(definition, axes)):
        holds = frame.values(test, model.known)
        if not np.isnan(holds).any() and not holds.all():
            tests.append(test)
            frame = frame.only(holds == 1)
    if frame.size:
        marks = array_of(
            np.concatenate([definition.cells, others]), np.repeat([1, 0], [len(definition.cells), len(others)])
        )
        tests = [Read(model.add_data(f"{spelling(definition.name)}_case", marks), axes)]
    return Branch(reduce(partial(call, "and"), tests), value, definition.cells)


def _tests(definition: Definition, axes: Sequence[Counter]) -> Iterator[Expression]:
    """Conditions that hold at all of the definition's cells."""
    direct = loops_by_axis(definition)
    for axis in sorted(range(len(axes)), key=lambda axis: bool(free_counters(definition.indices[axis]))):
        index = definition.indices[axis]
        if axis not in direct:
            yield call("==", axes[axis], index)
        else:
            yield call(">=", axes[axis], shifted(direct[axis].first, counter_in(index)[1]))
            yield call("<=", axes[axis], shifted(direct[axis].last, counter_in(index)[1]))


def _require_whole_vectors(variable: Variable) -> None:
    """In a spec, a joint distribution covers the whole of a plate."""
    if not (law := variable.law) or not law.joint:
        return
    if isinstance(law.joint, Counter):
        draws = 0
        for definition in variable.definitions:
            assert definition.law and definition.law.joint
            others = [
                Counter(loop.counter) for loop in definition.loops if Counter(loop.counter) != definition.law.joint
            ]
            draws += len(distinct_rows(definition.frame.cells(others, {})))
        if draws == len(distinct_rows(np.delete(variable.cells, variable.counters.index(law.joint.name), axis=1))):
            return
    hint = "give each vector its own row, as in y[i, 1:K]"
    raise InputError(f"each draw of {spelling(variable.name)} must fill one whole dimension of it", hint=hint)
