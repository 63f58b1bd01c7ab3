"""The cells at which an expression is being translated, and the plate that each counter runs over."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from cogspec.bugs.columns import Tables
from cogspec.bugs.frames import Arrays, Frame, distinct_rows, find_rows, look_up
from cogspec.bugs.plates import Plate, Plates, closure
from cogspec.bugs.text import Text
from cogspec.bugs.tree import Counter, Expression, Loop, Read, free_counters, names_read, rewritten
from cogspec.bugs.variables import Variable
from cogspec.ir.primitives import Array


@dataclass(frozen=True)
class Draft:
    """What is known of the spec so far. Plates and inputs are added as expressions come to need them."""

    known: Arrays
    variables: Mapping[str, Variable]
    nodes: Mapping[str, str]
    """The spec's name for each variable."""
    plates: Plates
    tables: Tables
    inner_plates: dict[str, Plate]
    """For each variable whose distribution has an inner loop, the plate of that loop."""

    def levels_of(self, name: str) -> Plate | None:
        """The plate whose levels a Categorical variable takes."""
        law = self.variables[name].law if name in self.variables else None
        return self.inner_plates.get(name) if law and law.family == "Categorical" else None


@dataclass(frozen=True)
class Scope:
    draft: Draft
    frame: Frame
    plate_of: Mapping[str, Plate]

    @staticmethod
    def of(draft: Draft, variable: Variable, cells: Array) -> "Scope":
        plate_of = dict(zip(variable.counters, draft.plates.axes[variable.name], strict=True))
        counters = dict(variable.frame(cells).counters)
        for counter, plate in list(plate_of.items()):
            for vector, parent in plate.groups.items():
                plate_of[f"{counter}/{vector}"] = parent
                counters[f"{counter}/{vector}"] = look_up(draft.known[vector], counters[counter][:, None]).astype(int)
        return Scope(draft, Frame(len(cells), counters), plate_of)

    def grouped(self, tree: Expression) -> Expression:
        """With a parent's counter wherever a vector of the data names that parent."""

        def parent(part: Expression) -> Expression:
            match part:
                case Read(indices=(Counter() as row,)) if f"{row.name}/{part.name}" in self.plate_of:
                    return Counter(f"{row.name}/{part.name}")
            return part

        return rewritten(tree, parent)

    def only(self, chosen: Array) -> "Scope":
        return replace(self, frame=self.frame.only(chosen))

    def values(self, tree: Expression) -> Array:
        return self.frame.values(tree, self.draft.known)

    def knows(self, tree: Expression) -> bool:
        return self.frame.knows(tree, self.draft.known)

    def is_data(self, tree: Expression) -> bool:
        """Whether it reads no node, not even one that is observed or constant."""
        return not names_read(tree) & self.draft.variables.keys()

    def plates_in(self, *trees: Expression) -> tuple[Plate, ...]:
        return self.draft.plates.in_order(self.plate_of[name] for name in free_counters(*trees) & self.plate_of.keys())

    def labels(self, plates: Collection[Plate]) -> Array:
        counter_of = {plate: Counter(counter) for counter, plate in self.plate_of.items()}
        return self.frame.cells([counter_of[plate] for plate in plates], {}).astype(int)

    def computed_input(self, tree: Expression, stem: str, levels: Plate | None = None) -> Text:
        """An input that holds the expression's value at each cell."""
        table = self.draft.tables.on(self.plates_in(tree))
        values = table.spread(self.labels(table.plates), self.values(tree))
        return Text(self.draft.tables.input(table, stem, values, levels, tree.name if isinstance(tree, Read) else ""))

    def earlier(self, counter: str) -> "Scope":
        counters = {**self.frame.counters, counter: self.frame.counters[counter] - 1}
        return replace(self, frame=Frame(self.frame.size, counters))

    def entered(self, loop: Loop, plate: Plate) -> "Scope":
        """The loop's plate hides any counter that ran over it until now."""
        frame = self.frame.entered(loop, self.draft.known)[0]
        plate_of = {counter: own for counter, own in self.plate_of.items() if plate not in closure([own])}
        return Scope(self.draft, frame, plate_of | {loop.counter: plate})

    def plate_for(self, loop: Loop, taken: Collection[Plate], counter: str | None = None) -> Plate:
        """One with exactly the loop's range as its levels, from the family of `counter` or else of the loop."""
        plates, counter = self.draft.plates, counter or loop.counter
        frame, owners = self.frame.entered(loop, self.draft.known)
        own = frame.counters[loop.counter][:, None]
        for plate in plates.relatives(counter):
            if (
                plate.ancestors
                and not plate.groups
                and set(plate.ancestors) <= set(self.plates_in(loop.first, loop.last))
            ):
                parents = self.labels(plate.ancestors)
                reached = plate.rows[find_rows(parents, plate.rows[:, :-1]) >= 0]
                if np.array_equal(reached, distinct_rows(np.column_stack([parents[owners], own]))):
                    return plates.apart(plate, taken)
        is_ragged = any(np.ptp(self.values(end)) for end in (loop.first, loop.last))
        ancestors = self.plates_in(loop.first, loop.last) if is_ragged else ()
        rows = np.column_stack([self.labels(ancestors)[owners], own])
        return plates.apart(plates.plate(counter, ancestors, rows, loop), taken)
