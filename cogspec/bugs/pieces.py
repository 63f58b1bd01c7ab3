"""BUGS lets each cell of an array be its own kind of node. Here each array comes to be of one kind."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from cogspec.bugs.frames import array_of, put
from cogspec.bugs.model import Definition, Model
from cogspec.bugs.tree import Call, Counter, Expression, Number, Read, free_counters, names_read, rewritten
from cogspec.ir.primitives import Array


def split_mixed(model: Model) -> None:
    """The stochastic pieces of a mixed array become variables of their own, and the array gathers them."""
    for name, definitions in model.by_name().items():
        if len(set(map(_kind, definitions))) == 1:
            continue
        arguments = [tree for each in definitions if each.law for tree in each.law.arguments.values()]
        is_read = name in names_read(*arguments) or any(each.name != name for each in model.readers(name))
        is_wanted = is_read or not all(each.law for each in definitions)
        for definition in (each for each in definitions if each.law):
            own = _set_apart(model, definition)
            gathering = replace(definition, value=Read(own.name, own.indices), comment="")
            model.swap(definition, own, *[gathering] * is_wanted)
            model.notes[own.name] = [
                f"Cells of {name}, set apart because the others are of another kind.",
                *model.notes.get(name, ()),
            ]
        model.notes.pop(name, None)


def _kind(definition: Definition) -> Hashable:
    if (law := definition.law) is None:
        return None
    places = {index: Counter(str(axis)) for axis, index in enumerate(definition.indices) if free_counters(index)}

    def by_axis(part: Expression) -> Expression:
        return Number(1) if isinstance(part, Call) and part.function == "missing" else places.get(part, part)

    law = law.changed(lambda tree: rewritten(tree, by_axis))
    family = law.family if law.inner or law.joint else law.is_discrete
    return family, law.joint, law.inner and law.inner.last, law.truncation, law.censoring, law.censored_when


def _set_apart(model: Model, definition: Definition) -> Definition:
    assert definition.law
    varying = [axis for axis, index in enumerate(definition.indices) if free_counters(index)]
    fixed = np.delete(definition.cells[0], varying).tolist()
    indices, cells = tuple(definition.indices[axis] for axis in varying), definition.cells[:, varying]
    stem = "_".join([definition.name, *map(str, fixed or ["part"])])
    name = model.add_data(stem, array_of(cells, model.observations(definition)))
    law = definition.law
    if isinstance(law.censored_when, Call):
        law = replace(law, censored_when=replace(law.censored_when, arguments=(Read(name, indices),)))
    return replace(definition, name=name, indices=indices, cells=cells, value=law)


def trim_overruns(model: Model) -> None:
    """A rule written as `Q[t + 1] <- ...` runs one step past the last trial. Without that cell, Q shares its plate."""
    for name, definitions in model.by_name().items():
        ahead = [
            (each, loop)
            for each in definitions
            for loop in each.loops
            if not each.law and Call("+", (Counter(loop.counter), Number(1))) in each.indices
        ]
        if not ahead or all(reader.name == name for reader in model.readers(name)):
            continue
        is_read = np.zeros(model.known[name].shape)
        for reader in model.readers(name):
            for read, frame in reader.reads(model.known):
                if read.name == name:
                    _mark(is_read, frame.cells(read.indices, model.known))
        lasts = {
            each: each.frame.counters[loop.counter] == each.frame.values(loop.last, model.known) for each, loop in ahead
        }
        if not any(is_read[tuple(each.cells[last].T - 1)].any() or last.all() for each, last in lasts.items()):
            for each, last in lasts.items():
                model.swap(each, each.only(~last))
                put(model.known[name], each.cells[last], np.nan)
            model.note(name, "Its value after the last step is left out, because nothing reads it.")


def _mark(is_read: Array, cells: Array) -> None:
    """An index that is not known may reach any cell along its axis."""
    is_open = np.isnan(cells).any(axis=0)
    cells = cells[(is_open | ((cells >= 1) & (cells <= is_read.shape))).all(axis=1)]
    is_read[
        tuple(slice(None) if free else column.astype(int) - 1 for free, column in zip(is_open, cells.T, strict=True))
    ] = 1
