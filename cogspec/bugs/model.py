"""A BUGS model unrolled against its data: which cells each statement defines, and from what."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from cogspec.bugs.frames import Arrays, Frame, look_up
from cogspec.bugs.laws import Law
from cogspec.bugs.tree import Expression, Loop, Read, names_read, rewritten
from cogspec.errors import Position
from cogspec.ir.primitives import Array

type Value = Expression | Law


def expressions_of(value: Value) -> list[Expression]:
    return list(value.expressions()) if isinstance(value, Law) else [value]


def changed(value: Value, change: Callable[[Expression], Expression]) -> Value:
    return value.changed(change) if isinstance(value, Law) else change(value)


@dataclass(frozen=True, eq=False)
class Definition:
    """A statement that defines one cell at each iteration of its loops."""

    name: str
    loops: tuple[Loop, ...]
    indices: tuple[Expression, ...]
    value: Value
    frame: Frame
    cells: Array
    """A row of indices for each iteration."""
    position: Position
    comment: str = ""

    @property
    def law(self) -> Law | None:
        return self.value if isinstance(self.value, Law) else None

    @property
    def parents(self) -> set[str]:
        return names_read(*expressions_of(self.value))

    def reads(self, arrays: Arrays) -> Iterator[tuple[Read, Frame]]:
        for tree in expressions_of(self.value):
            yield from self.frame.reads(tree, arrays)

    def only(self, chosen: Array) -> "Definition":
        return replace(self, frame=self.frame.only(chosen), cells=self.cells[chosen])


@dataclass
class Model:
    definitions: list[Definition]
    known: Arrays
    """The data, and every cell that follows from them alone."""
    notes: dict[str, list[str]] = field(default_factory=dict)
    """The choices made, by variable. Those that concern no node of the spec are under the empty name."""

    def by_name(self) -> dict[str, list[Definition]]:
        grouped: dict[str, list[Definition]] = {}
        for definition in self.definitions:
            grouped.setdefault(definition.name, []).append(definition)
        return grouped

    def observations(self, definition: Definition) -> Array:
        return look_up(self.known.get(definition.name), definition.cells)

    def is_observed(self, definition: Definition) -> bool:
        return definition.law is not None and not np.isnan(self.observations(definition)).all()

    def readers(self, name: str) -> list[Definition]:
        return [definition for definition in self.definitions if name in definition.parents]

    def note(self, name: str, text: str) -> None:
        if text not in (own := self.notes.setdefault(name, [])):
            own.append(text)

    def swap(self, old: Definition, *new: Definition) -> None:
        place = self.definitions.index(old)
        self.definitions[place : place + 1] = new

    def rewrite(self, change: Callable[[Expression], Expression]) -> None:
        """Applies `change` to every part of every expression."""
        everywhere = partial(rewritten, change=change)
        self.definitions = [replace(each, value=changed(each.value, everywhere)) for each in self.definitions]

    def add_data(self, stem: str, values: Array) -> str:
        """Returns a name for the values that no variable of the model can have."""
        name = f"{stem}#{len(self.known)}"
        self.known[name] = values
        return name


def reachable(start: Iterable[str], step: Callable[[str], Iterable[str]]) -> set[str]:
    found, pending = set(), list(start)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += step(name)
    return found


def element(name: str, cell: Array) -> str:
    return f"{name}[{','.join('' if np.isnan(index) else f'{index:.12g}' for index in cell)}]" if len(cell) else name
