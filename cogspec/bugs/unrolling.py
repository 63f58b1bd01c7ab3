"""Unrolls statements against the data, and refuses what BUGS itself could not compile."""

from collections import Counter as Tally
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from cogspec.bugs.datafiles import Data
from cogspec.bugs.frames import ONCE, Arrays, Frame, look_up, new_array, put, row_keys
from cogspec.bugs.laws import ALIASES, JOINT, law_of
from cogspec.bugs.model import Definition, Model, Value, element
from cogspec.bugs.parser import Program, Statement
from cogspec.bugs.tree import Blank, Call, Counter, Expression, Loop, Number, Read, walk
from cogspec.bugs.vectors import Expander, Unready, Vector, length_of
from cogspec.errors import InputError, blame, listing, suggest
from cogspec.ir.primitives import Array
from cogspec.spec.loader import MOST_NODES

MOST_STATEMENTS = 2 * MOST_NODES
_MOST_SWEEPS = 5_000
"""Each takes a recursion among constants one step further."""


def unroll(program: Program, data: Data) -> Model:
    arrays = dict(data.arrays)
    used = _require_names(program, data)
    for read in used:
        if read.indices and read.name in arrays and not arrays[read.name].ndim:
            # R has no scalars, so its dump of a vector with one element looks like a number.
            arrays[read.name] = arrays[read.name].reshape(1)
    if drawn := [statement for statement in program.data if statement.is_stochastic]:
        hint = "simulate them first, or import the model without the block and use `cogspec simulate`"
        raise InputError("the data block draws random data, and a spec's data are fixed", drawn[0].position, hint=hint)
    block = _Unroller(program.data, arrays, []).run()
    for each in block.definitions:
        if (is_undefined := ~np.isfinite(block.observations(each))).any():
            raise InputError(f"{element(each.name, each.cells[is_undefined][0])} has no finite value", each.position)
    arrays = block.known
    model = _Unroller(program.model, arrays, program.declared).run()
    if not any(definition.law for definition in model.definitions):
        raise InputError("the model has no stochastic node", program.model[0].position if program.model else None)
    if not any(map(model.is_observed, model.definitions)):
        model.note("", "No stochastic node has a value in the data.")
    if unused := sorted(data.arrays.keys() - {read.name for read in used}):
        model.note("", f"The model does not use {listing(unused)} of the data.")
    for note in data.notes:
        model.note("", note)
    return model


def _require_names(program: Program, data: Data) -> list[Read]:
    statements = [*program.data, *program.model]
    if len(statements) > MOST_STATEMENTS:
        raise InputError(f"a model may have {MOST_STATEMENTS:,} statements", statements[MOST_STATEMENTS].position)
    names = {statement.target.name for statement in statements} | data.arrays.keys()
    trees: list[Expression] = [index for read in program.declared for index in read.indices]
    for each in statements:
        trees += [*(end for loop in each.loops for end in (loop.first, loop.last)), each.target, each.value]
        trees += [each.bounds] if each.bounds else []
    reads = [part for part in walk(*trees) if isinstance(part, Read)]
    for read in reads:
        if read.name in data.texts:
            raise InputError(f"{read.name} in the data does not hold numbers", read.position)
        if read.name not in names:
            hint = suggest(read.name, names) or (None if data.arrays else "name the data's file with --data")
            raise InputError(
                f"{read.name} is neither defined in the model nor given in the data", read.position, hint=hint
            )
    return reads


class _Unroller:
    """Sizes may depend on other statements, so it makes rounds of those that are left."""

    def __init__(self, statements: Sequence[Statement], data: Arrays, declared: Sequence[Read]) -> None:
        self.statements, self.data = statements, data
        self.known = {name: values.copy() for name, values in data.items()}
        self.unplaced = Tally(statement.target.name for statement in statements)
        self.placed: dict[Statement, tuple[Definition, Expander, int]] = {}
        self.done: dict[Statement, Definition | None] = {}
        self.serials = count()
        self.sized = set(data)
        for read in (read for read in declared if read.name not in data):
            with blame(read.position):
                self._declare(read)

    def _declare(self, read: Read) -> None:
        try:
            sizes = [self._expander(ONCE).scalar(size) for size in read.indices]
        except Unready:
            return
        shape = ONCE.cells(sizes, self.known)[0]
        if np.all((shape >= 1) & (shape < 2**31)):
            self.known[read.name] = new_array(shape.astype(int).tolist())
            self.sized.add(read.name)

    def _expander(self, frame: Frame) -> Expander:
        return Expander(frame, self.known, self._shape_of, self.serials)

    def _shape_of(self, name: str) -> tuple[int, ...]:
        if name not in self.known or (self.unplaced[name] and name not in self.sized):
            raise Unready({name})
        return self.known[name].shape

    def run(self) -> Model:
        while waiting := [statement for statement in self.statements if statement not in self.done]:
            before, stuck = (len(self.placed), len(self.done)), []
            for statement in waiting:
                try:
                    with blame(statement.position):
                        self._unroll(statement)
                except Unready as unready:
                    stuck.append((statement, listing(sorted(unready.args[0]))))
            self._compute_constants()
            if before == (len(self.placed), len(self.done)):
                message = f"a size or a range here depends on {stuck[0][1]}, which the data do not fix"
                raise InputError(message, stuck[0][0].position)
        model = Model([found for statement in self.statements if (found := self.done[statement])], self.known)
        _require_cells(model, self.data)
        return model

    def _unroll(self, statement: Statement) -> None:
        if statement not in self.placed:
            frame, loops = ONCE, []
            for loop in statement.loops:
                loops.append(self._expander(frame).fixed(loop))
                frame = frame.entered(loops[-1], self.known)[0]
                if not frame.size:
                    self.done[statement] = None
                    self.unplaced[statement.target.name] -= 1
                    return
            self._place(statement, self._expander(frame), tuple(loops))
        definition, expander, outer = self.placed[statement]
        own = definition.loops[outer:]
        if statement.is_stochastic:
            assert isinstance(statement.value, Call)
            value: Value = law_of(expander, statement.value, statement.bounds, own)
        else:
            vector = expander.vector(statement.value)
            value = expander.matched(vector, own) if vector.loops else vector.element
        self.done[statement] = replace(definition, value=value)

    def _target(self, statement: Statement, expander: Expander) -> Vector:
        target, value = statement.target, statement.value
        name = ALIASES.get(value.function, value.function) if isinstance(value, Call) else ""
        is_joint = statement.is_stochastic and name in JOINT
        if target.name in self.sized or not all(isinstance(index, Blank) for index in target.indices):
            vector = expander.vector(target)
        else:
            source = value.arguments[0] if isinstance(value, Call) and is_joint and value.arguments else value
            axes = expander.vector(source).loops if is_joint or not statement.is_stochastic else ()
            loops = tuple(expander.new_loop(length_of(loop)) for loop in axes)
            vector = Vector(loops, Read(target.name, tuple(Counter(loop.counter) for loop in loops)))
        if name == "dwish":
            return vector
        return expander.of_rank(vector, int(is_joint)) if statement.is_stochastic else vector

    def _place(self, statement: Statement, expander: Expander, loops: tuple[Loop, ...]) -> None:
        target, frame, name = self._target(statement, expander), expander.frame, statement.target.name
        assert isinstance(target.element, Read)
        indices = target.element.indices
        for loop in target.loops:
            frame = frame.entered(loop, self.known)[0]
        cells = frame.cells(indices, self.known)
        if np.isnan(cells).any():
            raise Unready({part.name for part in walk(*indices) if isinstance(part, Read)})
        if (wrong := (cells < 1) | (cells >= 2**31) | (cells != np.floor(cells))).any():
            raise InputError(f"it defines {element(name, cells[wrong.any(axis=1)][0])}, but indices are 1, 2 and so on")
        cells = cells.astype(int)
        self._make_room(name, cells)
        self.unplaced[name] -= 1
        definition = Definition(
            name, loops + target.loops, indices, Number(0), frame, cells, statement.position, statement.comment
        )
        self.placed[statement] = definition, expander, len(loops)

    def _make_room(self, name: str, cells: Array) -> None:
        needed = cells.max(axis=0)
        old = self.known.setdefault(name, new_array(needed.tolist()))
        if old.ndim != len(needed):
            raise InputError(f"{name} has {len(needed)} dimensions here, and {old.ndim} elsewhere")
        if (needed > old.shape).any():
            if name in self.sized:
                cell = cells[(cells > old.shape).any(axis=1)][0]
                raise InputError(
                    f"{element(name, cell)} is outside {name}, whose size is {' by '.join(map(str, old.shape))}"
                )
            self.known[name] = new_array(np.maximum(needed, old.shape).tolist())
            self.known[name][tuple(map(slice, old.shape))] = old

    def _compute_constants(self) -> None:
        computed = [(each, each.parents) for each in self.done.values() if each and not each.law]
        due = [definition for definition, _ in computed]
        for _ in range(_MOST_SWEEPS):
            grown = {definition.name for definition in due if self._fill(definition)}
            due = [definition for definition, parents in computed if parents & grown]
            if not due:
                return
        raise InputError(f"this computes data by a recursion of more than {_MOST_SWEEPS:,} steps", due[0].position)

    def _fill(self, definition: Definition) -> bool:
        left = definition.only(np.isnan(look_up(self.known[definition.name], definition.cells)))
        assert isinstance(left.value, Expression)
        if not left.frame.size:
            return False
        with blame(left.position):
            values = left.frame.values(left.value, self.known)
        put(self.known[left.name], left.cells, values)
        return not np.isnan(values).all()


def _require_cells(model: Model, data: Arrays) -> None:
    """Each cell is defined at most once, and each that is read is defined or given."""
    present = {name: np.where(np.isnan(values), np.nan, 1.0) for name, values in model.known.items()}
    for name, own in model.by_name().items():
        cells = np.concatenate([definition.cells for definition in own])
        repeats = np.setdiff1d(np.arange(len(cells)), np.unique(row_keys(cells)[0], return_index=True)[1])
        if repeats.size:
            culprit = own[np.searchsorted(np.cumsum([len(each.cells) for each in own]), repeats[0], side="right")]
            raise InputError(f"{element(name, cells[repeats[0]])} is defined more than once", culprit.position)
        for each in own:
            if not each.law and (given := ~np.isnan(look_up(data.get(name), each.cells))).any():
                message = f"{element(name, each.cells[given][0])} is computed here, and is also given in the data"
                raise InputError(message, each.position)
        put(present[name], cells, 1.0)
    for definition in model.definitions:
        with blame(definition.position):
            for read, frame in definition.reads(model.known):
                _require_read(read, frame.cells(read.indices, model.known), present.get(read.name))


def _require_read(read: Read, cells: Array, present: Array | None) -> None:
    if present is not None and present.ndim != len(read.indices):
        raise InputError(f"{read.name} has {present.ndim} dimensions, and {len(read.indices)} here", read.position)
    is_open = np.isnan(cells).any(axis=1)
    # Of an index that a parameter gives, nothing can be said yet.
    absent = np.isnan(look_up(present, cells)) & ~is_open
    if present is not None:
        absent |= ((cells < 1) | (cells > present.shape)).any(axis=1)
    if absent.any():
        message = f"{element(read.name, cells[absent][0])} is neither defined in the model nor given in the data"
        raise InputError(message, read.position)
