"""Gives each axis a plate, whose levels are exactly the indices at which its array is defined."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np

from cogspec.bugs.families import Families
from cogspec.bugs.frames import MOST_CELLS, distinct_rows, find_rows, row_keys
from cogspec.bugs.naming import Names, counted_thing, is_word, legal
from cogspec.bugs.tree import Loop, spelling
from cogspec.bugs.variables import Variable, loops_by_axis
from cogspec.errors import InputError, blame
from cogspec.ir.primitives import Array


@dataclass(eq=False)
class Plate:
    family: str
    ancestors: tuple["Plate", ...]
    rows: Array
    """A sorted row for each level: its ancestors' labels, and then its own."""
    same_as: "Plate | None" = None
    twins: list["Plate"] = field(default_factory=list)
    groups: dict[str, "Plate"] = field(default_factory=dict)
    """The parents that vectors of the data assign its levels to, by the vector's name."""
    loops: list[Loop] = field(default_factory=list)
    """Those that run over it, whose counters and bounds may suggest a name."""
    name: str = ""
    header: str = ""

    @property
    def base(self) -> "Plate":
        return self.same_as or self

    @cached_property
    def labels(self) -> Array:
        return np.unique(self.rows[:, -1])

    @property
    def letters(self) -> list[str]:
        """Its counters as the model spells them."""
        return list(dict.fromkeys(filter(None, (spelling(loop.counter) for loop in self.loops))))

    @property
    def is_series(self) -> bool:
        """Whether the level before each is the one whose label is 1 less."""
        return not self.groups and np.ptp(self.labels) < len(self.labels)


def closure(plates: Iterable[Plate]) -> list[Plate]:
    return list(dict.fromkeys(each for plate in plates for each in (*plate.ancestors, plate)))


def innermost(plates: Collection[Plate]) -> list[Plate]:
    outer = {ancestor for plate in plates for ancestor in plate.ancestors}
    return [plate for plate in plates if plate not in outer]


def domain(plates: Sequence[Plate]) -> Array:
    """A row of labels for each cell. Every plate must come after its ancestors."""
    rows = np.zeros((1, 0), dtype=int)
    for plate in plates:
        wanted, own = row_keys(rows[:, [plates.index(each) for each in plate.ancestors]], plate.rows[:, :-1])
        starts = np.searchsorted(own, wanted)
        counts = np.searchsorted(own, wanted, side="right") - starts
        if counts.sum() > MOST_CELLS:
            raise InputError(f"its plates would span {counts.sum():,} cells, and the limit is {MOST_CELLS:,}")
        owners = np.repeat(np.arange(len(rows)), counts)
        levels = np.arange(owners.size) + (starts + counts - np.cumsum(counts))[owners]
        rows = np.column_stack([rows[owners], plate.rows[levels, -1]])
    return rows


class Plates:
    def __init__(self, variables: Collection[Variable], names: Names, observed: Collection[str]) -> None:
        self.families, self.names = Families(variables), names
        self.all: list[Plate] = []
        self.axes: dict[str, list[Plate]] = {}
        lists = [each for each in variables if each.name in observed and len(each.counters) == 1]
        self._of_observations = {self.families.of(e.counters[0]) for e in lists if e.law and not e.law.joint}
        self._is_naming = False
        # The outcomes come first, so that tables list their plates in the outcomes' order.
        for variable in sorted(variables, key=lambda each: each.name not in observed):
            with blame(variable.definitions[0].position):
                self.axes[variable.name] = self._of_variable(variable)
        # The plainest name goes to the largest plate of a family.
        for plate in sorted(self.all, key=lambda each: (bool(each.same_as), -len(each.labels))):
            self._name(plate)
        self._is_naming = True

    def _of_variable(self, variable: Variable) -> list[Plate]:
        largest = max(variable.definitions, key=lambda each: len(each.cells))
        order = list(dict.fromkeys([*loops_by_axis(largest), *range(len(variable.counters))]))
        cells, chosen = variable.cells[:, order], list[Plate]()
        for place, axis in enumerate(order):
            parents = _parents(cells[:, : place + 1], chosen)
            rows = cells[:, [*map(chosen.index, parents), place]]
            chosen.append(self.apart(self.plate(variable.counters[axis], parents, rows), chosen))
            by_axis = map(loops_by_axis, variable.definitions)
            chosen[-1].loops.extend(loops[axis] for loops in by_axis if axis in loops)
        return [chosen[order.index(axis)] for axis in range(len(order))]

    def relatives(self, counter: str) -> list[Plate]:
        return [plate for plate in self.all if plate.family == self.families.of(counter) and not plate.same_as]

    def plate(self, counter: str, ancestors: Sequence[Plate], rows: Array, *loops: Loop) -> Plate:
        rows, family = distinct_rows(rows), self.families.of(counter)
        for plate in self.relatives(counter):
            if plate.ancestors == tuple(ancestors) and np.array_equal(plate.rows, rows):
                return plate
        return self._added(Plate(family, tuple(ancestors), rows, loops=list(loops)))

    def apart(self, plate: Plate, taken: Collection[Plate]) -> Plate:
        """A plate with the same levels that is not taken."""
        base = plate.base
        if free := [each for each in (base, *base.twins) if each not in taken]:
            return free[0]
        base.twins.append(self._added(Plate(base.family, base.ancestors, base.rows, base)))
        return base.twins[-1]

    def _added(self, plate: Plate) -> Plate:
        if self._is_naming:
            self._name(plate)
        self.all.append(plate)
        return plate

    def _name(self, plate: Plate) -> None:
        indexers = self.families.indexers[plate.family]
        counted = filter(None, (counted_thing(loop.bound_name) for loop in plate.loops))
        words = [*filter(is_word, plate.letters), *counted]
        kin = plate.base.name or next((each.name for each in self.relatives(plate.family) if each.name), "")
        letters = plate.letters if len(kin) <= 1 else []
        if plate.same_as:
            names = [*letters, f"other_{kin}"]
        elif kin and plate.ancestors:
            names = [*words, *plate.letters, f"{kin}_of_{plate.ancestors[-1].name or 'other'}"]
        elif kin:
            names = [*words, *letters, f"{kin}_{plate.labels[0]}_to_{plate.labels[-1]}".replace("-", "minus")]
        else:
            names = [*words, *filter(is_word, indexers), *["category"] * self.families.is_category(plate.family)]
            names += ["observation"] * (plate.family in self._of_observations)
            names += [*letters, *(f"{legal(name)}_level" for name in indexers), "element"]
        # A vector that only assigns levels may lend its name to their plate.
        plate.name = self.names.claim(names, names[0] if names[0] in indexers else "")
        plate.header = self.names.header(plate.name)

    def in_order(self, plates: Iterable[Plate]) -> tuple[Plate, ...]:
        """With their ancestors, and in the same order however they were given."""
        return tuple(closure(sorted(plates, key=self.all.index)))


def _parents(cells: Array, earlier: list[Plate]) -> list[Plate]:
    """The fewest of the earlier axes that settle which labels the last axis has."""
    cells = distinct_rows(cells)
    outer = distinct_rows(cells[:, :-1])
    for size in range(len(earlier)):
        for subset in combinations(earlier, size):
            columns = [earlier.index(plate) for plate in closure(subset)]
            levels = distinct_rows(cells[:, [*columns, -1]])[:, :-1]
            groups = distinct_rows(levels)
            if np.bincount(find_rows(groups, levels))[find_rows(groups, outer[:, columns])].sum() == len(cells):
                return closure(subset)
    return closure(earlier)
