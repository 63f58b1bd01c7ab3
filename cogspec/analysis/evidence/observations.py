"""Whether models explain the same observations, and which of one model's are which of another's."""

import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cogspec.data.dataset import Dataset
from cogspec.errors import InputError, listing
from cogspec.ir.primitives import Array
from cogspec.passes.prune import Evidence

_HINT = "a model can only be compared with one that gives a probability to exactly the same observations"


@dataclass(frozen=True, eq=False)
class Observed:
    """A model's observations, ordered by node and position."""

    model: str
    dataset: Dataset
    cells: list[tuple[str, int]]
    values: Array
    """Infinite where censored."""
    is_discrete: Array

    @staticmethod
    def of(model: str, evidence: Evidence) -> "Observed":
        dataset, cells, values, kinds = evidence.dataset, [], [np.zeros(0)], [np.zeros(0, dtype=bool)]
        for name, known in sorted(evidence.known.items()):
            node = dataset.graph.nodes[name]
            own = np.where(evidence.censored.get(name, False), np.inf, _comparable(dataset, name, known))
            present = np.flatnonzero(~np.isnan(own))
            cells += [(name, position) for position in present.tolist()]
            values.append(own[present])
            kinds.append(np.full(present.size, node.is_discrete))
        return Observed(model, dataset, cells, np.concatenate(values), np.concatenate(kinds))

    @cached_property
    def labels(self) -> Array:
        """They leave out the order of the plates, and the node's name unless it is needed."""
        is_one_node = len({name for name, _ in self.cells}) == 1
        parts = ((name, sorted(self.dataset.domain(name).label(cell).split(","))) for name, cell in self.cells)
        return np.array([",".join(own if is_one_node else [name, *own]) for name, own in parts])

    def describe(self) -> str:
        return f"{self.model} has {len(self.cells):,} ({listing(dict.fromkeys(name for name, _ in self.cells))})"


def _comparable(dataset: Dataset, name: str, known: Array) -> Array:
    """A level stands for its label, since another spec may list the labels in another order."""
    if not (plate := dataset.graph.nodes[name].level_of):
        return known
    levels = dataset.layout.levels[plate]
    codes = [zlib.crc32(levels.label(level).encode()) for level in range(len(levels))]
    table = np.append(np.where(np.isnan(levels.numbers), codes, levels.numbers), np.nan)
    return table[np.nan_to_num(known, nan=-1).astype(int)]


def match(first: Observed, other: Observed) -> Array | None:
    """For each of the first's observations, its place among the other's. None if only their values can be matched."""
    if len(first.cells) != len(other.cells):
        message = f"the models' observations differ: {first.describe()}, and {other.describe()}"
        raise InputError(message, hint=_HINT)
    if first.is_discrete.sum() != other.is_discrete.sum():
        message = (
            f"observations that one of {first.model} and {other.model} takes as whole numbers are real in the other"
        )
        raise InputError(message, hint="a probability cannot be compared with a density")

    def differing(ours: Array, theirs: Array) -> Array:
        return ours[~np.isclose(first.values[ours], other.values[theirs], rtol=1e-9, atol=0)]

    places = np.arange(len(first.cells))
    if not differing(places, places).size:
        return places
    ours, theirs = (np.argsort(each.labels) for each in (first, other))
    by_label = np.unique(first.labels).size == ours.size and np.array_equal(first.labels[ours], other.labels[theirs])
    if not by_label:
        ours, theirs = (np.argsort(each.values) for each in (first, other))
    places[ours] = theirs
    if (wrong := differing(ours, theirs)).size:
        own, value = first.dataset.element(*first.cells[wrong[0]]), first.values[wrong[0]]
        raise InputError(
            f"the models' observations differ: {own} is {value:g} in {first.model}, "
            f"where {other.model} has {other.values[places[wrong[0]]]:g}",
            hint=f"{_HINT}, in the same units",
        )
    return places if by_label else None
