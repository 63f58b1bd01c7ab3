"""Joins a spec to its data: reads the tables, builds the graph, and finds the levels and observations."""

import math
from collections.abc import Collection, Sequence
from itertools import pairwise

import numpy as np

from cogspec.data.cells import MOST_CELLS, refuse_too_many
from cogspec.data.dataset import Dataset
from cogspec.data.levels import LevelReader, labels_in_data
from cogspec.data.observing import observe
from cogspec.data.selection import read_tables, table_of
from cogspec.data.table import Table
from cogspec.errors import InputError, Mistakes, blame, listing
from cogspec.model import terms
from cogspec.model.graph import Graph, Node
from cogspec.model.plates import resolve_plates
from cogspec.model.resolve import draft_graph
from cogspec.spec.labels import label_number
from cogspec.spec.loader import Spec


def bind(spec: Spec, replacements: Sequence[object] = ()) -> Dataset:
    notes: list[str] = []
    graph, tables, read_by = _checked_against_headers(spec, replacements, notes)
    _refuse_declared_excess(graph)
    mistakes = Mistakes()
    reader = LevelReader(graph, tables, read_by)

    observed = {}
    for node in graph.nodes.values():
        with mistakes.collect(node.position, node.name):
            if not reader.layout.domain(node.plates).size:
                raise InputError("its plates have no cell in common")
            _require_labels(reader, node)
            if node.is_observed:
                observed[node.name] = observe(reader, node, read_by[node.name])
    mistakes.raise_any()
    notes += [note for name in graph.plates for note in _equal_numbers(reader, name)]
    notes += [f"{name}: every value is missing" for name, found in observed.items() if np.isnan(found.values).all()]
    notes += [f"{table.name}: no node reads this source" for table in tables if _is_unused(reader, table)]
    return Dataset(graph, reader.layout, observed, notes)


def _checked_against_headers(
    spec: Spec, replacements: Sequence[object], notes: list[str]
) -> tuple[Graph, list[Table], dict[str, Table | None]]:
    """Each step goes on after a mistake in the one before, so that one run reports the mistakes of all."""
    mistakes = Mistakes()
    tables, labels, read_by = None, None, {}
    with mistakes.collect():
        tables = read_tables(spec, replacements, notes)
        labels = labels_in_data(resolve_plates(spec), tables)
    with mistakes.collect():
        graph = draft_graph(spec, labels, mistakes)
        for node in graph.nodes.values():
            with mistakes.collect(node.position, node.name):
                read_by[node.name] = None if tables is None else table_of(graph, node, tables)
    mistakes.raise_any()
    return graph, tables or [], read_by


def _refuse_declared_excess(graph: Graph) -> None:
    """Refuse what `size` and `labels` alone show to be too large, before anything is allocated."""

    def least_cells(plates: Collection[str]) -> int:
        return math.prod(graph.plates[name].declared_count or 1 for name in graph.plates.closure(plates))

    levels = 0
    for name, plate in graph.plates.items():
        if (levels := levels + least_cells([name]) * (plate.base == name)) > MOST_CELLS:
            message = f"with plate {name} the plates have {levels:,} levels in all, and the limit is {MOST_CELLS:,}"
            raise InputError(message, plate.position)
    for node in graph.nodes.values():
        with blame(node.position, node.name):
            refuse_too_many(node.plates, least_cells(node.plates))


def _require_labels(reader: LevelReader, node: Node) -> None:
    """The graph takes a label on trust where the plate's levels come from the values of a node."""
    for term in terms.walk(*node.terms):
        if isinstance(term, terms.HasLabel) and (levels := reader.layout.levels[str(term.level.level_of)]).labels:
            for label in (label for label in term.labels if levels.code_of(label) < 0):
                hint = f"its labels are {listing(levels.labels)}"
                raise InputError(f"plate {term.level.level_of} has no level '{label}'", hint=hint)


def _equal_numbers(reader: LevelReader, plate: str) -> list[str]:
    """A note on labels such as 7 and 007, which may be one level that was saved in two ways."""
    levels = reader.layout.levels[plate]
    if reader.graph.plates[plate].base == plate and levels.has_order and not reader.graph.plates[plate].is_declared:
        for first, second in pairwise(levels.labels or ()):
            if label_number(first) == label_number(second):
                return [f"plate {plate}: {first} and {second} are different levels, because labels are text"]
    return []


def _is_unused(reader: LevelReader, table: Table) -> bool:
    gives_levels = any(plate.is_rows or table.has(str(plate.column)) for plate in reader.graph.plates.values())
    return not gives_levels and not any(table is read for read in reader.read_by.values())
