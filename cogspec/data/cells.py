"""The levels of each plate, and the cells that a set of plates spans."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cogspec.data import keys
from cogspec.errors import InputError
from cogspec.ir.primitives import Array
from cogspec.model.plates import Plates
from cogspec.spec.labels import label_number

MOST_CELLS = 50_000_000

type Coordinates = Mapping[str, Array]
"""For each plate, a level at every cell. The arrays broadcast against each other."""


def refuse_too_many(plates: Sequence[str], cells: int) -> None:
    if cells > MOST_CELLS:
        raise InputError(
            f"the plates {', '.join(plates)} span {cells:,} cells, and the limit is {MOST_CELLS:,}",
            hint="if few combinations have data, put the node on a `rows` plate within them",
        )


@dataclass(frozen=True, eq=False)
class Levels:
    """A plate's levels. A nested level is its parents and its label, so several levels can share a label."""

    labels: tuple[str, ...] | None
    """The distinct labels in order; None if they count from 1."""
    codes: Array
    """Each level's place among the labels."""
    parents: dict[str, Array] = field(default_factory=dict)
    has_order: bool = True
    """False for text labels in their accidental order of appearance."""

    def __len__(self) -> int:
        return self.codes.size

    @cached_property
    def label_count(self) -> int:
        return len(self.labels) if self.labels is not None else int(self.codes.max(initial=0)) + 1

    @cached_property
    def _code_of_label(self) -> dict[str, int]:
        return {label: code for code, label in enumerate(self.labels or ())}

    def code_of(self, label: str) -> int:
        """The label's place, or -1."""
        if self.labels is not None:
            return self._code_of_label.get(label, -1)
        number = label_number(label)
        return int(number) - 1 if 1 <= number <= self.label_count and str(int(number)) == label else -1

    def label(self, level: int) -> str:
        code = int(self.codes[level])
        return str(code + 1) if self.labels is None else self.labels[code]

    @cached_property
    def numbers(self) -> Array:
        """The number that each level's label spells, or NaN."""
        return self.codes + 1.0 if self.labels is None else np.array(list(map(label_number, self.labels)))[self.codes]


@dataclass(frozen=True, eq=False)
class Grouping:
    """A plate's levels gathered by some of its ancestors, in order."""

    known: Array
    """The keys of the groups that have members, ascending."""
    members: Array
    """(most members, groups + 1), padded with -1. The last column is for a group with no members."""
    ranks: Array
    groups: Array


@dataclass(frozen=True, eq=False)
class Domain:
    layout: "Layout"
    plates: tuple[str, ...]
    coordinates: dict[str, Array]
    size: int

    @cached_property
    def _keys(self) -> Array | None:
        """None if every combination of levels is a cell, so that a key is already a position."""
        is_full = self.size == np.prod([len(self.layout.levels[plate]) for plate in self.plates], dtype=float)
        return None if is_full else self.layout.key(self.plates, self.coordinates)

    def position(self, coordinates: Coordinates) -> Array:
        key = self.layout.key(self.plates, coordinates)
        return key if self._keys is None else keys.find(self._keys, key)

    def label(self, position: int) -> str:
        """A cell's labels, parents first, as in `10-2,3`."""
        return ",".join(self.layout.levels[p].label(levels[position]) for p, levels in self.coordinates.items())

    def element(self, name: str, position: int) -> str:
        return f"{name}[{self.label(position)}]" if self.plates else name


class Layout:
    def __init__(self, plates: Plates, levels: dict[str, Levels]) -> None:
        self.plates, self.levels = plates, levels
        self._domains: dict[tuple[str, ...], Domain] = {}
        self._groupings: dict[tuple[str, tuple[str, ...]], Grouping] = {}

    def key(self, plates: Sequence[str], coordinates: Coordinates) -> Array:
        return keys.combine([(coordinates[plate], len(self.levels[plate])) for plate in plates])

    def with_ancestors(self, plate: str, levels: Array) -> dict[str, Array]:
        return {**{name: of_level[levels] for name, of_level in self.levels[plate].parents.items()}, plate: levels}

    def domain(self, plates: Collection[str]) -> Domain:
        """Every combination of the plates' levels that agrees on the ancestors that they share."""
        axes = self.plates.innermost(plates)
        if axes not in self._domains:
            coordinates: dict[str, Array] = {}
            size = 1
            for plate in axes:
                shared = tuple(name for name in self.plates[plate].ancestors if name in coordinates)
                grouping = self.grouping(plate, shared)
                columns = np.broadcast_to(self.group_of(plate, shared, coordinates), size)
                counts = (grouping.members >= 0).sum(axis=0)[columns]
                refuse_too_many(axes, size := int(counts.sum()))
                old = np.repeat(np.arange(counts.size), counts)
                levels = grouping.members[np.arange(size) - (np.cumsum(counts) - counts)[old], columns[old]]
                coordinates = {name: known[old] for name, known in coordinates.items()} | self.with_ancestors(
                    plate, levels
                )
            self._domains[axes] = Domain(self, axes, coordinates, size)
        return self._domains[axes]

    def grouping(self, plate: str, by: tuple[str, ...]) -> Grouping:
        if (plate, by) not in self._groupings:
            levels = self.levels[plate]
            key = np.broadcast_to(self.key(self.plates.innermost(by), levels.parents), len(levels))
            first, groups = keys.distinct(key)
            ranks = keys.ranks_within(groups) if by else np.arange(len(levels))
            longest = int(ranks.max(initial=0)) + 1
            refuse_too_many((*by, plate), longest * first.size)
            members = np.full((longest, first.size + 1), -1)
            members[ranks, groups] = np.arange(len(levels))
            self._groupings[plate, by] = Grouping(key[first], members, ranks, groups)
        return self._groupings[plate, by]

    def group_of(self, plate: str, by: tuple[str, ...], coordinates: Coordinates) -> Array:
        return keys.find(self.grouping(plate, by).known, self.key(self.plates.innermost(by), coordinates))

    def level_with_code(self, plate: str, codes: Array, coordinates: Coordinates) -> Array:
        """The level that has this label and the parents at these coordinates, or -1."""
        levels, parents = self.levels[plate], self.plates.innermost(self.plates[plate].ancestors)
        if not parents:
            return codes
        own = self.key(parents, levels.parents) * levels.label_count + levels.codes
        order = np.argsort(own)
        places = keys.find(own[order], self.key(parents, coordinates) * levels.label_count + codes)
        return np.where((places >= 0) & (codes >= 0), order[places], -1)
