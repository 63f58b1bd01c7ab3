"""Data whose outcomes may be absent: the rows to predict or to simulate."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cogspec.data.columns import Rows, column_named, columns_in, summaries_in
from cogspec.data.dataset import Dataset
from cogspec.data.sources import read_source
from cogspec.data.table import Table, stack
from cogspec.errors import InputError, blame
from cogspec.model.graph import Graph, Node
from cogspec.spec import syntax
from cogspec.spec.schema import Source
from cogspec.spec.syntax import Syntax


@dataclass(frozen=True)
class Stack:
    """Sources with the same columns."""

    table: Table
    sizes: dict[int, int]
    """How many rows come from each source, by its place in the spec."""


def outcomes(graph: Graph) -> list[Node]:
    return [node for node in graph.stochastic if node.is_observed]


def columns_of(graph: Graph, node: Node) -> list[str]:
    return list(dict.fromkeys(c for reading in node.readings for c in columns_in(reading.expression, graph.plates)))


def summaries_of(node: Node) -> list[Syntax]:
    return [call for reading in node.readings for call in summaries_in(reading.expression)]


def summary_values(dataset: Dataset) -> dict[str, list[float | None]]:
    """In the order of `summaries_of`. A summary that stands only inside another has no value."""
    return {
        name: list(map(found.summaries.get, summaries_of(dataset.graph.nodes[name])))
        for name, found in dataset.observed.items()
        if found.summaries
    }


def read_design(graph: Graph, replacements: Sequence[object], notes: list[str], only_replaced: bool) -> list[Stack]:
    spec = graph.spec
    sources = spec.document.data or [Source() for _ in replacements]
    if len(replacements) > len(sources):
        raise InputError(f"{len(replacements)} sets of data were given, and the spec has {len(sources)} to replace")
    unknown = {column.casefold() for node in outcomes(graph) for column in columns_of(graph, node)}
    alike: dict[frozenset[str], dict[int, Table]] = {}
    for index, source in enumerate(sources[: len(replacements)] if only_replaced else sources):
        table = read_source(source, spec.data_folder, replacements[index] if index < len(replacements) else None)
        notes += table.notes
        if source.where is not None:
            path = ("data", index) if isinstance(spec.content.get("data"), list) else ("data",)
            table = _selected(table, spec.expression(source.where, *path, "where"), unknown, notes)
        alike.setdefault(frozenset(header.casefold() for header in table.headers), {})[index] = table
    return [Stack(stack(list(own.values())), {i: len(table) for i, table in own.items()}) for own in alike.values()]


def conditions_in(where: Syntax) -> Iterator[Syntax]:
    if isinstance(where, syntax.Operation) and where.operator == "and":
        for operand in where.operands:
            yield from conditions_in(operand)
    else:
        yield where


def _selected(table: Table, where: Syntax, unknown: Collection[str], notes: list[str]) -> Table:
    """As for a fit, except that a condition on an outcome cannot drop a row that has no outcome yet."""
    kept = np.ones(len(table), dtype=bool)
    for condition in conditions_in(where):
        columns = [column for part in syntax.walk(condition) if (column := column_named(part))]
        if absent := [column for column in columns if not table.has(column)]:
            notes.append(f"{table.name} has no column {absent[0]}, so the condition of `where` on it was not applied")
            continue
        judged = kept.copy()
        for column in (column for column in columns if column.casefold() in unknown):
            judged &= table.labels(column)[0] >= 0
        if judged.any():
            with blame(condition.position):
                kept &= ~judged | (np.abs(Rows(table, wanted=judged).numbers(condition)) > 0)
    if not kept.any():
        raise InputError(f"`where` keeps none of the {len(table):,} rows of {table.name}", where.position)
    if not kept.all():
        notes.append(f"{table.name}: where kept {kept.sum():,} of {len(table):,} rows")
    return table.take(np.flatnonzero(kept))


def home_of(graph: Graph, node: Node, tables: Sequence[Table]) -> int | None:
    """Which table has the outcome's columns, or else would have them: the one with its plates and its rows' inputs."""
    plates, own = graph.plates, columns_of(graph, node)
    closure = plates.closure(node.plates) - {reading.plate for reading in node.readings}
    placing = [column for plate in closure if (column := plates[plate].column)]
    on_its_rows = [
        column
        for other in graph.nodes.values()
        if other.is_input and any(plates[plate].is_rows for plate in closure & plates.closure(other.plates))
        for column in columns_of(graph, other)
    ]

    def merit(index: int) -> tuple[int, ...]:
        return tuple(sum(map(tables[index].has, columns)) for columns in (own, on_its_rows, placing))

    best = max(range(len(tables)), key=merit, default=None)
    if best is None or merit(best)[0]:
        return best
    return best if all(map(tables[best].has, placing)) and (merit(best)[1] or not on_its_rows) else None
